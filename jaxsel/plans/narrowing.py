"""How the cap on a logistic model's subsets falls, where noise separates the classes."""

import math
from collections.abc import Generator

from jaxsel.driver import Leg
from jaxsel.findings import Findings
from jaxsel.plans.legs import Search, forced_only
from jaxsel.plans.luck import beyond_luck, candidates
from jaxsel.problem import Problem
from jaxsel.search.base import Method
from jaxsel.search.tabu import Tabu
from jaxsel.survey import survey

STRONG_EVIDENCE = 2 * math.log(10)
"""The fall in `ebic` that makes a subset ten times as probable."""


def narrow(
    problem: Problem, method: Method, found: Findings, search: Search
) -> Generator[Leg, None, Problem]:
    """Lower the automatic cap if the best subset separates the classes only by the luck of its choice.

    Where a few variables leave few rows in doubt, some handful of noise columns will separate those.
    """
    automatic = problem.settings.criterion == "auto" and problem.design.model == "logistic"
    if not automatic or problem.cap is None or not found.scores or found.cut_short:
        return problem
    if survey(problem, found.best).own.loss > 0.05 * problem.n[0]:
        return problem
    smallest, *larger = candidates(
        problem, sorted({forced_only(problem), *found.by_size().values()}, key=len)
    )
    accepted = beyond_luck(problem, smallest, larger, STRONG_EVIDENCE)
    if found.beats(found.score, accepted.score):
        problem = problem.but(cap=accepted.columns)
        found.forget(lambda subset: len(problem.columns_of(subset)) > accepted.columns)
        # A proof under this cap would mislead, since subsets that score better are known.
        yield from search(problem, Tabu() if method.name == "auto" else method, accepted.variables, found)
    return problem
