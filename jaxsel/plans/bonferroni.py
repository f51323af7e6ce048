"""Whether a larger subset gains more than the luckiest choice of noise variables would."""

import math
from typing import NamedTuple

from jaxsel.problem.problem import Problem, log_choose
from jaxsel.problem.subsets import evaluate, objective_for
from jaxsel.runtime.archive import Variables


class Candidate(NamedTuple):
    variables: Variables
    columns: int
    loss: float
    score: float


def candidates(problem: Problem, subsets: list[Variables]) -> list[Candidate]:
    fits = evaluate(objective_for(problem, subsets), subsets)
    return [
        Candidate(subset, problem.width(subset), float(fit.loss), float(fit.score))
        for subset, fit in zip(subsets, fits, strict=True)
    ]


def beyond_chance(
    problem: Problem, accepted: Candidate, larger: list[Candidate], chance: float, plainly: float = math.inf
) -> Candidate:
    """Step up through the sizes to each subset that scores better, and beats noise but for this `chance`.

    Short of separating the classes, a score that is better by `plainly` needs no such test. That is for each
    variable added, once half the deviance is gone.
    """
    for new in larger:
        added = len(new.variables) - len(accepted.variables) if new.loss < accepted.loss / 2 else 1
        plain = new.score < accepted.score - plainly * added and not _separates(accepted, new)
        if plain or (new.score < accepted.score and _log_chance(problem, accepted, new) < math.log(chance)):
            accepted = new
    return accepted


def _separates(old: Candidate, new: Candidate) -> bool:
    return new.loss < old.loss / 4


def _log_chance(problem: Problem, old: Candidate, new: Candidate) -> float:
    """The log of a bound on the chance that the best choice of as many noise variables gains as much."""
    added = sorted(set(new.variables) - set(old.variables))
    choices, columns = log_choose(int(problem.free.sum()), len(added)), problem.width(added)
    if problem.design.model == "logistic":
        # The deviance is worth so many coin tosses, among which the new columns can cut in so many ways.
        cutting, excess = columns, 0.0
        if _separates(old, new):
            # The old columns are then free to turn too, but have already failed to separate. The count
            # ignores that: in simulations with up to seven of them, its log is too high by about the excess.
            cutting, excess = new.columns + 1, min(2.4 + (new.columns + 1) / 3, 4.8) / math.sqrt(columns)
        tosses = max(round(old.loss / math.log(4)), 2 * cutting)
        return choices + log_choose(tosses, cutting) - excess - (old.loss - new.loss) / 2
    from scipy.special import betainc

    left = max(problem.n[0] - 1 - old.columns - columns, 1)
    tail = betainc(left / 2, columns / 2, min(new.loss / old.loss, 1))
    return choices + math.log(tail) if tail > 0 else -math.inf
