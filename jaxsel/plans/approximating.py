"""Logistic problems of many rows: search a quadratic about the best fit, and refit the best that it finds."""

from collections.abc import Generator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jaxsel.driver import Leg
from jaxsel.findings import Findings, Variables
from jaxsel.models.quadratic import Quadratic, approximate
from jaxsel.models.standardise import take
from jaxsel.plans.legs import run, target, untargeted
from jaxsel.plans.sifting import is_wide, working_set
from jaxsel.problem import Problem
from jaxsel.search.base import Stop
from jaxsel.search.tabu import Tabu
from jaxsel.survey import measure, objective_for, scores_of

FIRST, LATER = Tabu(agreement=1, patience=20), Tabu(agreement=8, patience=1000)
CHECKED = 10
"""The fewest of the quadratic's best subsets that are refitted."""


def can_approximate(problem: Problem) -> bool:
    """With fewer rows the quadratic is mostly too rough, and the deviance itself is cheap to search."""
    if problem.design.model != "logistic" or problem.counts_hits:
        return False
    return len(problem.design.y) >= (2000 if is_wide(problem) else 800)


def approach(problem: Problem, start: Variables, found: Findings) -> Generator[Leg, None, bool]:
    """Renew the quadratic until it yields nothing better. Returns whether that settles the search."""
    method, centre = FIRST, start
    while True:
        (own,) = measure(objective_for(problem, [centre]), [centre])
        # The quadratic underrates the cost of dropping many strong variables at once.
        near = problem if method is FIRST else problem.but(smallest=max(problem.smallest, len(centre) - 2))
        guesses = Findings(max(found.top, CHECKED), found.tolerance)
        variables, model = _quadratic(problem, centre, own)
        objective_with = partial(near.assemble, model, variables)
        yield from run(untargeted(problem), method, centre, guesses, objective_with, variables)
        faithful = _refit(problem, guesses, own, found)
        if found.cut_short or not found.scores:
            return found.cut_short
        if found.best == centre and method is LATER:
            return faithful and (2 * guesses.agreed >= guesses.starts or not is_wide(problem))
        method, centre = LATER, found.best


def _quadratic(problem: Problem, centre: Variables, own: Any) -> tuple[np.ndarray, Quadratic]:
    """The variables to search, and their model."""
    design, fitted, coef = problem.design, problem.columns_of(centre), own.fitted.coef
    log_odds = problem.data.apply(design.x, fitted, coef[: len(fitted)])[1] + coef[-1]
    if not is_wide(problem):
        return np.arange(len(problem.widths)), approximate(design, log_odds)
    variables, width = working_set(problem, centre, problem.slots_for(len(fitted)))
    columns = problem.columns_of(variables)
    model = approximate(replace(design, x=design.x[:, columns], owner=design.owner[columns]), log_odds)
    parts = tuple(take(part, np.arange(len(columns)), width, keep_rows=False) for part in model.parts)
    return variables, replace(model, parts=parts)


def _refit(problem: Problem, guesses: Findings, own: Any, found: Findings) -> bool:
    """Add the guesses to `found` with their true scores, and return whether they were faithful.

    They are if no subset outside the best few could plausibly have beaten them by the same errors.
    """
    ranked = list(guesses.scores)
    # Past the top come the best of each size, and the far larger ones are only random starts.
    subsets = ranked[: guesses.top] + [
        each for each in ranked[guesses.top :] if len(each) <= len(ranked[0]) + 4
    ]
    known = {subset: found.scores[subset] for subset in subsets if subset in found.scores}
    exact = known | scores_of(problem, [subset for subset in subsets if subset not in known], own.warm)
    checked = replace(guesses, scores={}, history=[])
    checked.add(exact)
    if checked.scores:
        checked.mark(guesses.history[-1]._replace(score=checked.score, variables=checked.best))
    found.extend(checked)
    if found.score <= target(problem):
        found.stopped = Stop.STOP_AT
    if not checked.scores:
        return False
    errors = np.array([guesses.scores[subset] - exact.get(subset, np.inf) for subset in ranked[:CHECKED]])
    spread = guesses.scores[ranked[:CHECKED][-1]] - guesses.score
    return bool(np.abs(errors).max() <= spread / 2 and errors.max() <= 1)
