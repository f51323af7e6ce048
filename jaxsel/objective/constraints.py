"""Which subsets are allowed. Every method, both kinds of exact search and the host ask here."""

from dataclasses import replace
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import bucket, namespace, pytree
from jaxsel.data.names import counted
from jaxsel.kernels.primitives import running_count
from jaxsel.kernels.splits import Standardised
from jaxsel.options import Settings

Mask = Bool[Array, " P"]
Masks = Bool[Array, "members P"]

MOST_FITTED = 2047
"""Columns in one subset. A fit's cost grows with the cube."""


@pytree
class Constraints:
    """On masks over P variables, in JAX or NumPy. The last few places are padding, and never chosen."""

    forced: Mask
    free: Mask
    smallest: Any
    largest: Any
    most_columns: Any
    """These three are int32 scalars, so that they are data to a compiled program."""
    widths: Int[Array, " P"] | None
    """Each variable's count of columns; None where every variable is one column."""

    @classmethod
    def of(cls, data: Standardised, settings: Settings) -> Self:
        forced, available = len(data.included), len(data.usable)
        smallest, largest = settings.size or (0, available)
        if largest < forced:
            raise ValueError(
                f"include= names {counted(forced, 'variable')}, more than size= allows ({largest})"
            )
        # Constant and excluded columns may leave a range's upper end out of reach.
        if smallest > available or largest > max(available, len(data.design.inputs)):
            raise ValueError(
                f"size= asks for {largest:,} variables, but there are {available:,} to choose from"
            )
        smallest, largest = max(smallest, forced), min(largest, available)
        rows = MOST_FITTED if data.grouped else max(len(data.design.y) - 1, smallest)
        limits = np.array([smallest, largest, min(data.widest(largest), rows, MOST_FITTED)], np.int32)
        arrays: list[Any] = [data.design.forced, data.free, *limits]
        arrays.append(data.widths.astype(np.int32) if data.grouped else None)
        length = bucket(len(data.widths) + 1) if data.grouped else len(data.splits[0].xy)
        return cls(*arrays).among(np.arange(len(data.widths)), length)

    def among(self, variables: np.ndarray, length: int) -> Self:
        """For masks of this length over only these variables, as in a working set."""

        def padded(values: Any) -> Any:
            return values if values is None else np.append(values[variables], np.zeros(pad, values.dtype))

        pad = length - len(variables)
        return replace(self, forced=padded(self.forced), free=padded(self.free), widths=padded(self.widths))

    def capped(self, columns: Any) -> Self:
        return replace(self, most_columns=np.int32(min(self.most_columns, columns)))

    def feasible(self, masks: Bool[Array, "... P"]) -> Bool[Array, "..."]:
        """The one definition. Nothing that fails it is ever ranked or returned."""
        allowed = (self.free | (masks == self.forced)).all(axis=-1)
        return allowed & self.admits(masks.sum(axis=-1, dtype=np.int32), self.columns(masks))

    def allowed_moves(self, mask: Any, leaving: Any) -> Any:
        """By `leaving` and entering variable, whether the exchange is feasible, or nearer the right size.

        On either side, `nothing` makes the move a plain add or drop.
        """
        xp, size = namespace(mask, leaving), mask.sum(dtype=np.int32)
        least, most = xp.minimum(self.smallest, size + 1), xp.maximum(self.largest, size - 1)
        drops = leaving < self.nothing
        left, movable = size - drops, self.free[leaving] | ~drops
        widths = xp.ones(len(mask), np.int32) if self.widths is None else self.widths
        # Each row admits a range of entering widths. A drop has width 0, and a barred variable -1.
        entering = xp.where(self.free & ~mask, widths, (xp.arange(len(mask)) == self.nothing) - np.int32(1))
        room = self.most_columns - self.columns(mask) + drops * widths[leaving]
        highest = xp.where(movable & (least <= left + 1) & (left < most), xp.maximum(room, 0), 0)
        return (entering >= ~(movable & drops & (least <= left))[:, None]) & (entering <= highest[:, None])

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

    def admits(self, size: Any, columns: Any) -> Any:
        """Whether any subset of this size and width can be feasible. Exact search skips those that cannot."""
        return (self.smallest <= size) & (size <= self.largest) & (columns <= self.most_columns)

    @property
    def nothing(self) -> int:
        """The last place, which is always padding, and so stands for no variable in a move."""
        return len(self.free) - 1

    @property
    def room(self) -> Array:
        """About how many free variables a subset can hold."""
        free, spare_columns = self.free.sum(), self.most_columns - self.columns(self.forced)
        by_columns = spare_columns * free / jnp.maximum(self.columns(self.free), 1)
        return jnp.minimum(jnp.minimum(free, self.largest - self.forced.sum()), by_columns)

    def columns(self, masks: Bool[Array, "... P"]) -> Int[Array, "..."]:
        return masks.sum(axis=-1, dtype=np.int32) if self.widths is None else masks @ self.widths

    def exchange(self, mask: Mask, leaving: Array, entering: Array) -> Mask:
        index = jnp.arange(len(mask))
        return (mask & (index != leaving) | (index == entering)) & (index < self.nothing)
