"""The cap on `ebic`'s subsets of a wide table, and how it gives way to signal.

The criterion alone cannot be trusted with large subsets: among C(p, s) of them, some fit noise well enough
to beat the empty model. Nor does signal always show at the cap: with many equal effects the first few
variables do not pay their penalty, and the capped best is small.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from jaxsel.driver import Leg
from jaxsel.findings import Findings, Variables
from jaxsel.plans.legs import Legs, forced_only, no_findings, untargeted
from jaxsel.problem import Problem, log_choose
from jaxsel.search.base import Method
from jaxsel.search.tabu import Tabu
from jaxsel.survey import measure, objective_for, survey

LOG_FALSE_ALARM = math.log(0.01)
STRONG_EVIDENCE = 2 * math.log(10)
"""The fall in `ebic` that makes a subset ten times as probable."""
PROBE = Tabu(agreement=3, patience=60)

Search = Callable[[Problem, Method, Variables, Findings], Legs]


class Fit(NamedTuple):
    variables: Variables
    columns: int
    loss: float
    score: float


def widen(problem: Problem, method: Method, found: Findings, search: Search) -> Generator[Leg, None, Problem]:
    """Raise the cap for as long as a larger subset beats chance, and return the problem with the last cap."""
    while problem.cap is not None and found.scores and not found.cut_short:
        reach = min(int(problem.n[0] / 2), max(3 * problem.cap + 8, problem.cap + int(problem.widths.max())))
        if reach <= problem.cap or problem.cap >= problem.usable_columns or not _promising(problem, found):
            break
        wider = problem.but(cap=reach)
        (best,) = _fits(wider, [found.best])
        probe = no_findings(problem)
        yield from search(_by_surprise(wider, best), PROBE, found.best, probe)
        found.evaluations += probe.evaluations
        larger = [
            subset for subset in probe.by_size().values() if len(problem.columns_of(subset)) > problem.cap
        ]
        accepted = _beyond_luck(wider, best, _fits(wider, larger) if larger else [])
        if probe.cut_short:
            found.stopped = probe.stopped
        if accepted is best:
            break
        problem = problem.but(cap=accepted.columns)
        if method.climbs or method.name == "auto":
            found.add({accepted.variables: accepted.score})
        if not probe.cut_short:
            yield from search(problem, method, accepted.variables, found)
    return problem


def narrow(
    problem: Problem, method: Method, found: Findings, search: Search
) -> Generator[Leg, None, Problem]:
    """Lower the automatic cap if the best subset separates the classes only by the luck of its choice.

    Where a few variables leave few rows in doubt, some handful of noise columns will separate those.
    """
    automatic = problem.settings.criterion == "auto" and problem.design.model == "logistic"
    if not automatic or problem.cap is None or not found.scores or found.cut_short:
        return problem
    if survey(problem, found.best).own.fitted.statistics.loss[0] > 0.05 * problem.n[0]:
        return problem
    accepted, *larger = _fits(problem, sorted({forced_only(problem), *found.by_size().values()}, key=len))
    for fit in larger:
        plainly_better = fit.score < accepted.score - STRONG_EVIDENCE and not _separates(accepted, fit)
        if plainly_better or (fit.score < accepted.score and _beats_luck(problem, accepted, fit)):
            accepted = fit
    if found.beats(found.score, accepted.score):
        problem = problem.but(cap=accepted.columns)
        found.forget(lambda subset: len(problem.columns_of(subset)) > accepted.columns)
        # A proof under this cap would mislead, since subsets that score better are known.
        yield from search(problem, Tabu() if method.name == "auto" else method, accepted.variables, found)
    return problem


def _promising(problem: Problem, found: Findings) -> bool:
    """Whether to look past the cap. Where that is dear, it takes a sign of more signal."""
    assert problem.cap is not None
    size, free, n = len(found.best), int(problem.free.sum()), problem.n[0]
    columns = len(problem.columns_of(found.best))
    near = columns >= 0.6 * problem.cap or columns + problem.widths[problem.free].max(initial=0) > problem.cap
    if problem.design.model == "logistic":
        # A deviance is never negative, so past some size the penalty alone loses.
        return near and math.log(n) * (problem.cap + 2) <= found.score
    if near or (problem.cap <= 24 and free <= 10 * n):
        return True
    around = survey(problem, found.best)
    penalty = math.log(n) + 2 * math.log(max(free - size, 1) / (size + 1))
    gains = around.own.score + penalty - around.scores[-1]
    # Of pure noise, ten variables would gain this much; correlated ones come in clumps.
    return bool((gains > NormalDist().inv_cdf(min(5 / free, 0.25)) ** 2).sum() > 30)


def _by_surprise(problem: Problem, best: Fit) -> Problem:
    """The problem under about twice the logarithm of `_log_luck`'s chance, in which noise gains nothing."""
    changes: dict[str, Any] = {"per_column": np.full(len(problem.n), 2.5)}
    if (criterion := problem.criterion).logarithmic:
        changes |= {"unit": best.loss * criterion.unit / criterion.unit[0], "spent": np.ones(())}
    return untargeted(problem).but(criterion=replace(criterion, **changes))


def _fits(problem: Problem, subsets: list[Variables]) -> list[Fit]:
    fits = measure(objective_for(problem, subsets), subsets)
    return [
        Fit(subset, len(problem.columns_of(subset)), float(fit.fitted.statistics.loss[0]), float(fit.score))
        for subset, fit in zip(subsets, fits, strict=True)
    ]


def _beyond_luck(problem: Problem, accepted: Fit, larger: list[Fit]) -> Fit:
    """Step up through the sizes to each subset that scores better, and by more than luck explains."""
    for fit in larger:
        if fit.score < accepted.score and _beats_luck(problem, accepted, fit):
            accepted = fit
    return accepted


def _separates(old: Fit, new: Fit) -> bool:
    return new.loss < old.loss / 4


def _beats_luck(problem: Problem, old: Fit, new: Fit) -> bool:
    return _log_luck(problem, old, new) < LOG_FALSE_ALARM


def _log_luck(problem: Problem, old: Fit, new: Fit) -> float:
    """The log of a bound on the chance that the best choice of as many noise variables gains as much."""
    added = sorted(set(new.variables) - set(old.variables))
    choices, columns = log_choose(int(problem.free.sum()), len(added)), len(problem.columns_of(added))
    if problem.design.model == "logistic":
        # The deviance is worth so many coin tosses, among which the new columns can cut in so many ways.
        # Near separation the old columns are free to turn too.
        cutting = new.columns + 1 if _separates(old, new) else columns
        tosses = max(round(old.loss / math.log(4)), 2 * cutting)
        return choices + log_choose(tosses, cutting) - (old.loss - new.loss) / 2
    from scipy.special import betainc

    left = max(problem.n[0] - 1 - old.columns - columns, 1)
    tail = betainc(left / 2, columns / 2, min(new.loss / old.loss, 1))
    return choices + math.log(tail) if tail > 0 else -math.inf
