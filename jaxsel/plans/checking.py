"""The last check of a search: every add and drop is fitted exactly, or ruled out by a valid bound.

A search ranks its moves by approximations, and on a wide table sees only some of the columns. Those
shortcuts may propose, but only this decides that no single move is left.
"""

from collections.abc import Collection

import numpy as np

from jaxsel.bounds import has_bound
from jaxsel.findings import Findings, Variables
from jaxsel.methods import Auto
from jaxsel.models.base import Statistics
from jaxsel.models.gains import DevianceGain, squares_gain
from jaxsel.plans.legs import target
from jaxsel.plans.pairing import with_a_pair
from jaxsel.plans.sifting import is_wide
from jaxsel.problem import Problem
from jaxsel.search.base import Method, Stop
from jaxsel.survey import Survey, objective_for, survey

MISJUDGED = 4
"""How many of the variables that the ranking underrates are also tried in each chosen variable's place."""
EVERY_EXCHANGE = 1.0
"""Seconds in which all the exchanges are refitted under `accuracy`, whose ranking is the roughest."""


def checked_moves(problem: Problem, method: Method) -> tuple[str, ...]:
    """None where a named method saw every neighbour's exact score: its answer is then its own."""
    exact = problem.objective(problem.slots_for()).closed_form and not is_wide(problem)
    return () if exact and not isinstance(method, Auto) else method.exhausts


def descend(problem: Problem, found: Findings, moves: Collection[str]) -> bool:
    """Take the best of these kinds of move for as long as one helps. Returns whether any did."""
    first = found.score
    while moves and found.scores and not found.cut_short:
        before, around = found.score, survey(problem, found.best)
        scores = _neighbours(problem, around, moves)
        found.offer(scores, len(scores))
        if "pair" in moves and not found.beats(found.score, before):
            found.offer(with_a_pair(problem, around))
        if not found.beats(found.score, before):
            break
        if found.score <= target(problem):
            found.stopped = Stop.STOP_AT
    return found.beats(found.score, first)


def _neighbours(problem: Problem, around: Survey, moves: Collection[str]) -> dict[Variables, float]:
    """The exact scores of all the neighbours that may be better."""
    subset, objective = around.subset, objective_for(problem, [around.subset])
    if objective.closed_form:
        scores = around.within_limits(problem)
        scores[-1] += 0 if "add" in moves else np.inf
        scores[:, -1] += 0 if "drop" in moves else np.inf
        scores[:-1, :-1] += 0 if "exchange" in moves else np.inf
        row, entering = divmod(int(scores.argmin()), scores.shape[1])
        if not objective.better(scores[row, entering], around.own.score):
            return {}
        return {(best := around.neighbour(row, entering)): float(survey(problem, best).own.score)}

    leaving = [v for v in subset if problem.free[v]]
    outside = np.setdiff1d(np.flatnonzero(problem.free), subset, assume_unique=True)
    trials = [_changed(subset, v) for v in leaving if "drop" in moves]
    if "add" in moves:
        doubtful = _doubtful(problem, around, outside)
        trials += [_changed(subset, v) for v in doubtful]
        if "exchange" in moves:
            every = problem.counts_hits and len(leaving) * len(outside) * objective.fit_cost < EVERY_EXCHANGE
            entering = outside.tolist() if every else _misjudged(problem, around, doubtful)
            trials += [_changed(subset, v, w) for v in leaving for w in entering]
    outcomes = around.refit(problem, list(filter(problem.allows, trials)))
    return {trial: outcome.score for trial, outcome in outcomes.items()}


def _changed(subset: Variables, *flips: int) -> Variables:
    return tuple(sorted(set(subset).symmetric_difference(flips)))


def _doubtful(problem: Problem, around: Survey, outside: np.ndarray) -> list[int]:
    """The variables whose add no bound rules out; where none may be added, those with no bound at all."""
    subset, own, objective = around.subset, around.own, objective_for(problem, [around.subset])
    room = problem.width(subset) + problem.widths[outside] <= problem.most_columns
    room &= len(subset) < problem.largest
    if not has_bound(objective):
        return outside[room].tolist()
    criterion, train = problem.criterion_up_to(len(subset) + 1), problem.data.parts[0]
    # A bound exists only for a variable whose every column is new, unless the column is all zeros.
    ranks = np.bincount(problem.design.owner, train.diagonal[: len(problem.design.owner)] > 0.5)

    def undecided(gains: np.ndarray, variables: np.ndarray, room: np.ndarray) -> np.ndarray:
        loss = np.maximum(own.loss - gains, 1e-300)
        rank = own.rank + np.where(np.isfinite(gains), ranks[variables], 1)
        least = criterion.score(Statistics((loss,)), rank, np.int32(len(subset) + 1))
        return np.where(room, least < own.score, np.isinf(gains) & (own.loss > 0))

    if objective.model.closed_form:
        share = (
            squares_gain(around.slopes, train.diagonal, problem.design.owner) / own.fitted.factor.pivots[-1]
        )
        return outside[room & undecided(own.loss * np.abs(share[outside]), outside, room)].tolist()

    bounds = DevianceGain.of(train, problem.columns_of(subset), own.fitted.coef, around.slopes)
    firsts, widths = np.searchsorted(problem.design.owner, outside), problem.widths[outside]
    gains = np.where(widths == 1, problem.n[0] * bounds.rough(problem.data.extents)[firsts], np.inf)
    left = undecided(gains, outside, room)
    for width in np.unique(widths[left]).tolist():
        some = left & (widths == width)
        gains[some] = problem.n[0] * bounds.close(firsts[some, None] + np.arange(width))
    return outside[undecided(gains, outside, room)].tolist()


def _misjudged(problem: Problem, around: Survey, doubtful: list[int]) -> list[int]:
    """Those that gain far more than the ranking promised, as a column with a wild value does; and those
    that make a chosen variable redundant, as a factor does to one that it is nested in."""
    owner, slopes = problem.design.owner, around.slopes
    statistics = slopes.gradient[: len(owner)] ** 2 / np.maximum(slopes.variance[: len(owner)], 1e-300)
    promised = problem.n[0] * np.bincount(owner, statistics)
    adds = around.refit(problem, [_changed(around.subset, v) for v in doubtful]).values()
    gains = {
        v: around.own.loss - add.loss
        for v, add in zip(doubtful, adds, strict=True)
        if add.score == np.inf
        or (problem.design.model == "logistic" and around.own.loss - add.loss > 1.5 * promised[v] + 1)
    }
    return sorted(gains, key=gains.__getitem__, reverse=True)[:MISJUDGED]
