"""Tabu search (Casado, Pacheco and Nuñez), in many chains and for a free size too."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxsel.arrays import choose, map_in_batches, pytree
from jaxsel.machine.tuning import Tuning
from jaxsel.models.base import Model
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.evaluation import Scores
from jaxsel.objective.objective import Move, Objective
from jaxsel.search.base import Method, Report
from jaxsel.search.chains import Chains, cold, first_starts, fresh_starts
from jaxsel.search.draws import Draws

BANISHMENT = 15
"""The tenure of the variables that a restart takes out of the best subset."""


class State(NamedTuple):
    masks: Masks
    warm: Float[Array, "chains W"]
    tenure: Int[Array, "chains P"]
    """For how many more steps each variable may not change."""
    best: Scores
    """Of the current start."""
    best_size: Int[Array, " chains"]
    stall: Int[Array, " chains"]


class Walks(NamedTuple):
    chains: State
    best: Mask
    score: Float[Array, ""]
    independent: Bool[Array, " chains"]
    """Whether each chain's start owes nothing to the best subset, and so counts towards agreement."""
    hard: Bool[Array, ""]
    """Whether some start has ended short of the best."""


def begin(objective: Objective, masks: Masks) -> State:
    zeros, unscored = jnp.zeros(len(masks), jnp.int32), jnp.full(len(masks), jnp.inf, jnp.float64)
    return State(
        masks, cold(objective, len(masks)), jnp.zeros(masks.shape, jnp.int32), unscored, zeros, zeros
    )


def advance(objective: Objective, mask: Mask, warm: Array, tenure: Array, best: Array) -> tuple[Array, Move]:
    """The subset's score, and its best move that is not tabu or that beats the best so far."""
    neighbourhood = objective.neighbourhood(mask, warm)
    score = jnp.where(objective.constraints.feasible(mask), neighbourhood.own.score, jnp.inf)
    best = jnp.minimum(best, score)
    aspiration = jnp.where(jnp.isfinite(best), best - objective.criterion.tolerance(best), jnp.inf)
    thresholds = jnp.where(tenure > 0, aspiration, jnp.inf)
    below = jnp.minimum(thresholds[neighbourhood.leaving][:, None], thresholds)
    return score, objective.best_move(neighbourhood, objective.allowed_moves(neighbourhood), below)


def walk(
    objective: Objective, state: State, draws: Draws, persistence: int | None
) -> tuple[State, Report, Bool[Array, " chains"]]:
    """One move of every chain, and which of them have come to the end of their start."""
    count, batch_size = len(state.masks), objective.batch_size(objective.move_cost)
    scores, move = map_in_batches(lambda *chain: advance(objective, *chain), batch_size, *state[:4])
    size = state.masks.sum(axis=1, dtype=jnp.int32)
    improved = objective.better(scores, state.best)
    best, best_size = choose(improved, (scores, size), (state.best, state.best_size))
    stall = jnp.where(
        improved | jnp.isinf(best) & (size < objective.constraints.smallest), 0, state.stall + 1
    )

    inside = size - objective.forced.sum(dtype=jnp.int32)
    outside = objective.free.sum(dtype=jnp.int32) - inside
    stay_in = 1 + draws.below(1 + jnp.minimum(inside // 2, 8), count)
    stay_out = 1 + draws.below(1 + jnp.minimum(outside // 2, 20), count)
    tenure = jnp.maximum(state.tenure - 1, 0)
    tenure = jnp.where(move.mask & ~state.masks, stay_in[:, None], tenure)
    tenure = jnp.where(state.masks & ~move.mask, stay_out[:, None], tenure)

    usual = 10 + best_size if objective.move_cost < objective.tuning.dear_move else 6
    over = (stall >= (usual if persistence is None else persistence)) | jnp.isinf(move.score)
    report = Report(state.masks, scores, move.evaluations.sum(), jnp.where(over, best, jnp.inf))
    return State(move.mask, move.warm, tenure, best, best_size, stall), report, over


@pytree
class Tabu(Chains):
    """Take the best move even when it is uphill, and forbid undoing it for a random few steps."""

    persistence: int | None = None
    """Steps without a better score after which a chain starts afresh."""

    name: ClassVar[str] = "tabu"
    climbs: ClassVar[bool] = True

    @classmethod
    def brief(cls, model: Model, tuning: Tuning, slots: int = 0) -> "Tabu":
        # A random start must be given the steps to replace all its variables.
        patience = max(40, 2 * slots - 24)
        return cls(tuning.brief_chains.of(model.closed_form), 3 if model.closed_form else 2, patience, 5)

    def briefly(self, objective: Objective) -> Method:
        """A user's own settings stand."""
        return self.brief(objective.model, objective.tuning, objective.slots) if self == Tabu() else self

    def init(self, objective: Objective, key: PRNGKeyArray, start: Mask) -> Walks:
        masks = first_starts(objective, Draws(key), start, self.count(objective))
        # Counts of hits have wide plateaus, on which starts agree all too readily.
        hard = jnp.array(objective.criterion.counts_hits)
        unscored = jnp.full((), jnp.inf, jnp.float64)
        return Walks(begin(objective, masks), start, unscored, jnp.ones(len(masks), bool), hard)

    def step(self, objective: Objective, state: Walks, key: PRNGKeyArray) -> tuple[Walks, Report]:
        draws, count = Draws(key), len(state.independent)
        chains, report, over = walk(objective, state.chains, draws, self.persistence)
        at = report.scores.argmin()
        best, score = choose(
            report.scores[at] < state.score, (report.masks[at], report.scores[at]), state[1:3]
        )
        hard = state.hard | (over & objective.better(score, chains.best)).any()
        ended = jnp.where(over & state.independent, chains.best, jnp.inf)

        # On a hard problem half the starts keep a random part of the best subset, and must do without the
        # rest of it for a while. That finds the optimum in a third of the moves.
        independent = draws.bits(count) | ~hard
        inside = jnp.tile(best & objective.free, (count, 1))
        barred = draws.one_of(inside) | inside & (draws.uniform(*inside.shape) < draws.uniform(count, 1))
        varied = begin(objective, best & ~barred)._replace(tenure=barred * jnp.int32(BANISHMENT))
        restarts = choose(
            independent, begin(objective, fresh_starts(objective, draws, chains.best_size)), varied
        )
        chains, independent = choose(over, (restarts, independent), (chains, state.independent))
        return Walks(chains, best, score, independent, hard), report._replace(ended=ended)
