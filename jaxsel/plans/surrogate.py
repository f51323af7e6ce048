"""Logistic problems of many rows: search a quadratic about the best fit, and refit the best that it finds."""

from collections.abc import Generator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jaxsel.kernels.splits import take
from jaxsel.models.surrogate import Surrogate, irls_surrogate
from jaxsel.plans.stages import forced_only, run, target, untargeted
from jaxsel.plans.working_sets import is_wide, working_set
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import evaluate, objective_for, scores_of, warm_coefficients
from jaxsel.runtime.archive import Archive, Variables
from jaxsel.runtime.driver import Stage, Task
from jaxsel.search.base import Stop
from jaxsel.search.tabu import Tabu

FIRST, LATER = Tabu(agreement=1, patience=20), Tabu(agreement=8, patience=400)
JUDGED = 10
"""How many of the quadratic's best subsets show whether it is faithful."""
FEWER, MORE = 2, 4
"""Variables below the centre's size that are searched, and above the best's that are worth refitting."""


def suits_surrogate(problem: Problem) -> bool:
    """With fewer rows the quadratic is mostly too rough, and the deviance itself is cheap to search."""
    if problem.design.model != "logistic" or problem.counts_hits:
        return False
    return len(problem.design.y) >= (2000 if is_wide(problem) else 800)


def search_surrogate(
    problem: Problem, start: Variables, found: Archive
) -> Generator[Stage | Task, None, bool]:
    """Renew the quadratic until it yields nothing better. Returns whether that settles the search."""
    # The first is about the null model, which ranks the small subsets best.
    method, centre, near, top = FIRST, forced_only(problem), problem, JUDGED
    while True:
        (own,) = evaluate(objective_for(problem, [centre]), [centre])
        variables, model = _surrogate(problem, centre, own, start)
        guesses, objective_with = Archive(top, found.tolerance), partial(near.assemble, model, variables)
        yield from run(untargeted(problem), method, start, guesses, objective_with, variables)
        exact = _true_scores(problem, guesses, start, warm_coefficients(problem, centre, own), found)
        _add(problem, guesses, exact, found)
        if found.cut_short or not found.scores:
            return found.cut_short
        if method is LATER and not _faithful(guesses, exact, own.score):
            return False
        if method is LATER and found.best == centre:
            return 2 * guesses.agreed >= guesses.starts or not is_wide(problem)
        # A margin, since its errors reorder the last of the top.
        method, top = LATER, 3 * max(found.top, JUDGED) // 2
        start = centre = found.best
        # The quadratic underrates the cost of dropping many strong variables at once.
        near = problem.but(smallest=max(problem.smallest, len(centre) - FEWER))


def _surrogate(
    problem: Problem, centre: Variables, own: Any, start: Variables
) -> tuple[np.ndarray, Surrogate]:
    """The variables to search from `start`, and their model about the centre's fit."""
    design, fitted, coef = problem.design, problem.columns_of(centre), own.fitted.coef
    log_odds = problem.data.apply(design.x, fitted, coef[: len(fitted)])[1] + coef[-1]
    if not is_wide(problem):
        return np.arange(len(problem.widths)), irls_surrogate(design, log_odds)
    variables, width = working_set(problem, start, problem.slots_for(problem.width(start)))
    columns = problem.columns_of(variables)
    model = irls_surrogate(
        replace(design, x=design.x[:, columns], group_index=design.group_index[columns]), log_odds
    )
    splits = tuple(take(split, np.arange(len(columns)), width, keep_rows=False) for split in model.splits)
    return variables, replace(model, splits=splits)


def _true_scores(
    problem: Problem, guesses: Archive, start: Variables, warm: np.ndarray, found: Archive
) -> dict[Variables, float]:
    """Of the best guesses, the best of each size and the start."""
    ranked = list(guesses.scores)
    subsets = ranked[: guesses.top] + [s for s in ranked[guesses.top :] if len(s) <= len(ranked[0]) + MORE]
    subsets += [start] if len(start) >= problem.smallest and start not in subsets else []
    known = {subset: found.scores[subset] for subset in subsets if subset in found.scores}
    return known | scores_of(problem, [subset for subset in subsets if subset not in known], warm)


def _add(problem: Problem, guesses: Archive, exact: dict[Variables, float], found: Archive) -> None:
    checked = replace(guesses, scores={}, history=[])
    checked.add(exact)
    if checked.scores and guesses.history:
        checked.mark(guesses.history[-1]._replace(score=checked.score, variables=checked.best))
    found.extend(checked)
    if found.score <= target(problem):
        found.stopped = Stop.STOP_AT


def _faithful(guesses: Archive, exact: dict[Variables, float], at_centre: float) -> bool:
    """Whether errors like those among the best guesses could not hide a better subset below them.

    Far from the centre they may be as large as half the gain, since another quadratic will follow.
    """
    best = list(guesses.scores.items())[:JUDGED]
    if not best:
        return False
    errors = np.array([score - exact.get(subset, np.inf) for subset, score in best])
    spread, gain = best[-1][1] - guesses.score, at_centre - guesses.score
    # A subset that is truly better than it seems is the dangerous kind, so there the limit is absolute.
    return bool(np.abs(errors).max() <= max(spread, gain) / 2 and errors.max() <= max(1, gain / 2))
