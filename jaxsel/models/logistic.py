"""Logistic regression on the gathered columns, with neighbours ranked from the current fit."""

from functools import partial
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import namespace, pytree, static
from jaxsel.kernels import least_squares as ls
from jaxsel.kernels.elimination import eliminate
from jaxsel.kernels.least_squares import regress
from jaxsel.kernels.newton import FLAT, SETTLED, Iterate, centres, newton, null_log_odds, respond
from jaxsel.kernels.primitives import fusion_barrier, inner, smallest
from jaxsel.kernels.splits import Slots, Split
from jaxsel.models.base import Fitted, Neighbours, Statistics

MANY_ROWS = 2000
"""From here on, a fit that is not wanted is worth a branch that does not even gather its columns."""
FOLLOWED = 12
"""How many of the likeliest adds, and of the likeliest drops, are worked out on the deviance itself."""


def lowest_along(split: Split, log_odds: Array, line: Array) -> Float[Array, ""]:
    """The least deviance met in a few Newton steps in the length of `line` and the intercept."""

    def improve(point: Array, _: None) -> tuple[Array, Array]:
        there = respond(split, log_odds + point[0] * line + point[1])
        total, pull, weighted = (
            there.curvature.sum() + 1e-300,
            there.residuals.sum(),
            fusion_barrier(there.curvature * line),
        )
        mean = weighted.sum() / total
        step = (there.residuals @ line - pull * mean) / (weighted @ line - total * mean**2 + 1e-300)
        # Where the quadratic errs, its steps fall short.
        step = jnp.clip(1.5 * step, -point[0] / 2, 3 * point[0])
        return point + jnp.stack([step, pull / total - step * mean]), there.deviance

    return jnp.nanmin(lax.scan(improve, jnp.array([1.0, 0.0]), length=3)[1])


def corrected(
    split: Split, x: Array, log_odds: Array, deviance: Array, moves: ls.Exchanges
) -> Float[Array, "K C"]:
    """The quadratic's changes in deviance, with the likeliest adds and drops followed on the deviance itself.

    For a rare, strong predictor the quadratic is too small by a factor of five or more, whether it enters
    or leaves. A shortlist would miss the add, and fill with drops that are in truth ruinous.
    """
    drops, adds = moves.change[:, -1], moves.change[-1]
    slots = smallest(jnp.where(moves.droppable, drops, jnp.inf), min(FOLLOWED, len(drops)))
    leaving = -(moves.leaving[slots, -1, None] * moves.inverse[slots]) @ x
    rises = drops.at[slots].set(
        lax.map(lambda line: respond(split, log_odds + line).deviance, leaving) - deviance
    )
    columns = smallest(adds, FOLLOWED)
    entering = moves.entering[-1, columns, None] * (split.x[columns] - moves.projection.T[columns] @ x)
    falls = adds.at[columns].set(
        jnp.minimum(lax.map(partial(lowest_along, split, log_odds), entering) - deviance, 0.0)
    )
    # The share of a drop's cost that remains once the entering column has stood in for it.
    remaining = jnp.where(drops[:, None] > 1e-7, (moves.change - adds) / drops[:, None], 1.0)
    return rises[:, None] * jnp.minimum(remaining, 3.0) + falls


def with_intercept(split: Split, columns: Int[Array, " K"] | np.ndarray) -> Any:
    """These columns' rows, with ones in place of the last."""
    x: Any = split.x[columns]
    return x.at[-1].set(1.0) if namespace(x) is jnp else np.vstack([x[:-1], np.ones(x.shape[1])])


