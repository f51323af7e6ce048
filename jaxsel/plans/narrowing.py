"""How `criterion="auto"` caps a classifier's subsets, where noise separates the classes."""

import math
from dataclasses import replace

import numpy as np

from jaxsel.data.design import Variables
from jaxsel.data.names import listing
from jaxsel.plans.bonferroni import Candidate, beyond_chance, candidates
from jaxsel.plans.stages import Search
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import neighbourhood_of
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.stages import Answer, Plan
from jaxsel.search.base import Method

FALSE_ALARM = 0.04
"""The level of the Bonferroni bound. It is loose, so noise gets through in under one table of a hundred."""
STRONG_EVIDENCE = 2 * math.log(10)
"""The fall in `bic` or `ebic` that makes a subset ten times as probable."""
SUSPECT_DEVIANCE = 5.0
"""The deviance for each coefficient under which a fit is near enough to separation to be looked into."""
SEPARATED_DEVIANCE = 2.0
"""The same under which the classes all but separate, however gradually the variables got there."""


def narrow(method: Method, problem: Problem, found: Archive, search: Search) -> Plan[Answer]:
    """Lower the cap for as long as the best subset separates the classes only as noise could.

    Where a few variables leave few rows in doubt, some handful of noise columns will separate those.
    """
    automatic = problem.settings.criterion == "auto" and problem.model.separable
    while automatic and found.scores and not found.cut_short:
        best, accepted = found.best, _accepted(problem, found)
        if accepted is None or accepted.columns >= problem.data.width(best):
            break
        problem = replace(problem, cap=accepted.columns)
        names = listing([problem.design.variable_name(v) for v in best if v not in accepted.variables])
        note = (
            f"A larger subset, with {names}, separates the classes or nearly, but noise could do as much on "
            f'these rows. criterion="{problem.criterion_name}" would allow it.'
        )
        found = found.keeping(problem.allows).offered({accepted.variables: accepted.score}).noting(note)
        yield Answer(problem, found)
        # A proof under this cap would mislead, since subsets that score better are known.
        found = yield from search(method.without_proof(), problem, accepted.variables, found)
    return Answer(problem, found)


def _accepted(problem: Problem, found: Archive) -> Candidate | None:
    """The best subset that chance does not explain, or None if the best of all is nowhere near separation."""
    best = found.best
    if len(best) <= problem.limits.smallest or neighbourhood_of(problem, best).own.loss > SUSPECT_DEVIANCE * (
        problem.data.width(best) + 1
    ):
        return None
    # A proof passes over the smaller sizes, so their best subsets are looked for here.
    subsets = {*found.by_size().values(), *_forward_path(problem, len(best))}
    subsets |= {tuple(other for other in best if other != v) for v in best if problem.data.free[v]}
    smaller = [subset for subset in subsets if problem.allows(subset) and len(subset) < len(best)]
    by_size = {
        len(candidate.variables): candidate
        for candidate in sorted(candidates(problem, [*smaller, best]), key=lambda c: (-c.score, c.variables))
    }
    smallest, *larger = (by_size[size] for size in sorted(by_size))
    own = by_size[len(best)]
    # Short of separation the criterion is trusted, until it has shown that it cannot be.
    if (
        own.loss > SEPARATED_DEVIANCE * own.columns
        and beyond_chance(problem, smallest, larger, FALSE_ALARM, 0.0) is own
    ):
        return own
    return beyond_chance(problem, smallest, larger, FALSE_ALARM, STRONG_EVIDENCE)


def _forward_path(problem: Problem, size: int) -> list[Variables]:
    path = [problem.data.included]
    while len(path[-1]) < size - 1:
        neighbourhood = neighbourhood_of(problem, path[-1])
        if not np.isfinite(neighbourhood.scores[-1].min()):
            break
        path.append(neighbourhood.neighbour(-1, int(neighbourhood.scores[-1].argmin())))
    return path
