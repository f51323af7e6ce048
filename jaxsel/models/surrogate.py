"""The logistic deviance to second order about one fit (Lawless and Singhal, 1978).

That is weighted least squares on the working response, so a search of it does not read the rows.
"""

from dataclasses import replace

import numpy as np
from jaxtyping import Array, Float

from jaxsel.arrays import pytree
from jaxsel.data.design import Design
from jaxsel.kernels.standardise import standardise
from jaxsel.models.linear import Linear, Validation

LEAST_CURVATURE = 1e-6
"""A row that is wrong and nearly certain would otherwise have an unbounded working response."""


@pytree
class Surrogate(Linear):
    """The loss approximates the deviance, and equals it at the fit that it was built on."""

    offsets: tuple[Float[Array, ""] | float, ...] = ()

    def losses(self, unexplained: Array, validation: Validation | None) -> tuple[Array, ...]:
        squares = super().losses(unexplained, validation)
        return tuple(loss + offset for loss, offset in zip(squares, self.offsets, strict=True))


def irls_surrogate(design: Design, log_odds: np.ndarray) -> Surrogate:
    sign = 2 * design.y - 1
    surprise = np.logaddexp(0, -sign * log_odds)
    miss = -np.expm1(-surprise)
    curvature = np.maximum(miss * (1 - miss), LEAST_CURVATURE)
    working = replace(design, y=log_odds + sign * miss / curvature, weights=design.weights * curvature)
    data = standardise(working, keep_rows=False)
    offsets = np.bincount(design.validation, design.weights * (2 * surprise - miss**2 / curvature))
    return Surrogate(data.splits, data.y_deviation**2, offsets=tuple(offsets[: len(data.splits)].tolist()))
