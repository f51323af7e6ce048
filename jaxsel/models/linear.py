"""The linear model, fitted from second moments alone."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxsel.arrays import namespace, pytree
from jaxsel.data.design import Variables
from jaxsel.kernels import least_squares as ls
from jaxsel.kernels.least_squares import regress
from jaxsel.kernels.splits import Slots, Standardised
from jaxsel.machine.tuning import Tuning
from jaxsel.models.base import FinalFit, Fitted, Model, Neighbours, Parameters, Statistics
from jaxsel.models.gains import squares_gain
from jaxsel.options import Settings

EXACT_FIT = 1e-12
"""The least share of the target's variance that counts as unexplained; below it is rounding error."""


class Validation(NamedTuple):
    """Means over the validation rows, of the fitted values f and the standardised target y."""

    f: Array
    ff: Array
    fy: Array


@pytree
class Linear(Model):
    """Least squares; the loss is the residual sum of squares."""

    variance: Float[Array, ""] | float = 1.0
    """Of the target on the training rows."""

    name: ClassVar[str] = "linear"
    closed_form: ClassVar[bool] = True
    logarithmic: ClassVar[bool] = True
    parameters: ClassVar[Parameters] = Parameters(unpenalised=1)

    def on(self, data: Standardised, settings: Settings, tuning: Tuning) -> Self:
        return replace(super().on(data, settings, tuning), variance=data.y_deviation**2)

    @property
    def sums_squares(self) -> bool:
        """Whether every split's loss follows from its squared residuals alone."""
        return True

    def losses(self, unexplained: Array, validation: Validation | None) -> tuple[Array, ...]:
        """Each split's loss, from the share of variance that the training fit leaves."""
        shares = [unexplained]
        if validation is not None:
            shares.append(self.splits[1].yy - 2 * validation.fy + validation.ff)
        pairs = zip(shares, self.splits, strict=False)
        return tuple(
            namespace(share).maximum(share, EXACT_FIT) * (split.n * self.variance) for share, split in pairs
        )

    def fit(self, slots: Slots, start: Float[Array, " K"], wanted: Bool[Array, ""]) -> Fitted:
        factor, coef, unexplained = regress(self.splits[0], slots, self.aliased)
        losses = self.losses(unexplained, self._validation(slots, coef))
        statistics = Statistics(losses, self._hits(slots, coef, unexplained, None))
        return Fitted(statistics, coef, factor, unexplained <= EXACT_FIT, jnp.array(True))

    def neighbours(self, slots: Slots, fitted: Fitted) -> Neighbours:
        train, columns = self.splits[0], slots.columns
        factor, coef, cross = fitted.factor, fitted.coef, train.cross(columns)
        moves = ls.exchanges(factor, cross, train.diagonal, coef, train.xy - coef @ cross, factor.kept)
        validation = self._validation(slots, coef)
        if validation is not None:
            held = self.splits[1]
            cross, block = held.cross(columns), held.block(columns)
            validation = Validation(
                validation.f + moves.product_change(held.mean[columns], held.mean),
                validation.ff
                + 2 * moves.product_change(block @ coef, coef @ cross)
                + moves.squared_change(block, cross, held.diagonal),
                validation.fy + moves.product_change(held.xy[columns], held.xy),
            )
        after = factor.pivots[-1] + moves.change
        statistics = Statistics(self.losses(after, validation), self._hits(slots, coef, after, moves))
        return Neighbours(statistics, moves.informative, moves.slopes)

    def final_fit(self, data: Standardised, subset: Variables, obliged: np.ndarray, start: Any) -> FinalFit:
        design, columns = data.design, data.columns_of(subset)
        y, weights, held = (design.y - data.y_centre) / data.y_deviation, design.weights, design.validation
        root = data.whitening(columns)
        coef = root @ (self.splits[0].xy[columns] @ root)
        # A step along the gradient from the rows wins back the digits that the Gram matrix squares away.
        residuals = weights * ~held / data.n[0] * (y - data.apply(columns, coef)[1])
        gradient = sum(residuals[rows] @ block for rows, block in data.centred(columns)) * data.scale[columns]
        slopes, fitted = data.apply(columns, coef + root @ (data.to_scaled(columns, gradient, True) @ root))
        # The centres are rounded, which a large offset would turn into a residual of its own.
        f = fitted + np.average((y - fitted)[~held], weights=weights[~held])
        unexplained, validation = np.average((y - f)[~held] ** 2, weights=weights[~held]), None
        if len(self.splits) > 1:
            validation = Validation(*(np.average(v[held], weights=weights[held]) for v in (f, f * f, f * y)))
        statistics = Statistics(self.losses(unexplained, validation))
        factor, offset, explained = self._rescaling(data, unexplained)
        exact = bool(unexplained <= EXACT_FIT)
        return FinalFit(statistics, factor * slopes, offset, factor * fitted + offset, explained, exact)

    def _rescaling(self, data: Standardised, unexplained: Any) -> tuple[Any, Any, float | None]:
        """The factor and the offset that turn fitted values into the linear predictor; and R squared."""
        return data.y_deviation, data.y_centre, 1 - max(float(unexplained), EXACT_FIT)

    def fit_cost(self, slots: int) -> float:
        by_row = slots * 4e-11 * (self.splits[0].gram is None) + 1e-9 * self.counts_hits
        return slots * slots * 2e-9 * (2 if self.aliased else 1) + 5e-7 + self.rows * slots * by_row

    def final_cost(self, rows: int, columns: Any) -> Any:
        return rows * (3e-7 + 1e-11 * columns**2)

    def add_gains(
        self, data: Standardised, subset: Variables, fitted: Any, slopes: Any, in_doubt: Callable
    ) -> np.ndarray:
        shares = squares_gain(data, slopes)
        return fitted.statistics.loss[0] * np.abs(shares / fitted.factor.pivots[-1])

    def log_chance(self, before: float, after: float, columns: int, added: int) -> float:
        from scipy.special import betainc

        tail = betainc(max(float(self.splits[0].n) - 1 - columns, 1) / 2, added / 2, min(after / before, 1))
        return math.log(tail) if tail > 0 else -math.inf

    def _validation(self, slots: Slots, coef: Float[Array, " K"]) -> Validation | None:
        if len(self.splits) == 1:
            return None
        held, columns = self.splits[1], slots.columns
        squares = coef @ (held.block(columns) @ coef)
        return Validation(coef @ held.mean[columns], squares, coef @ held.xy[columns])

    def _hits(
        self, slots: Slots, coef: Array, unexplained: Array, moves: ls.Exchanges | None
    ) -> tuple[Array, ...]:
        return ()
