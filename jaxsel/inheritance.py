"""Going on from a checkpoint whose plan had other legs, as those of format 1 have.

The search runs afresh. It takes up the last leg's state where that is sound, and every saved subset
is scored again and competes in the result.
"""

import numpy as np

from jaxsel.driver import Snapshot
from jaxsel.findings import Findings, Milestone, Variables
from jaxsel.problem import Problem
from jaxsel.search.base import Stop
from jaxsel.survey import scores_of


def vetted(problem: Problem, saved: Snapshot | None) -> Snapshot | None:
    """Without the inherited state, if it may belong to another cap or to the probe past one."""
    if saved is None or saved.inherited is None or problem.cap is None:
        return saved
    *earlier, last = saved.inherited.legs
    scores = _rescored(problem, [last])
    same = all(np.isclose(scores.get(tuple(subset), np.inf), score) for subset, score in last["scores"])
    if same and not any(leg["stopped"] in (Stop.PROVEN, Stop.FINISHED) for leg in earlier):
        return saved
    return saved._replace(inherited=saved.inherited._replace(arrays=[]))


def add_inherited(problem: Problem, inherited: Snapshot | None, found: Findings) -> None:
    if inherited is not None:
        before = found.score
        found.add(_rescored(problem, inherited.legs))
        if found.beats(found.score, before):
            found.agreed = 0
            found.mark(Milestone(found.evaluations, found.history[-1].seconds, found.score, found.best))


def _rescored(problem: Problem, legs: list[dict]) -> dict[Variables, float]:
    subsets = {tuple(subset) for leg in legs for subset, _ in leg["scores"]}
    allowed = sorted(subset for subset in subsets if len(problem.columns_of(subset)) <= problem.most_columns)
    return scores_of(problem, allowed)
