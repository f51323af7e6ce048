"""The four genetic algorithms that Song et al. compare."""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array

from jaxsel.arrays import pytree, static
from jaxsel.kernels.primitives import running_count
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.evaluation import Scores
from jaxsel.objective.objective import Objective
from jaxsel.search.draws import Draws
from jaxsel.search.population import Population, Rule

PARENTS = 4


def blend(draws: Draws, masks: Masks) -> Masks:
    """Draw each bit with the mean of several random parents as its chance."""
    parents = masks[draws.below(len(masks), PARENTS, len(masks))]
    return draws.uniform(*masks.shape) * PARENTS < parents.sum(axis=0, dtype=jnp.int8)


def cross(draws: Draws, masks: Masks, free: Mask) -> Masks:
    """Take the variables up to a random cut from one random parent, and the rest from another."""
    first, second = masks[draws.below(len(masks), 2, len(masks))]
    cut = 1 + draws.below(free.sum() - 1, len(masks), 1)
    return jnp.where(running_count(free) <= cut, first, second)


def mutate(draws: Draws, masks: Masks, chance: Array) -> Masks:
    return masks ^ (draws.uniform(*masks.shape) < chance)


@pytree
class GA(Population):
    """Children of random parents, by one-point crossover or from their mean, with or without mutation."""

    crossover: bool = static(default=True)
    mutation: bool = static(default=True)
    """Flip one free variable of each child, on average."""

    name: ClassVar[str] = "ga"

    def rules(self, objective: Objective) -> tuple[Rule, ...]:
        def breed(draws: Draws, masks: Masks, scores: Scores) -> Masks:
            children = cross(draws, masks, objective.free) if self.crossover else blend(draws, masks)
            return mutate(draws, children, 1 / objective.free.sum()) if self.mutation else children

        return (breed,)
