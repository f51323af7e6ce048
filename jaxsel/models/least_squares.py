"""Weighted least squares on a Gram block, and every exchange of one column in closed form."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxsel.models.base import REDUNDANT, Part, Slots, with_identity

TIE = 1e-9
"""A row this close to the cut lies on it, and goes to the first class whatever the rounding."""


def cholesky(block: Float[Array, "K K"]) -> Float[Array, "K K"]:
    return lax.linalg.cholesky(block, symmetrize_input=False)


def forward(factor: Float[Array, "K K"], right: Array) -> Array:
    return lax.linalg.triangular_solve(factor, right, left_side=True, lower=True)


def backward(factor: Float[Array, "K K"], right: Array) -> Array:
    return lax.linalg.triangular_solve(factor, right, left_side=True, lower=True, transpose_a=True)


def invert(factor: Float[Array, "K K"]) -> Float[Array, "K K"]:
    return forward(factor, jnp.eye(len(factor), dtype=factor.dtype))


def diagonal(matrix: Float[Array, "K K"]) -> Float[Array, " K"]:
    return lax.slice(matrix.ravel(), (0,), (matrix.size,), (len(matrix) + 1,))


def full_rank(factor: Float[Array, "K K"]) -> Bool[Array, ""]:
    """Cholesky can pass a singular matrix, so test its pivots. Those of a failure are NaN."""
    return (diagonal(factor) ** 2 > REDUNDANT).all()


class Span(NamedTuple):
    basis: Slots
    """The slots without the columns that earlier ones already span."""
    inflation: Float[Array, "K K"]
    """The inverse of the slightly regularised block: vast along every exact dependency."""


def span(part: Part, slots: Slots) -> Span:
    """Find the aliased columns, which a small ridge lets one factorisation pass over."""
    ridge = 1e-13
    block = with_identity(part.block(slots.columns), slots.filled)
    factor = cholesky(block + ridge * jnp.eye(len(block)))
    inverse = invert(factor)
    # To first order the ridge adds itself times one plus the squared coefficients to each pivot.
    pivots = diagonal(factor) ** 2 * (1 - 2 * ridge * (inverse**2).sum(axis=1))
    kept = slots.filled & (pivots > REDUNDANT)
    return Span(Slots(jnp.where(kept, slots.columns, len(part.xy) - 1), kept), inverse.T @ inverse)


def every_variable_adds(found: Span, owners: Int[Array, " K"], filled: Bool[Array, " K"]) -> Bool[Array, ""]:
    """Whether each variable has a column that the other variables do not span."""
    same = owners[:, None] == owners[None, :]
    unexplained = (invert(cholesky(jnp.where(same, found.inflation, 0.0))) ** 2).sum(axis=0)
    # The ridge itself leaves up to 1e-10 unexplained where a dependency runs through a rare level.
    adds = (same & (unexplained > 50 * REDUNDANT)).any(axis=1)
    return (adds | ~filled).all()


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
    projection: Float[Array, "K C"]

    def linear(self, in_slots: Float[Array, " K"], in_columns: Float[Array, " C"]) -> Float[Array, "K C"]:
        """The change in the fitted values' product with a vector, given the columns' products with it."""
        unexplained = in_columns - in_slots @ self.projection
        return self.entering * unexplained - self.leaving * (self.inverse @ in_slots)[:, None]

    def quadratic(
        self, block: Float[Array, "K K"], cross: Float[Array, "K C"], squares: Float[Array, " C"]
    ) -> Float[Array, "K C"]:
        """The squared length of the change on other rows, given the columns' moments there."""
        with_z = cross - block @ self.projection
        zz = squares - (self.projection * (cross + with_z)).sum(axis=0)
        uu = ((self.inverse @ block) * self.inverse).sum(axis=1, keepdims=True)
        uz = self.inverse @ with_z
        return self.leaving * (self.leaving * uu - 2 * self.entering * uz) + self.entering**2 * zz

    def hits(
        self, part: Part, x: Float[Array, "K n"], fitted: Float[Array, " n"], cuts: Float[Array, "K C"]
    ) -> Float[Array, "K C"]:
        """The share of rows on their own class's side of the cut."""
        z = part.x - self.projection.T @ x

        def exchange_slot(slot: tuple[Array, ...]) -> Array:
            u, leaving, entering, cut = slot
            return share_right(part, fitted - leaving[:, None] * u + entering[:, None] * z - cut[:, None])

        return lax.map(exchange_slot, (self.inverse @ x, self.leaving, self.entering, cuts))


def share_right(part: Part, margins: Float[Array, "... n"]) -> Float[Array, "..."]:
    signed = jnp.where(part.y > 0, part.weights, -part.weights)
    return jnp.where(margins > TIE, signed, 0.0).sum(axis=-1) - jnp.minimum(signed, 0.0).sum()


def exchanges(
    root: Float[Array, "K K"],
    cross: Float[Array, "K C"],
    squares: Float[Array, " C"],
    coef: Float[Array, " K"],
    gradient: Float[Array, " C"],
    droppable: Bool[Array, " K"],
) -> Exchanges:
    """All exchanges from the inverse Cholesky factor `root`; `gradient` is X'W times the residuals."""
    whitened = root @ cross
    projection = root.T @ whitened
    reach = jnp.where(droppable, 1 / (root**2).sum(axis=0), 0.0)[:, None]
    pull = coef[:, None] * reach
    variance = squares - (whitened**2).sum(axis=0) + projection**2 * reach
    covariance = gradient + projection * pull
    informative = variance > REDUNDANT * squares
    entering = jnp.where(informative, covariance / variance, 0.0)
    change = coef[:, None] * pull - entering * covariance
    return Exchanges(
        change, informative, pull - entering * projection * reach, entering, root.T @ root, projection
    )
