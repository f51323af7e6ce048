"""What exact search asks of an objective: bounds on families of subsets, and the scores of whole blocks."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxsel.kernels import nested
from jaxsel.kernels.least_squares import regress
from jaxsel.kernels.splits import Slots
from jaxsel.models.base import Statistics
from jaxsel.models.linear import Validation
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.evaluation import Scores
from jaxsel.objective.objective import Objective

PAIR_WINDOW = 6


def has_bound(objective: Objective) -> bool:
    """Whether no subset can score better than a superset's loss would at its own size."""
    return objective.criterion.bounded and len(objective.model.splits) == 1


def has_blocks(objective: Objective) -> bool:
    """Whether `block_scores` applies: the losses must be sums of squared residuals."""
    model: Any = objective.model
    return objective.closed_form and not model.counts_hits and model.sums_squares


class Branches(NamedTuple):
    """The subsets between `kept` and `allowed`, split by the first variable in `order` that they lack."""

    order: Int[Array, " P"]
    """Each allowed variable's place: the kept ones, then the others by falling cost of dropping them."""
    promising: Bool[Array, " K"]
    """By place, whether the subsets that lack it and hold all before it may be under the cutoff."""
    masks: Masks
    """Subsets that were scored on the way, `allowed` among them."""
    scores: Scores
    converged: Bool[Array, ""]


def branch(objective: Objective, kept: Mask, allowed: Mask, wanted: Bool[Array, ""]) -> Branches:
    model: Any = objective.model
    limits = objective.constraints
    train, index = model.splits[0], jnp.arange(objective.slots, dtype=jnp.int32)
    slots = objective.gather(allowed)
    groups = slots.columns if objective.group_index is None else objective.group_index[slots.columns]
    same = None if objective.group_index is None else groups[:, None] == groups
    factor, coef, unexplained = regress(train, slots, model.aliased)
    costs = nested.drop_costs(factor, coef, slots.filled, same)

    leads = slots.filled & (groups != jnp.append(-1, groups[:-1]))
    weight = jnp.where(leads, jnp.where(kept[groups], jnp.inf, jnp.nan_to_num(costs)), -1.0)
    before = (weight > weight[:, None]) | (weight == weight[:, None]) & (index < index[:, None])
    places = before.sum(axis=1, dtype=jnp.int32)
    by_place = jnp.zeros_like(index).at[places].set(index, unique_indices=True)
    order = (
        jnp.full(len(kept), objective.slots, jnp.int32)
        .at[groups]
        .min(jnp.where(leads, places, objective.slots))
    )
    first, size = kept.sum(dtype=jnp.int32), allowed.sum(dtype=jnp.int32)

    def score(loss: Array, k: Array, size: Array) -> Array:
        return objective.criterion.score(Statistics((loss,)), k, size)

    def loss(unexplained: Array) -> Array:
        return model.losses(unexplained, None)[0]

    if model.closed_form:
        own, floors = loss(unexplained), loss(unexplained + costs[by_place])[:, None]
        converged = jnp.array(True)
    else:
        fitted = model.fit(slots, jnp.zeros(objective.slots), wanted)
        own, converged = fitted.statistics.loss[0], fitted.converged
        floors = jnp.full((objective.slots, 1), jnp.where(converged, own, 0.0))
    masks, valid = allowed[None], objective.full_rank(slots, factor) & converged
    scores = jnp.where(valid, score(own, factor.kept.sum(), size), jnp.inf)[None]

    # From here on a grid's rows are the branches and its columns the sizes. Branch i holds i variables for
    # certain, so its subsets of size j hold `extra` = j - i of the undecided ones.
    extra = index - index[:, None]
    columns = index[None, :] - objective.overlap
    if limits.widths is not None and not model.aliased:
        widths = jnp.where(leads, limits.widths[groups], 0)[by_place]
        columns = (jnp.cumsum(widths) - widths)[:, None] + extra
    if objective.closed_form:
        ahead = nested.prefixes(
            train, Slots(slots.columns[by_place], slots.filled[by_place]), first, PAIR_WINDOW
        )
        exact = jnp.select(
            [extra == 0, extra == 1, extra == 2], [loss(least)[:, None] for least in ahead[:3]], 0.0
        )
        floors = jnp.where(ahead.full_rank[:, None], jnp.maximum(floors, exact), 1e300)
        leading = jnp.where(ahead.full_rank, score(loss(ahead.alone), index, index), jnp.inf)
        at = jnp.where(
            (index >= first) & (index <= size), leading - jnp.minimum(objective.cutoff, 1e300), jnp.inf
        )
        at = at.argmin()
        masks, scores = jnp.stack([allowed, order < at]), jnp.append(scores, leading[at])

    hopeless = objective.better(objective.cutoff, score(floors * (1 - 1e-9), columns, index))
    fits = (extra >= 0) & (index < size) & limits.admits(index, columns)
    promising = (fits & ~hopeless).any(axis=1) & (index >= first) & wanted
    scores = jnp.where(wanted & limits.feasible(masks), scores, jnp.inf)
    return Branches(order, promising, masks, scores, converged)


def block_scores(objective: Objective, heads: Masks, tail: Int[Array, " T"]) -> Float[Array, "tails heads"]:
    """The score of each head with every subset of the tail. All heads must be of one size."""
    model: Any = objective.model
    moments = jax.vmap(
        lambda head: nested.residual_moments(model.splits, objective.gather(head), tail), out_axes=-1
    )
    unexplained, *held = (leaves.reshape(-1, len(heads)) for leaves in nested.all_subsets(moments(heads)))
    # Chosen so that yy - 2 fy + ff is the mean squared residual.
    validation = Validation(jnp.zeros(()), held[0], model.splits[1].yy / 2) if held else None
    sizes = block_sizes(heads, len(tail))
    scores = objective.criterion.score(Statistics(model.losses(unexplained, validation)), sizes, sizes)
    fits = objective.constraints.admits(sizes, sizes)
    return jnp.where(fits & ~jnp.isnan(unexplained) & (scores > -jnp.inf), scores, jnp.inf)


def block_sizes(heads: Masks, tail: int) -> Int[Array, "tails 1"]:
    return jnp.array(np.bitwise_count(np.arange(2**tail))[:, None], jnp.int32) + heads[0].sum(dtype=jnp.int32)
