"""The winner's coefficients on the user's own scale, and its fit again from the rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jaxsel.kernels.least_squares import TIE
from jaxsel.kernels.newton import newton
from jaxsel.machine.devices import one_blas_thread
from jaxsel.models.base import Statistics
from jaxsel.models.linear import EXACT_FIT, Validation
from jaxsel.models.logistic import with_intercept
from jaxsel.problem.problem import Problem
from jaxsel.problem.separation import separating, stabilised
from jaxsel.runtime.archive import Variables


class Refit(NamedTuple):
    columns: np.ndarray
    rank: int
    coefficients: np.ndarray
    intercept: float
    score: float
    value: float
    loss: float
    hits: list[float]
    """For a classifier, each part's weight of rows classified rightly."""
    auc: list[float | None]
    """The same for the area under the ROC curve; None for a part of one class."""
    exact: bool
    separating: Variables


def refit(problem: Problem, subset: Variables) -> Refit:
    """All on the host, so that a result needs no compilation once time has run out."""
    last = problem.memo.get("refit")
    if last is None or last[0] != subset:
        # A computation that ran out of time may still hold a core, and BLAS's threads would wait for it.
        with one_blas_thread():
            last = problem.memo["refit"] = subset, _refit(problem, subset)
    return last[1]


def refit_seconds(problem: Problem, columns: Any) -> Any:
    """Roughly, from a cold start. A logistic fit is priced for the many steps that separated levels take."""
    by_rows, by_products = (1.5e-6, 1e-9) if problem.design.model == "logistic" else (3e-7, 1e-11)
    return len(problem.design.y) * (by_rows + by_products * columns**2)


def _refit(problem: Problem, subset: Variables) -> Refit:
    design, data, columns = problem.design, problem.data, problem.columns_of(subset)
    model: Any = problem.model_on_host(data.splits)
    root = problem.whitening(columns)
    kept, exact = root.diagonal() > 0, False
    coef = root @ (data.splits[0].xy[columns] @ root)
    if design.model == "logistic":
        rows = [with_intercept(split, np.append(columns[kept], -1)) for split in data.splits]
        end = newton(data.splits[0], rows[0], _start(problem, subset, kept, rows[0]))
        statistics, names = model.statistics(end, rows), separating(problem, columns[kept], end)
        final = (
            stabilised(problem, columns[kept], names, statistics.loss[0]) if names else end.coef + end.step
        )
        coef[kept], factor, offset = final[:-1], 1.0, final[-1]
        slopes, fitted = data.apply(design.x, columns, coef)
    else:
        slopes, fitted = data.apply(
            design.x, columns, coef + root @ (_gradient(problem, columns, coef) @ root)
        )
        unexplained, validation = _moments(problem, fitted)
        statistics, names = Statistics(model.losses(unexplained, validation)), ()
        exact, factor, offset = unexplained <= EXACT_FIT, data.y_deviation, data.y_centre
        if design.model == "lda":
            cut, factor = model.rule(1e-6 if exact else unexplained)
            offset = -cut * factor
    hits, auc = [], []
    for held in (False, True)[: len(data.splits) * (design.classes is not None)]:
        split = design.validation == held
        odds, positive, weights = factor * fitted[split] + offset, design.y[split] > 0, design.weights[split]
        hits.append(float(weights @ ((odds > TIE) == positive)))
        auc.append(_auc(odds, positive, weights))
    if problem.counts_hits and not statistics.hits:
        statistics = statistics._replace(hits=tuple(np.array(hits) / problem.n))
    criterion, counts = problem.criterion_up_to(len(subset)), (kept.sum(), np.int32(len(subset)))
    score, value = float(criterion.score(statistics, *counts)), float(criterion.value(statistics, *counts))
    line = factor * slopes, float(offset - factor * slopes @ data.centre[columns])
    return Refit(
        columns, int(kept.sum()), *line, score, value, float(statistics.loss[0]), hits, auc, exact, names
    )


def _start(problem: Problem, subset: Variables, kept: np.ndarray, x: Any) -> np.ndarray:
    """The search's own coefficients if they are at hand; else, on a tall table, those of some of the rows."""
    last, train = problem.memo.get("neighbourhood"), problem.data.splits[0]
    if last is not None and last.subset == subset:
        return np.append(last.own.fitted.coef[: len(kept)][kept], last.own.fitted.coef[-1])
    start, y, weights = np.zeros(len(x)), train.y[::16], train.weights[::16]
    if len(y) > 200 * len(x) and y.min() < 0 < y.max():
        end = newton(replace(train, y=y, weights=weights / weights.sum()), x[:, ::16].copy(), start)
        return start if end.separated else np.asarray(end.coef)
    return start


def _auc(odds: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> float | None:
    """The chance that a row of the second class has higher odds than one of the first; a tie counts half."""
    ranks = np.unique(odds, return_inverse=True)[1]
    first, second = (np.bincount(ranks, weights * (positive == side)) for side in (False, True))
    pairs = first.sum() * second.sum()
    return float(second @ (first.cumsum() - first / 2) / pairs) if pairs else None


def _target(problem: Problem) -> np.ndarray:
    return (problem.design.y - problem.data.y_centre) / problem.data.y_deviation


def _gradient(problem: Problem, columns: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """From the rows. A step along it wins back the digits that the Gram matrix squares away."""
    design, data = problem.design, problem.data
    weights = design.weights * ~design.validation / problem.n[0]
    residuals = weights * (_target(problem) - data.apply(design.x, columns, coef)[1])
    gradient = (
        sum(residuals[rows] @ block for rows, block in data.centred(design.x, columns)) * data.scale[columns]
    )
    return data.to_scaled(columns, gradient, transpose=True)


def _moments(problem: Problem, fitted: np.ndarray) -> tuple[Any, Validation | None]:
    y, weights, held = _target(problem), problem.design.weights, problem.design.validation
    residuals = (y - fitted)[~held]
    # The centres are rounded, which a large offset would turn into a residual of its own.
    bias = np.average(residuals, weights=weights[~held])
    unexplained = np.average((residuals - bias) ** 2, weights=weights[~held])
    if len(problem.n) == 1:
        return unexplained, None
    f = fitted[held] + bias
    return unexplained, Validation(*(np.average(v, weights=weights[held]) for v in (f, f * f, f * y[held])))
