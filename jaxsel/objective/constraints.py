"""Which subsets are allowed, and the repair of those that are not."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import pytree
from jaxsel.kernels.primitives import running_count

Mask = Bool[Array, " P"]
Masks = Bool[Array, "members P"]


@pytree
class Constraints:
    """On masks over P variables, of which the last few are padding and never chosen."""

    forced: Mask
    free: Mask
    smallest: Int[Array, ""]
    largest: Int[Array, ""]
    most_columns: Int[Array, ""]
    widths: Int[Array, " P"] | None
    """Each variable's count of columns; None where every variable is one column."""

    @property
    def nothing(self) -> int:
        return len(self.free) - 1

    def columns(self, masks: Bool[Array, "... P"]) -> Int[Array, "..."]:
        return masks.sum(axis=-1, dtype=jnp.int32) if self.widths is None else masks @ self.widths

    def feasible(self, masks: Bool[Array, "... P"]) -> Bool[Array, "..."]:
        size = masks.sum(axis=-1, dtype=jnp.int32)
        allowed = (self.free | (masks == self.forced)).all(axis=-1)
        return (
            allowed
            & (self.smallest <= size)
            & (size <= self.largest)
            & (self.columns(masks) <= self.most_columns)
        )

    def repair(self, masks: Masks, offsets: Float[Array, " members"]) -> Masks:
        """Meet the constraints, by dropping or adding variables from a random place in each mask on."""
        masks = masks & self.free
        size = masks.sum(axis=1, dtype=jnp.int32) + self.forced.sum(dtype=jnp.int32)
        excess = jnp.maximum(size - self.largest, self.columns(masks | self.forced) - self.most_columns)
        excess = jnp.minimum(excess, size - self.smallest)
        flips = jnp.where(size < self.smallest, self.smallest - size, excess)[:, None]
        pool = jnp.where((size < self.smallest)[:, None], self.free & ~masks, masks)
        order = running_count(pool)
        turn = order - 1 - (offsets[:, None] * order[:, -1:]).astype(jnp.int32)
        return masks ^ (pool & (jnp.where(turn < 0, turn + order[:, -1:], turn) < flips)) | self.forced

    def exchange(self, mask: Mask, leaving: Array, entering: Array) -> Mask:
        index = jnp.arange(len(mask))
        return (mask & (index != leaving) | (index == entering)) & (index < self.nothing)
