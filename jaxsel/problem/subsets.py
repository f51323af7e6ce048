"""Looking at single subsets from the host: their fits and their neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxsel.arrays import unstack
from jaxsel.machine.programs import compiled
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.objective import Evaluation, Objective
from jaxsel.problem.problem import Problem
from jaxsel.runtime.archive import Variables

BATCH = 16


@compiled
def _evaluate(objective: Objective, masks: Masks, wanted: Array, warm: Array) -> Evaluation:
    # A warm start is as long as the table is wide, and the host can build the few that it needs.
    return objective.evaluate_all(masks, wanted, warm)._replace(warm=jnp.zeros(len(masks)))


@compiled
def _neighbourhood(objective: Objective, mask: Mask, own: Evaluation | None) -> tuple:
    neighbourhood = objective.neighbourhood_of(mask, objective.evaluate(mask) if own is None else own)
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
    outcomes: dict[Variables, Outcome] = field(default_factory=dict)
    """Of the neighbours that have been fitted."""

    def neighbour(self, row: int, entering: int) -> Variables:
        return tuple(sorted({*self.subset, entering} - {int(self.leaving[row]), self.scores.shape[1] - 1}))

    def refit(self, problem: Problem, subsets: Sequence[Variables]) -> dict[Variables, Outcome]:
        """Fit nearby subsets exactly, each only once, and with more slots only those that need them."""
        by_slots: dict[int, list[Variables]] = {}
        least = objective_for(problem, [self.subset]).slots
        for subset in dict.fromkeys(subset for subset in subsets if subset not in self.outcomes):
            columns = problem.width(subset)
            by_slots.setdefault(least if columns < least else problem.slots_for(columns), []).append(subset)
        for slots, some in by_slots.items():
            warm = warm_coefficients(problem, self.subset, self.own)
            # Batch by batch, so that what is done is kept if time runs out.
            for batch in (some[at : at + BATCH] for at in range(0, len(some), BATCH)):
                for subset, fit in zip(batch, evaluate(problem.objective(slots), batch, warm), strict=True):
                    self.outcomes[subset] = Outcome(float(fit.score), float(fit.value), float(fit.loss))
        return {subset: self.outcomes[subset] for subset in subsets}

    def drop_rows(self, problem: Problem) -> dict[int, int]:
        """The row of the grid in which each variable that is free to leave does so."""
        rows = reversed(list(enumerate(self.leaving.tolist())))
        return {v: row for row, v in rows if v != self.scores.shape[1] - 1 and problem.free[v]}

    def within_limits(self, problem: Problem) -> np.ndarray:
        """The grid, with infinity for the moves that would break the limits on size."""
        scores = self.scores.copy()
        if len(self.subset) >= problem.largest:
            scores[-1] = np.inf
        if len(self.subset) <= problem.smallest:
            scores[:, -1] = np.inf
        return scores


def objective_for(problem: Problem, subsets: Sequence[Variables]) -> Objective:
    return problem.objective(problem.slots_for(max(map(problem.width, subsets), default=0)))


def as_masks(objective: Objective, subsets: Sequence[Sequence[int]], count: int) -> np.ndarray:
    masks = np.zeros((count, len(objective.free)), bool)
    for mask, subset in zip(masks, subsets, strict=False):
        mask[list(subset)] = True
    return masks


def warm_coefficients(problem: Problem, subset: Variables, fit: Any) -> np.ndarray:
    """What `Measured.warm` holds in a search."""
    warm, columns = np.zeros(objective_for(problem, [subset]).warm_length), problem.columns_of(subset)
    if len(warm) and np.isfinite(fit.score) and not fit.fitted.degenerate:
        warm[columns], warm[-1] = fit.fitted.coef[: len(columns)], fit.fitted.coef[-1]
    return warm


def evaluate(objective: Objective, subsets: Sequence[Variables], warm: np.ndarray | None = None) -> list[Any]:
    """Each subset's `Measured`, in NumPy and without its warm start."""
    warm, fits = np.zeros(objective.warm_length) if warm is None else warm, []
    for at in range(0, len(subsets), BATCH):
        some = subsets[at : at + BATCH]
        masks, wanted = as_masks(objective, some, BATCH), np.arange(BATCH) < len(some)
        fits += unstack(_evaluate(objective, masks, wanted, warm), len(some))
    return fits


def scores_of(
    problem: Problem, subsets: list[Variables], warm: np.ndarray | None = None
) -> dict[Variables, float]:
    """The scores that are finite."""
    fits = evaluate(objective_for(problem, subsets), subsets, warm)
    return {subset: float(fit.score) for subset, fit in zip(subsets, fits, strict=True) if fit.score < np.inf}


def neighbourhood_of(problem: Problem, subset: Variables) -> HostNeighbourhood:
    """A subset's neighbourhood among all the variables. On a wide table this is a pass over it."""
    last: HostNeighbourhood | None = problem.memo.get("neighbourhood")
    if last is None or last.subset != subset:
        objective = objective_for(problem, [subset])
        # Where neighbours must be refitted anyway, that program fits this subset too: one less to compile.
        own = None if objective.closed_form else evaluate(objective, [subset])[0]
        neighbourhood = jax.device_get(_neighbourhood(objective, as_masks(objective, [subset], 1)[0], own))
        last = problem.memo["neighbourhood"] = HostNeighbourhood(subset, *neighbourhood)
    return last
