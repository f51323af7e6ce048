"""The cap on `ebic`'s subsets of a wide table, and how it gives way to signal.

The criterion alone cannot be trusted with large subsets: among C(p, s) of them, some fit noise well enough
to beat the empty model. Nor does signal always show at the cap: with many equal effects the first few
variables do not pay their penalty, and the capped best is small.
"""

import math
from collections.abc import Generator
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np

from jaxsel.plans.bonferroni import Candidate, beyond_chance, candidates
from jaxsel.plans.stages import Search, empty_archive, untargeted
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import neighbourhood_of
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.driver import Stage, Task
from jaxsel.search.base import Method
from jaxsel.search.tabu import Tabu

FALSE_ALARM = 0.01
PROBE = Tabu(agreement=3, patience=60)


def widen(
    problem: Problem, method: Method, found: Archive, search: Search, unchecked: Search
) -> Generator[Stage | Task, None, Problem]:
    """Raise the cap for as long as a larger subset beats chance, and return the problem with the last cap."""
    while problem.cap is not None and found.scores and not found.cut_short:
        reach = min(int(problem.n[0] / 2), max(3 * problem.cap + 8, problem.cap + int(problem.widths.max())))
        if reach <= problem.cap or problem.cap >= problem.usable_columns or not _promising(problem, found):
            break
        wider = problem.but(cap=reach)
        (best,) = candidates(wider, [found.best])
        probe = empty_archive(problem)
        yield from unchecked(_by_surprise(wider, best), PROBE, found.best, probe)
        found.evaluations += probe.evaluations
        larger = [subset for subset in probe.by_size().values() if problem.width(subset) > problem.cap]
        accepted = beyond_chance(wider, best, candidates(wider, larger), FALSE_ALARM)
        if probe.cut_short:
            found.stopped = probe.stopped
        if accepted is best:
            break
        problem = problem.but(cap=accepted.columns)
        if method.climbs:
            found.add({accepted.variables: accepted.score})
        if not probe.cut_short:
            yield from search(problem, method, accepted.variables, found)
    return problem


def _promising(problem: Problem, found: Archive) -> bool:
    """Whether to look past the cap. Where that is dear, it takes a sign of more signal."""
    assert problem.cap is not None
    size, free, n = len(found.best), int(problem.free.sum()), problem.n[0]
    columns = problem.width(found.best)
    near = columns >= 0.6 * problem.cap or columns + problem.widths[problem.free].max(initial=0) > problem.cap
    if problem.design.model == "logistic":
        # A deviance is never negative, so past some size the penalty alone loses.
        return near and math.log(n) * (problem.cap + 2) <= found.score
    if near or (problem.cap <= 24 and free <= 10 * n):
        return True
    neighbourhood = neighbourhood_of(problem, found.best)
    penalty = math.log(n) + 2 * math.log(max(free - size, 1) / (size + 1))
    gains = neighbourhood.own.score + penalty - neighbourhood.scores[-1]
    # Of pure noise, ten variables would gain this much; correlated ones come in clumps.
    return bool((gains > NormalDist().inv_cdf(min(5 / free, 0.25)) ** 2).sum() > 30)


def _by_surprise(problem: Problem, best: Candidate) -> Problem:
    """The problem under about twice the log of the chance in `luck`, by which noise gains nothing."""
    changes: dict[str, Any] = {"per_column": np.full(len(problem.n), 2.5)}
    if (criterion := problem.criterion).logarithmic:
        changes |= {"unit": best.loss * criterion.unit / criterion.unit[0], "spent": np.ones(())}
    return untargeted(problem).but(criterion=replace(criterion, **changes))
