"""When a search stops: the rules that methods share, and the limits that hold for all of them."""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxsel.objective.constraints import Constraints
from jaxsel.objective.criteria import Criterion
from jaxsel.options import Settings
from jaxsel.search.catalogue import Stop


class Progress(NamedTuple):
    step: Int[Array, ""]
    best: Float[Array, ""]
    stall: Int[Array, ""]
    """Steps since the best score fell."""
    starts: Int[Array, ""]
    agreed: Int[Array, ""]
    """How many of the starts ended at the best score."""
    columns: Int[Array, ""]
    """Of the best subset."""


class Limits(NamedTuple):
    """The driver tests these after every step, whatever the method. Only the clock is left to the host."""

    target: Any
    """A score that is good enough."""
    columns: Any
    """A best subset with more than these may be held back by the objective's slots."""

    @classmethod
    def of(cls, settings: Settings, criterion: Criterion, constraints: Constraints, columns: int) -> Self:
        wanted = settings.stop_at
        target = -np.inf if wanted is None else criterion.reaching(wanted, int(constraints.most_columns))
        return cls(np.float64(target), np.int32(columns))

    def reached(self, progress: Progress, otherwise: Array) -> Int[Array, ""]:
        # A random start may be large too, but it does not stay the best for two steps.
        full = (progress.columns > self.columns) & (progress.stall >= 2)
        return jnp.where(
            progress.best <= self.target, Stop.STOP_AT, jnp.where(full, Stop.OUT_OF_SLOTS, otherwise)
        )


def until_starts_agree(progress: Progress, agreement: int | Array, patience: int | Array) -> Int[Array, ""]:
    """Stop soon if the starts are unanimous; each one that ends elsewhere asks for more that agree."""
    needed = jnp.minimum(agreement + 2 * (progress.starts - progress.agreed), 4 * agreement)
    tired = jnp.where(progress.stall >= patience, Stop.NO_IMPROVEMENT, Stop.NOT_YET)
    return jnp.where(progress.agreed >= needed, Stop.STARTS_AGREED, tired)
