"""Logistic regression by safeguarded Newton steps on the gathered columns."""

from functools import partial
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import apart, choose, log, pytree, static
from jaxsel.models import least_squares as ls
from jaxsel.models.base import Fitted, Neighbours, Part, Slots, Statistics
from jaxsel.models.elimination import Factor, eliminate
from jaxsel.models.linear import regress

MOST_STEPS = 100
FLAT = 1e-15
"""The curvature under which Newton leaves a direction alone, as where separated rows have no weight left."""


class Response(NamedTuple):
    """The mean deviance, and each row's weighted residual and curvature."""

    deviance: Float[Array, ""]
    residuals: Float[Array, " n"]
    curvature: Float[Array, " n"]


def respond(part: Part, log_odds: Float[Array, " n"]) -> Response:
    sign = jnp.where(part.y > 0, 1.0, -1.0)
    margin = sign * log_odds
    tail = jnp.exp(-jnp.abs(margin))
    likelier = 1 / (1 + tail)
    miss = jnp.where(margin > 0, tail * likelier, likelier)
    deviance = 2 * part.weights @ apart(log(1 + tail) - jnp.minimum(margin, 0.0))
    return Response(deviance, apart(part.weights * sign * miss), apart(part.weights * tail * likelier**2))


def factorise(hessian: Float[Array, "K K"]) -> Factor:
    return eliminate(hessian, jnp.ones(len(hessian), bool), FLAT)


class Iterate(NamedTuple):
    coef: Float[Array, " K"]
    log_odds: Float[Array, " n"]
    deviance: Float[Array, ""]
    step: Float[Array, " K"]
    decrement: Float[Array, ""]
    """The fall in the deviance that the step promises."""
    coarse: Bool[Array, ""]
    """Whether a float32 Hessian will do."""
    separated: Bool[Array, ""]
    converged: Bool[Array, ""]
    count: Int[Array, ""]


def newton(
    part: Part, x: Float[Array, "K n"], start: Array, ridge: Array, wanted: Array, thrifty: bool
) -> Iterate:
    """Minimise the deviance. A step that overshoots is halved, and so is a start worse than zero.

    If `thrifty`, the Hessian is in float32 while it is well conditioned. That sets only how fast the steps
    converge: where they converge to is set by the gradient, which is always in float64.
    """
    shrinkage = jnp.where(jnp.arange(len(x)) < len(x) - 1, ridge, 0.0)
    x32 = x.astype(jnp.float32)

    def hessian(x: Array, curvature: Array) -> Array:
        return ((x * curvature.astype(x.dtype)) @ x.T).astype(jnp.float64)

    def improve(old: Iterate) -> Iterate:
        # On skewed columns Newton's steps fall short, so each is stretched by one Newton step along itself.
        direction = old.step @ x
        ahead = respond(part, old.log_odds + direction)
        stretch = jnp.clip(
            ahead.residuals @ direction / (ahead.curvature @ apart(direction**2) + 1e-300), -0.5, 1.0
        )
        length = 1 + jnp.where((old.decrement > 0) & (ridge == 0), stretch, 0.0)
        coef, log_odds = old.coef + length * old.step, old.log_odds + length * direction

        response = respond(part, log_odds)
        deviance = response.deviance + shrinkage @ coef**2
        gradient = x @ response.residuals - shrinkage * coef
        both = partial(hessian, x32), partial(hessian, x)
        curvature = (
            lax.cond(old.coarse, *both, response.curvature) if thrifty else both[1](response.curvature)
        )
        factor = factorise(curvature + jnp.diag(shrinkage))
        coarse = old.coarse & (factor.pivots >= 1e-4 * curvature.diagonal()).all()
        step = (factor.root @ gradient) @ factor.root
        decrement = gradient @ step

        # Once convergence is quadratic, the promised fall is itself right to 1e-12.
        converged = ~(decrement > 1e-13) | (decrement < jnp.minimum(1e-9, 1e-2 * old.decrement))
        wrong = (jnp.where(part.y > 0, log_odds, -log_odds) <= 1e-3) & (part.weights > 0)
        separated, trusted = ~wrong.any() & (ridge == 0), coarse == old.coarse
        step, decrement = choose(
            jnp.isfinite(decrement) & trusted & ~separated, (step, decrement), (0 * coef, 0.0)
        )
        converged = converged & trusted | separated
        new = Iterate(coef, log_odds, deviance, step, decrement, coarse, separated, converged, old.count + 1)
        halved = old._replace(step=old.step / 2, decrement=0.0, count=old.count + 1)
        return choose(deviance <= old.deviance + 1e-13, new, halved)

    zero, no = jnp.zeros(()), jnp.array(False)
    at_zero = 0 * start, jnp.zeros_like(part.y), 2 * jnp.log(2.0)
    first = Iterate(*at_zero, start, zero, jnp.array(thrifty), no, ~wanted, jnp.array(0))
    return lax.while_loop(lambda it: ~it.converged & (it.count < MOST_STEPS), improve, first)


