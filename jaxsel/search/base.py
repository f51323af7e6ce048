"""What a search method is."""

from dataclasses import fields
from enum import IntEnum
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxsel.machine.clock import OutOfTime
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.objective import Objective, Scores


class Stop(IntEnum):
    NOT_YET = 0
    NO_IMPROVEMENT = 1
    STARTS_AGREED = 2
    FINISHED = 3
    PROVEN = 4
    STOP_AT = 5
    TIME_LIMIT = 6
    INTERRUPTED = 7
    OUT_OF_SLOTS = 8
    """The best subset nearly fills the objective's slots, so the search goes on with more."""

    @classmethod
    def cut_by(cls, end: OutOfTime) -> "Stop":
        return cls.INTERRUPTED if end.interrupted else cls.TIME_LIMIT


class Report(NamedTuple):
    """The subsets that a step offers for the record. Those that score infinity are ignored."""

    masks: Masks
    scores: Scores
    evaluations: Int[Array, ""] | int
    ended: Float[Array, " chains"] | None = None
    """The best score of each independent start that ended in this step, and infinity for the rest."""
    unconverged: Int[Array, ""] | int = 0
    """How many subsets an exact search could not score. A single one leaves its proof open."""


class Progress(NamedTuple):
    step: Int[Array, ""]
    best: Float[Array, ""]
    stall: Int[Array, ""]
    """Steps since the best score fell."""
    starts: Int[Array, ""]
    agreed: Int[Array, ""]
    """How many of the starts ended at the best score."""


class Method:
    """A search: subclass it as a pytree, whose fields are the settings, and give it `init` and `step`."""

    name: ClassVar[str] = "custom"
    climbs: ClassVar[bool] = False
    """Whether it ends at a local optimum, and so can search a wide table through working sets."""

    @property
    def exhausts(self) -> tuple[str, ...]:
        """The kinds of move that no longer help where it ends. Where it only ranks them, they are checked."""
        return ("add", "drop", "exchange", "pair") if self.climbs else ()

    def init(self, objective: Objective, key: PRNGKeyArray, start: Mask) -> Any:
        """The first state. `start` is a subset to begin from: `objective.forced`, unless more is known."""
        raise NotImplementedError

    def step(self, objective: Objective, state: Any, key: PRNGKeyArray) -> tuple[Any, Report]:
        raise NotImplementedError

    def stop(self, objective: Objective, state: Any, progress: Progress) -> Int[Array, ""]:
        return jnp.where(progress.stall >= 100, Stop.NO_IMPROVEMENT, Stop.NOT_YET)

    def check(self) -> None:
        """Refuse a count that is not a positive whole number. When built, a setting may be a tracer."""
        for field in fields(self):  # type: ignore[arg-type]
            value, least = getattr(self, field.name), 2 if field.name == "population" else 1
            counts = field.type in (int, int | None) and value is not None
            if counts and not (isinstance(value, Integral) and int(value) >= least):
                raise ValueError(
                    f"{type(self).__name__}'s {field.name} must be a whole number from {least} up"
                )
            if field.type is bool and not isinstance(value, bool):
                raise ValueError(f"{type(self).__name__}'s {field.name} must be true or false")


def until_starts_agree(progress: Progress, agreement: int | Array, patience: int | Array) -> Int[Array, ""]:
    """Stop soon if the starts are unanimous; each one that ends elsewhere asks for more that agree."""
    needed = jnp.minimum(agreement + 2 * (progress.starts - progress.agreed), 4 * agreement)
    tired = jnp.where(progress.stall >= patience, Stop.NO_IMPROVEMENT, Stop.NOT_YET)
    return jnp.where(progress.agreed >= needed, Stop.STARTS_AGREED, tired)
