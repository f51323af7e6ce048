"""What Jaya, TBO, TLBO and the GA share: greedy replacement, local search and restarts."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from jaxsel.arrays import choose, pytree, static
from jaxsel.machine.tuning import by_cost
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.evaluation import Scores
from jaxsel.objective.objective import Objective
from jaxsel.search import tabu
from jaxsel.search.base import Method, Report
from jaxsel.search.chains import first_starts, fresh_starts
from jaxsel.search.draws import Draws
from jaxsel.search.stopping import Progress, until_starts_agree

Rule = Callable[[Draws, Masks, Scores], Masks]

STALE = 4
"""Generations without a better member after which a population is drawn afresh."""
MOVES = 12
"""The tabu moves that each climber makes in a generation."""


class State(NamedTuple):
    masks: Masks
    scores: Scores
    unscored: Bool[Array, ""]
    stall: Int[Array, ""]
    climbers: tabu.State
    """The local search: short tabu walks, whose best subsets replace members."""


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
        count = by_cost(objective.tuning.climbers, objective.move_cost)
        climbers = tabu.begin(objective, first_starts(objective, draws, start, count))
        scores = jnp.full(self.population, jnp.inf, jnp.float64)
        return State(
            self._draw(objective, draws), scores, jnp.ones((), bool), jnp.zeros((), jnp.int32), climbers
        )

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

        climbers, climb = _climb(objective, draws, masks, state.climbers)
        visited, found = climb.masks.reshape(-1, masks.shape[1]), climb.scores.ravel()
        work = evaluations + jnp.sum(climb.evaluations)
        report = Report(
            jnp.vstack([masks, visited]), jnp.append(offered, found), work, jnp.asarray(climb.ended).ravel()
        )
        # Each climber's best of this generation is the child of a member of its own.
        count = min(len(climbers.masks), self.population)
        members = (draws.below(self.population) + jnp.arange(count)) % self.population
        step, climber = climb.scores.argmin(axis=0)[:count], jnp.arange(count)
        children, trial = climb.masks[step, climber], climb.scores[step, climber]
        kept = choose(
            objective.better(trial, scores[members]), (children, trial), (masks[members], scores[members])
        )
        masks, scores = masks.at[members].set(kept[0]), scores.at[members].set(kept[1])

        stall = jnp.where(objective.better(scores.min(), state.scores.min()), 0, state.stall + 1)
        stale = stall >= STALE
        masks, scores = choose(stale, (self._draw(objective, draws), scores + jnp.inf), (masks, scores))
        return State(masks, scores, stale, jnp.where(stale, 0, stall), climbers), report

    def stop(self, objective: Objective, state: State, progress: Progress) -> Int[Array, ""]:
        cheap = objective.move_cost < objective.tuning.cheap_move
        default = 100 if cheap and self.local_search else 20
        return until_starts_agree(
            progress, 6 if cheap else 3, default if self.patience is None else self.patience
        )

    def _draw(self, objective: Objective, draws: Draws) -> Masks:
        """Fair bits, as in the paper, where half the variables fit; otherwise as sparse as it takes."""
        size = jnp.minimum(objective.free.sum() / 2, 0.6 * objective.constraints.room)
        size = jnp.maximum(size, objective.constraints.smallest - objective.forced.sum())
        return draws.subsets(objective, jnp.full(self.population, size))


def _climb(
    objective: Objective, draws: Draws, masks: Masks, climbers: tabu.State
) -> tuple[tabu.State, Report]:
    """Move each climber `MOVES` times. One that ends sets out again, from a member or from a fresh start."""
    count = len(climbers.masks)
    # The members soon share the best one's basin, so only fresh starts count towards agreement.
    fresh = jnp.arange(count) % 4 < 3

    def move_once(climbers: tabu.State, key: PRNGKeyArray) -> tuple[tabu.State, Report]:
        draws = Draws(key)
        climbers, report, over = tabu.walk(objective, climbers, draws, None)
        members = masks[draws.below(len(masks), count)]
        starts = choose(fresh, fresh_starts(objective, draws, climbers.best_size), members)
        report = report._replace(ended=jnp.where(fresh & over, climbers.best, jnp.inf))
        return choose(over, tabu.begin(objective, starts), climbers), report

    return lax.scan(move_once, climbers, draws.keys(MOVES))
