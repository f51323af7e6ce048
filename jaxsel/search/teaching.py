"""Teaching-based optimisation as Song et al. have it, alone and with the learners' phase."""

from typing import ClassVar

import jax.numpy as jnp

from jaxsel.arrays import pytree
from jaxsel.objective.constraints import Masks
from jaxsel.objective.evaluation import Scores
from jaxsel.objective.objective import Objective
from jaxsel.search.draws import Draws
from jaxsel.search.population import Population, Rule, clip, numbers


def teach(draws: Draws, masks: Masks, scores: Scores) -> Masks:
    """Move each learner by the gap between the teacher and the class's median."""
    count, width = masks.shape
    votes = 2 * masks.sum(axis=0, dtype=jnp.int32)
    median = jnp.where(votes == count, draws.bits(width), votes > count)
    x, median, r, doubled = numbers(masks, median, draws.bits(count, width), draws.bits(count, 1))
    return clip(x + r * (x[scores.argmin()] - (1 + doubled) * median))


def learn(draws: Draws, masks: Masks, scores: Scores) -> Masks:
    """Move each learner towards another who is better, or away from one who is not."""
    count = len(masks)
    other = (jnp.arange(count) + 1 + draws.below(count - 1, count)) % count
    x, z, r = numbers(masks, masks[other], draws.bits(*masks.shape))
    return clip(x + r * jnp.where((scores < scores[other])[:, None], x - z, z - x))


@pytree
class TBO(Population):
    """x + r (best - T median), with a fair bit r for each variable and T = 1 or 2 for each learner."""

    name: ClassVar[str] = "tbo"

    def rules(self, objective: Objective) -> tuple[Rule, ...]:
        return (teach,)


@pytree
class TLBO(Population):
    """TBO, then with another learner z: x + r (x - z) if x is better, else x + r (z - x)."""

    name: ClassVar[str] = "tlbo"

    def rules(self, objective: Objective) -> tuple[Rule, ...]:
        return teach, learn
