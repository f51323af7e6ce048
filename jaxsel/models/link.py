"""A family's link as a table, so that a saved result predicts without the code that defined it. No JAX."""

from typing import Any, NamedTuple

import numpy as np


class Link(NamedTuple):
    low: float
    high: float
    log_odds: tuple[float, ...]
    """At evenly spaced values of the linear predictor. Past the ends, either class is all but certain."""

    @property
    def _spline(self) -> Any:
        from scipy.interpolate import CubicSpline

        return CubicSpline(np.linspace(self.low, self.high, len(self.log_odds)), self.log_odds)

    def to_log_odds(self, eta: np.ndarray) -> np.ndarray:
        return self._spline(np.clip(eta, self.low, self.high))

    def from_log_odds(self, log_odds: float) -> float:
        return float(self._spline.solve(log_odds, extrapolate=False)[0])
