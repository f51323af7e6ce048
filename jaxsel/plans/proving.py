"""Exact search: which kind suits a problem, and whether it can finish."""

import math

import numpy as np

from jaxsel.arrays import bucket
from jaxsel.kernels.primitives import log_choose
from jaxsel.objective.bounds import has_blocks, has_bound
from jaxsel.plans.stages import run_stage
from jaxsel.problem.problem import Problem, slots_holding
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.stages import Plan
from jaxsel.search.branching import Branching
from jaxsel.search.enumeration import Enumeration

TAIL = 12
"""The variables whose every subset is scored at once, by elimination."""
MOST_BRANCHED = 255
"""Columns in a branch and bound, whose every node fits them all."""


def count_subsets(problem: Problem, tail: int = 0) -> float:
    """How many subsets an enumeration scores."""
    free, forced = int(problem.data.free.sum()) - tail, len(problem.data.included)
    largest = min(int(problem.limits.largest), problem.most_columns) - forced
    sizes = range(max(problem.limits.smallest - forced - tail, 0), min(largest, free) + 1)
    return sum(math.exp(min(log_choose(free, size), 600)) for size in sizes) * 2**tail


def enumeration(problem: Problem) -> tuple[Enumeration, float]:
    """The quickest enumeration, and roughly the seconds that it takes."""
    objective = problem.objective()
    each = objective.fit_cost * (slots_holding(problem.most_columns) / objective.slots) ** 2
    options = [(0, count_subsets(problem) * (each + len(objective.free) * 2e-9))]
    if has_blocks(objective) and problem.data.free.sum() >= TAIL:
        options.append((TAIL, count_subsets(problem, TAIL) * problem.tuning.block_cost + 0.05))
    tail, seconds = min(options, key=lambda option: option[1])
    return Enumeration(problem.settings.top, tail), seconds / problem.tuning.speed


def can_branch(problem: Problem) -> bool:
    """A bound needs a loss that the full model does not bring to zero."""
    few = problem.data.usable_columns <= min(MOST_BRANCHED, len(problem.design.y) - 2)
    return few and has_bound(problem.objective())


def enumerate_all(problem: Problem, method: Enumeration, found: Archive) -> Plan[Archive]:
    objective = problem.objective(slots_holding(problem.most_columns))
    return run_stage(problem, objective, method, (), found, every_size=True)


def branch_and_bound(problem: Problem, found: Archive, seconds: float = np.inf) -> Plan[Archive]:
    """Prove `found`, or improve on it. `seconds` becomes a count of steps, so that results repeat."""
    objective = problem.objective(bucket(problem.data.usable_columns + 1, least_step=8, per_octave=8))
    step = 1e-4 + (4e-7 * objective.slots**2 if objective.model.closed_form else 2 * objective.fit_cost)
    method = Branching(int(min(seconds / step + 1, Branching.most_steps)))
    return run_stage(problem, objective, method, (), found, every_size=problem.criterion.favours_size)
