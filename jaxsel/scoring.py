"""The scores of masks that a user brings."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from jaxtyping import Array, Bool

from jaxsel.constraints import Masks
from jaxsel.devices import computing_on, cores
from jaxsel.objective import Objective, Scores
from jaxsel.problem import MOST_FITTED, Problem, slots_holding
from jaxsel.programs import compiled


@compiled
def _values(objective: Objective, masks: Masks, wanted: Bool[Array, " members"]) -> Scores:
    return objective.measure_all(masks, wanted & objective.feasible(masks)).value


def score_masks(problem: Problem, masks: Any) -> np.ndarray:
    masks = np.asarray(masks)
    inputs = len(problem.design.inputs)
    if masks.ndim not in (1, 2) or masks.shape[-1] != inputs:
        raise ValueError(
            f"masks must have one entry for each of X's {inputs:,} columns, not shape {masks.shape}"
        )
    if masks.dtype != bool and not np.isin(masks, (0, 1)).all():
        raise ValueError("masks must hold only true and false, or 1 and 0")
    chosen, whole = _by_variable(problem, np.atleast_2d(masks).astype(bool, copy=False))
    widest = int(
        (chosen @ problem.widths if problem.grouped else np.count_nonzero(chosen, axis=1)).max(initial=0)
    )
    if min(widest, len(problem.design.y) - 1) > MOST_FITTED:
        raise ValueError(f"a mask has {widest:,} fitted columns, and the limit is {MOST_FITTED:,}")
    objective = problem.objective(slots_holding(min(widest, problem.most_columns)))
    # One batch size, so that any number of masks shares a compilation.
    seconds = 20.0 if objective.accelerated else 2e-3
    batch = 2 ** int(
        np.clip(
            np.log2(seconds / objective.fit_cost),
            4,
            np.log2(2**26 / objective.slots / len(objective.free) + 1),
        )
    )

    def score_batch(at: int) -> np.ndarray:
        some = chosen[at : at + batch]
        padded, wanted = np.zeros((batch, len(objective.free)), bool), np.zeros(batch, bool)
        padded[: len(some), : some.shape[1]], wanted[: len(some)] = some, whole[at : at + batch]
        with computing_on(problem.device):
            return np.asarray(_values(objective, padded, wanted))[: len(some)]

    starts = range(0, max(len(chosen), 1), batch)
    values = [score_batch(0)]
    # XLA keeps such small fits on one core, but it lets go of the interpreter while it runs.
    with ThreadPoolExecutor(min(cores(), 16)) as pool:
        values += pool.map(score_batch, starts[1:])
    return np.concatenate(values).reshape(masks.shape[:-1])


def _by_variable(problem: Problem, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The masks over variables, and whether each holds only candidates and only whole groups."""
    design = problem.design
    if not problem.grouped and len(design.source) == len(design.inputs):
        return masks, np.ones(len(masks), bool)
    chosen = masks[:, design.source[np.searchsorted(design.owner, np.arange(len(problem.widths)))]]
    implied = np.zeros_like(masks)
    implied[:, design.source] = chosen[:, design.owner]
    return chosen, (implied == masks).all(axis=1)
