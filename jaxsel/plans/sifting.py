"""Wide tables: search a working set of variables, and check its best subset against all of them."""

import numpy as np

from jaxsel.findings import Findings, Variables
from jaxsel.plans.legs import Legs, run
from jaxsel.problem import Problem
from jaxsel.search.base import Method, Stop
from jaxsel.survey import survey

CHEAP_MOVE = 5e-4
"""Seconds for a neighbourhood of all variables, under which a working set is not worth its blind spots."""
BEARABLE_MOVE = 3e-3
KICKS = 6
"""Fruitless working sets in a row, after which a hard search that is too wide to run whole gives up."""


def is_wide(problem: Problem) -> bool:
    return len(problem.widths) > 256 and problem.objective(problem.slots_for()).move_cost > CHEAP_MOVE


def working_set(problem: Problem, centre: Variables) -> tuple[np.ndarray, int]:
    """The subset with the variables that do best when added to it or exchanged into it; and its width."""
    scores = survey(problem, centre).scores[:, : len(problem.widths)]
    width = max(128, 1 << (3 * max(len(problem.columns_of(centre)), problem.smallest)).bit_length())
    count = min(width, scores.shape[1] - 1)
    adds, exchanges = (_lowest(row, count) for row in (scores[-1], scores[:-1].min(axis=0)))
    # Two adds to one exchange: exchanges favour near copies of the variables already in.
    turns = np.argsort(np.append(np.arange(len(adds)), 2 * np.arange(len(exchanges))), kind="stable")
    ranked = np.array(list(dict.fromkeys([*centre, *np.append(adds, exchanges)[turns].tolist()])), int)
    fits = np.cumsum(problem.widths[ranked]) < width
    fits[: max(len(centre), problem.smallest) + 8] = True
    return np.sort(ranked[fits]), width


def _lowest(scores: np.ndarray, count: int) -> np.ndarray:
    some = np.argpartition(scores, count)[:count]
    some = some[np.lexsort((some, scores[some]))]
    return some[np.isfinite(scores[some])]


def sift(problem: Problem, quick: Method, thorough: Method, start: Variables, found: Findings) -> Legs:
    """Renew the working set until it yields nothing better. Work on only if its starts then disagree."""
    centre, kicks = start, 0
    while True:
        before, starts, agreed = found.score, found.starts, found.agreed
        yield from run(problem, quick, centre, found, *working_set(problem, centre))
        if found.cut_short or not found.scores:
            return
        if found.beats(found.score, before):
            centre, kicks = found.best, 0
            continue
        if centre == found.best and 2 * (found.agreed - agreed) >= found.starts - starts > 0:
            return
        if problem.objective(problem.slots_for(len(found.best))).move_cost < BEARABLE_MOVE:
            yield from run(problem, thorough, found.best, found)
            return
        if (kicks := kicks + 1) > KICKS:
            found.stopped = Stop.NO_IMPROVEMENT
            return
        kept = np.random.default_rng(found.evaluations).random(len(found.best)) < 0.5
        centre = tuple(v for v, keep in zip(found.best, kept, strict=True) if keep or problem.forced[v])
