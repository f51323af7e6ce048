"""A GLM of many rows: search its IRLS surrogate about the best fit, and refit the best that it finds."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jaxsel.data.design import Variables
from jaxsel.kernels.splits import take
from jaxsel.models.base import Model
from jaxsel.plans.stages import announce, run
from jaxsel.plans.working_sets import is_wide, working_set
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import fits_of, scores_of, warm_coefficients
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.stages import Plan
from jaxsel.search.tabu import Tabu

FIRST, LATER = Tabu(agreement=1, patience=20), Tabu(agreement=8, patience=400)
JUDGED = 10
"""How many of the surrogate's best subsets show whether it is faithful."""
FEWER, MORE = 2, 4
"""Variables below the centre's size that are searched, and above the best's that are worth refitting."""


def suits_surrogate(problem: Problem) -> bool:
    """With fewer rows the surrogate is mostly too rough, and the deviance itself is cheap to search."""
    return problem.model.has_surrogate and len(problem.design.y) >= (2000 if is_wide(problem) else 800)


def search_surrogate(problem: Problem, start: Variables, found: Archive) -> Plan[tuple[Archive, bool]]:
    """Renew the surrogate until it yields nothing better. Also returns whether that settles the search."""
    # The first is about the null model, which ranks the small subsets best.
    method, centre, near, top = FIRST, problem.data.included, problem, JUDGED
    while True:
        own = fits_of(problem, [centre])[centre]
        variables, model = _surrogate(problem, centre, own, start)
        guesses = Archive(top, found.tolerance, f"the surrogate about {centre}")
        guesses = yield from run(
            method, problem, start, guesses, partial(near.assemble, model, variables), variables
        )
        exact = _true_scores(problem, guesses, start, warm_coefficients(problem, centre, own), found)
        checked = replace(guesses, scores={}, history=()).adding(exact)
        last = guesses.history[-1:] if checked.scores else ()
        checked = checked.with_milestones(
            m._replace(score=checked.score, variables=checked.best) for m in last
        )
        found = yield from announce(problem, found.followed_by(checked))
        if found.cut_short or not found.scores:
            return found, found.cut_short
        if method is LATER and not _faithful(guesses, exact, own.score):
            return found, False
        if method is LATER and found.best == centre:
            return found, 2 * guesses.agreed >= guesses.starts or not is_wide(problem)
        # Half as many again are kept, since the surrogate's errors reorder the last of the top.
        method, top, start, centre = LATER, 3 * max(found.top, JUDGED) // 2, found.best, found.best
        # It underrates the cost of dropping many strong variables at once, so few may be dropped.
        smallest = np.int32(max(problem.limits.smallest, len(centre) - FEWER))
        near = replace(problem, limits=replace(problem.limits, smallest=smallest))


def _surrogate(problem: Problem, centre: Variables, own: Any, start: Variables) -> tuple[np.ndarray, Model]:
    """The variables to search from `start`, and their model about the centre's fit."""
    design, fitted, coef = problem.design, problem.data.columns_of(centre), own.fitted.coef
    eta = problem.data.apply(fitted, coef[: len(fitted)])[1] + coef[-1]
    if not is_wide(problem):
        return np.arange(len(problem.data.widths)), problem.model.surrogate(design, eta)
    variables, width = working_set(problem, start, problem.slots_for(problem.data.width(start)))
    columns = problem.data.columns_of(variables)
    model = problem.model.surrogate(
        replace(design, x=design.x[:, columns], group_index=design.group_index[columns]), eta
    )
    splits = tuple(take(split, np.arange(len(columns)), width, keep_rows=False) for split in model.splits)
    return variables, replace(model, splits=splits)


def _true_scores(
    problem: Problem, guesses: Archive, start: Variables, warm: np.ndarray, found: Archive
) -> dict[Variables, float]:
    """Of the best guesses, the best of each size and the start."""
    ranked = list(guesses.scores)
    subsets = ranked[: guesses.top] + [s for s in ranked[guesses.top :] if len(s) <= len(ranked[0]) + MORE]
    subsets += [start] if problem.allows(start) and start not in subsets else []
    known = {subset: found.scores[subset] for subset in subsets if subset in found.scores}
    return known | scores_of(problem, [subset for subset in subsets if subset not in known], warm)


def _faithful(guesses: Archive, exact: dict[Variables, float], at_centre: float) -> bool:
    """Whether errors like those among the best guesses could not hide a better subset below them.

    Far from the centre they may be as large as half the gain, since another surrogate will follow.
    """
    best = list(guesses.scores.items())[:JUDGED]
    if not best:
        return False
    errors = np.array([score - exact.get(subset, np.inf) for subset, score in best])
    spread, gain = best[-1][1] - guesses.score, at_centre - guesses.score
    # A subset that is truly better than it seems is the dangerous kind, so there the limit is absolute.
    return bool(np.abs(errors).max() <= max(spread, gain) / 2 and errors.max() <= max(1, gain / 2))
