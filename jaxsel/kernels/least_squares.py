"""Weighted least squares on a subset, and every exchange of one of its columns in closed form."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from jaxsel.arrays import namespace
from jaxsel.kernels.elimination import REDUNDANT, Factor, eliminate
from jaxsel.kernels.primitives import fusion_barrier
from jaxsel.kernels.splits import Slots, Split

TIE = 1e-9
"""A row this close to the cut lies on it, and goes to the first class whatever the rounding."""


class Slopes(NamedTuple):
    """What each column has to offer beside a subset, in the metric of the fit's curvature."""

    gradient: Float[Array, " C"]
    """Its weighted product with the residuals."""
    variance: Float[Array, " C"]
    """Of what the subset leaves unexplained of it."""
    projection: Float[Array, "K C"]
    """Its coefficients on the slots' columns."""


def regress(
    split: Split, slots: Slots, aliased: bool = False
) -> tuple[Factor, Float[Array, " K"], Float[Array, ""]]:
    """With the target in the last slot, one elimination gives its coefficients and its residual variance."""
    last = jnp.arange(len(slots.columns)) == len(slots.columns) - 1
    xy = jnp.where(last, 1.0, split.xy[slots.columns])
    block = jnp.where(last[:, None], xy, jnp.where(last, xy[:, None], split.block(slots.columns)))
    factor = eliminate(block, slots.filled, aliased=aliased)
    return factor, jnp.where(factor.kept, -factor.table[-1], 0.0), factor.pivots[-1]


class Exchanges(NamedTuple):
    """How the fit changes when slot i is exchanged for column j.

    The fitted values change by `entering[i, j] z_j - leaving[i, j] u_i`, where `u = inverse @ X_S` and
    `z = X - projection.T @ X_S` is what the subset leaves unexplained of each column.
    """

    change: Float[Array, "K C"]
    """In the weighted residual sum of squares."""
    informative: Bool[Array, "K C"]
    leaving: Float[Array, "K C"]
    entering: Float[Array, "K C"]
    inverse: Float[Array, "K K"]
    slopes: Slopes
    droppable: Bool[Array, " K"]

    @property
    def projection(self) -> Float[Array, "K C"]:
        return self.slopes.projection

    def product_change(
        self, in_slots: Float[Array, " K"], in_columns: Float[Array, " C"]
    ) -> Float[Array, "K C"]:
        """The change in the fitted values' product with a vector, given the columns' products with it."""
        unexplained = in_columns - in_slots @ self.projection
        return self.entering * unexplained - self.leaving * (self.inverse @ in_slots)[:, None]

    def squared_change(
        self, block: Float[Array, "K K"], cross: Float[Array, "K C"], squares: Float[Array, " C"]
    ) -> Float[Array, "K C"]:
        """The squared length of the change on other rows, given the columns' moments there."""
        with_z = cross - block @ self.projection
        zz = squares - (self.projection * (cross + with_z)).sum(axis=0)
        uu = fusion_barrier((fusion_barrier(self.inverse @ block) * self.inverse).sum(axis=1, keepdims=True))
        uz = fusion_barrier(self.inverse @ with_z)
        return self.leaving * (self.leaving * uu - 2 * self.entering * uz) + self.entering**2 * zz

    def hits(
        self, split: Split, x: Float[Array, "K n"], fitted: Float[Array, " n"], cuts: Float[Array, "K C"]
    ) -> Float[Array, "K C"]:
        """The share of rows on their own class's side of the cut."""
        z = split.x - self.projection.T @ x

        def exchange_slot(u: Array, leaving: Array, entering: Array, cut: Array) -> Array:
            return share_right(split, fitted - leaving[:, None] * u + entering[:, None] * z - cut[:, None])

        def unless_empty(slot: tuple[Array, ...]) -> Array:
            return lax.cond(slot[0], exchange_slot, lambda *_: jnp.zeros(len(z)), *slot[1:])

        wanted = self.droppable.at[-1].set(True)
        return lax.map(unless_empty, (wanted, self.inverse @ x, self.leaving, self.entering, cuts))


def share_right(split: Split, margins: Float[Array, "... n"]) -> Float[Array, "..."]:
    xp = namespace(margins)
    signed = xp.where(split.y > 0, split.weights, -split.weights)
    return xp.where(margins > TIE, signed, 0.0).sum(axis=-1) - xp.minimum(signed, 0.0).sum()


def exchanges(
    factor: Factor,
    cross: Float[Array, "K C"],
    squares: Float[Array, " C"],
    coef: Float[Array, " K"],
    gradient: Float[Array, " C"],
    droppable: Bool[Array, " K"],
) -> Exchanges:
    """All exchanges from the factor of the slots' block; `gradient` is X'W times the residuals."""
    root, transposed = factor.root, factor.root_transposed
    whitened = root @ cross
    projection = transposed @ whitened
    reach = jnp.where(droppable, 1 / (root**2).sum(axis=0), 0.0)[:, None]
    pull = coef[:, None] * reach
    slopes = Slopes(gradient, squares - (whitened**2).sum(axis=0), projection)
    variance = slopes.variance + projection**2 * reach
    covariance = gradient + projection * pull
    informative = variance > REDUNDANT * squares
    entering = jnp.where(informative, covariance / variance, 0.0)
    change = coef[:, None] * pull - entering * covariance
    leaving = pull - entering * projection * reach
    return Exchanges(change, informative, leaving, entering, transposed @ root, slopes, droppable)
