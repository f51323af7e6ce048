"""Newton steps to the minimum of a deviance, which check their own convergence.

The same code runs compiled in a search and, given NumPy arrays, on the host for the final fit.
A row's *margin* is how far it lies on its own class's side of the cut, on the scale of log-odds.

A small promised fall does not show convergence: a row with a wild value can hold a coefficient back while
its own curvature fades. But if the step moves no row's margin by as much as 1, the residuals after it are
a feasible point of the dual problem, and the promised fall is about the duality gap. That is the test here.
"""

from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import choose, namespace
from jaxsel.kernels.elimination import eliminate, whiten
from jaxsel.kernels.primitives import fusion_barrier

MOST_STEPS = 300
GAP = 1e-12
"""The error allowed in the mean deviance. Scores within 100 times as much are tied."""
SETTLED = -float(np.log(GAP))
"""The margin past which a row is *settled*, and pulls no further. This ends a fit of separated classes."""
FLAT = 1e-14
"""The share of a column's curvature under which what is new in it is rounding error."""


class Response(NamedTuple):
    """The mean deviance; and each row's margin, weighted residual and curvature."""

    deviance: Float[Array, ""]
    margins: Float[Array, " n"]
    residuals: Float[Array, " n"]
    curvature: Float[Array, " n"]


class Likelihood(Protocol):
    """A convex loss of the whole linear predictor, so its rows may depend on each other, as in risk sets."""

    @property
    def weights(self) -> Float[Array, " n"]: ...

    @property
    def sides(self) -> Float[Array, " n"]:
        """What each row's margin gains from a unit of the linear predictor."""

    @property
    def null(self) -> tuple[Any, Any]:
        """The intercept and the mean deviance of the model with no variables."""

    def margins(self, eta: Float[Array, " n"]) -> Float[Array, " n"]: ...

    def respond(self, eta: Float[Array, " n"]) -> Response: ...


def centres(x: Float[Array, "K n"], curvature: Float[Array, " n"]) -> Float[Array, " K"]:
    """Each column's mean under the curvature; zero for the intercept, which is last.

    Once a wild value's row has settled, the rest of its column is all but constant unless it is so centred.
    """
    xp, sums = namespace(x), x @ curvature
    return xp.where(xp.arange(len(x)) < len(x) - 1, sums / sums[-1], 0.0)


class Iterate(NamedTuple):
    coef: Float[Array, " K"]
    eta: Float[Array, " n"]
    deviance: Float[Array, ""]
    step: Float[Array, " K"]
    direction: Float[Array, " n"]
    """What the step adds to the linear predictor."""
    length: Float[Array, ""]
    """The share of the step to try next."""
    decrement: Float[Array, ""]
    """The fall in the deviance that the step promises."""
    coarse: Bool[Array, ""]
    """Whether a float32 Hessian will do."""
    separated: Bool[Array, ""]
    """Whether every row is on its own class's side, so that the deviance's limit is zero."""
    converged: Bool[Array, ""]
    rounds: Int[Array, ""]


def newton(
    likelihood: Likelihood,
    x: Float[Array, "K n"],
    start: Any = None,
    wanted: Array | bool = True,
    mixed_precision: bool = False,
    ridge: np.ndarray | None = None,
) -> Iterate:
    """Minimise the deviance, from the intercept alone with a first step towards any `start`.

    With `mixed_precision`, the Hessian is in float32 while it is well conditioned. That sets only how fast
    the steps converge: where they converge to is set by the gradient, which is always in float64.
    """
    xp = namespace(x)
    shrinkage = xp.zeros(len(x)) if ridge is None else ridge

    def improve(old: Iterate) -> Iterate:
        length = old.length if ridge is not None else _stretched(likelihood, old)
        coef, eta = old.coef + length * old.step, old.eta + length * old.direction
        response = likelihood.respond(eta)
        deviance, curvature = response.deviance + shrinkage @ coef**2, response.curvature
        gradient = x @ response.residuals - shrinkage * coef
        hessian, centre = (
            lax.cond(old.coarse, *hessians, curvature) if mixed_precision else _hessian(x, curvature)
        )
        step, conditioned, solved = _solve(hessian + xp.diag(shrinkage), gradient - centre * gradient[-1])
        step -= (xp.arange(len(x)) == len(x) - 1) * (centre @ step)
        trusted = (conditioned | ~old.coarse) & xp.isfinite(step).all()
        separated = ~((response.margins <= 1e-3) & (likelihood.weights > 0)).any() & (ridge is None)
        step = xp.where(trusted & ~separated, step, 0.0)
        direction, decrement = fusion_barrier(step @ x), gradient @ step

        moved = xp.abs(likelihood.sides * direction) / (1 + xp.maximum(response.margins - SETTLED, 0.0))
        moved = xp.where(likelihood.weights > GAP / 100, moved, 0.0).max()
        # The promised fall errs by about the share by which the curvature changes, or is rounded.
        converged = trusted & solved & (moved < 0.03) & (decrement * (moved + 1e-3 * old.coarse) < GAP)
        ahead = step, direction, _safe_length(likelihood, response.margins, direction, 4.0), decrement
        flags = old.coarse & trusted, separated, converged | separated
        new = Iterate(coef, eta, deviance, *ahead, *flags, old.rounds + 1)
        shorter = old._replace(length=old.length / 2, decrement=xp.zeros(()), rounds=old.rounds + 1)
        return choose(deviance <= old.deviance + GAP / 10, new, shorter)

    def going(iterate: Iterate) -> Array:
        return ~iterate.converged & (iterate.rounds < MOST_STEPS)

    hessians = partial(_coarse_hessian, x.astype(np.float32) if mixed_precision else x), partial(_hessian, x)
    iterate = _first(likelihood, x, start)._replace(
        coarse=xp.asarray(mixed_precision), converged=~xp.asarray(wanted)
    )
    if xp is not np:
        return lax.while_loop(going, improve, iterate)
    while going(iterate):
        iterate = improve(iterate)
    return iterate


