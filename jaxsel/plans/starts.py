"""Subsets that the host can work out by itself: where searches start, and what stands in if none could."""

import time

import numpy as np

from jaxsel.kernels.elimination import REDUNDANT, null_space, whiten
from jaxsel.kernels.splits import gram_of
from jaxsel.plans.stages import forced_only
from jaxsel.problem.problem import MOST_FITTED, Problem
from jaxsel.problem.refit import refit_seconds
from jaxsel.runtime.archive import Variables

HURRIED = 0.2
"""Seconds that `stopgap` spends on variables that no constraint asks for; their fit may take thrice that."""


def warm_start(problem: Problem) -> Variables:
    """Where the full model can be fitted, the variables that pay their way in it.

    They show how many slots the search needs, and reach optima whose variables help only together.
    """
    train, n = problem.data.splits[0], problem.n[0]
    small = problem.most_columns < 32 or problem.settings.size is not None
    if (
        small
        or train.gram is None
        or problem.usable_columns > n / 2
        or problem.criterion.kind != "information"
    ):
        return forced_only(problem)
    columns = problem.columns_of(np.flatnonzero(problem.forced | problem.free))
    inverse = np.linalg.inv(gram_of(train, columns) + 1e-9 * np.eye(len(columns)))
    coef = inverse @ train.xy[columns]
    gains = coef**2 / inverse.diagonal() / max(1 - coef @ train.xy[columns], 1e-8) * (n - len(columns))
    gains = np.bincount(problem.design.group_index[columns], gains, len(problem.widths))
    pays = gains > problem.widths * (problem.criterion.per_column[0] + 2 * (problem.name == "ebic"))
    warm_start = np.flatnonzero(pays | problem.forced)
    return (
        tuple(warm_start.tolist())
        if problem.widths[warm_start].sum() <= problem.most_columns
        else forced_only(problem)
    )


def full_model(problem: Problem) -> Variables:
    """Every variable, less those that add nothing to the others. As in R's `step`, the last go first."""
    if problem.usable_columns > min(problem.n[0] - 2, MOST_FITTED):
        raise ValueError(
            f"backward selection starts from the full model, and {problem.usable_columns:,} columns on "
            f'{problem.n[0]:,.0f} training rows are too many to fit: use method="forward" or method="auto"'
        )
    variables = np.flatnonzero(problem.forced | problem.free)
    while True:
        columns = problem.columns_of(variables)
        null, groups = (
            null_space(gram_of(problem.data.splits[0], columns), problem.aliased),
            problem.design.group_index[columns],
        )
        # A variable adds nothing if the dependencies reach each of its columns.
        idle = (
            variable
            for variable in variables[problem.free[variables]][::-1]
            if np.linalg.matrix_rank(null[groups == variable], 1e-5) == problem.widths[variable]
        )
        if not null.size or (last := next(idle, None)) is None:
            return tuple(variables.tolist())
        variables = variables[variables != last]


def stopgap(problem: Problem) -> Variables:
    """Forward selection by least squares, with nothing to compile, for when time ran out too soon."""
    train, group_index, n = problem.data.splits[0], problem.design.group_index, problem.n[0]
    price = problem.criterion.per_column[0] + 2 * np.log(len(problem.widths)) * (problem.name == "ebic")
    gradient, variance, unexplained = train.xy.copy(), train.diagonal.copy(), 1.0
    basis, deadline = np.zeros((0, len(gradient))), time.perf_counter() + HURRIED
    subset = entering = forced_only(problem)
    while True:
        columns = problem.columns_of(entering)
        cross = train.cross(columns) - basis[:, columns].T @ basis
        root = whiten(cross[:, columns]).T
        rows, along = root @ cross, root @ gradient[columns]
        basis, unexplained = np.vstack([basis, rows]), unexplained - along @ along
        gradient, variance = gradient - along @ rows, variance - (rows**2).sum(axis=0)

        shares = np.where(variance > REDUNDANT, gradient**2 / np.maximum(variance, REDUNDANT), -np.inf)
        profits = (
            n * np.bincount(group_index, shares[: len(group_index)]) / max(unexplained, 1e-9)
            - price * problem.widths
        )
        profits[~problem.free | (problem.width(subset) + problem.widths > problem.most_columns)] = -np.inf
        if len(subset) >= problem.smallest:
            dearer = refit_seconds(problem, problem.width(subset) + problem.widths) - refit_seconds(
                problem, 0
            )
            profits[dearer > 3 * HURRIED] = -np.inf
        entering = (int(profits.argmax()),)
        wanted = profits.max() > 0 and len(subset) < problem.largest and time.perf_counter() < deadline
        if profits.max() == -np.inf or not (wanted or len(subset) < problem.smallest):
            return subset
        subset = tuple(sorted(subset + entering))