def with_intercept(part: Part, columns: Int[Array, " K"]) -> Float[Array, "K n"]:
    return jnp.where((jnp.arange(len(columns)) == len(columns) - 1)[:, None], 1.0, part.x[columns])


@pytree
class Logistic:
    """The loss is the deviance at the maximum likelihood, or its limit where the classes separate."""

    parts: tuple[Part, ...]
    ridge: Float[Array, ""] | float = 0.0
    """Zero in a search; set only to report finite coefficients for separated classes."""
    counts_hits: bool = static(default=False)
    thrifty: bool = static(default=True)
    """Fit small subsets in fewer slots, and in float32 where that serves. Under `vmap` every branch would run."""

    closed_form: ClassVar[bool] = False
    logarithmic: ClassVar[bool] = False

    def fit(self, slots: Slots, start: Float[Array, " K"], wanted: Bool[Array, ""]) -> Fitted:
        count = len(start)
        factor, slopes, unexplained = regress(self.parts[0], slots)
        # Without a start, take the discriminant's coefficients, which the test for aliasing has given.
        high, low = self.parts[0].y.max(), self.parts[0].y.min()
        guess = (slopes * (high - low) / jnp.maximum(unexplained, 0.25)).at[-1].set(jnp.log(-low / high))
        start = jnp.where(start.any(), start, guess)
        columns = jnp.where(factor.kept, slots.columns, slots.columns[-1])
        widths = [w for w in (8, 16, 32, 64) if self.thrifty and count / 4 <= w < count] + [count]
        used = jnp.where(slots.filled, jnp.arange(1, count + 1), 0).max()
        branch = (used >= jnp.array(widths[:-1], int)).sum()
        branches = [partial(self._fit_within, width) for width in widths]
        statistics, coef, separated = lax.switch(branch, branches, columns, start, wanted)
        return Fitted(statistics, coef, factor, separated)

    def _fit_within(
        self, width: int, columns: Array, start: Array, wanted: Array
    ) -> tuple[Statistics, Array, Array]:
        train = self.parts[0]
        rows = [with_intercept(part, columns[:width]) for part in self.parts]
        end = newton(
            train, rows[0], start[:width].at[-1].set(start[-1]), jnp.asarray(self.ridge), wanted, self.thrifty
        )
        coef = end.coef + end.step
        deviances = [jnp.where(end.separated, 0.0, jnp.maximum(end.deviance - end.decrement, 0.0))]
        deviances += [
            respond(part, coef @ x).deviance for part, x in zip(self.parts[1:], rows[1:], strict=True)
        ]
        pairs = list(zip(self.parts, rows, strict=True))
        statistics = Statistics(
            tuple(part.n * deviance for part, deviance in zip(self.parts, deviances, strict=True)),
            tuple(ls.share_right(part, coef @ x) for part, x in pairs if self.counts_hits),
        )
        # Along a direction that separates some rows, Newton's step stays near 1 while the gain vanishes.
        diverging = (jnp.abs(end.step @ rows[0]) * (train.weights > 0)).max() > 0.3
        wide = jnp.zeros_like(start).at[: width - 1].set(coef[:-1]).at[-1].set(coef[-1])
        return statistics, wide, end.separated | diverging

    def neighbours(self, slots: Slots, start: Float[Array, " K"]) -> tuple[Fitted, Neighbours]:
        """Rank the neighbours by one Newton step from this subset's fit."""
        fitted = self.fit(slots, start, jnp.array(True))
        kept = fitted.factor.kept
        deviances, hits, moves = [], [], None
        for part, loss in zip(self.parts, fitted.statistics.loss, strict=True):
            x = with_intercept(part, jnp.where(kept, slots.columns, slots.columns[-1]))
            log_odds = fitted.coef @ x
            response = respond(part, log_odds)
            weighted = apart(x * response.curvature)
            block, cross = weighted @ x.T, weighted @ part.x.T
            squares = (part.x**2 * response.curvature).sum(axis=1)
            gradient = part.x @ response.residuals
            if moves is None:
                factor = factorise(block + 1e-12 * jnp.eye(len(x)))
                moves = ls.exchanges(factor, cross, squares, fitted.coef, gradient, kept)
                change = moves.change
            else:
                change = moves.quadratic(block, cross, squares) - 2 * moves.linear(
                    x @ response.residuals, gradient
                )
            deviances.append(jnp.maximum(loss + part.n * change, 0.0))
            if self.counts_hits:
                hits.append(moves.hits(part, x, log_odds, jnp.zeros_like(change)))
        assert moves is not None
        return fitted, Neighbours(Statistics(tuple(deviances), tuple(hits)), moves.informative)
