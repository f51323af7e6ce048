"""Every subset within the constraints, in blocks."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxsel.arrays import pytree, static
from jaxsel.kernels.primitives import positions, running_count
from jaxsel.objective.bounds import block_scores, block_sizes
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.objective import Objective
from jaxsel.search.base import Method, Report
from jaxsel.search.catalogue import Stop
from jaxsel.search.stopping import Progress


class State(NamedTuple):
    binomials: Float[Array, "slots P"]
    """C(j, k) at [k, j]. Float64 counts exactly as far as any search can go."""
    before: Float[Array, " slots+1"]
    """How many heads are smaller than each size."""
    done: Float[Array, ""]


def unrank(state: State, ranks: Float[Array, " heads"]) -> Masks:
    """The combinations with these ranks, by size and then in the combinatorial number system."""
    slots, width = state.binomials.shape
    sizes = jnp.minimum((state.before[1:] <= ranks[:, None]).sum(axis=1), slots - 1)

    def place(left: Array, k: Array) -> tuple[Array, Array]:
        at = jnp.searchsorted(state.binomials[k], left, side="right", method="compare_all") - 1
        return left - jnp.where(k <= sizes, state.binomials[k, at], 0.0), jnp.where(k <= sizes, at, width)

    chosen = lax.scan(place, ranks - state.before[sizes], jnp.arange(slots - 1, 0, -1))[1]
    return (chosen[:, :, None] == jnp.arange(width, dtype=chosen.dtype)).any(axis=0)


@pytree
class Enumeration(Method):
    """Heads are combinations of the first variables. Each is scored with every subset of the last `tail`."""

    top: int = static(default=10)
    tail: int = static(default=0)

    name: ClassVar[str] = "exact"

    def init(self, objective: Objective, key: PRNGKeyArray, start: Mask) -> State:
        def next_row(row: Array, _: None) -> tuple[Array, Array]:
            return jnp.append(0.0, jnp.cumsum(row[:-1])), row

        binomials = lax.scan(next_row, jnp.ones(len(start)), length=objective.slots)[1]
        sizes = jnp.arange(objective.slots) + objective.forced.sum()
        # A head is wanted if some number of the tail's variables brings it within the limits.
        fits = objective.constraints.admits(sizes[:, None] + jnp.arange(self.tail + 1), sizes[:, None]).any(
            axis=1
        )
        counts = jnp.where(fits, binomials[:, objective.free.sum() - self.tail], 0.0)
        return State(binomials, jnp.append(0.0, jnp.cumsum(counts)), jnp.zeros(()))

    def step(self, objective: Objective, state: State, key: PRNGKeyArray) -> tuple[State, Report]:
        count = self._heads(objective)
        ranks = state.done + jnp.arange(count)
        # A step keeps to heads of one size, so that a penalty is worked out once for each row of the block.
        end = jnp.where(state.before > state.done, state.before, state.before[-1]).min()
        wanted = ranks < end
        number = running_count(objective.free) - 1
        in_tail = objective.free & (number >= objective.free.sum() - self.tail)
        heads = unrank(state, ranks)[:, number] & objective.free & ~in_tail | objective.forced
        unconverged: Array | int
        if self.tail:
            scores, unconverged = block_scores(objective, heads, positions(in_tail, self.tail)), 0
        else:
            fits = objective.evaluate_all(heads, wanted & objective.constraints.feasible(heads))
            scores, unconverged = fits.score[None], jnp.isnan(fits.value).sum()

        def masks_of(leaves: Array) -> Masks:
            bits = (leaves // count)[..., None] >> jnp.maximum(running_count(in_tail) - 1, 0) & 1
            return heads[leaves % count] | in_tail & (bits == 1)

        scores, sizes = jnp.where(wanted, scores, jnp.inf), block_sizes(heads, self.tail)
        leaves, found = self._worth_keeping(objective, scores, sizes, masks_of)
        report = Report(masks_of(leaves), found, wanted.sum() * 2**self.tail, unconverged=unconverged)
        return state._replace(done=jnp.minimum(state.done + count, end)), report

    def stop(self, objective: Objective, state: State, progress: Progress) -> Int[Array, ""]:
        return jnp.where(state.done >= state.before[-1], Stop.PROVEN, Stop.NOT_YET)

    @property
    def topic(self) -> str:
        return f"enumeration with a tail of {self.tail}"

    def save(self, state: State) -> dict[str, Any]:
        """The heads come in a fixed order, so the number done is enough to resume from."""
        return {"done": state.done}

    def restore(self, fresh: State, saved: dict[str, Any]) -> State:
        return fresh._replace(done=saved["done"])

    def _heads(self, objective: Objective) -> int:
        if self.tail:
            return 2 ** (objective.tuning.block_bits - self.tail)
        steps = objective.tuning.enumeration_seconds / objective.fit_cost
        return min(
            2 ** max(int(steps).bit_length() - 1, 0), max(2**26 // (objective.slots * len(objective.free)), 1)
        )

    def _worth_keeping(self, objective: Objective, scores: Array, sizes: Array, masks_of: Callable) -> tuple:
        """Of the feasible subsets under the cutoff, the `top` best and the best of each size. Mostly none.

        They are taken in order of score, so only these few need a mask and a test of the constraints.
        """
        cutoff = objective.cutoff + objective.criterion.tolerance(objective.cutoff)
        scores = jnp.where(scores <= cutoff.at[sizes].get(mode="clip"), scores, jnp.inf)
        count, heads = min(self.top + self.tail, scores.size), jnp.arange(scores.shape[1])

        def take(carry: tuple) -> tuple:
            # By row: the lowest score left, and the first head that has yet to be taken with that score.
            lowest, onwards, leaves, found, seen, at = carry
            row = lowest.argmin()
            score, left = lowest[row], scores[row]
            head = ((left == score) & (heads >= onwards[row])).argmax()
            leaf, after = row * len(heads) + head, jnp.where(left > score, left, jnp.inf).min()
            tied = ((left == score) & (heads > head)).any()
            kept = objective.constraints.feasible(masks_of(leaf))
            leaves, found = leaves.at[at].set(leaf), found.at[at].set(jnp.where(kept, score, jnp.inf))
            seen, at = seen | kept & (sizes[:, 0] == sizes[row, 0]), at + kept
            lowest = jnp.where(
                seen & (at >= self.top), jnp.inf, lowest.at[row].set(jnp.where(tied, score, after))
            )
            return lowest, onwards.at[row].set(jnp.where(tied, head + 1, 0)), leaves, found, seen, at

        rows = jnp.zeros(len(sizes), int)
        first = scores.min(axis=1), rows, jnp.zeros(count, int), jnp.full(count, jnp.inf), rows > 0, 0
        return lax.while_loop(lambda carry: (carry[0].min() < jnp.inf) & (carry[5] < count), take, first)[2:4]
