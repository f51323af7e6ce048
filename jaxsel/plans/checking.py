"""The last check of a search: every add and drop is fitted exactly, or ruled out by a valid bound.

A search ranks its moves by approximations, and on a wide table sees only some of the columns. Those
shortcuts may propose, but only this decides that no single move is left.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from jaxsel.data.design import Variables
from jaxsel.models.base import Statistics
from jaxsel.objective.bounds import has_bound
from jaxsel.plans.pairing import with_a_pair
from jaxsel.plans.stages import announce, empty_archive
from jaxsel.plans.working_sets import is_wide
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import HostNeighbourhood, neighbourhood_of, objective_for
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.stages import Plan, Task, topic_of
from jaxsel.search.base import Method

MISJUDGED = 4
"""How many of the variables that the ranking underrates are also tried in each chosen variable's place."""


def checked_moves(problem: Problem, method: Method) -> tuple[str, ...]:
    """The kinds of move to check. There are none if a named method has seen every neighbour's score."""
    exact = problem.objective().closed_form and not is_wide(problem)
    return () if exact and not method.always_checked else method.exhausts


def descend(problem: Problem, found: Archive, moves: Collection[str]) -> Plan[Archive]:
    """Take the best of these kinds of move for as long as one helps."""
    while not found.cut_short:
        key = topic_of(f"check by {', '.join(moves)}", problem.constraints, found.best)
        tried = yield Task(key, partial(try_moves, problem, found.best, moves), empty_archive(problem))
        before, found = found, (yield from announce(problem, found.offered(tried.scores, tried.evaluations)))
        if not found.beats(found.score, before.score):
            break
    return found


def try_moves(problem: Problem, subset: Variables, moves: Collection[str], empty: Archive) -> Archive:
    """The neighbours that may be better, with their exact scores."""
    neighbourhood = neighbourhood_of(problem, subset)
    scores = _neighbours(problem, neighbourhood, moves)
    tried = replace(empty, evaluations=len(scores)).adding(scores).keeping(problem.allows)
    if "pair" in moves and not tried.beats(tried.score, neighbourhood.own.score):
        return tried.adding(with_a_pair(problem, neighbourhood))
    return tried


def _neighbours(
    problem: Problem, neighbourhood: HostNeighbourhood, moves: Collection[str]
) -> dict[Variables, float]:
    subset, objective = neighbourhood.subset, objective_for(problem, [neighbourhood.subset])
    if objective.closed_form:
        among = np.full(neighbourhood.scores.shape, "exchange" in moves)
        among[-1], among[:, -1] = "add" in moves, "drop" in moves
        cells = [
            c
            for c in neighbourhood.best_moves(1, among)
            if objective.better(neighbourhood.scores[c], neighbourhood.own.score)
        ]
        better = (neighbourhood.neighbour(*cell) for cell in cells)
        return {best: float(neighbourhood_of(problem, best).own.score) for best in better}

    rows, outside = neighbourhood.drop_rows(problem), problem.data.free.copy()
    outside[list(subset)] = False
    cells = [(row, problem.limits.nothing) for row in rows.values() if "drop" in moves]
    if "add" in moves:
        doubtful = _doubtful(problem, neighbourhood, outside)
        cells += [(-1, v) for v in doubtful]
        if "exchange" in moves:
            cheap = len(rows) * outside.sum() * objective.fit_cost < problem.tuning.every_exchange
            every = cheap and problem.model.counts_hits
            entering = (
                np.flatnonzero(outside).tolist() if every else _misjudged(problem, neighbourhood, doubtful)
            )
            cells += [(row, v) for row in rows.values() for v in entering]
    trials = [neighbourhood.neighbour(*cell) for cell in cells if neighbourhood.allowed[cell]]
    return {trial: outcome.score for trial, outcome in neighbourhood.refit(problem, trials).items()}


def _doubtful(problem: Problem, neighbourhood: HostNeighbourhood, outside: np.ndarray) -> list[int]:
    """The variables whose add no bound rules out; where none may be added, those with no bound at all."""
    subset, own, data = neighbourhood.subset, neighbourhood.own, problem.data
    room = neighbourhood.allowed[-1, : len(outside)]
    if not has_bound(objective_for(problem, [subset])):
        return np.flatnonzero(room).tolist()
    criterion = problem.criterion_up_to(len(subset) + 1)
    # A bound exists only for a variable whose every column is new, unless the column is all zeros.
    ranks = data.by_variable(data.splits[0].diagonal > 0.5)
    unbounded = outside & (own.loss > 0) & (not problem.model.closed_form)

    def in_doubt(gains: np.ndarray) -> np.ndarray:
        loss, rank = np.maximum(own.loss - gains, 1e-300), own.rank + np.where(np.isfinite(gains), ranks, 1)
        least = criterion.score(Statistics((loss,)), rank, np.int32(len(subset) + 1))
        return np.where(room, least < own.score, np.isinf(gains) & unbounded)

    gains = problem.model.add_gains(data, subset, own.fitted, neighbourhood.slopes, in_doubt)
    return np.flatnonzero(in_doubt(gains)).tolist()


def _misjudged(problem: Problem, neighbourhood: HostNeighbourhood, doubtful: list[int]) -> list[int]:
    """Those that gain far more than the ranking promised, as a column with a wild value does; and those
    that make a chosen variable redundant, as a factor does to one that it is nested in."""
    data, slopes = problem.data, neighbourhood.slopes
    promised = data.n[0] * data.by_variable(slopes.gradient**2 / np.maximum(slopes.variance, 1e-300))
    adds = neighbourhood.refit(problem, [neighbourhood.neighbour(-1, v) for v in doubtful]).values()
    gains = {
        v: neighbourhood.own.loss - add.loss
        for v, add in zip(doubtful, adds, strict=True)
        if add.score == np.inf
        or (not problem.model.closed_form and neighbourhood.own.loss - add.loss > 1.5 * promised[v] + 1)
    }
    return sorted(gains, key=gains.__getitem__, reverse=True)[:MISJUDGED]
