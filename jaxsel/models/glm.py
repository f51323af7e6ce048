"""A generalised linear model on the gathered columns, with neighbours ranked from the current fit."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float

from jaxsel.arrays import namespace, pytree, static
from jaxsel.data.design import Design, Variables
from jaxsel.kernels import least_squares as ls
from jaxsel.kernels.elimination import eliminate
from jaxsel.kernels.newton import FLAT, SETTLED, Iterate, centres, newton
from jaxsel.kernels.primitives import fusion_barrier, inner, log_choose, smallest
from jaxsel.kernels.splits import Slots, Split, Standardised
from jaxsel.machine.tuning import Tuning
from jaxsel.models.base import FinalFit, Fitted, Model, Neighbours, Statistics
from jaxsel.models.family import Binomial, Family
from jaxsel.models.gains import DevianceGain
from jaxsel.models.link import Link
from jaxsel.models.separation import nearly_separates, refuse_extreme_values, separating, stabilised
from jaxsel.models.surrogate import irls_surrogate
from jaxsel.options import Settings

MANY_ROWS = 2000
"""From here on, a fit that is not wanted is worth a branch that does not even gather its columns."""
FOLLOWED = 12
"""How many of the likeliest adds, and of the likeliest drops, are worked out on the deviance itself."""


@pytree
class GLM(Model):
    """The loss is the deviance at the maximum likelihood, or its limit where the classes separate."""

    family: Family = static(kw_only=True)
    null: tuple[Any, Any] = (0.0, 0.0)
    """The intercept and the mean deviance of the model with no variables."""
    mixed_precision: bool = static(default=True)
    """Whether to use float32 Hessians. Like fitting in fewer slots, that needs branches that save time."""

    separable: ClassVar[bool] = True

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.family.name

    @property
    def link(self) -> Link | None:
        return None if self.family.logit else self.family.link

    @property
    def has_surrogate(self) -> bool:
        return not self.counts_hits

    def on(self, data: Standardised, settings: Settings, tuning: Tuning) -> Self:
        refuse_extreme_values(data)
        null = Binomial.of(self.family, data.splits[0].y > 0, data.splits[0].weights).null
        return replace(super().on(data, settings, tuning), null=null, mixed_precision=tuning.skips_work)

    def unit(self, n: np.ndarray) -> np.ndarray:
        return 2 * n

    def likelihood(self, split: Split) -> Binomial:
        return Binomial(self.family, split.y > 0, split.weights, self.null)

    def fit(self, slots: Slots, start: Float[Array, " K"], wanted: Bool[Array, ""]) -> Fitted:
        count = len(start)
        factor, slopes, unexplained = ls.regress(self.splits[0], slots, self.aliased)
        # Without a start, head for the discriminant's coefficients, which the test for aliasing has given.
        guess = slopes * jnp.ptp(self.splits[0].y) / jnp.maximum(unexplained, 0.25)
        start = jnp.where(start.any(), start, guess.at[-1].set(self.null[0]))
        columns = jnp.where(factor.kept, slots.columns, slots.columns[-1])
        widths = [16 if count <= 32 else 32, count] if self.mixed_precision and count > 16 else [count]
        used = jnp.where(slots.filled, jnp.arange(1, count + 1), 0).max()
        branch = (used >= jnp.array(widths[:-1], int)).sum()
        branches: list[Any] = [partial(self._fit_within, width) for width in widths]
        if self.mixed_precision and len(self.splits[0].y) > MANY_ROWS:
            branch, branches = jnp.where(wanted, branch, len(branches)), [*branches, self._unfitted]
        statistics, coef, *flags = lax.switch(branch, branches, columns, start, wanted)
        return Fitted(statistics, coef, factor, *flags)

    def _unfitted(self, columns: Array, start: Array, wanted: Array) -> tuple:
        zeros = (jnp.zeros(()),) * len(self.splits)
        return Statistics(zeros, zeros * self.counts_hits), 0 * start, wanted, ~wanted

    def _fit_within(self, width: int, columns: Array, start: Array, wanted: Array) -> tuple:
        rows = [split.with_intercept(columns[:width]) for split in self.splits]
        train = self.likelihood(self.splits[0])
        end = newton(train, rows[0], start[:width].at[-1].set(start[-1]), wanted, self.mixed_precision)
        coef, ran_off = end.coef + end.step, end.separated
        if len(self.splits) > 1:
            # Where even a few rows separate, the loss on other rows would depend on the start.
            ran_off |= (jnp.abs(train.margins(end.eta)) > SETTLED - 1).any()
        wide = jnp.zeros_like(start).at[: width - 1].set(coef[:-1]).at[-1].set(coef[-1])
        return self._statistics(end, rows), wide, ran_off, end.converged

    def _statistics(self, end: Iterate, rows: list[Array]) -> Statistics:
        """Of a converged fit, after its last small step. `rows` has its columns on each split."""
        xp, coef, pairs = namespace(end.coef), end.coef + end.step, list(zip(self.splits, rows, strict=True))
        deviances = [xp.where(end.separated, 0.0, xp.maximum(end.deviance - end.decrement, 0.0))]
        deviances += [self.likelihood(split).respond(coef @ x).deviance for split, x in pairs[1:]]
        return Statistics(
            tuple(split.n * deviance for split, deviance in zip(self.splits, deviances, strict=True)),
            tuple(ls.share_right(s, coef @ x - self.family.cut) for s, x in pairs if self.counts_hits),
        )

    def neighbours(self, slots: Slots, fitted: Fitted) -> Neighbours:
        """Rank the neighbours by one Newton step from this subset's fit."""
        kept, deviances, hits, moves = fitted.factor.kept, [], [], None
        for split, loss in zip(self.splits, fitted.statistics.loss, strict=True):
            x = split.with_intercept(jnp.where(kept, slots.columns, slots.columns[-1]))
            likelihood, eta = self.likelihood(split), fitted.coef @ x
            deviance, _, residuals, curvature = likelihood.respond(eta)
            if moves is None:
                centre = centres(x, curvature)[:, None]
            x = fusion_barrier(x - centre)
            weighted = fusion_barrier(x * curvature)
            block, cross = weighted @ x.T, inner(weighted, split.x)
            # In this order, or XLA would keep the squares, a copy of the table, for the next subset.
            squares, gradient = (split.x * curvature * split.x).sum(axis=1), split.x @ residuals
            if moves is None:
                factor = eliminate(block, jnp.ones(len(x), bool), FLAT * block.diagonal())
                moves = ls.exchanges(factor, cross, squares, fitted.coef, gradient, kept & factor.kept)
                change = moves.change
                if not self.counts_hits:
                    change = _corrected(likelihood, split.x, x, eta, deviance, moves)
            else:
                change = moves.squared_change(block, cross, squares) - 2 * moves.product_change(
                    x @ residuals, gradient
                )
            deviances.append(jnp.maximum(loss + split.n * change, 0.0))
            if self.counts_hits:
                hits.append(moves.hits(split, x, eta, jnp.full_like(change, self.family.cut)))
        assert moves is not None
        return Neighbours(Statistics(tuple(deviances), tuple(hits)), moves.informative, moves.slopes)

    def final_fit(self, data: Standardised, subset: Variables, obliged: np.ndarray, start: Any) -> FinalFit:
        columns, train = data.columns_of(subset), self.likelihood(self.splits[0])
        kept, coef = data.whitening(columns).diagonal() > 0, np.zeros(len(columns))
        rows = [split.with_intercept(np.append(columns[kept], -1)) for split in self.splits]
        start = (
            _rough_fit(train, rows[0]) if start is None else np.append(start[: len(kept)][kept], start[-1])
        )
        end = newton(train, rows[0], start)
        statistics, names = self._statistics(end, rows), separating(data, train, columns[kept], end, obliged)
        final = (
            stabilised(data, train, columns[kept], names, statistics.loss[0])
            if names
            else end.coef + end.step
        )
        coef[kept] = final[:-1]
        slopes, fitted = data.apply(columns, coef)
        return FinalFit(statistics, slopes, final[-1], fitted + final[-1] - self.family.cut, separating=names)

    def fit_cost(self, slots: int) -> float:
        return 2e-5 + self.rows * (slots * slots * 4e-11 + slots * 1e-9 + 3e-8)

    def final_cost(self, rows: int, columns: Any) -> Any:
        """Priced for the many steps that separated levels take."""
        return rows * (1.5e-6 + 1e-9 * columns**2)

    def surrogate(self, design: Design, eta: np.ndarray) -> Model:
        return irls_surrogate(self.family, design, eta)

    def add_gains(
        self, data: Standardised, subset: Variables, fitted: Any, slopes: Any, in_doubt: Callable
    ) -> np.ndarray:
        if not self.family.logit:
            return super().add_gains(data, subset, fitted, slopes, in_doubt)
        bounds = DevianceGain.of(self.likelihood(self.splits[0]), data, subset, fitted.coef, slopes)
        firsts = np.cumsum(data.widths) - data.widths
        gains = np.where(data.widths == 1, data.n[0] * bounds.rough(data.extents)[firsts], np.inf)
        left = in_doubt(gains)
        for width in np.unique(data.widths[left]).tolist():
            some = left & (data.widths == width)
            gains[some] = data.n[0] * bounds.close(firsts[some, None] + np.arange(width))
        return gains

    def log_chance(self, before: float, after: float, columns: int, added: int) -> float:
        """Take the deviance for that of so many random labels, and count the ways to separate those."""
        cutting, excess = added, 0.0
        if nearly_separates(before, after):
            # The old columns are then free to turn too, but have already failed to separate. The count
            # ignores that: in simulations with up to seven of them, its log is too high by about the excess.
            cutting, excess = columns + 1, min(2.4 + (columns + 1) / 3, 4.8) / math.sqrt(added)
        tosses = max(round(before / math.log(4)), 2 * cutting)
        return log_choose(tosses, cutting) - excess - (before - after) / 2


