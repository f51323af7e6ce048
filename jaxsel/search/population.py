"""What Jaya, TBO, TLBO and the GA share: greedy replacement, local search and restarts."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxsel.arrays import choose, pytree, static
from jaxsel.objective import Mask, Masks, Objective, Scores
from jaxsel.search.base import Method, Progress, Report, Stop
from jaxsel.search.chains import DEAR, cold, descend
from jaxsel.search.draws import Draws, room

Rule = Callable[[Draws, Masks, Scores], Masks]

STALE = 4
"""Generations without a better member after which a population is drawn afresh."""


class Climbers(NamedTuple):
    """Copies of members on their way down to a local optimum, where each replaces its member."""

    masks: Masks
    warm: Float[Array, "climbers W"]
    members: Int[Array, " climbers"]


class State(NamedTuple):
    masks: Masks
    scores: Scores
    unscored: Bool[Array, ""]
    stall: Int[Array, ""]
    climbers: Climbers


def clip(values: Int[Array, "members P"]) -> Masks:
    return values > 0


def numbers(*bits: Array) -> list[Array]:
    return [array.astype(jnp.int8) for array in bits]


@pytree
class Population(Method):
    """Each member has one child a generation, which replaces it only if it scores better."""

    population: int = static(default=300)
    local_search: bool = static(default=True)
    """False gives the bare rule, with no climb and no restart."""
    patience: int | None = None
    """Generations without a better score after which the search stops."""

    @property
    def climbs(self) -> bool:  # type: ignore[override]
        return self.local_search

    def rules(self, objective: Objective) -> tuple[Rule, ...]:
        """The phases of one generation."""
        raise NotImplementedError

    def init(self, objective: Objective, key: PRNGKeyArray, start: Mask) -> State:
        draws = Draws(key)
        masks = self._draw(objective, draws)
        if self.local_search:
            masks = masks.at[0].set(start)
        count = min(self._climbers(objective)[0], self.population) if self.local_search else 0
        climbers = Climbers(masks[:count], cold(objective, count), jnp.arange(count, dtype=jnp.int32))
        scores = jnp.full(self.population, jnp.inf, jnp.float64)
        return State(masks, scores, jnp.ones((), bool), jnp.zeros((), jnp.int32), climbers)

    def step(self, objective: Objective, state: State, key: PRNGKeyArray) -> tuple[State, Report]:
        draws, masks, scores, evaluations = Draws(key), state.masks, state.scores, jnp.zeros((), int)
        for phase, rule in enumerate(self.rules(objective)):
            first = state.unscored & (phase == 0)
            children = draws.repair(objective, jnp.where(first, masks, rule(draws, masks, scores)))
            new = first | (children != masks).any(axis=1)
            trial = objective.score(children, new)
            replaced = objective.better(trial, scores) | jnp.isinf(scores)
            masks, scores = choose(replaced, (children, trial), (masks, scores))
            evaluations += new.sum()
        offered = jnp.where(scores < state.scores, scores, jnp.inf)
        if not self.local_search:
            after = state._replace(masks=masks, scores=scores, unscored=jnp.zeros((), bool))
            return after, Report(masks, offered, evaluations)

        rounds = self._climbers(objective)[1]
        successors = draws.below(self.population, rounds, len(state.climbers.masks))
        climbers, (visited, found, members, arrived, work) = lax.scan(
            lambda climbers, successors: _climb(objective, masks, climbers, successors),
            state.climbers,
            successors,
        )
        visited, found, members, arrived = (
            a.reshape(-1, *a.shape[2:]) for a in (visited, found, members, arrived)
        )
        report = Report(jnp.vstack([masks, visited]), jnp.append(offered, found), evaluations + work.sum())
        arrivals = jnp.where(arrived & (members == jnp.arange(self.population)[:, None]), found, jnp.inf)
        winner = arrivals.argmin(axis=1)
        replaced = objective.better(arrivals.min(axis=1), scores)
        masks, scores = choose(replaced, (visited[winner], found[winner]), (masks, scores))

        stall = jnp.where(objective.better(scores.min(), state.scores.min()), 0, state.stall + 1)
        stale = stall >= STALE
        masks, scores = choose(stale, (self._draw(objective, draws), scores + jnp.inf), (masks, scores))
        return State(masks, scores, stale, jnp.where(stale, 0, stall), climbers), report

    def stop(self, objective: Objective, state: State, progress: Progress) -> Int[Array, ""]:
        free = objective.free.sum()
        default = jnp.clip(free * free // 64, 10, 150) if objective.move_cost < DEAR else 20
        patience = default if self.patience is None else self.patience
        return jnp.where(progress.stall >= patience, Stop.NO_IMPROVEMENT, Stop.NOT_YET)

    def _draw(self, objective: Objective, draws: Draws) -> Masks:
        """Fair bits, as in the paper, where half the variables fit; otherwise as sparse as it takes."""
        size = jnp.minimum(objective.free.sum() / 2, 0.6 * room(objective))
        size = jnp.maximum(size, objective.smallest - objective.forced.sum())
        return draws.subsets(objective, jnp.full(self.population, size))

    def _climbers(self, objective: Objective) -> tuple[int, int]:
        """How many members climb at once, and how many moves each makes in a generation."""
        return (64 if objective.accelerated else 16 if objective.move_cost < DEAR else 4), 4


def _climb(
    objective: Objective, members: Masks, climbers: Climbers, successors: Array
) -> tuple[Climbers, tuple]:
    scores, move = descend(objective, climbers.masks, climbers.warm)
    arrived = jnp.isinf(move.score)
    fresh = Climbers(members[successors], 0 * move.warm, successors)
    after = choose(arrived, fresh, Climbers(move.mask, move.warm, climbers.members))
    return after, (climbers.masks, scores, climbers.members, arrived, move.evaluations.sum())
