"""One method on one problem, with as many slots as its best subset needs."""

from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from jaxsel.criteria import TIE_BREAK
from jaxsel.driver import Chore, Leg
from jaxsel.findings import Findings, Variables
from jaxsel.objective import Objective
from jaxsel.problem import Problem
from jaxsel.search.base import Method, Stop
from jaxsel.search.tabu import Tabu
from jaxsel.survey import as_masks

Legs = Generator[Leg | Chore, None, None]
Search = Callable[[Problem, Method, Variables, Findings], Legs]


def no_findings(problem: Problem) -> Findings:
    return Findings(problem.settings.top, problem.criterion.tolerance)


def forced_only(problem: Problem) -> Variables:
    return tuple(np.flatnonzero(problem.forced).tolist())


def run_leg(
    problem: Problem,
    objective: Objective,
    method: Method,
    start: Variables,
    found: Findings,
    variables: np.ndarray | None = None,
    every_size: bool | None = None,
) -> Legs:
    """Search once, and add what turns up to `found`."""
    variables = np.arange(len(problem.widths)) if variables is None else variables
    (mask,) = as_masks(objective, [np.searchsorted(variables, start).tolist()], 1)
    findings = no_findings(problem)
    if every_size is not None:
        findings.add(found.scores)
    crowd = problem.crowd(objective.slots)
    yield Leg(objective, method, mask, variables, findings, found, target(problem), crowd, every_size)
    found.extend(findings)
    if not found.cut_short and findings.scores and problem.width(findings.best) > crowd:
        found.stopped = Stop.CROWDED


def run(
    problem: Problem,
    method: Method,
    start: Variables,
    found: Findings,
    objective_with: Callable[[int], Objective] | None = None,
    variables: np.ndarray | None = None,
) -> Legs:
    """Search, and go on with more slots while they fill up. By default, the problem's own objective."""
    slots = problem.slots_for(problem.width(start))
    while True:
        objective = (objective_with or problem.objective)(slots)
        yield from run_leg(problem, objective, method, start, found, variables)
        if found.stopped != Stop.CROWDED:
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
