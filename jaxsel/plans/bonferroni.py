"""Whether a larger subset gains more than the best choice of noise variables would, by a Bonferroni bound."""

import math
from typing import NamedTuple

from jaxsel.data.design import Variables
from jaxsel.kernels.primitives import log_choose
from jaxsel.models.separation import nearly_separates
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import fits_of


class Candidate(NamedTuple):
    variables: Variables
    columns: int
    loss: float
    score: float


def candidates(problem: Problem, subsets: list[Variables]) -> list[Candidate]:
    fits = fits_of(problem, subsets).items()
    return [Candidate(s, problem.data.width(s), float(fit.loss), float(fit.score)) for s, fit in fits]


def beyond_chance(
    problem: Problem, accepted: Candidate, larger: list[Candidate], level: float, decisive: float = math.inf
) -> Candidate:
    """Accept in turn each larger subset that scores better, and is significant at this `level`.

    A step that lowers the score by `decisive` needs no such test, unless it nearly separates the classes.
    A step that halves the deviance must lower the score so much for each variable that it adds.
    """
    for new in larger:
        added = len(new.variables) - len(accepted.variables) if new.loss < accepted.loss / 2 else 1
        plain = new.score < accepted.score - decisive * added and not nearly_separates(
            accepted.loss, new.loss
        )
        if plain or (new.score < accepted.score and _log_chance(problem, accepted, new) < math.log(level)):
            accepted = new
    return accepted


def _log_chance(problem: Problem, old: Candidate, new: Candidate) -> float:
    """The chance that one choice of as many noise variables gains as much, times the number of choices."""
    added = sorted(set(new.variables) - set(old.variables))
    columns = problem.data.width(added)
    total = new.columns if problem.model.separable else old.columns + columns
    return log_choose(int(problem.data.free.sum()), len(added)) + problem.model.log_chance(
        old.loss, new.loss, total, columns
    )