@pytree
class Logistic:
    """The loss is the deviance at the maximum likelihood, or its limit where the classes separate."""

    splits: tuple[Split, ...]
    counts_hits: bool = static(default=False)
    aliased: bool = static(default=False, kw_only=True)
    mixed_precision: bool = static(default=True)
    """Use fewer slots and float32 where they serve. Not under `vmap`, where every branch would run."""

    closed_form: ClassVar[bool] = False
    logarithmic: ClassVar[bool] = False

    def fit(self, slots: Slots, start: Float[Array, " K"], wanted: Bool[Array, ""]) -> Fitted:
        count = len(start)
        factor, slopes, unexplained = regress(self.splits[0], slots, self.aliased)
        # Without a start, take the discriminant's coefficients, which the test for aliasing has given.
        guess = slopes * jnp.ptp(self.splits[0].y) / jnp.maximum(unexplained, 0.25)
        guess = guess.at[-1].set(null_log_odds(self.splits[0]))
        start = jnp.where(start.any(), start, guess)
        columns = jnp.where(factor.kept, slots.columns, slots.columns[-1])
        widths = [16 if count <= 32 else 32, count] if self.mixed_precision and count > 16 else [count]
        used = jnp.where(slots.filled, jnp.arange(1, count + 1), 0).max()
        branch = (used >= jnp.array(widths[:-1], int)).sum()
        branches: list[Any] = [partial(self._fit_within, width) for width in widths]
        if self.mixed_precision and len(self.splits[0].y) > MANY_ROWS:
            branch, branches = jnp.where(wanted, branch, len(branches)), [*branches, self._unfitted]
        statistics, coef, *flags = lax.switch(branch, branches, columns, start, wanted)
        return Fitted(statistics, coef, factor, *flags)

    def statistics(self, end: Iterate, rows: list[Array]) -> Statistics:
        """Of a finished fit, whose last step is taken on trust. `rows` has its columns on each part."""
        xp, coef = namespace(end.coef), end.coef + end.step
        pairs = list(zip(self.splits, rows, strict=True))
        deviances = [xp.where(end.separated, 0.0, xp.maximum(end.deviance - end.decrement, 0.0))]
        deviances += [respond(split, coef @ x).deviance for split, x in pairs[1:]]
        return Statistics(
            tuple(split.n * deviance for split, deviance in zip(self.splits, deviances, strict=True)),
            tuple(ls.share_right(split, coef @ x) for split, x in pairs if self.counts_hits),
        )

    def _unfitted(self, columns: Array, start: Array, wanted: Array) -> tuple:
        zeros = (jnp.zeros(()),) * len(self.splits)
        return Statistics(zeros, zeros * self.counts_hits), 0 * start, wanted, ~wanted

    def _fit_within(self, width: int, columns: Array, start: Array, wanted: Array) -> tuple:
        rows = [with_intercept(split, columns[:width]) for split in self.splits]
        end = newton(
            self.splits[0], rows[0], start[:width].at[-1].set(start[-1]), wanted, self.mixed_precision
        )
        coef, ran_off = end.coef + end.step, end.separated
        if len(self.splits) > 1:
            # Where even a few rows separate, the loss on other rows would depend on the start.
            ran_off |= (jnp.abs(end.log_odds) > SETTLED - 1).any()
        wide = jnp.zeros_like(start).at[: width - 1].set(coef[:-1]).at[-1].set(coef[-1])
        return self.statistics(end, rows), wide, ran_off, end.converged

    def neighbours(self, slots: Slots, fitted: Fitted) -> Neighbours:
        """Rank the neighbours by one Newton step from this subset's fit."""
        kept = fitted.factor.kept
        deviances, hits, moves = [], [], None
        for split, loss in zip(self.splits, fitted.statistics.loss, strict=True):
            x = with_intercept(split, jnp.where(kept, slots.columns, slots.columns[-1]))
            log_odds = fitted.coef @ x
            response = respond(split, log_odds)
            if moves is None:
                centre = centres(x, response.curvature)[:, None]
            x = fusion_barrier(x - centre)
            weighted = fusion_barrier(x * response.curvature)
            block, cross = weighted @ x.T, inner(weighted, split.x)
            # In this order, or XLA would keep the squares, a copy of the table, for the next subset.
            squares = (split.x * response.curvature * split.x).sum(axis=1)
            gradient = split.x @ response.residuals
            if moves is None:
                factor = eliminate(block, jnp.ones(len(x), bool), FLAT * block.diagonal())
                moves = ls.exchanges(factor, cross, squares, fitted.coef, gradient, kept & factor.kept)
                change = moves.change
                if not self.counts_hits:
                    change = corrected(split, x, log_odds, response.deviance, moves)
            else:
                change = moves.quadratic(block, cross, squares) - 2 * moves.linear(
                    x @ response.residuals, gradient
                )
            deviances.append(jnp.maximum(loss + split.n * change, 0.0))
            if self.counts_hits:
                hits.append(moves.hits(split, x, log_odds, jnp.zeros_like(change)))
        assert moves is not None
        return Neighbours(Statistics(tuple(deviances), tuple(hits)), moves.informative, moves.slopes)
