"""One method on one problem, with as many slots as its best subset needs."""

from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from jaxsel.objective.criteria import TIE_BREAK
from jaxsel.objective.objective import Objective
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import as_masks
from jaxsel.runtime.archive import Archive, Variables
from jaxsel.runtime.driver import Stage, Task
from jaxsel.search.base import Method, Stop
from jaxsel.search.tabu import Tabu

Stages = Generator[Stage | Task, None, None]
Search = Callable[[Problem, Method, Variables, Archive], Stages]


def empty_archive(problem: Problem) -> Archive:
    return Archive(problem.settings.top, problem.criterion.tolerance)


def forced_only(problem: Problem) -> Variables:
    return tuple(np.flatnonzero(problem.forced).tolist())


def run_stage(
    problem: Problem,
    objective: Objective,
    method: Method,
    start: Variables,
    found: Archive,
    variables: np.ndarray | None = None,
    every_size: bool | None = None,
) -> Stages:
    """Search once, and add what turns up to `found`."""
    variables = np.arange(len(problem.widths)) if variables is None else variables
    (mask,) = as_masks(objective, [np.searchsorted(variables, start).tolist()], 1)
    archive = empty_archive(problem)
    if every_size is not None:
        archive.add(found.scores)
    column_limit = problem.column_limit(objective.slots)
    yield Stage(objective, method, mask, variables, archive, found, target(problem), column_limit, every_size)
    found.extend(archive)
    if not found.cut_short and archive.scores and problem.width(archive.best) > column_limit:
        found.stopped = Stop.OUT_OF_SLOTS


def run(
    problem: Problem,
    method: Method,
    start: Variables,
    found: Archive,
    objective_with: Callable[[int], Objective] | None = None,
    variables: np.ndarray | None = None,
) -> Stages:
    """Search, and go on with more slots while they fill up. By default, the problem's own objective."""
    slots = problem.slots_for(problem.width(start))
    while True:
        objective = (objective_with or problem.objective)(slots)
        yield from run_stage(problem, objective, method, start, found, variables)
        if found.stopped != Stop.OUT_OF_SLOTS:
            return
        slots = more_slots(problem, slots)
        if method.climbs:
            start = found.best


def more_slots(problem: Problem, slots: int) -> int:
    return problem.slots_for(min(slots * 5 // 4, problem.most_columns))


def quick(problem: Problem, slots: int = 0) -> Tabu:
    """A short search, for a working set that the next one corrects, or to seed a proof."""
    chains, agreement = (2, 2) if problem.design.model == "logistic" else (4, 3)
    # A random start must be given the steps to replace all its variables.
    patience = max(40, 2 * slots - 24)
    return Tabu(None if problem.accelerated else chains, agreement, patience, persistence=5)


def untargeted(problem: Problem) -> Problem:
    return problem.but(settings=replace(problem.settings, stop_at=None))


def target(problem: Problem) -> float:
    """The score at which `stop_at` is reached."""
    wanted = problem.settings.stop_at
    if wanted is None:
        return -np.inf
    if problem.counts_hits:
        return TIE_BREAK * (problem.most_columns + 2) - wanted
    # A printed score has been rounded, perhaps downwards.
    return wanted + 10 * float(problem.criterion.tolerance(wanted))
