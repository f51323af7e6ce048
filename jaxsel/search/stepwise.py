"""The classical baselines: forward, backward and stepwise selection."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxsel.arrays import choose, pytree, static
from jaxsel.objective.constraints import Mask
from jaxsel.objective.objective import Objective
from jaxsel.search.base import Method, Report
from jaxsel.search.catalogue import Stop
from jaxsel.search.stopping import Progress

DIRECTIONS = {"forward": "forward", "backward": "backward", "both": "stepwise"}


class State(NamedTuple):
    mask: Mask
    warm: Float[Array, " W"]
    record: Float[Array, " slots"]
    """The best score met at each size."""
    retreating: Bool[Array, ""]
    finished: Bool[Array, ""]


@pytree
class Stepwise(Method):
    """Add or drop the best single variable while that lowers the criterion, as R's `step` does.

    Where the size is fixed or the criterion is the loss, no drop lowers it. There `"both"` follows each
    add with the drops that give a better subset than any it has met of that size.
    """

    direction: str = static(default="both")

    @property
    def name(self) -> str:  # type: ignore[override]
        return DIRECTIONS[self.direction]

    @property
    def starts_full(self) -> bool:  # type: ignore[override]
        return self.direction == "backward"

    @property
    def exhausts(self) -> tuple[str, ...]:
        return {"forward": ("add",), "backward": ("drop",), "both": ("add", "drop")}[self.direction]

    def check(self) -> None:
        if self.direction not in DIRECTIONS:
            raise ValueError(
                f"Stepwise's direction must be forward, backward or both, not {self.direction!r}"
            )

    def init(self, objective: Objective, key: PRNGKeyArray, start: Mask) -> State:
        record = jnp.full(objective.slots, jnp.inf, jnp.float64)
        return State(start, objective.cold, record, jnp.zeros((), bool), jnp.zeros((), bool))

    def step(self, objective: Objective, state: State, key: PRNGKeyArray) -> tuple[State, Report]:
        guide = objective.by_loss() if objective.criterion.counts_hits else objective
        neighbourhood = guide.neighbourhood(state.mask, state.warm)
        own, size = neighbourhood.own.score, neighbourhood.sizes[-1, -1]
        record = state.record.at[size].min(own)
        adds, drops = neighbourhood.sizes > size, neighbourhood.sizes < size
        by_loss = guide.criterion.favours_size
        floating = (self.direction == "both") & (by_loss | (size <= objective.constraints.smallest))
        retreating = floating & state.retreating

        admitted = {"forward": adds, "backward": drops, "both": adds | drops & ~floating}[self.direction]
        admitted = jnp.where(retreating, drops, admitted & objective.allowed_moves(neighbourhood))
        move = guide.best_move(neighbourhood, admitted, shortlist=_refits(guide))
        obliged = ~objective.constraints.feasible(state.mask) | (by_loss and len(guide.model.splits) == 1)
        moves = guide.better(
            move.score, jnp.where(retreating, record[size - 1], jnp.where(obliged, jnp.inf, own))
        )

        mask, warm = choose(moves, (move.mask, move.warm), (state.mask, neighbourhood.own.warm))
        score = own if guide is objective else objective.evaluate(state.mask, neighbourhood.own.warm).score
        score = jnp.where(objective.constraints.feasible(state.mask), score, jnp.inf)
        evaluations = (admitted & jnp.isfinite(neighbourhood.scores)).sum() + 1
        after = State(mask, warm, record, moves, ~moves & ~retreating)
        return after, Report(state.mask[None], score[None], evaluations)

    def stop(self, objective: Objective, state: State, progress: Progress) -> Int[Array, ""]:
        return jnp.where(state.finished, Stop.FINISHED, Stop.NOT_YET)


FORWARD, BACKWARD = Stepwise("forward"), Stepwise("backward")


def _refits(objective: Objective) -> int:
    """Every flip, as in R, unless they are many or dear. With many rows their ranking is all but exact."""
    return min(len(objective.free), 256, max(12, int(0.1 / objective.fit_cost)))
