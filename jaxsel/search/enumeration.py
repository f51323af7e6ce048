"""Every subset within the constraints, in blocks."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxsel.arrays import pytree, static
from jaxsel.kernels.primitives import positions, running_count
from jaxsel.objective.bounds import block_scores, block_sizes
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.objective import Objective
from jaxsel.search.base import Method, Progress, Report, Stop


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
        largest = jnp.minimum(objective.largest, objective.most_columns)
        fits = (sizes + self.tail >= objective.smallest) & (sizes <= largest)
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
            fits = objective.evaluate_all(heads, wanted & objective.feasible(heads))
            scores, unconverged = fits.score[None], jnp.isnan(fits.value).sum()

        leaves, found = self._worth_keeping(
            objective, jnp.where(wanted, scores, jnp.inf), block_sizes(heads, self.tail)
        )
        bits = (leaves // count)[:, None] >> jnp.maximum(running_count(in_tail) - 1, 0) & 1
        masks = heads[leaves % count] | in_tail & (bits == 1)
        report = Report(masks, found, wanted.sum() * 2**self.tail, unconverged=unconverged)
        return state._replace(done=jnp.minimum(state.done + count, end)), report

    def stop(self, objective: Objective, state: State, progress: Progress) -> Int[Array, ""]:
        return jnp.where(state.done >= state.before[-1], Stop.PROVEN, Stop.NOT_YET)

    def _heads(self, objective: Objective) -> int:
        if self.tail:
            return 2 ** ((24 if objective.accelerated else 16) - self.tail)
        steps = (1.0 if objective.accelerated else 2e-3) / objective.fit_cost
        return min(
            2 ** max(int(steps).bit_length() - 1, 0), max(2**26 // (objective.slots * len(objective.free)), 1)
        )

    def _worth_keeping(self, objective: Objective, scores: Array, sizes: Array) -> tuple[Array, Array]:
        """Of the scores under the ceiling, the `top` lowest and the lowest of each size. Mostly none."""
        cutoff = objective.cutoff + objective.criterion.tolerance(objective.cutoff)
        scores = jnp.where(scores <= cutoff.at[sizes].get(mode="clip"), scores, jnp.inf)
        count, width = min(self.top + self.tail, scores.size), scores.shape[1]

        def take(carry: tuple) -> tuple:
            lowest, leaves, found, seen, at = carry
            row = lowest.argmin()
            left = jnp.where(
                (leaves == row * width + jnp.arange(width)[:, None]).any(axis=1), jnp.inf, scores[row]
            )
            column = left.argmin()
            leaves, found = leaves.at[at].set(row * width + column), found.at[at].set(left[column])
            seen |= sizes[:, 0] == sizes[row, 0]
            lowest = jnp.where(
                seen & (at + 1 >= self.top), jnp.inf, lowest.at[row].set(left.at[column].set(jnp.inf).min())
            )
            return lowest, leaves, found, seen, at + 1

        first = (
            scores.min(axis=1),
            jnp.full(count, -1),
            jnp.full(count, jnp.inf),
            jnp.zeros(len(sizes), bool),
            0,
        )
        return lax.while_loop(lambda carry: (carry[0].min() < jnp.inf) & (carry[4] < count), take, first)[1:3]
