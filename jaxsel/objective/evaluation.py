"""Fitting and scoring given subsets."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import map_in_batches, pytree, static
from jaxsel.kernels.elimination import Factor, adds_something
from jaxsel.kernels.primitives import positions
from jaxsel.kernels.splits import Slots
from jaxsel.machine.tuning import Tuning
from jaxsel.models.base import Fitted, Model
from jaxsel.objective.constraints import Constraints, Mask, Masks
from jaxsel.objective.criteria import Criterion

Scores = Float[Array, " members"]


class Evaluation(NamedTuple):
    score: Float[Array, ""]
    value: Float[Array, ""]
    """The criterion as the user sees it; NaN if the fit did not converge."""
    rank: Int[Array, ""]
    fitted: Fitted
    warm: Float[Array, " W"]
    """Coefficients by column, from which a nearby subset's fit can start. Empty for closed forms."""

    @property
    def loss(self) -> Float[Array, ""]:
        """On the training rows."""
        return self.fitted.statistics.loss[0]


@pytree
class Evaluator:
    """A model, a criterion and the constraints, for subsets of at most `slots - 1` columns."""

    model: Model
    criterion: Criterion
    constraints: Constraints
    group_index: Int[Array, " C"] | None
    """Each column's variable; None where every variable is one column."""
    slots: int = static(kw_only=True)
    tuning: Tuning = static(kw_only=True)

    @property
    def closed_form(self) -> bool:
        """Whether every neighbour's score comes exactly, without a fit."""
        return self.model.closed_form and self.group_index is None

    @property
    def warm_length(self) -> int:
        return 0 if self.model.closed_form else len(self.model.splits[0].xy) + 1

    @property
    def cold(self) -> Float[Array, " W"]:
        return jnp.zeros(self.warm_length)

    @property
    def fit_cost(self) -> float:
        return self.model.fit_cost(self.slots)

    def batch_size(self, cost: float) -> int:
        """How many of this cost to `vmap` together. One, where `vmap` would run fits not wanted."""
        uneven = self.tuning.skips_work and self.model.keeps_rows
        return 1 if uneven else max(1, int(self.tuning.vmap_seconds / cost))

    def better(self, score: Array, than: Array) -> Array:
        """Whether a score is lower by more than a tie."""
        return score + self.criterion.tolerance(score) < than

    def gather(self, mask: Mask) -> Slots:
        flags = mask if self.group_index is None else mask[self.group_index]
        columns = positions(flags, self.slots)
        filled = (columns < len(flags) - 1) & (jnp.arange(self.slots) < self.slots - 1)
        return Slots(jnp.where(filled, columns, len(flags) - 1), filled)

    def evaluate(self, mask: Mask, warm: Array | None = None, wanted: Array | bool = True) -> Evaluation:
        """Fit one subset, whether or not it meets the constraints."""
        slots, start = self.gather(mask), jnp.zeros(self.slots)
        if warm is not None and not self.model.closed_form:
            start = jnp.where(slots.filled, warm[slots.columns], 0.0).at[-1].set(warm[-1])
        fitted = self.model.fit(slots, start, jnp.asarray(wanted))
        rank, size = fitted.factor.kept.sum(dtype=jnp.int32), mask.sum(dtype=jnp.int32)
        score, value = (
            f(fitted.statistics, rank, size) for f in (self.criterion.score, self.criterion.value)
        )
        valid = self.full_rank(slots, fitted.factor) & (self.constraints.columns(mask) < self.slots)
        valid &= wanted & (score > -jnp.inf)
        value = jnp.where(valid, jnp.where(fitted.converged, value, jnp.nan), self.criterion.sign * jnp.inf)
        valid, warm = valid & fitted.converged, self.cold
        if not self.model.closed_form:
            # Diverged coefficients are a bad start, and would make a score depend on the path to it.
            coef = jnp.where(valid & ~fitted.degenerate, fitted.coef, 0.0)
            warm = warm.at[slots.columns[:-1]].set(coef[:-1]).at[-1].set(coef[-1])
        return Evaluation(jnp.where(valid, score, jnp.inf), value, rank, fitted, warm)

    def evaluate_all(
        self, masks: Masks, wanted: Bool[Array, " members"], warm: Array | None = None
    ) -> Evaluation:
        size = self.batch_size(self.fit_cost)
        return map_in_batches(lambda mask, wanted: self.evaluate(mask, warm, wanted), size, masks, wanted)

    def score(self, masks: Masks, wanted: Bool[Array, " members"] | None = None) -> Scores:
        """Score a population. A subset that breaks a constraint, or is not `wanted`, scores infinity."""
        wanted, first = self.constraints.feasible(masks) & (wanted is None or wanted), jnp.arange(len(masks))
        if not self.model.closed_form and len(masks) <= 1024:
            # An iterative fit is dear, and a converging population is mostly copies.
            signs = jnp.where(masks, 1, -1).astype(jnp.float32)
            first = jnp.where(wanted, ((signs @ signs.T == masks.shape[1]) & wanted).argmax(axis=1), first)
        return self.evaluate_all(masks, wanted & (first == jnp.arange(len(masks)))).score[first]

    def full_rank(self, slots: Slots, factor: Factor) -> Bool[Array, ""]:
        """Whether every variable adds something, or is included. Some of its columns may add nothing."""
        if self.group_index is None or not self.model.aliased:
            return (factor.kept == slots.filled).all()
        groups = self.group_index[slots.columns]
        return (
            adds_something(factor, slots.filled, groups[:, None] == groups) | self.constraints.forced[groups]
        ).all()
