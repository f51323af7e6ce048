"""Losses of whole families of subsets, for exact search. Each is a share of the target's variance."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxsel.kernels.elimination import REDUNDANT, Factor, dependencies, eliminate
from jaxsel.kernels.least_squares import regress
from jaxsel.kernels.primitives import fusion_barrier
from jaxsel.kernels.splits import Slots, Split


def drop_costs(
    factor: Factor, coef: Float[Array, " K"], filled: Bool[Array, " K"], same: Bool[Array, "K K"] | None
) -> Float[Array, " K"]:
    """The least that dropping each slot's variable adds. `same` says which slots belong to one variable."""
    # Others may stand in for a column that takes part in a dependency.
    needed = factor.kept & (fusion_barrier(dependencies(factor, filled) ** 2).sum(axis=0) < 1e-14)
    root, coef = factor.root, jnp.where(needed, coef, 0.0)
    if same is None:
        return jnp.where(needed, coef**2 / fusion_barrier(root**2).sum(axis=0), 0.0)
    block = jnp.where(same & needed & needed[:, None], root.T @ root, 0.0)
    return same @ (eliminate(block, needed).root @ coef) ** 2


class Prefixes(NamedTuple):
    """By prefix of the slots: its unexplained variance, alone and with the best one or two later slots."""

    alone: Float[Array, " K"]
    with_one: Float[Array, " K"]
    with_two: Float[Array, " K"]
    """Minus infinity where it was not worked out."""
    full_rank: Bool[Array, " K"]
    """Whether each of those i slots adds something."""


def prefixes(split: Split, slots: Slots, first: Int[Array, ""], window: int) -> Prefixes:
    """Pairs cost K squared a prefix, so they are tried for the `window` prefixes from `first` on."""
    count = len(slots.columns)
    index = jnp.arange(count)
    factor = regress(split, slots)[0]
    upper = factor.upper
    whitened = upper[:, -1]
    onwards = (index[:, None] <= index).astype(upper.dtype)
    variance, covariance = onwards @ upper**2, (onwards * whitened) @ upper
    alone = 1 - (1 - onwards) @ whitened**2
    # A slot that cannot enter is given an infinite variance, and so gains nothing.
    variance = jnp.where((index[:, None] < index) & slots.filled & (variance > REDUNDANT), variance, jnp.inf)
    gains = covariance**2 / variance

    def best_pair(schur: Array, prefix: tuple[Array, ...]) -> tuple[Array, Array]:
        entered, d, reciprocal, c, gain = prefix
        schur -= entered[:, None] * entered
        slope = schur * reciprocal[:, None]
        left = d - slope * schur
        gain = jnp.where(left > REDUNDANT, gain[:, None] + (c - slope * c[:, None]) ** 2 / left, 0.0)
        return schur, gain.astype(jnp.float32).max()

    later = jnp.where((index >= first) & (index <= index[:, None]), factor.table.T, 0.0) * factor.scale[:, 0]
    at = jnp.minimum(first + jnp.arange(window), count - 1)
    entered = jnp.where((at > first)[:, None], upper[at - 1], 0.0)
    rows = entered, variance[at], 1 / variance[at], covariance[at], gains[at]
    # The largest is found sooner in float32, and is then rounded up.
    pairs = lax.scan(best_pair, later @ upper, rows)[1].astype(jnp.float64) * (1 + 2e-7)
    tried = (index >= first) & (index < first + window)
    with_one = alone - fusion_barrier(gains).max(axis=1)
    with_two = jnp.minimum(alone - pairs[jnp.clip(index - first, 0, window - 1)], with_one)
    return Prefixes(alone, with_one, jnp.where(tried, with_two, -jnp.inf), index <= factor.kept.argmin())


def residual_moments(
    splits: tuple[Split, ...], head: Slots, tail: Int[Array, " T"]
) -> list[Float[Array, "T+1 T+1"]]:
    """On each split, the moments of the tail's columns and the target, less the head's training fit."""
    count, columns = len(head.columns), jnp.append(head.columns, tail)

    def with_target(split: Split) -> Array:
        xy = split.xy[columns]
        return jnp.block([[split.block(columns), xy[:, None]], [xy, split.yy]])

    moments = [with_target(split) for split in splits]
    factor = eliminate(moments[0][:count, :count], head.filled)
    fit = factor.root.T @ (factor.root @ moments[0][:count, count:])
    fit = jnp.where((factor.kept == head.filled).all(), fit, jnp.nan)
    residual = jnp.vstack([-fit, jnp.eye(len(tail) + 1)])
    return [residual.T @ matrix @ residual for matrix in moments]


def all_subsets(moments: list[Float[Array, "T+1 T+1 heads"]]) -> list[Float[Array, " leaves"]]:
    """Each split's mean squared residual for every subset of the tail, or NaN if a column adds nothing.

    Each round doubles the batch, without and with one more column. Leaf `heads * b + h` holds head h
    and the tail columns that are set in b's bits.
    """
    while len(moments[0]) > 1:
        # The condition always holds. It stops XLA from fusing the rounds, and so from working each out
        # again for every cell of the next; an optimisation barrier does not.
        size, _, batch = moments[0].shape
        blank = [jnp.zeros((size - 1, size - 1, 2, batch))] * len(moments)
        moments = lax.cond(moments[0][0, 0, 0] != -1.0, _double, lambda _, blank=blank: blank, moments)
        moments = [matrix.reshape(size - 1, size - 1, -1) for matrix in moments]
    return [matrix[0, 0] for matrix in moments]


def _double(moments: list[Array]) -> list[Array]:
    pivot = moments[0][0, 0]
    slope = moments[0][1:, 0] / jnp.where(pivot > REDUNDANT, pivot, jnp.nan)
    changes = [slope[:, None] * moments[0][0, 1:]]
    for held in moments[1:]:
        half = held[0, 1:] - 0.5 * held[0, 0] * slope
        changes.append(slope[:, None] * half + half[:, None] * slope)
    taken, pairs = jnp.array([False, True])[:, None], zip(moments, changes, strict=True)
    return [matrix[1:, 1:, None] - jnp.where(taken, change[:, :, None], 0.0) for matrix, change in pairs]
