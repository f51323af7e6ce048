"""Branch and bound over the tree of dropped variables, a batch of nodes at a time."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from jaxsel.arrays import map_in_batches, pytree
from jaxsel.objective.bounds import branch
from jaxsel.objective.constraints import Mask
from jaxsel.objective.objective import Objective
from jaxsel.search.base import Method, Report
from jaxsel.search.catalogue import Stop
from jaxsel.search.stopping import Progress


class State(NamedTuple):
    kept: Bool[Array, "depth P"]
    allowed: Bool[Array, "depth P"]
    height: Int[Array, ""]
    """How many rows of the two arrays are in use, as a stack of open nodes."""


def batch(objective: Objective) -> int:
    return objective.tuning.nodes.of(objective.model.closed_form)


@pytree
class Branching(Method):
    """A node is all the subsets between two masks. It is dropped when none can be under the cutoff."""

    most_steps: int = 2**31 - 1

    name: ClassVar[str] = "exact"
    topic: ClassVar[str] = "branch and bound"

    def init(self, objective: Objective, key: PRNGKeyArray, start: Mask) -> State:
        stack = jnp.zeros((3 * batch(objective) * objective.slots, len(start)), bool)
        return State(
            stack.at[0].set(objective.forced),
            stack.at[0].set(objective.forced | objective.free),
            jnp.ones((), jnp.int32),
        )

    def step(self, objective: Objective, state: State, key: PRNGKeyArray) -> tuple[State, Report]:
        batch_size, slots, depth = batch(objective), objective.slots, len(state.kept)
        # Each node taken may push `slots` others, so fewer are taken as the stack fills. Taken one at a time,
        # the smallest branch first, they never grow it by more than `slots` in all. So it cannot overflow.
        taken = jnp.clip((depth - state.height) // slots - 1, 1, jnp.minimum(batch_size, state.height))
        base = state.height - taken
        nodes = jnp.minimum(base + jnp.arange(batch_size), depth - 1)
        allowed = state.allowed[nodes]
        branches = map_in_batches(
            lambda *node: branch(objective, *node),
            batch_size if objective.model.closed_form or not objective.tuning.skips_work else 1,
            state.kept[nodes],
            allowed,
            jnp.arange(batch_size) < taken,
        )

        promising = branches.promising.ravel()
        target = jnp.where(promising, base + lax.cumsum(promising.astype(jnp.int32)) - 1, depth)
        place, order = jnp.arange(slots)[:, None], branches.order[:, None, :]
        children = (order < place, allowed[:, None, :] & (order != place))
        kept, allowed = (
            stack.at[target].set(masks.reshape(len(target), -1), mode="drop")
            for stack, masks in zip(state[:2], children, strict=True)
        )
        after = State(kept, allowed, base + promising.sum(dtype=jnp.int32))
        masks = branches.masks.reshape(-1, kept.shape[1])
        return after, Report(masks, branches.scores.ravel(), taken, unconverged=(~branches.converged).sum())

    def stop(self, objective: Objective, state: State, progress: Progress) -> Int[Array, ""]:
        spent = jnp.where(progress.step >= self.most_steps, Stop.FINISHED, Stop.NOT_YET)
        return jnp.where(state.height == 0, Stop.PROVEN, spent)

    def save(self, state: State) -> dict[str, Any]:
        """The open nodes alone, without the padding."""
        kept, allowed = state.kept[: state.height], state.allowed[: state.height]
        width = np.flatnonzero(allowed.any(axis=0)).max(initial=-1) + 1
        return {"kept": kept[:, :width], "allowed": allowed[:, :width]}

    def restore(self, fresh: State, saved: dict[str, Any]) -> State:
        (height, width), (depth, length) = saved["kept"].shape, fresh.kept.shape
        padding = (0, max(depth - height, width)), (0, length - width)
        return State._make(
            (np.pad(saved["kept"], padding), np.pad(saved["allowed"], padding), np.int32(height))
        )
