"""When a search stops: the rules that methods share, and the limits that hold for all of them."""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxsel.objective.constraints import Constraints
from jaxsel.objective.criteria import Criterion
from jaxsel.objective.objective import Objective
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

    @classmethod
    def first(cls) -> "Progress":
        return cls._make(jnp.float64(jnp.inf) if name == "best" else jnp.int32(0) for name in cls._fields)

    def after(self, objective: Objective, report: Any) -> "Progress":
        """One step on, given that step's `Report`."""
        lowest, leader = report.scores.min(), report.masks[report.scores.argmin()]
        improved, best = objective.better(lowest, self.best), jnp.minimum(lowest, self.best)
        ended = jnp.full(1, jnp.inf) if report.ended is None else report.ended
        agreeing = (jnp.isfinite(ended) & ~objective.better(best, ended)).sum(dtype=jnp.int32)
        return Progress(
            step=self.step + 1,
            best=best,
            stall=jnp.where(improved, 0, self.stall + 1),
            starts=self.starts + jnp.isfinite(ended).sum(dtype=jnp.int32),
            agreed=jnp.where(improved, 0, self.agreed) + agreeing,
            columns=jnp.where(improved, objective.constraints.columns(leader), self.columns),
        )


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
