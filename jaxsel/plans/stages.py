"""One method on one problem, with as many slots as its best subset needs."""

from collections.abc import Callable

import numpy as np

from jaxsel.data.design import Variables
from jaxsel.objective.objective import Objective
from jaxsel.problem.problem import Problem, as_masks
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.stages import Answer, Plan, Stage
from jaxsel.search.base import Method
from jaxsel.search.catalogue import Stop
from jaxsel.search.stopping import Limits

Search = Callable[[Method, Problem, Variables, Archive], Plan[Archive]]
"""From a start, and what has been found so far, to that with what the method finds."""


def empty_archive(problem: Problem, proxy: str = "") -> Archive:
    return Archive(problem.settings.top, problem.criterion.tolerance, proxy)


def limits_of(problem: Problem, slots: int = 0) -> Limits:
    return Limits.of(problem.settings, problem.criterion, problem.constraints, problem.column_limit(slots))


def announce(problem: Problem, found: Archive) -> Plan[Archive]:
    """Make this the answer if time runs out, and end the call if it is good enough."""
    if not found.proxy:
        if problem.settings.stop_at is not None and found.score <= limits_of(problem).target:
            found = found.ending(Stop.STOP_AT)
        yield Answer(problem, found)
    return found


def run_stage(
    problem: Problem,
    objective: Objective,
    method: Method,
    start: Variables,
    found: Archive,
    variables: np.ndarray | None = None,
    every_size: bool | None = None,
) -> Plan[Archive]:
    """Search once. An exact search, for which `every_size` is given, begins with what has been found."""
    variables = np.arange(len(problem.data.widths)) if variables is None else variables
    (mask,) = as_masks([np.searchsorted(variables, start).tolist()], 1, len(objective.free))
    own, limits = empty_archive(problem, found.proxy), limits_of(problem, objective.slots)
    own = own if every_size is None else own.adding(found.scores)
    limits = limits._replace(target=np.float64(-np.inf)) if found.proxy else limits
    own = yield Stage(objective, method, mask, variables, own, limits, every_size)
    if not own.cut_short and own.scores and problem.data.width(own.best) > limits.columns:
        own = own.ending(Stop.OUT_OF_SLOTS)
    return (yield from announce(problem, found.followed_by(own)))


def run(
    method: Method,
    problem: Problem,
    start: Variables,
    found: Archive,
    objective_with: Callable[[int], Objective] | None = None,
    variables: np.ndarray | None = None,
) -> Plan[Archive]:
    """Search, and go on with more slots while they fill up. By default, the problem's own objective."""
    slots = problem.slots_for(problem.data.width(start))
    while True:
        objective = (objective_with or problem.objective)(slots)
        found = yield from run_stage(problem, objective, method, start, found, variables)
        if found.stopped != Stop.OUT_OF_SLOTS:
            return found
        slots, start = more_slots(problem, slots), found.best if method.climbs else start


def more_slots(problem: Problem, slots: int) -> int:
    return problem.slots_for(min(slots * 5 // 4, problem.most_columns))
