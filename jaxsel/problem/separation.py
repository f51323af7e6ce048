"""Classes that separate: by which variables, and finite coefficients for them all the same."""

from typing import Any

import numpy as np

from jaxsel.kernels.elimination import null_space
from jaxsel.kernels.newton import SETTLED, newton, respond
from jaxsel.models.logistic import with_intercept
from jaxsel.problem.problem import Problem
from jaxsel.runtime.archive import Variables

PRIOR_VARIANCE = 100.0
"""Of a standardised coefficient, when separated classes leave it no maximum likelihood."""


def separating(problem: Problem, columns: np.ndarray, end: Any) -> Variables:
    """The variables whose coefficients have no finite best value, given the fit of these columns."""
    design, train = problem.design, problem.data.splits[0]
    groups = design.group_index[columns]
    if end.separated:
        # Without `include` or `size`, a variable that the separation did not need would not have been chosen.
        for variable in np.unique(groups[problem.forced[groups] | (problem.settings.size is not None)]):
            rest = groups != variable
            if newton(
                train, with_intercept(train, np.append(columns[rest], -1)), np.zeros(rest.sum() + 1)
            ).separated:
                columns, groups = columns[rest], groups[rest]
        return tuple(np.unique(groups).tolist())
    # A row with a wild value settles too. Only under separation do the other rows leave a coefficient open.
    rows = np.flatnonzero((design.weights > 0) & ~design.validation)
    settled = (np.sign(train.y) * end.log_odds)[: len(rows)] > SETTLED - 1
    if not settled.any() or settled.all():
        return ()
    x = design.x[np.ix_(rows[~settled], columns)].astype(np.float64)
    x -= x[0].copy()
    x /= np.maximum(np.linalg.norm(x, axis=0), 1e-300)
    return tuple(np.unique(groups[(np.abs(null_space(x.T @ x, aliased=True)) > 1e-5).any(axis=1)]).tolist())


def stabilised(problem: Problem, columns: np.ndarray, variables: Variables, limit: float) -> np.ndarray:
    """The coefficients and the intercept, with a weak ridge on these variables alone. `limit` is the loss."""
    design, train = problem.design, problem.data.splits[0]
    x, ridge = with_intercept(train, np.append(columns, -1)), np.zeros(len(columns) + 1)
    for at in np.flatnonzero(np.isin(design.group_index[columns], variables)):
        values = x[at, train.weights > 0]
        # A wild value inflates the deviation, and would so make the ridge strong.
        spread = 0.0 if columns[at] in design.levels else np.median(np.abs(values - np.median(values)))
        ridge[at] = (min(10 * spread, 1.0) or 1.0) ** 2 / (PRIOR_VARIANCE * problem.n[0])
    while True:
        end = newton(train, x, np.zeros(len(x)), ridge=ridge)
        # A separated row may need a vast coefficient, to offset a wild value in another column.
        cost = problem.n[0] * respond(train, end.log_odds).deviance - limit
        if limit == 0 or cost < 1 or ridge.max() < 1e-30:
            return np.asarray(end.coef + end.step)
        ridge /= 100
