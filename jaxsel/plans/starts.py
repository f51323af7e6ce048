"""Subsets that the host can work out by itself: where searches start, and what stands in if none could."""

import time
from functools import partial

import numpy as np

from jaxsel.data.design import Variables
from jaxsel.kernels.elimination import REDUNDANT, null_space, whiten
from jaxsel.kernels.splits import gram_of
from jaxsel.objective.catalogue import is_information
from jaxsel.objective.constraints import MOST_FITTED
from jaxsel.problem.problem import Problem

HURRIED = 0.2
"""Seconds that `stopgap` spends on variables that no constraint asks for; their fit may take thrice that."""


def warm_start(problem: Problem) -> Variables:
    """Where the full model can be fitted, the variables that pay their way in it.

    They show how many slots the search needs, and reach optima whose variables help only together.
    """
    data, train, criterion = problem.data, problem.data.splits[0], problem.criterion
    small = problem.most_columns < 32 or problem.settings.size is not None
    if (
        small
        or train.gram is None
        or data.usable_columns > train.n / 2
        or not is_information(problem.criterion_name)
    ):
        return data.included
    columns = data.columns_of(data.usable)
    inverse = np.linalg.inv(gram_of(train, columns) + 1e-9 * np.eye(len(columns)))
    coef = inverse @ train.xy[columns]
    gains = coef**2 / inverse.diagonal() / max(1 - coef @ train.xy[columns], 1e-8) * (train.n - len(columns))
    gains = np.bincount(data.design.group_index[columns], gains, len(data.widths))
    pays = gains > data.widths * (criterion.price + 2 * criterion.extended)
    subset = tuple(np.flatnonzero(pays | data.design.forced).tolist())
    return subset if problem.allows(subset) else data.included


def full_model(problem: Problem) -> Variables:
    """Every variable, less those that add nothing to the others. As in R's `step`, the last go first."""
    data, variables = problem.data, problem.data.usable
    if data.usable_columns > min(data.n[0] - 2, MOST_FITTED):
        raise ValueError(
            f"backward selection starts from the full model, and {data.usable_columns:,} columns on "
            f'{data.n[0]:,.0f} training rows are too many to fit: use method="forward" or method="auto"'
        )
    while True:
        columns = data.columns_of(variables)
        null = null_space(gram_of(data.splits[0], columns), data.aliased)
        groups = data.design.group_index[columns]
        # A variable adds nothing if the dependencies reach each of its columns.
        backwards = variables[data.free[variables]][::-1]
        idle = (v for v in backwards if np.linalg.matrix_rank(null[groups == v], 1e-5) == data.widths[v])
        if not null.size or (last := next(idle, None)) is None:
            return tuple(variables.tolist())
        variables = variables[variables != last]


def stopgap(problem: Problem) -> Variables:
    """Forward selection by least squares, with nothing to compile, for when time ran out too soon."""
    data, train, limits = problem.data, problem.data.splits[0], problem.constraints
    price = problem.criterion.price + 2 * np.log(len(data.widths)) * problem.criterion.extended
    gradient, variance, unexplained = train.xy.copy(), train.diagonal.copy(), 1.0
    basis, deadline = np.zeros((0, len(gradient))), time.perf_counter() + HURRIED
    final_cost = partial(problem.model.final_cost, len(problem.design.y))
    subset = entering = problem.data.included
    while True:
        columns = problem.data.columns_of(entering)
        cross = train.cross(columns) - basis[:, columns].T @ basis
        root = whiten(cross[:, columns]).T
        rows, along = root @ cross, root @ gradient[columns]
        basis, unexplained = np.vstack([basis, rows]), unexplained - along @ along
        gradient, variance = gradient - along @ rows, variance - (rows**2).sum(axis=0)

        shares = np.where(variance > REDUNDANT, gradient**2 / np.maximum(variance, REDUNDANT), -np.inf)
        profits = train.n * data.by_variable(shares) / max(unexplained, 1e-9) - price * data.widths
        allowed = limits.allowed_moves(problem.masks([subset])[0], np.array([limits.nothing]))[0]
        slow = final_cost(data.width(subset) + data.widths) - final_cost(0) > 3 * HURRIED
        profits[~allowed[: len(profits)] | slow & (len(subset) >= limits.smallest)] = -np.inf
        entering = (int(profits.argmax()),)
        wanted = profits.max() > 0 and time.perf_counter() < deadline
        if profits.max() == -np.inf or not (wanted or len(subset) < problem.limits.smallest):
            return subset
        subset = tuple(sorted(subset + entering))
