"""Columns that differ, but too slightly for a Gram matrix in float64 to fit them together."""

from typing import Any, NamedTuple

import numpy as np

from jaxsel.data.design import Name, Variables
from jaxsel.data.names import listing
from jaxsel.kernels.elimination import REDUNDANT, null_space, whiten
from jaxsel.kernels.splits import gram_of
from jaxsel.problem.problem import Problem

ROUNDING = 1e-19
"""The share of a column's variance that an exact dependency may seem to leave."""
MOST_SUSPECTS = 64


class Collinear(NamedTuple):
    names: tuple[Name, ...] = ()
    matters: bool = False
    """Whether what tells them apart bears on the target, so that a subset of them all might be best."""


def too_collinear(problem: Problem, subset: Variables, slopes: Any) -> Collinear:
    """Among all the numeric variables, or where they outnumber the rows, beside the subset."""
    design, data, train = problem.design, problem.data, problem.data.splits[0]
    variables = data.usable
    if train.gram is None or len(variables) >= train.n - 1 or len(variables) >= len(design.y) - 1:
        variances = np.ones(len(design.source)) if slopes is None else slopes.variance[: len(design.source)]
        spanned = np.unique(design.group_index[variances < REDUNDANT])
        suspects = np.setdiff1d(spanned[data.free[spanned]], subset)[:MOST_SUSPECTS]
        variables = np.append(np.array(subset, int), suspects)
    numeric = (column for column in data.columns_of(variables).tolist() if column not in design.levels)
    columns, weights = np.fromiter(numeric, int), design.weights * ~design.validation / train.n
    if not design.groups:
        # A variable's first column is not rotated, and only a group has more numeric columns than that.
        gram = gram_of(train, columns)
    else:
        blocks = ((rows, block * data.scale[columns]) for rows, block in data.centred(columns))
        gram = sum((block.T * weights[rows] @ block for rows, block in blocks), np.zeros((len(columns),) * 2))
    null = null_space(gram, data.aliased)[:, :MOST_SUSPECTS]
    if not null.size:
        return Collinear()

    # From the rows, where these residuals keep the digits that their squares lose.
    weighted_y = weights * (design.y - data.y_centre) / data.y_deviation
    scaled = null * data.scale[columns, None]
    passes = [(block @ scaled, weighted_y[rows] @ block) for rows, block in data.centred(columns)]
    residuals, xy = np.concatenate([some for some, _ in passes]), sum(some for _, some in passes)
    residuals -= weights @ residuals
    variances = weights @ residuals**2
    near = variances > ROUNDING * (null**2).sum(axis=0)
    unexplained = max(1 - np.square(xy * data.scale[columns] @ whiten(gram)).sum(), 1e-12)
    gains = train.n * (weighted_y @ residuals[:, near]) ** 2 / variances[near] / unexplained
    involved = columns[(np.abs(null[:, near]) > 1e-3).any(axis=1)]
    names = [design.inputs[position] for position in sorted(design.source[involved].tolist())]
    if matters := bool((gains > problem.criterion.price).any()):
        _refuse_wild_row(design.x[np.ix_(weights > 0, involved)].astype(np.float64), names)
    return Collinear(tuple(names), matters)


def _refuse_wild_row(x: np.ndarray, names: list[Name]) -> None:
    """A code such as 9999999 across one row makes its columns all but equal, and hides what they say."""
    distances = np.abs(x - np.median(x, axis=0))
    usual = np.quantile(distances, 0.9, axis=0)
    wild = (distances > 1e5 * usual) & (usual > 0)
    row = wild.sum(axis=1).argmax()
    if wild[row].sum() > 1:
        raise ValueError(
            f"one row has values such as {x[row, wild[row].argmax()]:.10g} in columns {listing(names)}, "
            "beside which they cannot be told apart; correct it, or mark it as missing (na= for a file)"
        )
