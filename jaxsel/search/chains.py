"""What the methods that walk from neighbour to neighbour share: fresh starts and effort."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxsel.arrays import pytree, static
from jaxsel.machine.tuning import by_cost
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.objective import Objective
from jaxsel.search.base import Method
from jaxsel.search.draws import Draws
from jaxsel.search.stopping import Progress, until_starts_agree


@pytree
class Chains(Method):
    """Independent starts in a batch, until enough agree or the best score stops falling."""

    chains: int | None = static(default=None)
    agreement: int | None = None
    """How many starts must end at the best score, if none ends elsewhere."""
    patience: int | None = None
    """Steps without a better score after which the search gives up."""

    def count(self, objective: Objective) -> int:
        return self.chains or by_cost(objective.tuning.chains, objective.move_cost)

    def stop(self, objective: Objective, state: object, progress: Progress) -> Int[Array, ""]:
        chains, cost = self.count(objective), objective.move_cost
        # Counts of hits are rugged, and an iterative model's are only estimated, so both take more starts.
        rugged, exact = objective.criterion.counts_hits, objective.model.closed_form
        agreement = (64 if exact else 128) if rugged else max(chains, 16 if cost < 2e-5 else 2)
        seconds = (objective.tuning.hits_patience if rugged else objective.tuning.patience).of(exact)
        patience = int(min(max(seconds / (min(chains, 8) * cost), 60), 3000))
        return until_starts_agree(
            progress,
            agreement if self.agreement is None else self.agreement,
            patience if self.patience is None else self.patience,
        )


def first_starts(objective: Objective, draws: Draws, start: Mask, count: int) -> Masks:
    """`start`, the greedy start, and random subsets."""
    masks = fresh_starts(objective, draws, jnp.full(count, objective.slots))
    return masks.at[min(1, count - 1)].set(objective.forced).at[0].set(start)


def fresh_starts(objective: Objective, draws: Draws, sizes: Int[Array, " chains"]) -> Masks:
    """Random subsets of up to a little over these sizes. Greedy adds complete those that are too small."""
    most = jnp.minimum(sizes + 2, 0.75 * objective.constraints.room)
    return draws.subsets(objective, 1 + draws.uniform(len(sizes)) * most, complete=False)


def cold(objective: Objective, count: int) -> Float[Array, "chains W"]:
    return jnp.tile(objective.cold, (count, 1))
