"""Looking at single subsets from the host: their fits and their neighbours."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array

from jaxsel.arrays import unstack
from jaxsel.constraints import Mask
from jaxsel.findings import Variables
from jaxsel.objective import Measured, Objective
from jaxsel.problem import Problem
from jaxsel.programs import compiled

BATCH = 16

_measure = compiled(Objective.measure_all)


@compiled
def _around(objective: Objective, mask: Mask, own: Measured | None) -> tuple[Measured, Array, Array]:
    around = objective.around(mask, objective.measure(mask) if own is None else own)
    return around.own, around.leaving, around.scores


class Survey(NamedTuple):
    """A `Neighbourhood` in NumPy."""

    subset: Variables
    own: Any
    leaving: np.ndarray
    scores: np.ndarray

    def neighbour(self, row: int, entering: int) -> Variables:
        return tuple(sorted({*self.subset, entering} - {int(self.leaving[row]), self.scores.shape[1] - 1}))


def objective_for(problem: Problem, subsets: Sequence[Variables]) -> Objective:
    widest = max((len(problem.columns_of(subset)) for subset in subsets), default=0)
    return problem.objective(problem.slots_for(widest))


def as_masks(objective: Objective, subsets: Sequence[Sequence[int]], count: int) -> np.ndarray:
    masks = np.zeros((count, len(objective.free)), bool)
    for mask, subset in zip(masks, subsets, strict=False):
        mask[list(subset)] = True
    return masks


def measure(objective: Objective, subsets: Sequence[Variables], warm: np.ndarray | None = None) -> list[Any]:
    """Each subset's `Measured`, in NumPy."""
    warm, fits = np.zeros(objective.warm_length) if warm is None else warm, []
    for at in range(0, len(subsets), BATCH):
        some = subsets[at : at + BATCH]
        masks, wanted = as_masks(objective, some, BATCH), np.arange(BATCH) < len(some)
        fits += unstack(_measure(objective, masks, wanted, warm), len(some))
    return fits


def scores_of(
    problem: Problem, subsets: list[Variables], warm: np.ndarray | None = None
) -> dict[Variables, float]:
    """The scores that are finite."""
    fits = measure(objective_for(problem, subsets), subsets, warm)
    return {subset: float(fit.score) for subset, fit in zip(subsets, fits, strict=True) if fit.score < np.inf}


def survey(problem: Problem, subset: Variables) -> Survey:
    """A subset's neighbourhood among all the variables. On a wide table this is a pass over it."""
    last: Survey | None = problem.memo.get("survey")
    if last is None or last.subset != subset:
        objective = objective_for(problem, [subset])
        # Where neighbours must be refitted anyway, that program fits this subset too: one less to compile.
        own = None if objective.closed_form else measure(objective, [subset])[0]
        around = jax.device_get(_around(objective, as_masks(objective, [subset], 1)[0], own))
        last = problem.memo["survey"] = Survey(subset, *around)
    return last
