"""The last check of a search: every add and drop is fitted exactly, or ruled out by a valid bound.

A search ranks its moves by approximations, and on a wide table sees only some of the columns. Those
shortcuts may propose, but only this decides that no single move is left.
"""

from collections.abc import Collection

import numpy as np

from jaxsel.models.base import Statistics
from jaxsel.models.gains import DevianceGain, squares_gain
from jaxsel.objective.bounds import has_bound
from jaxsel.plans.pairing import with_a_pair
from jaxsel.plans.stages import target
from jaxsel.plans.working_sets import is_wide
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import HostNeighbourhood, neighbourhood_of, objective_for
from jaxsel.runtime.archive import Archive, Variables
from jaxsel.search.base import Method, Stop
from jaxsel.search.catalogue import Auto

MISJUDGED = 4
"""How many of the variables that the ranking underrates are also tried in each chosen variable's place."""
EVERY_EXCHANGE = 1.0
"""Seconds in which all the exchanges are refitted under `accuracy`, whose ranking is the roughest."""


def checked_moves(problem: Problem, method: Method) -> tuple[str, ...]:
    """None where a named method saw every neighbour's exact score: its answer is then its own."""
    exact = problem.objective(problem.slots_for()).closed_form and not is_wide(problem)
    return () if exact and not isinstance(method, Auto) else method.exhausts


def descend(problem: Problem, found: Archive, moves: Collection[str]) -> bool:
    """Take the best of these kinds of move for as long as one helps. Returns whether any did."""
    first = found.score
    while moves and found.scores and not found.cut_short:
        before, neighbourhood = found.score, neighbourhood_of(problem, found.best)
        scores = _neighbours(problem, neighbourhood, moves)
        found.offer(scores, len(scores))
        if "pair" in moves and not found.beats(found.score, before):
            found.offer(with_a_pair(problem, neighbourhood))
        if not found.beats(found.score, before):
            break
        if found.score <= target(problem):
            found.stopped = Stop.STOP_AT
    return found.beats(found.score, first)


def _neighbours(
    problem: Problem, neighbourhood: HostNeighbourhood, moves: Collection[str]
) -> dict[Variables, float]:
    """The exact scores of all the neighbours that may be better."""
    subset, objective = neighbourhood.subset, objective_for(problem, [neighbourhood.subset])
    if objective.closed_form:
        scores = neighbourhood.within_limits(problem)
        scores[-1] += 0 if "add" in moves else np.inf
        scores[:, -1] += 0 if "drop" in moves else np.inf
        scores[:-1, :-1] += 0 if "exchange" in moves else np.inf
        row, entering = divmod(int(scores.argmin()), scores.shape[1])
        if not objective.better(scores[row, entering], neighbourhood.own.score):
            return {}
        return {
            (best := neighbourhood.neighbour(row, entering)): float(neighbourhood_of(problem, best).own.score)
        }

    leaving = [v for v in subset if problem.free[v]]
    outside = np.setdiff1d(np.flatnonzero(problem.free), subset, assume_unique=True)
    trials = [_changed(subset, v) for v in leaving if "drop" in moves]
    if "add" in moves:
        doubtful = _doubtful(problem, neighbourhood, outside)
        trials += [_changed(subset, v) for v in doubtful]
        if "exchange" in moves:
            every = problem.counts_hits and len(leaving) * len(outside) * objective.fit_cost < EVERY_EXCHANGE
            entering = outside.tolist() if every else _misjudged(problem, neighbourhood, doubtful)
            trials += [_changed(subset, v, w) for v in leaving for w in entering]
    outcomes = neighbourhood.refit(problem, list(filter(problem.allows, trials)))
    return {trial: outcome.score for trial, outcome in outcomes.items()}


def _changed(subset: Variables, *flips: int) -> Variables:
    return tuple(sorted(set(subset).symmetric_difference(flips)))


def _doubtful(problem: Problem, neighbourhood: HostNeighbourhood, outside: np.ndarray) -> list[int]:
    """The variables whose add no bound rules out; where none may be added, those with no bound at all."""
    subset, own, objective = (
        neighbourhood.subset,
        neighbourhood.own,
        objective_for(problem, [neighbourhood.subset]),
    )
    room = problem.width(subset) + problem.widths[outside] <= problem.most_columns
    room &= len(subset) < problem.largest
    if not has_bound(objective):
        return outside[room].tolist()
    criterion, train = problem.criterion_up_to(len(subset) + 1), problem.data.splits[0]
    # A bound exists only for a variable whose every column is new, unless the column is all zeros.
    ranks = np.bincount(problem.design.group_index, train.diagonal[: len(problem.design.group_index)] > 0.5)

    def undecided(gains: np.ndarray, variables: np.ndarray, room: np.ndarray) -> np.ndarray:
        loss = np.maximum(own.loss - gains, 1e-300)
        rank = own.rank + np.where(np.isfinite(gains), ranks[variables], 1)
        least = criterion.score(Statistics((loss,)), rank, np.int32(len(subset) + 1))
        return np.where(room, least < own.score, np.isinf(gains) & (own.loss > 0))

    if objective.model.closed_form:
        share = (
            squares_gain(neighbourhood.slopes, train.diagonal, problem.design.group_index)
            / own.fitted.factor.pivots[-1]
        )
        return outside[room & undecided(own.loss * np.abs(share[outside]), outside, room)].tolist()

    bounds = DevianceGain.of(train, problem.columns_of(subset), own.fitted.coef, neighbourhood.slopes)
    firsts, widths = np.searchsorted(problem.design.group_index, outside), problem.widths[outside]
    gains = np.where(widths == 1, problem.n[0] * bounds.rough(problem.data.extents)[firsts], np.inf)
    left = undecided(gains, outside, room)
    for width in np.unique(widths[left]).tolist():
        some = left & (widths == width)
        gains[some] = problem.n[0] * bounds.close(firsts[some, None] + np.arange(width))
    return outside[undecided(gains, outside, room)].tolist()


def _misjudged(problem: Problem, neighbourhood: HostNeighbourhood, doubtful: list[int]) -> list[int]:
    """Those that gain far more than the ranking promised, as a column with a wild value does; and those
    that make a chosen variable redundant, as a factor does to one that it is nested in."""
    group_index, slopes = problem.design.group_index, neighbourhood.slopes
    statistics = slopes.gradient[: len(group_index)] ** 2 / np.maximum(
        slopes.variance[: len(group_index)], 1e-300
    )
    promised = problem.n[0] * np.bincount(group_index, statistics)
    adds = neighbourhood.refit(problem, [_changed(neighbourhood.subset, v) for v in doubtful]).values()
    gains = {
        v: neighbourhood.own.loss - add.loss
        for v, add in zip(doubtful, adds, strict=True)
        if add.score == np.inf
        or (problem.design.model == "logistic" and neighbourhood.own.loss - add.loss > 1.5 * promised[v] + 1)
    }
    return sorted(gains, key=gains.__getitem__, reverse=True)[:MISJUDGED]
