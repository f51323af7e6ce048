"""Looking at single subsets from the host: their fits and their neighbours."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array

from jaxsel.arrays import map_in_batches
from jaxsel.findings import Variables
from jaxsel.objective import Masks, Measured, Neighbourhood, Objective
from jaxsel.problem import Problem
from jaxsel.programs import compiled

BATCH = 16

_neighbourhood = compiled(lambda objective, mask: objective.neighbourhood(mask)._replace(sizes=None))


@compiled
def _measure(objective: Objective, masks: Masks, warm: Array, wanted: Array) -> Measured:
    lanes = objective.lanes(objective.fit_cost)
    return map_in_batches(lambda mask, wanted: objective.measure(mask, warm, wanted), lanes, masks, wanted)


def objective_for(problem: Problem, subsets: Sequence[Variables]) -> Objective:
    return problem.objective(problem.slots_for(max(len(problem.columns_of(subset)) for subset in subsets)))


def as_masks(objective: Objective, subsets: Sequence[Variables], count: int) -> np.ndarray:
    masks = np.zeros((count, len(objective.free)), bool)
    for mask, subset in zip(masks, subsets, strict=False):
        mask[list(subset)] = True
    return masks


def survey(problem: Problem, subset: Variables) -> Any:
    """A subset's neighbourhood among all the variables, in NumPy. On a wide table this is a pass over it."""
    last: tuple[Variables, Neighbourhood] | None = problem.memo.get("survey")
    if last is None or last[0] != subset:
        objective = objective_for(problem, [subset])
        around = jax.device_get(_neighbourhood(objective, as_masks(objective, [subset], 1)[0]))
        last = problem.memo["survey"] = subset, around
    return last[1]


def measure(objective: Objective, subsets: Sequence[Variables], warm: np.ndarray | None = None) -> list[Any]:
    """Each subset's exact fit, in NumPy."""
    warm = (
        np.zeros(0 if objective.model.closed_form else len(objective.model.parts[0].xy) + 1)
        if warm is None
        else warm
    )
    fits = []
    for at in range(0, len(subsets), BATCH):
        some = subsets[at : at + BATCH]
        batch = _measure(objective, as_masks(objective, some, BATCH), warm, np.arange(BATCH) < len(some))
        leaves, structure = jax.tree.flatten(jax.device_get(batch))
        fits += [jax.tree.unflatten(structure, [leaf[row] for leaf in leaves]) for row in range(len(some))]
    return fits


def exchanged(subset: Variables, leaving: int, entering: int, nothing: int) -> Variables:
    return tuple(sorted({*subset, entering} - {leaving, nothing}))
