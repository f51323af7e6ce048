"""Fit statistics to a score that a search minimises."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsel.arrays import namespace, pytree, static
from jaxsel.kernels.primitives import log
from jaxsel.models.base import Statistics

INFORMATION = ("aic", "aicc", "bic", "ebic")
NAMES = (*INFORMATION, "loss", "accuracy")

TIE_BREAK = 1e-9
"""What one variable adds to the score under `accuracy`: less than any row's share."""


class Fit(NamedTuple):
    """What a user's criterion is given. The fields are arrays that broadcast against each other."""

    loss: Array
    """The residual sum of squares, the deviance or Wilks' lambda."""
    n: Array
    """The number of rows, or the sum of their weights."""
    k: Array
    """The number of fitted columns beside the intercept."""
    size: Array
    """The number of variables."""


@pytree
class Criterion:
    """A criterion on each part, averaged. The four information criteria share one compilation."""

    n: Float[Array, " parts"]
    shares: Float[Array, " parts"]
    unit: Float[Array, " parts"]
    """What the loss is divided by: inside the fit term's logarithm, or to break ties in accuracy."""
    per_column: Float[Array, " parts"]
    per_size: Float[Array, " sizes"]
    """The extended BIC's term for each size; zeros for the others."""
    small_sample: Float[Array, ""]
    """For `aicc`, how many parameters there are beside the columns; zero for the others."""
    spent: Float[Array, ""]
    """Degrees of freedom that each parameter takes from n in the fit term: 0 in every named criterion."""
    kind: str | Callable[[Fit], Array] = static()
    logarithmic: bool = static()

    @classmethod
    def of(cls, name: str | Callable[[Fit], Array], model: str, n: Any, weight: float | None) -> "Criterion":
        """`n` has each part's rows, and `weight` is the validation rows' share. `per_size` is left empty."""
        if weight is None:
            weight = 1.0 if name in ("loss", "accuracy") else n[-1] / n.sum()
        arrays: dict[str, Any] = {
            "shares": np.array([1 - weight, weight] if len(n) > 1 else [1.0], float),
            "unit": {"linear": n, "logistic": 2 * n, "lda": np.ones(len(n))}[model],
            "per_column": np.log(n) if name in ("bic", "ebic") else np.full(len(n), 2.0),
            "per_size": np.zeros(1),
            "small_sample": np.float64((2 if model == "linear" else 1) * (name == "aicc")),
            "spent": np.zeros(()),
        }
        kind = _checked(name) if callable(name) else "information" if name in INFORMATION else name
        return cls(n, **arrays, kind=kind, logarithmic=model != "logistic")

    def value(self, statistics: Statistics, k: Any, size: Any) -> Any:
        """The criterion as the user sees it, in JAX or in NumPy as its arguments are."""
        values = [self._on_split(at, statistics, k, size) for at in range(len(statistics.loss))]
        if len(values) == 1:
            return values[0]
        # A part with no share may be infinite.
        xp = namespace(*values)
        return xp.add(*(xp.where(self.shares[at] > 0, self.shares[at] * values[at], 0.0) for at in (0, 1)))

    def score(self, statistics: Statistics, k: Any, size: Any) -> Any:
        """Lower is better. Equal accuracies are ordered by size, then by training loss."""
        value = self.value(statistics, k, size)
        if self.kind == "accuracy":
            return (
                TIE_BREAK * (size + namespace(value).minimum(statistics.loss[0] / self.unit[0], 0.999))
                - value
            )
        return value

    def tolerance(self, score: Any) -> Any:
        """Scores this close are tied, so that rounding does not decide. Takes NumPy numbers too."""
        if self.kind == "accuracy":
            return 1e-14
        return 1e-10 * (abs(score) + (self.n[0] if self.kind == "information" else 0))

    def _on_split(self, at: int, statistics: Statistics, k: Array, size: Array) -> Array:
        loss, n = statistics.loss[at], self.n[at]
        xp = namespace(loss, n, k, size)
        if callable(self.kind):
            value = self.kind(Fit._make(jnp.asarray(field, loss.dtype) for field in (loss, n, k, size)))
            return xp.asarray(value, loss.dtype) + xp.zeros_like(loss)
        if self.kind == "loss":
            return loss
        if self.kind == "accuracy":
            # A sum of shares carries rounding errors, and a count of rows should not.
            hits = statistics.hits[at] * n
            return xp.where(xp.abs(hits - xp.round(hits)) < 1e-6, xp.round(hits), hits) / n
        m = k + self.small_sample
        correction = xp.where(m < n - 1, 2 * m * (m + 1) / xp.maximum(n - m - 1, 1e-9), np.inf)
        penalty = self.per_column[at] * (k + 1) + xp.where(self.small_sample > 0, correction, 0.0)
        fit = (n - self.spent * (k + 1)) * log(loss * (1 / self.unit[at])) if self.logarithmic else loss
        return fit + (penalty + xp.take(self.per_size, size, mode="clip"))


def automatic(n: float, variables: int, columns: int) -> str:
    """`bic` where it would admit under one noise variable on average, else `ebic`."""
    admitted = variables * math.erfc(math.sqrt(max(math.log(n), 0) / 2))
    return "bic" if admitted <= 1 and columns <= n / 2 else "ebic"


def _checked(function: Callable) -> Callable:
    """Trace a user's criterion once, so that a fault in it is named before the search."""
    grid, scalar = jax.ShapeDtypeStruct((3, 2), np.float64), jax.ShapeDtypeStruct((), np.float64)
    try:
        shape = jax.eval_shape(function, Fit._make((grid, scalar, grid, grid))).shape
    except (TypeError, ValueError, AttributeError) as error:
        cause = str(error).splitlines()[0]
        raise ValueError(
            f"criterion= must be a JAX function of fit.loss, fit.n and fit.k: {cause}"
        ) from error
    if shape not in ((), grid.shape):
        raise ValueError("criterion= must give one score for each element of fit.loss")
    return function
