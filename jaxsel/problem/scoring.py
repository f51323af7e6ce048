"""`score` and `make_objective`: the problem without a search."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool

from jaxsel.machine.devices import computing_on, cores, find_devices
from jaxsel.machine.programs import compiled
from jaxsel.objective.constraints import MOST_FITTED, Masks
from jaxsel.objective.evaluation import Scores
from jaxsel.objective.objective import Objective
from jaxsel.options import check_seed
from jaxsel.problem.job import Job
from jaxsel.problem.problem import Problem, slots_holding


def score(X: Any, y: Any, masks: Any, *, seed: int = 0, device: Any = None, **options: Any) -> np.ndarray:
    """The criterion's value for each row of `masks`, which has a truth value for each column of X.

    It takes the options of `select` that define the problem. A subset that breaks a constraint, or in which
    a variable adds nothing, scores infinity (minus infinity for "accuracy").
    """
    device = find_devices(device)[0]
    with computing_on(device):
        return score_masks(Job.of(X, y, **options).problem(check_seed(seed), device, searching=False), masks)


def make_objective(X: Any, y: Any, *, seed: int = 0, device: Any = None, **options: Any) -> Objective:
    """The problem as a pytree for your own JAX code, to use inside `jax.enable_x64(True)`.

    It takes the options of `select` that define the problem. Its masks have one place for each variable, in
    the table's order, and then some padding.
    """
    device = find_devices(device)[0]
    with computing_on(device):
        problem = Job.of(X, y, **options).problem(check_seed(seed), device)
        return jax.device_put(problem.objective(slots_holding(problem.most_columns)), device)


@compiled
def _values(objective: Objective, masks: Masks, wanted: Bool[Array, " members"]) -> Scores:
    return objective.evaluate_all(masks, wanted & objective.constraints.feasible(masks)).value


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
        (chosen @ problem.data.widths if problem.data.grouped else np.count_nonzero(chosen, axis=1)).max(
            initial=0
        )
    )
    if min(widest, len(problem.design.y) - 1) > MOST_FITTED:
        raise ValueError(f"a mask has {widest:,} fitted columns, and the limit is {MOST_FITTED:,}")
    objective = problem.objective(slots_holding(min(widest, problem.most_columns)))
    # One batch size, so that any number of masks shares a compilation.
    most = np.log2(2**26 / objective.slots / len(objective.free) + 1)
    batch = 2 ** int(np.clip(np.log2(problem.tuning.scoring_seconds / objective.fit_cost), 4, most))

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
    if not problem.data.grouped and len(design.source) == len(design.inputs):
        return masks, np.ones(len(masks), bool)
    chosen = masks[:, design.source[np.searchsorted(design.group_index, np.arange(len(problem.data.widths)))]]
    implied = np.zeros_like(masks)
    implied[:, design.source] = chosen[:, design.group_index]
    return chosen, (implied == masks).all(axis=1)
