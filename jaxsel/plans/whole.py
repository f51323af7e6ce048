"""The plan of a whole call: search, check, move the cap, and let a checkpoint's subsets compete."""

from dataclasses import replace

from jaxsel.data.design import Variables
from jaxsel.plans import starts
from jaxsel.plans.auto import search
from jaxsel.plans.checking import checked_moves, descend
from jaxsel.plans.narrowing import narrow
from jaxsel.plans.stages import announce, empty_archive
from jaxsel.plans.widening import widen
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import scores_of
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.checkpoint import Checkpoint
from jaxsel.runtime.stages import Plan
from jaxsel.search.base import Method
from jaxsel.search.catalogue import Stop


def plan(problem: Problem, method: Method, saved: Checkpoint | None = None) -> Plan[None]:
    found = yield from announce(problem, empty_archive(problem).noting(*saved.notes if saved else ()))
    if saved and saved.pool:
        found = yield from announce(problem, replace(found, pool=scores_of(problem, sorted(saved.pool))))
    start = starts.warm_start(problem)
    while True:
        found = yield from _checked(method, problem, start, found)
        answer = yield from narrow(method, problem, found, _checked)
        problem, found = (
            answer if answer.problem is not problem else (yield from widen(method, *answer, _checked))
        )
        # If a subset that another plan saved beats this search, the search goes on from it.
        pooled = with_the_pool(problem, found)
        improved = pooled.beats(pooled.score, found.score)
        found = yield from announce(problem, replace(pooled, pool={}) if improved else found)
        if found.cut_short or not method.climbs or not improved:
            return
        start = found.best


def with_the_pool(problem: Problem, found: Archive) -> Archive:
    allowed = {subset: score for subset, score in found.pool.items() if problem.allows(subset)}
    return found.offered(allowed) if allowed else found


def _checked(method: Method, problem: Problem, start: Variables, found: Archive) -> Plan[Archive]:
    """Search, and go on for as long as the exact check finds what the search's shortcuts hid from it."""
    moves, checked = checked_moves(problem, method), None
    while True:
        before = yield from search(method, problem, start, found)
        if not moves or not before.scores or before.best == checked or before.stopped == Stop.PROVEN:
            return before
        found = yield from descend(problem, before, moves)
        if found.cut_short or not method.climbs or not found.beats(found.score, before.score):
            return found
        start = checked = found.best
