"""Fit statistics to a score that a search minimises."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxsel.arrays import namespace, pytree, static
from jaxsel.kernels.primitives import log, log_choose
from jaxsel.models.base import Model, Parameters, Statistics
from jaxsel.objective.catalogue import TIED, TIED_AS_REPORTED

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
    """A value on each split, averaged. Its methods take JAX or NumPy arrays, and answer in kind."""

    n: Float[Array, " splits"]
    shares: Float[Array, " splits"]
    unit: Float[Array, " splits"]
    """What the model divides its loss by, to make it independent of the number of rows."""
    sign: int = static(default=1, kw_only=True)
    """What turns a value into a score, for which lower is better."""

    bounded: ClassVar[bool] = False
    """Whether it never falls as the loss or the size rises, so that a bound on the loss bounds it."""
    penalises_size: ClassVar[bool] = True
    favours_size: ClassVar[bool] = False
    """Whether no variable can worsen it on the training rows, so that the best subset is the largest."""
    counts_hits: ClassVar[bool] = False

    @classmethod
    def of(cls, model: Model, n: Any, weight: float | None, definition: Any, **more: Any) -> Self:
        """`weight` is the validation rows' share, and `definition` the catalogue's entry or a function."""
        if weight is None:
            weight = n[-1] / n.sum() if cls.penalises_size else 1.0
        arrays: list[Any] = [n, np.array([1 - weight, weight] if len(n) > 1 else [1.0], float), model.unit(n)]
        return cls(*arrays, sign=1 if callable(definition) else definition.sign, **more)

    def on_split(self, at: int, statistics: Statistics, k: Any, size: Any) -> Any:
        """For subsets of k fitted columns and `size` variables."""
        raise NotImplementedError

    def value(self, statistics: Statistics, k: Any, size: Any) -> Any:
        """The criterion as the user sees it."""
        values = [self.on_split(at, statistics, k, size) for at in range(len(statistics.loss))]
        if len(values) == 1:
            return values[0]
        # A split with no share may be infinite.
        xp = namespace(*values)
        return xp.add(*(xp.where(self.shares[at] > 0, self.shares[at] * values[at], 0.0) for at in (0, 1)))

    def score(self, statistics: Statistics, k: Any, size: Any) -> Any:
        return self.sign * self.value(statistics, k, size)

    def tolerance(self, score: Any) -> Any:
        """How close another score must be to tie with this one."""
        return TIED * abs(score)

    def reaching(self, value: float, largest: int) -> float:
        """The highest score that a subset of up to this size has if its value is as good as this."""
        return self.sign * value + float(self.tolerance(value)) * TIED_AS_REPORTED / TIED

    def up_to(self, size: int, included: int, free: int) -> Self:
        """Ready for subsets of up to this size, of so many included and free variables."""
        return self

    @property
    def price(self) -> Any:
        """The fall in the fit term that pays for one column. Without a penalty, that of the AIC serves."""
        return 2.0

    @property
    def extended(self) -> bool:
        """Whether it allows for how many subsets there are of each size."""
        return False


@pytree
class Loss(Criterion):
    bounded: ClassVar[bool] = True
    penalises_size: ClassVar[bool] = False
    favours_size: ClassVar[bool] = True

    def on_split(self, at: int, statistics: Statistics, k: Any, size: Any) -> Any:
        return statistics.loss[at]


@pytree
class Accuracy(Criterion):
    """The share of rows classified rightly. Equal shares are ordered by size, then by training loss."""

    penalises_size: ClassVar[bool] = False
    counts_hits: ClassVar[bool] = True

    def on_split(self, at: int, statistics: Statistics, k: Any, size: Any) -> Any:
        # A sum of shares carries rounding errors, and a count of rows should not.
        xp = namespace(hits := statistics.hits[at] * self.n[at])
        return xp.where(xp.abs(hits - xp.round(hits)) < 1e-6, xp.round(hits), hits) / self.n[at]

    def score(self, statistics: Statistics, k: Any, size: Any) -> Any:
        value = self.value(statistics, k, size)
        return TIE_BREAK * (size + namespace(value).minimum(statistics.loss[0] / self.unit[0], 0.999)) - value

    def tolerance(self, score: Any) -> Any:
        return 1e-14

    def reaching(self, value: float, largest: int) -> float:
        return TIE_BREAK * (largest + 2) - value


@pytree
class Information(Criterion):
    """A fit term and a penalty. The penalty is data, so all the information criteria share a compilation."""

    per_parameter: Float[Array, " splits"]
    per_choice: Float[Array, ""]
    small_sample: Bool[Array, ""]
    per_size: Float[Array, " sizes"]
    """`per_choice` times the logarithm of how many subsets have each size."""
    spent: Float[Array, ""]
    """Degrees of freedom that each parameter takes from n in the fit term: 0 in every named criterion."""
    parameters: Parameters = static()
    logarithmic: bool = static()

    bounded: ClassVar[bool] = True

    @classmethod
    def of(cls, model: Model, n: Any, weight: float | None, definition: Any, **more: Any) -> Self:
        more["per_parameter"] = np.array([definition.per_parameter(rows) for rows in n])
        more |= {"per_choice": np.float64(definition.per_choice), "per_size": np.zeros(1)}
        more |= {"small_sample": np.bool_(definition.small_sample), "spent": np.zeros(())}
        return super().of(
            model, n, weight, definition, **more, parameters=model.parameters, logarithmic=model.logarithmic
        )

    def on_split(self, at: int, statistics: Statistics, k: Any, size: Any) -> Any:
        loss, n = statistics.loss[at], self.n[at]
        xp, counted = namespace(loss, n, k, size), self.parameters.per_column * k + self.parameters.always
        m = counted + float(self.parameters.unpenalised)
        correction = xp.where(m < n - 1, 2 * m * (m + 1) / xp.maximum(n - m - 1, 1e-9), np.inf)
        penalty = self.per_parameter[at] * counted + xp.where(self.small_sample, correction, 0.0)
        fit = (n - self.spent * counted) * log(loss * (1 / self.unit[at])) if self.logarithmic else loss
        return fit + (penalty + xp.take(self.per_size, size, mode="clip"))

    def tolerance(self, score: Any) -> Any:
        # The fit term's error grows with the rows, however near to zero the score happens to be.
        return TIED * (abs(score) + self.n[0])

    def up_to(self, size: int, included: int, free: int) -> Self:
        chosen = np.clip(np.arange(size + 1) - included, 0, free).tolist()
        choices: Any = (
            np.array([log_choose(free, s) for s in chosen]) if self.extended else np.zeros(size + 1)
        )
        return replace(self, per_size=self.per_choice * choices)

    @property
    def price(self) -> Any:
        return self.per_parameter[0] * self.parameters.per_column

    @property
    def extended(self) -> bool:
        return bool(self.per_choice > 0)


@pytree
class Custom(Criterion):
    """A user's function of a `Fit`."""

    function: Callable[[Fit], Array] = static()

    @classmethod
    def of(cls, model: Model, n: Any, weight: float | None, definition: Any, **more: Any) -> Self:
        """It is traced once, so that a fault in it is named before the search."""
        grid, scalar = jax.ShapeDtypeStruct((3, 2), np.float64), jax.ShapeDtypeStruct((), np.float64)
        try:
            shape = jax.eval_shape(definition, Fit._make((grid, scalar, grid, grid))).shape
        except (TypeError, ValueError, AttributeError) as error:
            cause = str(error).splitlines()[0]
            raise ValueError(
                f"criterion= must be a JAX function of fit.loss, fit.n and fit.k: {cause}"
            ) from error
        if shape not in ((), grid.shape):
            raise ValueError("criterion= must give one score for each element of fit.loss")
        return super().of(model, n, weight, definition, function=definition)

    def on_split(self, at: int, statistics: Statistics, k: Any, size: Any) -> Any:
        loss = statistics.loss[at]
        xp = namespace(*(values := (loss, self.n[at], k, size)))
        value = self.function(Fit._make(jnp.asarray(value, loss.dtype) for value in values))
        return xp.asarray(value, loss.dtype) + xp.zeros_like(loss)
