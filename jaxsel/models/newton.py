"""The logistic deviance, and safeguarded Newton steps to its minimum."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import apart, choose, log
from jaxsel.models.base import Part
from jaxsel.models.elimination import Factor, eliminate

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
    rounds: Int[Array, ""]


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
            jnp.isfinite(decrement) & trusted & ~separated, (step, decrement), (0 * coef, jnp.zeros(()))
        )
        converged = converged & trusted | separated
        new = Iterate(coef, log_odds, deviance, step, decrement, coarse, separated, converged, old.rounds + 1)
        halved = old._replace(step=old.step / 2, decrement=jnp.zeros(()), rounds=old.rounds + 1)
        return choose(deviance <= old.deviance + 1e-13, new, halved)

    zero, no = jnp.zeros(()), jnp.array(False)
    at_zero = 0 * start, jnp.zeros_like(part.y), 2 * jnp.log(2.0)
    first = Iterate(*at_zero, start, zero, jnp.array(thrifty), no, ~wanted, jnp.array(0))
    return lax.while_loop(lambda it: ~it.converged & (it.rounds < MOST_STEPS), improve, first)
