"""The families of a generalised linear model, and the likelihood that one gives a set of rows."""

import inspect
import math
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxsel.arrays import namespace
from jaxsel.kernels.newton import GAP, SETTLED, Response
from jaxsel.kernels.primitives import fusion_barrier
from jaxsel.models.catalogue import MODELS
from jaxsel.models.link import Link

NODES = 513
"""Of a link's table. A cubic spline through so many gives probabilities to about 1e-8."""


class Family:
    """How the chance of each of two classes depends on the linear predictor.

    Subclass it, with a `name` and a `log_likelihood`, and pass an instance as `model=`.
    """

    name: ClassVar[str] = "custom"
    logit: ClassVar[bool] = False
    """Whether the linear predictor is the log-odds, for which there are bounds on what a variable gains."""

    def log_likelihood(self, y: Array, eta: Array) -> Array:
        """By row, in JAX, of the class y, 0 or 1. It must be concave in `eta`, and rise with it if y is 1."""
        raise NotImplementedError

    def checked(self) -> Self:
        """Refuse a user's family that would be taken for another, or that hides what this class works out."""
        if self.name in MODELS:
            raise ValueError(
                f"a family needs a name of its own, and {self.name!r} is that of a built-in model"
            )
        for member in ("logit", "terms", "sides", "eta_at", "cut", "link"):
            if inspect.getattr_static(self, member) is not vars(Family)[member]:
                raise ValueError(f"{type(self).__name__} defines {member!r}, which Family needs: rename it")
        return self

    def terms(self, positive: Array, margins: Array) -> tuple[Array, Array, Array]:
        """By row: minus the log-likelihood, and the size of its two derivatives in the margin."""
        xp, sides = namespace(margins), self.sides(positive)
        # A settled row no longer counts, and far enough out its formula may overflow.
        value, slope, bend = self._derivatives(positive, self.cut + xp.minimum(margins, SETTLED) / sides)
        terms = map(xp.asarray, (-value, slope / sides, -bend / sides**2))
        # On the wrong side an overflow is kept finite, so that a row of no weight still adds nothing.
        surprise, pull, curvature = (xp.where(margins < SETTLED, xp.fmin(term, 1e150), 0.0) for term in terms)
        return surprise, pull, curvature

    def sides(self, positive: Array) -> Array:
        """By row, what turns the linear predictor's distance from the cut into a margin."""
        low, high, _ = self.link
        return namespace(positive).where(positive, SETTLED / (high - self.cut), SETTLED / (low - self.cut))

    def eta_at(self, share: float) -> float:
        """The linear predictor at which the second class has this chance."""
        log_odds = math.log(share / (1 - share))
        return log_odds if self.logit else self.link.from_log_odds(log_odds)

    @cached_property
    def cut(self) -> float:
        return self.eta_at(0.5)

    @cached_property
    def link(self) -> Link:
        """From where a row of the first class settles to where one of the second does."""
        advice = f"{type(self).__name__}'s log_likelihood must be"
        grid = np.sinh(np.linspace(-7.6, 7.6, 8 * NODES))
        try:
            (first, down, _), (second, up, _) = self._on_both(grid)
        except (TypeError, ValueError, NotImplementedError) as error:
            cause = str(error).partition("\n")[0] or "it is not defined"
            raise ValueError(f"{advice} a JAX function of y and eta: {cause}") from error
        with np.errstate(invalid="ignore"):
            distance = grid - grid[np.argmax(second > first)]
            unsettled = np.flatnonzero(np.where(distance > 0, up, down) * distance > GAP * SETTLED)
        concave = ValueError(f"{advice} finite and concave in eta, and rise with it where y is 1")
        if not (len(unsettled) and unsettled[0] > 0 and unsettled[-1] < len(grid) - 1):
            raise concave
        if not (_keeps_pulling(first, -down) and _keeps_pulling(second[::-1], up[::-1])):
            raise ValueError(f"{advice} concave far into both tails: use logcdf or the like, and do not clip")
        low, high = grid[unsettled[0] - 1].item(), grid[unsettled[-1] + 1].item()
        (first, _, bend), (second, _, other_bend) = self._on_both(np.linspace(low, high, NODES))
        if not np.allclose(np.exp(first) + np.exp(second), 1):
            raise ValueError(f"{advice} the logarithm of two chances that sum to one")
        if not ((np.diff(second - first) > 0).all() and (np.maximum(bend, other_bend) < 1e-6).all()):
            raise concave
        return Link(low, high, tuple((second - first).tolist()))

    def _on_both(self, eta: np.ndarray) -> list[np.ndarray]:
        with jax.enable_x64(True):
            return [np.array(self._derivatives(np.full(len(eta), y), eta)) for y in (False, True)]

    def _derivatives(self, positive: Any, eta: Any) -> tuple[Array, Array, Array]:
        def with_slope(eta: Array) -> tuple[Array, Array]:
            return jax.jvp(partial(self.log_likelihood, jnp.asarray(positive, float)), [eta], [ones])

        ones = jnp.ones_like(eta)
        (value, slope), (_, bend) = jax.jvp(with_slope, [jnp.asarray(eta)], [ones])
        return value, slope, bend

    def __eq__(self, other: Any) -> bool:
        """Families of one class that give the same chances share their compilations."""
        return type(other) is type(self) and (self.logit or other.link == self.link)

    def __hash__(self) -> int:
        return hash(type(self))


def _keeps_pulling(values: np.ndarray, slopes: np.ndarray) -> bool:
    """Whether a row pulls no less as it goes further wrong, until its chance is too small for a float."""
    right_side = np.arange(len(values)) < len(values) // 2
    finite = np.logical_and.accumulate(np.isfinite(values) & np.isfinite(slopes) | right_side)
    wrong = finite & (values < -1)
    steady = (slopes[wrong] >= 0.99 * np.maximum.accumulate(slopes[wrong])).all()
    return bool(steady and (finite[-1] or values[wrong].min(initial=0) < -500))


class Binomial(NamedTuple):
    """A `Likelihood` of rows of two classes."""

    family: Family
    positive: Bool[Array, " n"]
    weights: Float[Array, " n"]
    null: tuple[Any, Any]

    @classmethod
    def of(cls, family: Family, positive: Any, weights: Any) -> "Binomial":
        share = float(weights @ positive)
        entropy = -share * math.log(share) - (1 - share) * math.log1p(-share)
        return cls(family, positive, weights, (family.eta_at(share), 2 * entropy))

    @property
    def sides(self) -> Float[Array, " n"]:
        return self.family.sides(self.positive)

    def margins(self, eta: Float[Array, " n"]) -> Float[Array, " n"]:
        return self.sides * (eta - self.family.cut)

    def respond(self, eta: Float[Array, " n"]) -> Response:
        xp, sides, margins = namespace(eta), self.sides, self.margins(eta)
        surprise, pull, curvature = self.family.terms(self.positive, margins)
        # Without a floor, a direction that only settled rows depend on would have no finite step.
        floor = (GAP + 1e-8 * pull) * SETTLED**2 / xp.maximum(margins**2, SETTLED**2)
        return Response(
            2 * self.weights @ fusion_barrier(surprise),
            margins,
            fusion_barrier(self.weights * sides * xp.maximum(pull - GAP, 0.0)),
            fusion_barrier(self.weights * sides**2 * xp.maximum(curvature, floor)),
        )
