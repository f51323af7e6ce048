"""The cap on `ebic`'s subsets of a wide table, and how it gives way to signal.

The criterion alone cannot be trusted with large subsets: among C(p, s) of them, some fit noise well enough
to beat the empty model. Nor does signal always show at the cap: with many equal effects the first few
variables do not pay their penalty, and the capped best is small.
"""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np

from jaxsel.plans.auto import search
from jaxsel.plans.bonferroni import Candidate, beyond_chance, candidates
from jaxsel.plans.stages import Search, empty_archive
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import neighbourhood_of
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.stages import Answer, Plan
from jaxsel.search.base import Method
from jaxsel.search.tabu import Tabu

FALSE_ALARM = 0.01
PROBE = Tabu(agreement=3, patience=60)


def widen(method: Method, problem: Problem, found: Archive, checked: Search) -> Plan[Answer]:
    """Raise the cap for as long as a larger subset beats chance."""
    data = problem.data
    while problem.cap is not None and found.scores and not found.cut_short:
        reach = min(int(data.n[0] / 2), max(3 * problem.cap + 8, problem.cap + int(data.widths.max())))
        if reach <= problem.cap or problem.cap >= data.usable_columns or not _promising(problem, found):
            break
        wider = replace(problem, cap=reach)
        (best,) = candidates(wider, [found.best])
        probe = empty_archive(problem, f"the chance of gaining on {found.best}")
        probe = yield from search(PROBE, _by_chance(wider, best), found.best, probe)
        found = replace(found, evaluations=found.evaluations + probe.evaluations)
        found = found.ending(probe.stopped) if probe.cut_short else found
        larger = [subset for subset in probe.by_size().values() if data.width(subset) > problem.cap]
        if (accepted := beyond_chance(wider, best, candidates(wider, larger), FALSE_ALARM)) is best:
            break
        problem = replace(problem, cap=accepted.columns)
        found = found.adding({accepted.variables: accepted.score}) if method.climbs else found
        if not probe.cut_short:
            found = yield from checked(method, problem, accepted.variables, found)
    return Answer(problem, found)


def _promising(problem: Problem, found: Archive) -> bool:
    """Whether to look past the cap. Where that is dear, it takes a sign of more signal."""
    assert problem.cap is not None
    size, free, n = len(found.best), int(problem.data.free.sum()), problem.data.n[0]
    columns = problem.data.width(found.best)
    near = (
        columns >= 0.6 * problem.cap
        or columns + problem.data.widths[problem.data.free].max(initial=0) > problem.cap
    )
    if not problem.model.logarithmic:
        # A deviance is never negative, so past some size the penalty alone loses.
        return near and math.log(n) * (problem.cap + 2) <= found.score
    if near or (problem.cap <= 24 and free <= 10 * n):
        return True
    neighbourhood = neighbourhood_of(problem, found.best)
    penalty = math.log(n) + 2 * math.log(max(free - size, 1) / (size + 1))
    gains = neighbourhood.own.score + penalty - neighbourhood.scores[-1]
    # Of pure noise, ten variables would gain this much; correlated ones come in clumps.
    return bool((gains > NormalDist().inv_cdf(min(5 / free, 0.25)) ** 2).sum() > 30)


def _by_chance(problem: Problem, best: Candidate) -> Problem:
    """Scored by about twice the log of the Bonferroni bound, which noise does not improve."""
    criterion = problem.criterion
    changes: dict[str, Any] = {"per_parameter": np.full(len(problem.data.n), 2.5)}
    if problem.model.logarithmic:
        changes |= {"unit": best.loss * criterion.unit / criterion.unit[0], "spent": np.ones(())}
    return replace(problem, criterion=replace(criterion, **changes))