def _first(likelihood: Likelihood, x: Float[Array, "K n"], start: Any) -> Iterate:
    xp = namespace(x)
    intercept, deviance = (xp.asarray(value, float) for value in likelihood.null)
    coef, eta = (xp.arange(len(x)) == len(x) - 1) * intercept, xp.full(x.shape[1], intercept)
    step = 0 * coef if start is None else start - coef
    direction, no = fusion_barrier(step @ x), xp.asarray(False)
    length = _safe_length(likelihood, likelihood.margins(eta), direction, 12.0, downhill=True)
    return Iterate(coef, eta, deviance, step, direction, length, xp.zeros(()), no, no, no, xp.asarray(0))


def _safe_length(
    likelihood: Likelihood, margins: Array, direction: Array, slack: float, downhill: bool = False
) -> Array:
    """The share of a step that leaves no row much further on the wrong side than it is from the cut now.

    A rare flag's few rows can be thrown where they have no curvature left, while the deviance still falls.
    """
    xp = namespace(direction)
    gain = likelihood.sides * direction
    # A row that is far on the wrong side asks for a step that is just as wild, in its own favour.
    risk = xp.where(downhill | (margins > -slack), -gain, xp.abs(gain))
    return 1 / xp.maximum(
        xp.where(likelihood.weights > 0, risk / (2 * xp.abs(margins) + slack), 0.0).max(), 1.0
    )


def _stretched(likelihood: Likelihood, old: Iterate) -> Array:
    """On skewed columns Newton's steps fall short, so each is stretched by one Newton step along itself."""
    xp, line = namespace(old.direction), old.length * old.direction
    ahead = likelihood.respond(old.eta + line)
    stretch = xp.clip(
        ahead.residuals @ line / (ahead.curvature @ fusion_barrier(line**2) + 1e-300), -0.5, 1.0
    )
    return old.length * (1 + xp.where(old.decrement > 0, stretch, 0.0))


def _hessian(x: Float[Array, "K n"], curvature: Float[Array, " n"]) -> tuple[Array, Array]:
    centre = centres(x, curvature)
    weighted = fusion_barrier((x - centre[:, None]) * namespace(x).sqrt(curvature))
    return weighted @ weighted.T, centre


def _coarse_hessian(x: Float[Array, "K n"], curvature: Float[Array, " n"]) -> tuple[Array, Array]:
    return ((x * curvature.astype(x.dtype)) @ x.T).astype(np.float64), namespace(x).zeros(len(x))


def _solve(hessian: Float[Array, "K K"], gradient: Float[Array, " K"]) -> tuple[Array, Array, Array]:
    """The step; whether float32 would do; and whether the directions that it leaves out have no gradient."""
    xp, diagonal = namespace(hessian), hessian.diagonal()
    root: Any
    if xp is np:
        root = whiten(np.asarray(hessian), FLAT * diagonal).T
    else:
        root = eliminate(hessian, xp.ones(len(hessian), bool), FLAT * diagonal).root
    step = (root @ gradient) @ root
    inflation = root.diagonal() ** 2 * diagonal
    conditioned = ((inflation > 0) & (inflation < 1e4) | (diagonal == 0)).all()
    return step, conditioned, ((gradient - hessian @ step) ** 2 <= 1e-18 * diagonal).all()
