"""Iterated local search."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxsel.arrays import choose, map_in_batches, pytree
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.evaluation import Scores
from jaxsel.objective.objective import Move, Objective
from jaxsel.search.base import Report
from jaxsel.search.chains import Chains, cold, first_starts, fresh_starts
from jaxsel.search.draws import Draws


class State(NamedTuple):
    masks: Masks
    warm: Float[Array, "chains W"]
    anchors: Masks
    """The best local optimum of the current start."""
    best: Scores
    failures: Int[Array, " chains"]


def begin(objective: Objective, masks: Masks) -> State:
    zeros = jnp.zeros(len(masks), jnp.int32)
    return State(masks, cold(objective, len(masks)), masks, zeros + jnp.inf, zeros)


def improve(objective: Objective, masks: Masks, warm: Float[Array, "chains W"]) -> tuple[Scores, Move]:
    """Each subset's score, and its best improving move: one that scores infinity at a local optimum."""

    def one(mask: Mask, warm: Array) -> tuple[Array, Move]:
        neighbourhood = objective.neighbourhood(mask, warm)
        score = jnp.where(objective.constraints.feasible(mask), neighbourhood.own.score, jnp.inf)
        move = objective.best_move(neighbourhood, objective.allowed_moves(neighbourhood))
        return score, move._replace(score=jnp.where(objective.better(move.score, score), move.score, jnp.inf))

    return map_in_batches(one, objective.batch_size(objective.move_cost), masks, warm)


@pytree
class LocalSearch(Chains):
    """Take the best add, drop or exchange until none helps, then kick the best subset so far."""

    kicks: int = 4
    """Kicks in a row that lead to nothing better, after which a chain starts afresh."""

    name: ClassVar[str] = "local"
    climbs: ClassVar[bool] = True

    def init(self, objective: Objective, key: PRNGKeyArray, start: Mask) -> State:
        return begin(objective, first_starts(objective, Draws(key), start, self.count(objective)))

    def step(self, objective: Objective, state: State, key: PRNGKeyArray) -> tuple[State, Report]:
        draws = Draws(key)
        scores, move = improve(objective, state.masks, state.warm)
        stuck = jnp.isinf(move.score)
        improved = stuck & objective.better(scores, state.best)
        anchors, best = choose(improved, (state.masks, scores), (state.anchors, state.best))
        failures = jnp.where(improved, 0, state.failures + stuck)

        size = anchors.sum(axis=1, dtype=jnp.int32)
        strength = 1.5 + size / 4
        flips = draws.some_of(anchors, strength) | draws.some_of(objective.free & ~anchors, strength)
        kicked = draws.repair(objective, anchors ^ flips, complete=False)
        masks, warm = choose(stuck, (kicked, 0 * move.warm), (move.mask, move.warm))

        over = failures >= self.kicks
        fresh = begin(objective, fresh_starts(objective, draws, size))
        after = choose(over, fresh, State(masks, warm, anchors, best, failures))
        return after, Report(state.masks, scores, move.evaluations.sum(), jnp.where(over, best, jnp.inf))
