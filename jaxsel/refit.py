"""The winner's coefficients on the user's own scale, and its score again from the rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsel.findings import Variables
from jaxsel.models.base import Statistics
from jaxsel.models.least_squares import TIE
from jaxsel.models.linear import Validation
from jaxsel.models.standardise import gram_of
from jaxsel.objective import Objective
from jaxsel.problem import Problem
from jaxsel.programs import compiled
from jaxsel.survey import measure, objective_for, survey

PRIOR_VARIANCE = 100.0
"""Of a standardised coefficient, when separated classes leave it no maximum likelihood."""


class Refit(NamedTuple):
    columns: np.ndarray
    coefficients: np.ndarray
    intercept: float
    value: float
    loss: float
    hits: list[float]
    """For a classifier, each part's weight of rows classified rightly."""
    degenerate: bool


def refit(problem: Problem, subset: Variables) -> Refit:
    design, data = problem.design, problem.data
    own, objective = survey(problem, subset).own, objective_for(problem, [subset])
    columns = problem.columns_of(subset)
    coef, degenerate = own.fitted.coef, bool(own.fitted.degenerate)
    value, loss = own.value, own.loss
    if design.model == "logistic":
        if degenerate:
            ridge = float(1 / (PRIOR_VARIANCE * problem.n[0]))
            stabilised = replace(objective, model=replace(objective.model, ridge=ridge))  # type: ignore[type-var]
            coef = measure(stabilised, [subset])[0].fitted.coef
        slopes, fitted = data.apply(design.x, columns, coef[: len(columns)])
        factor, offset = 1.0, coef[-1]
    else:
        slopes, fitted = data.apply(design.x, columns, _refine(problem, columns, coef[: len(columns)]))
        unexplained, validation = _moments(problem, fitted)
        rescored, loss = jax.device_get(
            _rescore(objective, unexplained, validation, own.rank, np.int32(len(subset)))
        )
        value = value if problem.counts_hits else rescored
        factor, offset = data.y_deviation, data.y_centre
        if design.model == "lda":
            host: Any = problem.model_on_host(data.parts)
            cut, factor = host.rule(max(loss, 1e-6) if degenerate else loss)
            offset = -cut * factor
    hits = []
    if design.classes is not None:
        right = design.weights * ((factor * fitted + offset > TIE) == (design.y > 0))
        hits = [float(right[design.validation == held].sum()) for held in (False, True)[: len(data.parts)]]
    intercept = offset - factor * slopes @ data.centre[columns]
    return Refit(columns, factor * slopes, float(intercept), float(value), float(loss), hits, degenerate)


def _target(problem: Problem) -> np.ndarray:
    return (problem.design.y - problem.data.y_centre) / problem.data.y_deviation


def _refine(problem: Problem, columns: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """One step of iterative refinement, which wins back the digits that the Gram matrix squares away."""
    design, data = problem.design, problem.data
    weights = design.weights * ~design.validation / problem.n[0]
    residuals = weights * (_target(problem) - data.apply(design.x, columns, coef)[1])
    gradient = (
        sum(residuals[rows] @ block for rows, block in data.centred(design.x, columns)) * data.scale[columns]
    )
    gradient, fitted = data.to_scaled(columns, gradient, transpose=True), np.flatnonzero(coef)
    coef = coef.copy()
    coef[fitted] += np.linalg.solve(gram_of(data.parts[0], columns[fitted]), gradient[fitted])
    return coef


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


@compiled
def _rescore(
    objective: Objective, unexplained: Any, validation: Any, rank: Any, size: Any
) -> tuple[Any, Any]:
    losses = objective.model.losses(unexplained, validation)  # type: ignore[attr-defined]
    return objective.criterion.value(Statistics(losses, losses), rank, size), losses[0]
