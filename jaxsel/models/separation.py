"""Rows that settle, because classes separate or a value is wild, and finite coefficients all the same."""

from typing import Any

import numpy as np

from jaxsel.data.design import Variables
from jaxsel.kernels.elimination import null_space
from jaxsel.kernels.newton import SETTLED, newton
from jaxsel.kernels.splits import Standardised
from jaxsel.models.family import Binomial

LEAST_SPREAD = 3e-12
"""The share of a column's deviation under which its usual spread keeps too few digits."""
PRIOR_VARIANCE = 100.0
"""Of a standardised coefficient, when separated classes leave it no maximum likelihood."""


def nearly_separates(before: float, after: float) -> bool:
    """Whether a step takes away so much of the loss."""
    return after < before / 4


def separating(
    data: Standardised, likelihood: Binomial, columns: np.ndarray, end: Any, obliged: np.ndarray
) -> Variables:
    """The variables whose coefficients have no finite best value, given the fit of these columns."""
    design, groups = data.design, data.design.group_index[columns]
    if end.separated:
        # A variable that the separation does not need would not have been chosen, unless it was obliged.
        for variable in np.unique(groups[obliged[groups]]):
            x = data.splits[0].with_intercept(np.append(columns[rest := groups != variable], -1))
            if newton(likelihood, x).separated:
                columns, groups = columns[rest], groups[rest]
        return tuple(np.unique(groups).tolist())
    # A row with a wild value settles too. Only under separation do the other rows leave a coefficient open.
    rows = np.flatnonzero((design.weights > 0) & ~design.validation)
    settled = likelihood.margins(end.eta)[: len(rows)] > SETTLED - 1
    if not settled.any() or settled.all():
        return ()
    x = design.x[np.ix_(rows[~settled], columns)].astype(np.float64)
    x -= x[0].copy()
    x /= np.maximum(np.linalg.norm(x, axis=0), 1e-300)
    return tuple(np.unique(groups[(np.abs(null_space(x.T @ x, aliased=True)) > 1e-5).any(axis=1)]).tolist())


def stabilised(
    data: Standardised, likelihood: Binomial, columns: np.ndarray, variables: Variables, limit: Any
) -> np.ndarray:
    """The coefficients and the intercept, with a weak ridge on these variables alone. `limit` is the loss."""
    design, train = data.design, data.splits[0]
    x, ridge = train.with_intercept(np.append(columns, -1)), np.zeros(len(columns) + 1)
    for at in np.flatnonzero(np.isin(design.group_index[columns], variables)):
        values = x[at, train.weights > 0]
        # A wild value inflates the deviation, and would so make the ridge strong.
        spread = 0.0 if columns[at] in design.levels else np.median(np.abs(values - np.median(values)))
        ridge[at] = (min(10 * spread, 1.0) or 1.0) ** 2 / (PRIOR_VARIANCE * data.n[0])
    while True:
        end = newton(likelihood, x, ridge=ridge)
        # A separated row may need a vast coefficient, to offset a wild value in another column.
        cost = data.n[0] * likelihood.respond(end.eta).deviance - limit
        if limit == 0 or cost < 1 or ridge.max() < 1e-30:
            return np.asarray(end.coef + end.step)
        ridge /= 100


def refuse_extreme_values(data: Standardised) -> None:
    """An iterative fit can see past a wild value to the rest of its column, unless centring loses that."""
    design, scale = data.design, data.scale
    rows = np.flatnonzero((design.weights > 0) & ~design.validation)
    few = design.x[rows[:: 1 + len(rows) // 9]].astype(np.float64)
    steps = np.abs(np.diff(few, axis=0)) * scale
    for column in np.flatnonzero(((steps > 0) & (steps < LEAST_SPREAD)).any(axis=0)):
        values = design.x[rows, column].astype(np.float64)
        distances = np.abs(values - np.median(values))
        if np.median(distances[distances > 0]) * scale[column] < LEAST_SPREAD:
            raise ValueError(
                f"column {design.inputs[design.source[column]]!r} holds {values[distances.argmax()]:.3g}, "
                "beside which its other values are lost in rounding; correct it, or mark it as missing"
            )
