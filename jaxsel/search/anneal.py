"""Simulated annealing in parallel chains."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxsel.arrays import choose, map_in_batches, pytree, static
from jaxsel.machine.tuning import by_cost
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.evaluation import Scores
from jaxsel.objective.objective import Objective
from jaxsel.search.base import Method, Report
from jaxsel.search.chains import cold
from jaxsel.search.draws import Draws
from jaxsel.search.stopping import Progress, until_starts_agree


class State(NamedTuple):
    masks: Masks
    scores: Scores
    warm: Float[Array, "chains W"]
    best: Scores
    """Of the current cooling."""
    log_rise: Float[Array, ""]
    """A running mean of the logarithms of the proposed rises in score."""
    step: Int[Array, ""]


@pytree
class Anneal(Method):
    """Accept a random add, drop or exchange that raises the score by d with chance exp(-d / T).

    T falls from half the typical rise that the chains have seen to a hundredth of that, and starts over.
    """

    chains: int | None = static(default=None)
    cooling: int | None = None
    """Steps from the highest temperature to the lowest."""

    name: ClassVar[str] = "anneal"
    climbs: ClassVar[bool] = True
    scans_neighbours: ClassVar[bool] = False

    def init(self, objective: Objective, key: PRNGKeyArray, start: Mask) -> State:
        count = self.chains or by_cost(objective.tuning.annealers, objective.fit_cost)
        draws = Draws(key)
        masks = draws.subsets(objective, draws.uniform(count) * objective.constraints.room / 2)
        masks = draws.repair(objective, masks.at[0].set(start))
        unscored = jnp.full(count, jnp.inf, jnp.float64)
        return State(
            masks, unscored, cold(objective, count), unscored, jnp.zeros(()), jnp.zeros((), jnp.int32)
        )

    def step(self, objective: Objective, state: State, key: PRNGKeyArray) -> tuple[State, Report]:
        draws, count = Draws(key), len(state.masks)
        kind = draws.below(3, count, 1)
        size, limits = state.masks.sum(axis=1, keepdims=True), objective.constraints
        drop = (kind != 0) | (size >= limits.largest)
        add = (kind != 1) | (size <= limits.smallest)
        flips = drop & draws.one_of(state.masks & limits.free) | add & draws.one_of(
            limits.free & ~state.masks
        )
        masks = draws.repair(objective, state.masks ^ (flips & (state.step > 0)))
        batch_size = objective.batch_size(objective.fit_cost)
        trial = map_in_batches(objective.evaluate, batch_size, masks, state.warm, limits.feasible(masks))

        rise = trial.score - state.scores
        uphill = objective.better(state.scores, trial.score) & jnp.isfinite(rise)
        seen = jnp.where(uphill, jnp.log(rise) - state.log_rise, 0.0).sum() / jnp.maximum(uphill.sum(), 1)
        log_rise = state.log_rise + seen * jnp.where(state.step < 5, 1.0, 0.05)
        length = self._cooling(objective)
        temperature = 0.5 * jnp.exp(log_rise) * 0.01 ** (state.step % length / length)
        accept = (rise < -temperature * jnp.log(draws.uniform(count))) | jnp.isinf(state.scores)

        kept = choose(accept, (masks, trial.score, trial.warm), (state.masks, state.scores, state.warm))
        best, over = jnp.minimum(state.best, trial.score), (state.step + 1) % length == 0
        after = State(*kept, jnp.where(over, jnp.inf, best), log_rise, state.step + 1)
        return after, Report(masks, trial.score, count, jnp.where(over, best, jnp.inf))

    def stop(self, objective: Objective, state: State, progress: Progress) -> Int[Array, ""]:
        return until_starts_agree(progress, len(state.masks) // 4 + 1, 2 * self._cooling(objective))

    def _cooling(self, objective: Objective) -> Array | int:
        return 50 + 20 * objective.free.sum(dtype=jnp.int32) if self.cooling is None else self.cooling
