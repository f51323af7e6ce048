"""The binary Jaya of Song, Vasko, Lu and Callaghan."""

from typing import ClassVar

from jaxsel.arrays import pytree
from jaxsel.objective.constraints import Masks
from jaxsel.objective.evaluation import Scores
from jaxsel.objective.objective import Objective
from jaxsel.search.draws import Draws
from jaxsel.search.population import Population, Rule, clip, numbers


def propose(draws: Draws, masks: Masks, scores: Scores) -> Masks:
    """Move each subset towards the best and away from the worst (Rao, 2016)."""
    x, r1, r2 = numbers(masks, draws.bits(*masks.shape), draws.bits(*masks.shape))
    best, worst = x[scores.argmin()], x[scores.argmax()]
    return clip(x + r1 * (best - x) - r2 * (worst - x))


@pytree
class Jaya(Population):
    """x + r1 (best - x) - r2 (worst - x), with a fair bit r for each variable."""

    name: ClassVar[str] = "jaya"

    def rules(self, objective: Objective) -> tuple[Rule, ...]:
        return (propose,)
