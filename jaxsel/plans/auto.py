"""From a method to its plan: where it starts, and what `auto` and `exact` run."""

from collections.abc import Generator, Sequence
from functools import partial

import numpy as np

from jaxsel.data.names import counted
from jaxsel.machine.clock import OutOfTime
from jaxsel.plans import proving, starts
from jaxsel.plans.checking import checked_moves, descend
from jaxsel.plans.narrowing import narrow
from jaxsel.plans.stages import Stages, empty_archive, forced_only, quick, run
from jaxsel.plans.surrogate import search_surrogate, suits_surrogate
from jaxsel.plans.widening import widen
from jaxsel.plans.working_sets import is_wide, search_working_sets
from jaxsel.problem.problem import Problem
from jaxsel.problem.refit import refit
from jaxsel.problem.subsets import scores_of
from jaxsel.runtime.archive import Archive, Variables
from jaxsel.runtime.driver import Stage, Task
from jaxsel.search.base import Method, Stop
from jaxsel.search.catalogue import Auto, Exact
from jaxsel.search.tabu import Tabu

CHEAP_PROOF = 0.2
"""Seconds that `auto` will spend on a proof."""
HITS_PROOF = {"lda": 1.0, "logistic": 5.0}
"""The same under `accuracy`, where a search takes as long."""
BOUNDED_FITS = 0.05, 1.0
"""Seconds of logistic enumeration between which a bound, with far fewer fits, is the cheap proof."""
LONGEST_PROOF = 3600.0


def plan(
    problem: Problem, method: Method, inherited: Sequence[Variables] = ()
) -> Generator[Stage | Task, None, tuple[Problem, Archive]]:
    """The whole search. Returns the problem as it ended, since a cap may have given way, and the findings.

    `inherited` subsets, from an earlier release's checkpoint, are scored again and compete.
    """
    found, known = empty_archive(problem), {}
    try:
        known = scores_of(problem, list(inherited)) if inherited else {}
        checked = partial(_checked, known)
        yield from checked(problem, method, starts.warm_start(problem), found)
        narrowed = yield from narrow(problem, method, found, checked)
        problem = (
            narrowed
            if narrowed is not problem
            else (yield from widen(problem, method, found, checked, search))
        )
    except OutOfTime as end:
        found.stopped = Stop.cut_by(end)
        problem = problem.holding(found.best) if found.scores else problem
    if found.cut_short and not found.scores:
        found.offer({subset: score for subset, score in known.items() if problem.allows(subset)})
    if found.cut_short and not found.scores and problem.allows(subset := starts.stopgap(problem)):
        found.offer({subset: refit(problem, subset).score}, 1)
        found.notes.append("Time ran out before the search had a subset, so this is from forward selection.")
    if not found.scores:
        raise ValueError(
            f"no subset of {counted(problem.smallest, 'variable')} was found in which each adds something "
            "and the criterion is finite: the columns depend on each other, or the rows are too few for size="
        )
    return problem, found


def _checked(
    known: dict[Variables, float], problem: Problem, method: Method, start: Variables, found: Archive
) -> Stages:
    """Search, and go on for as long as the exact check finds what the search's shortcuts hid from it."""
    moves, checked = checked_moves(problem, method), None
    while True:
        yield from search(problem, method, start, found)
        found.offer({subset: score for subset, score in known.items() if problem.allows(subset)})
        if (
            not moves
            or not found.scores
            or found.best == checked
            or found.cut_short
            or found.stopped == Stop.PROVEN
        ):
            return
        before = found.score
        yield Task(partial(descend, problem, found, moves), found)
        if found.cut_short or not method.climbs or not found.beats(found.score, before):
            return
        start = checked = found.best


def search(problem: Problem, method: Method, start: Variables, found: Archive) -> Stages:
    if isinstance(method, Auto):
        yield from _auto(problem, start, found)
    elif isinstance(method, Exact):
        yield from _exact(problem, start, found)
    elif method.climbs and is_wide(problem):
        yield from search_working_sets(problem, method, start, found)
    elif method.climbs:
        yield from run(problem, method, start, found)
    else:
        start = starts.full_model(problem) if method.name == "backward" else forced_only(problem)
        yield from run(problem, method, start, found)


def _auto(problem: Problem, start: Variables, found: Archive) -> Stages:
    free, closed_form = int(problem.free.sum()), problem.design.model != "logistic"
    enumeration, seconds = proving.enumeration(problem)
    branches = proving.can_branch(problem) and problem.usable_columns < 64
    found.stopped = Stop.NOT_YET
    affordable = HITS_PROOF[problem.design.model] if problem.counts_hits else CHEAP_PROOF
    if branches and (free <= 24 if closed_form else BOUNDED_FITS[0] < seconds <= BOUNDED_FITS[1]):
        yield from proving.branch_and_bound(problem, found, 10 * CHEAP_PROOF)
    elif seconds <= affordable:
        yield from proving.enumerate_all(problem, enumeration, found)
    if found.stopped in (Stop.NOT_YET, Stop.FINISHED) or (not found.scores and not found.cut_short):
        yield from _climb(problem, Tabu(), start, found)
        if branches and free <= (40 if closed_form else 20) and not found.cut_short:
            reason = found.stopped
            yield from proving.branch_and_bound(problem, found, CHEAP_PROOF)
            found.stopped = reason if found.stopped == Stop.FINISHED else found.stopped


def _exact(problem: Problem, start: Variables, found: Archive) -> Stages:
    free, (enumeration, seconds) = int(problem.free.sum()), proving.enumeration(problem)
    limited, branches = problem.settings.time_limit is not None, proving.can_branch(problem)
    refusal = ValueError(
        f"exact search of {counted(free, 'variable')} is too "
        'large to finish: narrow size=, give time_limit= for the best found by then, or use method="auto"'
    )
    if seconds <= CHEAP_PROOF:
        yield from proving.enumerate_all(problem, enumeration, found)
        return
    if not branches and seconds > LONGEST_PROOF and not limited:
        raise refusal
    # Good subsets lower the ceiling at once, and are the answer if time runs out. The legs are the same with
    # or without a time limit, since a checkpoint may be resumed either way.
    yield from _climb(problem, quick(problem) if branches else Tabu(), start, found)
    if found.cut_short:
        return
    if branches:
        hopeful = limited or free <= (72 if problem.design.model != "logistic" else 36)
        yield from proving.branch_and_bound(problem, found, np.inf if hopeful else 2.0)
        if found.stopped != Stop.FINISHED:
            return
        if seconds > LONGEST_PROOF:
            raise refusal
    if seconds <= LONGEST_PROOF:
        yield from proving.enumerate_all(problem, enumeration, found)
    else:
        # A proof is out of reach, so the time goes where it can help.
        yield from search(problem, Tabu(agreement=2**28, patience=2**30), found.best, found)


def _climb(problem: Problem, method: Tabu, start: Variables, found: Archive) -> Stages:
    if suits_surrogate(problem):
        if (yield from search_surrogate(problem, start, found)):
            return
        start, found.starts, found.agreed = found.best if found.scores else start, 0, 0
    yield from search(problem, method, start, found)
