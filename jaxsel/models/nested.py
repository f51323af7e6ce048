"""Training losses of whole families of subsets, for exact search. Each is a share of the target's variance."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxsel.models import least_squares as ls
from jaxsel.models.base import REDUNDANT, Part, Slots, with_identity


def drop_costs(
    part: Part, slots: Slots, same: Bool[Array, "K K"] | None, aliased: bool
) -> tuple[Slots, Float[Array, ""], Float[Array, " K"]]:
    """A basis of the slots, what it leaves unexplained, and the least that dropping each variable adds.

    `same` says which slots belong to one variable.
    """
    needed = slots.filled
    if aliased:
        found = ls.span(part, slots)
        # Others may stand in for a column that takes part in a dependency.
        slots, needed = found.basis, found.basis.filled & (ls.diagonal(found.inflation) < 1e8)
    root = ls.invert(ls.cholesky(with_identity(part.block(slots.columns), slots.filled)))
    whitened = root @ part.xy[slots.columns]
    coef = jnp.where(needed, whitened @ root, 0.0)
    if same is None:
        costs = coef**2 / (root**2).sum(axis=0)
    else:
        block = with_identity(jnp.where(same & needed & needed[:, None], root.T @ root, 0.0), needed)
        costs = same @ ls.forward(ls.cholesky(block), coef) ** 2
    return slots, 1 - whitened @ whitened, costs


class Prefixes(NamedTuple):
    """For the first i slots: what they leave alone, and with the best one or two of the slots after i."""

    alone: Float[Array, " K"]
    with_one: Float[Array, " K"]
    with_two: Float[Array, " K"]
    """Minus infinity where it was not worked out."""


def prefixes(part: Part, slots: Slots, first: Int[Array, ""], window: int) -> Prefixes:
    """Pairs cost K squared a prefix, so they are tried for the `window` prefixes from `first` on."""
    count = len(slots.columns)
    index = jnp.arange(count)
    factor = ls.cholesky(with_identity(part.block(slots.columns), slots.filled))
    whitened = ls.forward(factor, part.xy[slots.columns])
    onwards = (index[:, None] <= index).astype(factor.dtype)
    variance, covariance = onwards @ (factor**2).T, (onwards * whitened) @ factor.T
    alone = 1 - (1 - onwards) @ whitened**2
    gains = jnp.where(index[:, None] < index, covariance**2 / variance, 0.0)

    def best_pair(schur: Array, at: Array) -> tuple[Array, Array]:
        d, c = variance[at], covariance[at]
        slope = schur * (1 / d)[:, None]
        gain = gains[at][:, None] + (c - slope * c[:, None]) ** 2 / (d - slope * schur)
        best = jnp.where((index[:, None] > at) & (index[:, None] < index), gain, 0.0).max()
        return schur - factor[:, at, None] * factor[:, at], best

    schur = (factor * (index >= first)) @ factor.T
    pairs = lax.scan(best_pair, schur, jnp.minimum(first + jnp.arange(window), count - 1))[1]
    tried = (index >= first) & (index < first + window)
    with_two = jnp.where(tried, alone - pairs[jnp.clip(index - first, 0, window - 1)], -jnp.inf)
    return Prefixes(alone, alone - gains.max(axis=1), with_two)


def residual_moments(
    parts: tuple[Part, ...], head: Slots, tail: Int[Array, " T"]
) -> list[Float[Array, "T+1 T+1"]]:
    """On each part, the moments of the tail's columns and the target, less the head's training fit of them."""
    count, columns = len(head.columns), jnp.append(head.columns, tail)

    def with_target(part: Part) -> Array:
        xy = part.xy[columns]
        return jnp.block([[part.block(columns), xy[:, None]], [xy, part.yy]])

    moments = [with_target(part) for part in parts]
    factor = ls.cholesky(with_identity(moments[0][:count, :count], head.filled))
    fit = ls.backward(factor, ls.forward(factor, moments[0][:count, count:]))
    residual = jnp.vstack([-jnp.where(ls.full_rank(factor), fit, jnp.nan), jnp.eye(len(tail) + 1)])
    return [residual.T @ matrix @ residual for matrix in moments]


def all_subsets(moments: list[Float[Array, "T+1 T+1 heads"]]) -> list[Float[Array, " leaves"]]:
    """Each part's mean squared residual for every subset of the tail, or NaN if a column adds nothing.

    Each round doubles the batch, without and with one more column. Leaf `heads * b + h` holds head h
    and the tail columns that are set in b's bits.
    """
    taken = jnp.array([False, True])[:, None]
    while len(moments[0]) > 1:
        pivot = moments[0][0, 0]
        slope = moments[0][1:, 0] / jnp.where(pivot > REDUNDANT, pivot, jnp.nan)
        changes = [slope[:, None] * moments[0][0, 1:]]
        for held in moments[1:]:
            half = held[0, 1:] - 0.5 * held[0, 0] * slope
            changes.append(slope[:, None] * half + half[:, None] * slope)
        pairs = zip(moments, changes, strict=True)
        doubled = [
            matrix[1:, 1:, None] - jnp.where(taken, change[:, :, None], 0.0) for matrix, change in pairs
        ]
        moments = [matrix.reshape(len(slope), len(slope), -1) for matrix in doubled]
    return [matrix[0, 0] for matrix in moments]
