"""Logistic regression by safeguarded Newton steps on the gathered columns."""

from functools import partial
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import choose, log, pytree, static
from jaxsel.models import least_squares as ls
from jaxsel.models.base import Fitted, Neighbours, Part, Slots, Statistics, with_identity

MOST_STEPS = 100
DAMPING = 1e-14
"""Keeps the Hessian positive definite where separated rows have lost their weight."""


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
    deviance = 2 * part.weights @ (log(1 + tail) - jnp.minimum(margin, 0.0))
    return Response(deviance, part.weights * sign * miss, part.weights * tail * likelier**2)


class Iterate(NamedTuple):
    coef: Float[Array, " K"]
    deviance: Float[Array, ""]
    step: Float[Array, " K"]
    decrement: Float[Array, ""]
    """The fall in the deviance that the step promises."""
    separated: Bool[Array, ""]
    converged: Bool[Array, ""]
    count: Int[Array, ""]


def newton(part: Part, x: Float[Array, "K n"], start: Array, ridge: Array, wanted: Array) -> Iterate:
    """Minimise the deviance. A step that overshoots is halved, and so is a start worse than zero."""

    def improve(old: Iterate) -> Iterate:
        coef = old.coef + old.step
        log_odds = coef @ x
        response = respond(part, log_odds)
        deviance = response.deviance + ridge * (coef[:-1] @ coef[:-1])
        shrinkage = jnp.where(jnp.arange(len(x)) < len(x) - 1, ridge, 0.0)
        gradient = x @ response.residuals - shrinkage * coef
        factor = ls.cholesky((x * response.curvature) @ x.T + jnp.diag(shrinkage + DAMPING))
        step = ls.backward(factor, ls.forward(factor, gradient))
        decrement = gradient @ step
        # Once convergence is quadratic, the promised fall is itself right to 1e-12.
        converged = ~(decrement > 1e-13) | (decrement < jnp.minimum(1e-9, 1e-2 * old.decrement))
        wrong = (jnp.where(part.y > 0, log_odds, -log_odds) <= 1e-3) & (part.weights > 0)
        separated = ~wrong.any() & (ridge == 0)
        step, decrement = choose(jnp.isfinite(decrement) & ~separated, (step, decrement), (0 * coef, 0.0))
        new = Iterate(coef, deviance, step, decrement, separated, converged | separated, old.count + 1)
        halved = old._replace(step=old.step / 2, decrement=0.0, count=old.count + 1)
        return choose(deviance <= old.deviance + 1e-13, new, halved)

    at_zero = 2 * jnp.log(2.0)
    first = Iterate(0 * start, at_zero, start, jnp.zeros(()), jnp.array(False), ~wanted, jnp.array(0))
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
    trims: bool = static(default=True)
    """Fit small subsets in fewer slots. Under `vmap` every width would run, so it is for one at a time."""

    closed_form: ClassVar[bool] = False
    logarithmic: ClassVar[bool] = False

    def fit(self, slots: Slots, start: Float[Array, " K"], wanted: Bool[Array, ""]) -> Fitted:
        count = len(start)
        factor = ls.cholesky(with_identity(self.parts[0].block(slots.columns), slots.filled))
        sound = ls.full_rank(factor)
        widths = [w for w in (8, 16, 32, 64) if self.trims and count / 4 <= w < count] + [count]
        used = jnp.where(slots.filled, jnp.arange(1, count + 1), 0).max()
        branch = (used >= jnp.array(widths[:-1], int)).sum()
        branches = [partial(self._fit_within, width) for width in widths]
        statistics, coef, separated = lax.switch(branch, branches, slots.columns, start, wanted & sound)
        return Fitted(statistics, coef, sound, separated)

    def _fit_within(
        self, width: int, columns: Array, start: Array, wanted: Array
    ) -> tuple[Statistics, Array, Array]:
        train = self.parts[0]
        rows = [with_intercept(part, columns[:width]) for part in self.parts]
        end = newton(train, rows[0], start[:width].at[-1].set(start[-1]), jnp.asarray(self.ridge), wanted)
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
        deviances, hits, moves = [], [], None
        for part, loss in zip(self.parts, fitted.statistics.loss, strict=True):
            x = with_intercept(part, slots.columns)
            log_odds = fitted.coef @ x
            response = respond(part, log_odds)
            weighted = x * response.curvature
            block, cross = weighted @ x.T, weighted @ part.x.T
            squares = jnp.einsum("cn,cn->c", part.x, part.x * response.curvature)
            gradient = part.x @ response.residuals
            if moves is None:
                root = ls.invert(ls.cholesky(block + 1e-12 * jnp.eye(len(x))))
                moves = ls.exchanges(root, cross, squares, fitted.coef, gradient, slots.filled)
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
