"""The IRLS surrogate: a GLM's deviance to second order about one fit (Lawless and Singhal, 1978).

That is weighted least squares on the working response, so a search of it does not read the rows.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Array, Float

from jaxsel.arrays import pytree
from jaxsel.data.design import Design
from jaxsel.kernels.standardise import standardise
from jaxsel.models.family import Family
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


def irls_surrogate(family: Family, design: Design, eta: np.ndarray) -> Surrogate:
    positive: Any = design.y > 0
    sides = family.sides(positive)
    surprise, pull, curvature = map(np.asarray, family.terms(positive, sides * (eta - family.cut)))
    curvature = np.maximum(curvature, LEAST_CURVATURE)
    working = replace(design, y=eta + pull / curvature / sides, weights=design.weights * curvature * sides**2)
    data = standardise(working, keep_rows=False)
    offsets = np.bincount(design.validation, design.weights * (2 * surprise - pull**2 / curvature))
    return Surrogate(
        data.splits, variance=data.y_deviation**2, offsets=tuple(offsets[: len(data.n)].tolist())
    )
