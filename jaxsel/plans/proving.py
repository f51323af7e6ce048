"""Exact search: which kind suits a problem, and whether it can finish."""

import math

import numpy as np

from jaxsel.arrays import bucket
from jaxsel.objective.bounds import has_blocks, has_bound
from jaxsel.plans.stages import Stages, run_stage
from jaxsel.problem.problem import Problem, log_choose, slots_holding
from jaxsel.runtime.archive import Archive
from jaxsel.search.branching import Branching
from jaxsel.search.enumeration import Enumeration

TAIL = 12
BLOCK_COST = 1.3e-8
"""Rough seconds a subset where whole blocks are scored by elimination."""
MOST_BRANCHED = 255
"""Columns in a branch and bound, whose every node fits them all."""


def count_subsets(problem: Problem, tail: int = 0) -> float:
    """How many subsets an enumeration scores."""
    free, forced = int(problem.free.sum()) - tail, int(problem.forced.sum())
    largest = min(problem.largest, problem.most_columns) - forced
    sizes = range(max(problem.smallest - forced - tail, 0), min(largest, free) + 1)
    return sum(math.exp(min(log_choose(free, size), 600)) for size in sizes) * 2**tail


def enumeration(problem: Problem) -> tuple[Enumeration, float]:
    """The quickest enumeration, and roughly the seconds that it takes."""
    objective = problem.objective(problem.slots_for())
    speed = 100 if objective.accelerated else 1
    each = objective.fit_cost * (slots_holding(problem.most_columns) / objective.slots) ** 2
    options = [(0, count_subsets(problem) * (each + len(objective.free) * 2e-9))]
    if has_blocks(objective) and problem.free.sum() >= TAIL:
        options.append((TAIL, count_subsets(problem, TAIL) * BLOCK_COST + 0.05))
    tail, seconds = min(options, key=lambda option: option[1])
    return Enumeration(problem.settings.top, tail), seconds / speed


def can_branch(problem: Problem) -> bool:
    """A bound needs a loss that the full model does not bring to zero."""
    few = problem.usable_columns <= min(MOST_BRANCHED, len(problem.design.y) - 2)
    return few and has_bound(problem.objective(problem.slots_for()))


def enumerate_all(problem: Problem, method: Enumeration, found: Archive) -> Stages:
    objective = problem.objective(slots_holding(problem.most_columns))
    yield from run_stage(problem, objective, method, (), found, every_size=True)


def branch_and_bound(problem: Problem, found: Archive, seconds: float = np.inf) -> Stages:
    """Prove `found`, or improve on it. The time is a count of steps, so that a seed gives one result."""
    objective = problem.objective(bucket(problem.usable_columns + 1, least_step=8, per_octave=8))
    step = 1e-4 + (4e-7 * objective.slots**2 if objective.model.closed_form else 2 * objective.fit_cost)
    method = Branching(int(min(seconds / step + 1, Branching.most_steps)))
    yield from run_stage(problem, objective, method, (), found, every_size=problem.name == "loss")