def _rough_fit(likelihood: Binomial, x: Any) -> Any:
    """On a tall table, the fit of a sixteenth of the rows as a start."""
    positive, weights = likelihood.positive[::16], likelihood.weights[::16]
    if len(weights) <= 200 * len(x) or not weights @ positive > 0 < weights @ ~positive:
        return None
    end = newton(Binomial.of(likelihood.family, positive, weights / weights.sum()), x[:, ::16].copy())
    return None if end.separated else end.coef


def _corrected(
    likelihood: Binomial, table: Array, x: Array, eta: Array, deviance: Array, moves: ls.Exchanges
) -> Float[Array, "K C"]:
    """One Newton step's changes in deviance, with the likeliest adds and drops tried on the deviance itself.

    For a rare, strong predictor the step's estimate is too small by a factor of five or more, whether it
    enters or leaves. A shortlist would miss the add, and fill with drops that are in truth ruinous.
    """
    drops, adds = moves.change[:, -1], moves.change[-1]
    slots = smallest(jnp.where(moves.droppable, drops, jnp.inf), min(FOLLOWED, len(drops)))
    leaving = -(moves.leaving[slots, -1, None] * moves.inverse[slots]) @ x
    rises = drops.at[slots].set(
        lax.map(lambda line: likelihood.respond(eta + line).deviance, leaving) - deviance
    )
    columns = smallest(adds, FOLLOWED)
    entering = moves.entering[-1, columns, None] * (table[columns] - moves.projection.T[columns] @ x)
    lowest = lax.map(partial(_lowest_along, likelihood, eta), entering)
    falls = adds.at[columns].set(jnp.minimum(lowest - deviance, 0.0))
    # The share of a drop's cost that remains once the entering column has stood in for it.
    remaining = jnp.where(drops[:, None] > 1e-7, (moves.change - adds) / drops[:, None], 1.0)
    return rises[:, None] * jnp.minimum(remaining, 3.0) + falls


def _lowest_along(likelihood: Binomial, eta: Array, line: Array) -> Float[Array, ""]:
    """The least deviance met in a few Newton steps in the length of `line` and the intercept."""

    def improve(point: Array, _: None) -> tuple[Array, Array]:
        deviance, _, residuals, curvature = likelihood.respond(eta + point[0] * line + point[1])  # type: ignore[assignment]
        total, pull, weighted = curvature.sum() + 1e-300, residuals.sum(), fusion_barrier(curvature * line)
        mean = weighted.sum() / total
        step = (residuals @ line - pull * mean) / (weighted @ line - total * mean**2 + 1e-300)
        # Newton's steps fall short for just the columns that this is meant for, so they are lengthened.
        step = jnp.clip(1.5 * step, -point[0] / 2, 3 * point[0])
        return point + jnp.stack([step, pull / total - step * mean]), deviance

    return jnp.nanmin(lax.scan(improve, jnp.array([1.0, 0.0]), length=3)[1])
