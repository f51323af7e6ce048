"""Upper bounds on what adding a variable can gain, so that few of a wide table's adds need a fit.

For the logistic deviance, one Newton step for the added columns turns the residuals into a point of the
larger model's dual problem. If the step moves no row's log-odds by 1 or more, that point is feasible, and the
gain is at most one to two times the score statistic. Otherwise there is no bound, and the result is infinity.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from jaxsel.data.design import Variables
from jaxsel.kernels.elimination import whiten
from jaxsel.kernels.newton import FLAT, SETTLED, centres
from jaxsel.kernels.splits import Standardised
from jaxsel.machine import clock

MARGIN = 1.001
"""Covers the rounding in a bound, and the error of the fit that it starts from."""
REPAIRS = 3
"""How often an infeasible dual point is mended before the variable is left to a fit."""
LEAST_VARIANCE = 1e-8
"""Of a standardised column's residual. Under it, cancellation may have left too few digits for a bound."""


def squares_gain(data: Standardised, slopes: Any) -> np.ndarray:
    """For least squares, by variable, as a share of the target's variance.

    A variable's columns are orthonormal, so what the subset explains of them all bounds an eigenvalue.
    """
    least = 1 - data.by_variable(data.splits[0].diagonal - slopes.variance)
    gains = MARGIN * data.by_variable(slopes.gradient**2) / np.maximum(least, LEAST_VARIANCE)
    return np.where(least > LEAST_VARIANCE, gains, np.inf)


@dataclass(frozen=True, eq=False)
class DevianceGain:
    """Bounds on the fall in the mean deviance."""

    split: Any
    slopes: Any
    x: np.ndarray
    """The subset's columns, centred as they were for the slopes, and the intercept."""
    projection: np.ndarray
    response: Any
    unsettled: np.ndarray
    """The rows that can make a dual point infeasible."""

    @classmethod
    def of(cls, likelihood: Any, data: Standardised, subset: Variables, coef: Any, slopes: Any) -> Self:
        """`coef` and the slopes have a row for each slot."""
        split, columns = data.splits[0], data.columns_of(subset)
        x, used = split.with_intercept(np.append(columns, -1)), np.append(np.arange(len(columns)), -1)
        response = likelihood.respond(coef[used] @ x)
        x -= centres(x, response.curvature)[:, None]
        unsettled = (response.margins < SETTLED - 1) & (split.weights > 0)
        return cls(split, slopes, x, slopes.projection[used], response, unsettled)

    def rough(self, extents: np.ndarray) -> np.ndarray:
        """For each column alone, without reading it. `extents` are the columns' largest absolute values."""
        gradient, variance = self.slopes.gradient, np.maximum(self.slopes.variance, LEAST_VARIANCE)
        largest = np.abs(self.x).max(axis=1, where=self.unsettled, initial=0)
        moved = np.abs(gradient) / variance * (extents + largest @ np.abs(self.projection))
        # The gap sums terms (1 + u) ln(1 + u) - u, each under u^2 (1 + moved) / 2 for u >= -moved.
        gains = MARGIN * gradient**2 / variance * (1 + moved)
        return np.where((moved < 1) & (variance > LEAST_VARIANCE), gains, np.inf)

    def close(self, columns: np.ndarray) -> np.ndarray:
        """For variables of one width, each a row of `columns`, from the step's effect on each row."""
        step = 1 + 2**15 // (columns.shape[1] * self.x.shape[1])
        return np.concatenate([self._close(columns[at : at + step]) for at in range(0, len(columns), step)])

    def _close(self, columns: np.ndarray) -> np.ndarray:
        clock.current().check()
        flat, curvature = columns.ravel(), self.response.curvature
        z = (self.split.x[flat] - self.projection[:, flat].T @ self.x).reshape(*columns.shape, -1)
        variances, axes = np.linalg.eigh(z * curvature @ z.mT)
        inverse = axes / np.maximum(variances, LEAST_VARIANCE)[:, None] @ axes.mT
        direction = ((z @ self.response.residuals)[:, None] @ inverse @ z)[:, 0]
        gains, pending = np.full(len(z), np.inf), np.flatnonzero(variances[:, 0] > LEAST_VARIANCE)
        for _ in range(REPAIRS + 1):
            moves = direction[pending]
            moved = np.maximum(moves * self._limits[0], moves * self._limits[1]).max(axis=1, initial=0)
            gains[pending] = np.where(moved < 1, MARGIN * (moves**2 @ curvature) * (1 + moved), np.inf)
            if not (left := moved >= 1).any():
                break
            # Clip the rows that move too far, then project back so that the dual's equalities still hold.
            pending, moves = pending[left], moves[left]
            excess = moves - moves / np.maximum(
                np.maximum(moves * self._limits[0], moves * self._limits[1]) / 0.7, 1
            )
            own = ((z[pending] @ (excess * curvature)[..., None]).mT @ inverse[pending] @ z[pending])[:, 0]
            direction[pending] = moves - excess + own + (excess * curvature) @ self._basis.T @ self._basis
        return gains

    @cached_property
    def _limits(self) -> tuple[np.ndarray, np.ndarray]:
        """By row, what a move is multiplied by. At 1, its chance of a miss would reach 0, or else 1."""
        hit, sign = np.exp(-np.logaddexp(0, -self.response.margins)), np.sign(self.split.y) * self.unsettled
        return sign * hit, sign * (hit - 1)

    @cached_property
    def _basis(self) -> np.ndarray:
        """Of the subset's columns, orthonormal under the curvature."""
        gram = self.x * self.response.curvature @ self.x.T
        return whiten(gram, FLAT * gram.diagonal()).T @ self.x
