"""Cholesky factorisation that yields the inverse factor too, and passes over columns that add nothing.

LAPACK's would serve for neither. This loop also costs by the slots in use, not by all of them, and is safe
to run from several threads: batched LAPACK calls in JAX 0.10 can deadlock XLA's thread pool.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

REDUNDANT = 1e-11
"""A column adds nothing when others leave less than this share of its variance unexplained."""
PIVOT_ROUNDING = 1e-13
"""Where columns are aliased, a pivot counts as zero below this times the column's squared coefficients on the
others, since its rounding error grows with them."""


class Factor(NamedTuple):
    table: Float[Array, "K K"]
    """Row t holds, left of the diagonal, minus the coefficients of column t on the columns before it.

    From the diagonal on it holds the covariances of their residual with the later columns.
    """
    pivots: Float[Array, " K"]
    kept: Bool[Array, " K"]

    @property
    def scale(self) -> Float[Array, "K 1"]:
        return jnp.where(self.kept, lax.rsqrt(self.pivots), 0.0)[:, None]

    @property
    def residuals(self) -> Float[Array, "K K"]:
        """Row t combines the columns into what is new in column t: nothing, unless it is kept."""
        index = jnp.arange(len(self.kept))
        return jnp.where((index < index[:, None]) & self.kept, self.table, index == index[:, None])

    @property
    def root(self) -> Float[Array, "K K"]:
        """The inverse Cholesky factor of the kept columns, with zeros for the others."""
        return self.residuals * self.scale

    @property
    def root_transposed(self) -> Float[Array, "K K"]:
        """Built anew, since XLA would fold `root.T` into a product and take a kernel 2.5 times slower."""
        index = jnp.arange(len(self.kept))
        above = (index[:, None] < index) & self.kept[:, None]
        return jnp.where(above, self.table.T, index == index[:, None]) * self.scale[:, 0]

    @property
    def upper(self) -> Float[Array, "K K"]:
        """The transposed Cholesky factor."""
        return jnp.triu(self.table) * self.scale


@jax.custom_batching.custom_vmap
def _across_batch(count: Int[Array, ""]) -> Int[Array, ""]:
    """Under `vmap` the batch's largest count, so that the loop need not mask each item."""
    return count


_across_batch.def_vmap(lambda size, batched, count: (_across_batch(count.max()), False))


def eliminate(
    block: Float[Array, "K K"], filled: Bool[Array, " K"], least: Any = REDUNDANT, aliased: bool = False
) -> Factor:
    """Eliminate the filled slots in order. One whose pivot is not above its `least` is left out."""
    index = jnp.arange(len(block), dtype=jnp.int32)

    def step(t: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        table, row = carry
        kept = row[t] > (least[t] if jnp.ndim(least) else least)
        if aliased:
            kept &= row[t] > PIVOT_ROUNDING * jnp.where(index < t, row**2, 0.0).sum()
        ratios = jnp.where((index > t) & kept, row / row[t], 0.0)
        table -= ratios[:, None] * jnp.where(index == t, row + 1, row)
        return table, table[t + 1]

    def run(count: Array | int) -> Array:
        return lax.fori_loop(jnp.int32(0), count, step, (block, block[0]))[0]

    used = _across_batch(jnp.where(filled, index + 1, 0).max())
    # A count that is not a constant would make a GPU wait for the host at every step.
    table = lax.platform_dependent(cpu=lambda: run(used), default=lambda: run(len(block) - 1))
    pivots = lax.slice(table.ravel(), (0,), (table.size,), (len(table) + 1,))
    if aliased:
        least = jnp.maximum(least, PIVOT_ROUNDING * (jnp.tril(table, -1) ** 2).sum(axis=1))
    return Factor(table, pivots, filled & (pivots > least))


def whiten(gram: np.ndarray, least: Any = REDUNDANT, aliased: bool = False) -> np.ndarray:
    """On the host, what `eliminate` gives as `root_transposed`: R'GR is the identity, but for zeros where a
    column adds nothing to those before it."""
    least = np.full(len(gram), least)
    while True:
        rotation = _whiten_by_halves(gram, least)
        if not aliased or not (blurred := PIVOT_ROUNDING * (rotation**2).sum(axis=0) > 1).any():
            return rotation
        least[blurred.argmax()] = np.inf


def _whiten_by_halves(gram: np.ndarray, least: np.ndarray) -> np.ndarray:
    half = len(gram) // 2
    if len(gram) <= 64:
        with suppress(np.linalg.LinAlgError):
            if ((lower := np.linalg.cholesky(gram)).diagonal() ** 2 > least).all():
                return np.linalg.inv(lower.T)
    rotation = np.zeros_like(gram)
    if half:
        first = rotation[:half, :half] = _whiten_by_halves(gram[:half, :half], least[:half])
        along = first.T @ gram[:half, half:]
        second = rotation[half:, half:] = _whiten_by_halves(
            gram[half:, half:] - along.T @ along, least[half:]
        )
        rotation[:half, half:] = -first @ along @ second
    return rotation


def null_space(gram: np.ndarray, aliased: bool) -> np.ndarray:
    """On the host: for each column that adds nothing, one that combines it with the others to zero."""
    with suppress(np.linalg.LinAlgError):
        if (np.linalg.cholesky(gram).diagonal() ** 2 > 1e-5).all():
            return gram[:, :0]
    rotation = whiten(gram, aliased=aliased)
    dependent = rotation.diagonal() == 0
    return np.eye(len(gram))[:, dependent] - rotation @ (rotation.T @ gram[:, dependent])


def dependencies(factor: Factor, filled: Bool[Array, " K"]) -> Float[Array, "K K"]:
    """Rows that combine the columns to zero."""
    return jnp.where((filled & ~factor.kept)[:, None], factor.residuals, 0.0)


def adds_something(factor: Factor, filled: Bool[Array, " K"], same: Bool[Array, "K K"]) -> Bool[Array, " K"]:
    """By slot. A variable adds nothing when the dependencies account for each of its columns."""
    null = dependencies(factor, filled)
    null /= jnp.maximum(jnp.abs(null).max(axis=1, keepdims=True), 1.0)
    spanned = eliminate(jnp.where(same, null.T @ null, 0.0), filled, 1e-9).kept
    return (same & ~spanned).any(axis=1) | ~filled
