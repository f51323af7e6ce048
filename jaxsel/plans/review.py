"""The winner looked over: ties with its neighbours settled, its variables weighed, and its final fit."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jaxsel.data.design import Variables
from jaxsel.machine.clock import OutOfTime
from jaxsel.objective.catalogue import TIED_AS_REPORTED
from jaxsel.problem.collinearity import Collinear, too_collinear
from jaxsel.problem.problem import Problem, remembered
from jaxsel.problem.refit import Refit, refit
from jaxsel.problem.subsets import HostNeighbourhood, Outcome, neighbourhood_of, objective_for
from jaxsel.results.fields import Role
from jaxsel.runtime.archive import Archive


class Review(NamedTuple):
    subset: Variables
    roles: tuple[Role, ...]
    rivals: dict[Variables, float]
    """The best of its neighbours that meet the constraints, with their scores."""
    whole: bool
    """False if time ran out, and left some of it blank."""
    fit: Refit
    collinear: Collinear


def settle(problem: Problem, found: Archive) -> tuple[Archive, Review]:
    """Let the best subset's neighbours in as runners-up, and as winners of a tie.

    If one is plainly better, the method ended short of a local optimum, and its answer stands as it is.
    """
    while True:
        review = _review(problem, found.best)
        if not any(found.beats(score, found.score) for score in review.rivals.values()):
            found = found.adding(review.rivals)
        if found.best == review.subset:
            break
    blurred = abs(review.fit.score - found.score) > 1e-6 + TIED_AS_REPORTED * abs(found.score)
    if blurred and not problem.model.keeps_rows and review.whole:
        # Nearly collinear columns have cost the Gram matrix digits that the rows still have.
        found = replace(found, scores={}).adding({s: refit(problem, s).score for s in found.scores})
    return found, review if found.best == review.subset else _review(problem, found.best)


def _review(problem: Problem, best: Variables) -> Review:
    with suppress(OutOfTime):
        return _whole_review(problem, best)
    # The clock now refuses every compiled call, so this takes only what had been worked out.
    with suppress(OutOfTime):
        return _reviewed(problem, neighbourhood_of(problem, best), False)
    blanks = tuple(Role(problem.design.variable_name(v), np.nan, None, np.nan) for v in best)
    return Review(best, blanks, {}, False, refit(problem, best), too_collinear(problem, best, None))


@remembered
def _whole_review(problem: Problem, best: Variables) -> Review:
    return _reviewed(problem, neighbourhood_of(problem, best), True)


def _reviewed(problem: Problem, neighbourhood: HostNeighbourhood, whole: bool) -> Review:
    best, own, grid = neighbourhood.subset, neighbourhood.own, neighbourhood.scores
    sign, nothing, rows = problem.criterion.sign, problem.limits.nothing, neighbourhood.drop_rows(problem)
    drops = {v: (row, nothing) for v, row in rows.items()}
    stand_ins = {v: (row, int(grid[row, :-1].argmin())) for v, row in rows.items()}
    nearest = neighbourhood.best_moves(problem.settings.top + 2)
    cells = [cell for cell in (*drops.values(), *stand_ins.values(), *nearest) if np.isfinite(grid[cell])]
    subsets = {cell: neighbourhood.neighbour(*cell) for cell in cells}

    outcomes = {subsets[cell]: Outcome(float(grid[cell]), sign * float(grid[cell]), np.nan) for cell in cells}
    if problem.model.counts_hits or not objective_for(problem, [best]).closed_form:
        outcomes = neighbourhood.refit(problem, list(subsets.values())) if whole else neighbourhood.outcomes
    known = {cell: outcomes[subset] for cell, subset in subsets.items() if subset in outcomes}

    def role(v: int) -> Role:
        moves, name = (drops.get(v), stand_ins.get(v)), problem.design.variable_name
        drop, swap = (sign * float(known[m].value - own.value) if m in known else np.nan for m in moves)
        return Role(name(v), drop, name(stand_ins[v][1]) if moves[1] in known else None, swap)

    rivals = {subsets[cell]: fit.score for cell, fit in known.items() if neighbourhood.allowed[cell]}
    rivals = {subset: score for subset, score in rivals.items() if problem.allows(subset)}
    fit, collinear = refit(problem, best, own.fitted.coef), too_collinear(problem, best, neighbourhood.slopes)
    return Review(best, tuple(map(role, best)), rivals, whole, fit, collinear)
