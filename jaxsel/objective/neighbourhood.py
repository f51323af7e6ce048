"""The scores of every add, drop and exchange of one subset, as one grid."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxsel.kernels.least_squares import Slopes
from jaxsel.models.base import Neighbours, Statistics
from jaxsel.objective.constraints import Mask
from jaxsel.objective.evaluation import Evaluation, Evaluator


class Neighbourhood(NamedTuple):
    """A subset, and its score after `leaving[i]` is exchanged for variable j.

    The last variable stands for none: the last row holds the adds and the last column the drops.
    """

    mask: Mask
    own: Evaluation
    leaving: Int[Array, " K"]
    scores: Float[Array, "K P"]
    """Exact if the objective is `closed_form`, else a ranking. Sizes outside the limits are scored too."""
    sizes: Int[Array, "K P"]
    slopes: Slopes


def neighbourhood_from(objective: Evaluator, mask: Mask, own: Evaluation) -> Neighbourhood:
    """Of a subset that has been evaluated."""
    slots, factor, limits = objective.gather(mask), own.fitted.factor, objective.constraints
    neighbours = objective.model.neighbours(slots, own.fitted)
    leaving, drops, leaving_rank = slots.columns, slots.filled, slots.filled
    if objective.group_index is not None:
        # A variable of several columns leaves in the row of its first.
        leaving = objective.group_index[slots.columns]
        same = (leaving[:, None] == leaving) & factor.kept
        drops &= leaving != jnp.append(-1, leaving[:-1])
        leaving_rank = same.sum(axis=1, dtype=jnp.int32)
        neighbours = _by_variable(neighbours, same, objective.group_index, len(mask))
    statistics, informative, slopes = neighbours
    entering_rank = 1 if limits.widths is None else limits.widths
    size, rank = (mask.sum(dtype=jnp.int32) - drops)[:, None], (own.rank - leaving_rank)[:, None]
    movable = jnp.where(drops, limits.free[leaving], jnp.arange(objective.slots) == objective.slots - 1)
    rows = (objective.full_rank(slots, factor) & movable)[:, None]

    # Drops and exchanges are scored separately, so that a penalty is worked out by row and not by cell.
    dropped = objective.criterion.score(jax.tree.map(lambda grid: grid[:, -1:], statistics), rank, size)
    exchanged = objective.criterion.score(statistics, rank + entering_rank, size + 1)
    possible = rows & (rank + entering_rank <= limits.most_columns) & limits.free & ~mask & informative
    adds = jnp.arange(len(mask)) < limits.nothing
    scores = jnp.where(
        adds, jnp.where(possible, exchanged, jnp.inf), jnp.where(rows & drops[:, None], dropped, jnp.inf)
    )
    return Neighbourhood(
        mask, own, leaving, jnp.where(scores > -jnp.inf, scores, jnp.inf), size + adds, slopes
    )


def _by_variable(
    neighbours: Neighbours, same: Bool[Array, "K K"], group_index: Int[Array, " C"], variables: int
) -> Neighbours:
    """Estimate whole variables' exchanges by adding up their columns' effects and interactions."""

    def by_entering(grid: Array) -> Array:
        return jax.ops.segment_sum(grid.T, group_index, variables, indices_are_sorted=True).T

    def estimate(grid: Float[Array, "K C"]) -> Float[Array, "K P"]:
        own = grid[-1, -1]
        drops, adds = grid[:, -1:] - own, grid[-1:] - own
        together = same @ (grid - own - drops - adds)
        return own + same @ drops + by_entering(adds + together)

    losses, hits = jax.tree.map(estimate, neighbours.statistics)
    informative = by_entering(neighbours.informative.astype(jnp.int32)) > 0
    statistics = Statistics(tuple(jnp.maximum(loss, 1e-100) for loss in losses), hits)
    return Neighbours(statistics, informative, neighbours.slopes)
