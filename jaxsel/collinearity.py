"""Columns that differ, but too slightly for a Gram matrix in float64 to fit them together."""

from typing import NamedTuple

import numpy as np

from jaxsel.findings import Variables
from jaxsel.models.elimination import REDUNDANT, null_space, whiten
from jaxsel.models.standardise import gram_of
from jaxsel.problem import Problem

ROUNDING = 1e-19
"""The share of a column's variance that an exact dependency may seem to leave."""
MOST_SUSPECTS = 64


class Collinear(NamedTuple):
    variables: Variables = ()
    matters: bool = False
    """Whether what tells them apart bears on the target, so that a subset of them all might be best."""


def too_collinear(problem: Problem, subset: Variables) -> Collinear:
    """Among all the numeric variables, or where they outnumber the rows, beside the subset."""
    design, data, train = problem.design, problem.data, problem.data.parts[0]
    variables, last = np.flatnonzero(problem.forced | problem.free), problem.memo.get("survey")
    if train.gram is None or len(variables) >= train.n - 1 or len(variables) >= len(design.y) - 1:
        variances = np.ones(len(design.owner)) if last is None else last.slopes.variance[: len(design.owner)]
        spanned = np.unique(design.owner[variances < REDUNDANT])
        suspects = np.setdiff1d(spanned[problem.free[spanned]], subset)[:MOST_SUSPECTS]
        variables = np.append(np.array(subset, int), suspects)
    columns = np.array(
        [c for c in np.searchsorted(design.owner, variables).tolist() if c not in design.levels], int
    )
    gram = gram_of(train, columns)
    null = null_space(gram, problem.aliased)[:, :MOST_SUSPECTS]
    if not null.size:
        return Collinear()

    # From the rows, where these residuals keep the digits that their squares lose.
    weights, y = design.weights * ~design.validation / train.n, (design.y - data.y_centre) / data.y_deviation
    slopes = null * data.scale[columns, None]
    residuals = np.concatenate([block @ slopes for _, block in data.centred(design.x, columns)])
    residuals -= weights @ residuals
    variances = weights @ residuals**2
    near = variances > ROUNDING * (null**2).sum(axis=0)
    unexplained = max(1 - np.square(train.xy[columns] @ whiten(gram)).sum(), 1e-12)
    gains = train.n * (weights * y @ residuals[:, near]) ** 2 / variances[near] / unexplained
    involved = design.owner[columns[(np.abs(null[:, near]) > 1e-3).any(axis=1)]]
    return Collinear(tuple(sorted(involved.tolist())), bool((gains > problem.criterion.per_column[0]).any()))
