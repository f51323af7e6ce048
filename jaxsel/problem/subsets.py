"""Looking at single subsets from the host: their fits and their neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxsel.arrays import unstack
from jaxsel.data.design import Variables
from jaxsel.machine.programs import compiled
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.evaluation import Evaluation
from jaxsel.objective.neighbourhood import neighbourhood_from
from jaxsel.objective.objective import Objective
from jaxsel.problem.problem import Problem, as_masks, remembered

BATCH = 16


@compiled
def _evaluate(objective: Objective, masks: Masks, wanted: Array, warm: Array) -> Evaluation:
    # `warm` is as long as the table is wide, and the host can build the few that it needs.
    return objective.evaluate_all(masks, wanted, warm)._replace(warm=jnp.zeros(len(masks)))


@compiled
def _neighbourhood(objective: Objective, mask: Mask, own: Evaluation | None) -> tuple:
    neighbourhood = neighbourhood_from(objective, mask, objective.evaluate(mask) if own is None else own)
    return neighbourhood.own, neighbourhood.leaving, neighbourhood.scores, neighbourhood.slopes


class Outcome(NamedTuple):
    score: float
    value: float
    loss: float


@dataclass(frozen=True, eq=False)
class HostNeighbourhood:
    """A `Neighbourhood` in NumPy."""

    subset: Variables
    own: Any
    leaving: np.ndarray
    scores: np.ndarray
    slopes: Any
    allowed: np.ndarray
    """Marks the moves that keep to the constraints."""
    outcomes: dict[Variables, Outcome] = field(default_factory=dict)
    """A cache of the neighbours that have been fitted."""

    def neighbour(self, row: int, entering: int) -> Variables:
        return tuple(sorted({*self.subset, entering} - {int(self.leaving[row]), self.scores.shape[1] - 1}))

    def refit(self, problem: Problem, subsets: Sequence[Variables]) -> dict[Variables, Outcome]:
        """Fit nearby subsets exactly, each only once, and with more slots only those that need them."""
        by_slots: dict[int, list[Variables]] = {}
        least = objective_for(problem, [self.subset]).slots
        for subset in dict.fromkeys(subset for subset in subsets if subset not in self.outcomes):
            columns = problem.data.width(subset)
            by_slots.setdefault(least if columns < least else problem.slots_for(columns), []).append(subset)
        for slots, some in by_slots.items():
            warm = warm_coefficients(problem, self.subset, self.own)
            # Batch by batch, so that what is done is kept if time runs out.
            for batch in (some[at : at + BATCH] for at in range(0, len(some), BATCH)):
                for subset, fit in zip(batch, evaluate(problem.objective(slots), batch, warm), strict=True):
                    self.outcomes[subset] = Outcome(float(fit.score), float(fit.value), float(fit.loss))
        return {subset: self.outcomes[subset] for subset in subsets}

    def best_moves(self, count: int, among: np.ndarray | None = None) -> list[tuple[int, int]]:
        """The cells of the allowed moves that score best, in order."""
        allowed = self.allowed if among is None else self.allowed & among
        # They lie in as many of the best columns, which spares ranking the whole grid.
        lowest = self.scores.min(axis=0, where=allowed, initial=np.inf)
        columns = np.sort(np.argpartition(lowest, min(count, len(lowest) - 1))[:count])
        scores = np.where(allowed[:, columns], self.scores[:, columns], np.inf)
        rows, places = np.unravel_index(scores.argsort(axis=None, kind="stable")[:count], scores.shape)
        return [
            (int(r), int(columns[at])) for r, at in zip(rows, places, strict=True) if scores[r, at] < np.inf
        ]

    def drop_rows(self, problem: Problem) -> dict[int, int]:
        """The row of the grid in which each variable that is free to leave does so."""
        rows = reversed(list(enumerate(self.leaving.tolist())))
        return {v: row for row, v in rows if v != self.scores.shape[1] - 1 and problem.data.free[v]}


def objective_for(problem: Problem, subsets: Sequence[Variables]) -> Objective:
    return problem.objective(problem.slots_for(max(map(problem.data.width, subsets), default=0)))


def warm_coefficients(problem: Problem, subset: Variables, fit: Any) -> np.ndarray:
    """What `Evaluation.warm` holds in a search."""
    warm, columns = np.zeros(objective_for(problem, [subset]).warm_length), problem.data.columns_of(subset)
    if len(warm) and np.isfinite(fit.score) and not fit.fitted.degenerate:
        warm[columns], warm[-1] = fit.fitted.coef[: len(columns)], fit.fitted.coef[-1]
    return warm


def evaluate(objective: Objective, subsets: Sequence[Variables], warm: np.ndarray | None = None) -> list[Any]:
    """Each subset's `Evaluation`, in NumPy and without its `warm`."""
    warm, fits = np.zeros(objective.warm_length) if warm is None else warm, []
    for at in range(0, len(subsets), BATCH):
        some = subsets[at : at + BATCH]
        masks, wanted = as_masks(some, BATCH, len(objective.free)), np.arange(BATCH) < len(some)
        fits += unstack(_evaluate(objective, masks, wanted, warm), len(some))
    return fits


def fits_of(problem: Problem, subsets: list[Variables], warm: Any = None) -> dict[Variables, Any]:
    return dict(zip(subsets, evaluate(objective_for(problem, subsets), subsets, warm), strict=True))


def scores_of(problem: Problem, subsets: list[Variables], warm: Any = None) -> dict[Variables, float]:
    """The scores that are finite."""
    return {s: float(fit.score) for s, fit in fits_of(problem, subsets, warm).items() if fit.score < np.inf}


@remembered
def neighbourhood_of(problem: Problem, subset: Variables) -> HostNeighbourhood:
    """Among all the variables. On a wide table this is a pass over it."""
    objective, (mask,) = objective_for(problem, [subset]), problem.masks([subset])
    # Where neighbours must be refitted anyway, that program fits this subset too: one less to compile.
    own = None if objective.closed_form else evaluate(objective, [subset])[0]
    own, leaving, scores, slopes = jax.device_get(_neighbourhood(objective, mask, own))
    return HostNeighbourhood(
        subset, own, leaving, scores, slopes, problem.constraints.allowed_moves(mask, leaving)
    )
