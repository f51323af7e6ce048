"""Which stages each kind of method takes, and what `auto` and `exact` run."""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from jaxsel.data.design import Variables
from jaxsel.data.names import counted
from jaxsel.plans import proving, starts
from jaxsel.plans.stages import run
from jaxsel.plans.surrogate import search_surrogate, suits_surrogate
from jaxsel.plans.working_sets import is_wide, search_working_sets
from jaxsel.problem.problem import Problem
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.stages import Plan
from jaxsel.search.automatic import Auto, Exact
from jaxsel.search.base import Method
from jaxsel.search.catalogue import Stop
from jaxsel.search.tabu import Tabu


@singledispatch
def search(method: Method, problem: Problem, start: Variables, found: Archive) -> Plan[Archive]:
    if not method.climbs:
        start = starts.full_model(problem) if method.starts_full else problem.data.included
    return (search_working_sets if method.climbs and is_wide(problem) else run)(method, problem, start, found)


@search.register(Auto)
def _auto(method: Method, problem: Problem, start: Variables, found: Archive) -> Plan[Archive]:
    free, closed_form, tuning = int(problem.data.free.sum()), problem.model.closed_form, problem.tuning
    enumeration, seconds = proving.enumeration(problem)
    branches = proving.can_branch(problem) and problem.data.usable_columns < 64
    found, cheap = found.ending(Stop.NOT_YET), tuning.cheap_proof
    if branches and (
        free <= 24 if closed_form else tuning.bounded_fits[0] < seconds <= tuning.bounded_fits[1]
    ):
        found = yield from proving.branch_and_bound(problem, found, 10 * cheap)
    elif seconds <= (tuning.cheap_hits_proof.of(closed_form) if problem.model.counts_hits else cheap):
        found = yield from proving.enumerate_all(problem, enumeration, found)
    if found.stopped in (Stop.NOT_YET, Stop.FINISHED) or (not found.scores and not found.cut_short):
        found = yield from _climb(method.without_proof(), problem, start, found)
        if branches and free <= (40 if closed_form else 20) and not found.cut_short:
            tried = yield from proving.branch_and_bound(problem, found, cheap)
            found = tried.ending(found.stopped) if tried.stopped == Stop.FINISHED else tried
    return found


@search.register(Exact)
def _exact(method: Method, problem: Problem, start: Variables, found: Archive) -> Plan[Archive]:
    free, (enumeration, seconds) = int(problem.data.free.sum()), proving.enumeration(problem)
    limited, branches = problem.settings.time_limit is not None, proving.can_branch(problem)
    too_long = seconds > problem.tuning.longest_proof
    refusal = ValueError(
        f"exact search of {counted(free, 'variable')} is too "
        'large to finish: narrow size=, give time_limit= for the best found by then, or use method="auto"'
    )
    if seconds <= problem.tuning.cheap_proof:
        return (yield from proving.enumerate_all(problem, enumeration, found))
    if too_long and not branches and not limited:
        raise refusal
    # Good subsets lower the cutoff at once, and are the answer if time runs out.
    found = yield from _climb(
        Tabu.brief(problem.model, problem.tuning) if branches else Tabu(), problem, start, found
    )
    if found.cut_short:
        return found
    if branches:
        hopeful = limited or free <= (72 if problem.model.closed_form else 36)
        found = yield from proving.branch_and_bound(problem, found, np.inf if hopeful else 2.0)
        if found.stopped != Stop.FINISHED:
            return found
        if too_long:
            raise refusal
    if not too_long:
        return (yield from proving.enumerate_all(problem, enumeration, found))
    # A proof is out of reach, so the time goes where it can help.
    return (yield from search(Tabu(agreement=2**28, patience=2**30), problem, found.best, found))


def _climb(method: Method, problem: Problem, start: Variables, found: Archive) -> Plan[Archive]:
    if suits_surrogate(problem):
        found, settled = yield from search_surrogate(problem, start, found)
        if settled:
            return found
        start, found = found.best if found.scores else start, replace(found, starts=0, agreed=0)
    return (yield from search(method, problem, start, found))
