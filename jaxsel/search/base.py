"""What a search method is."""

from dataclasses import fields
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxsel.arrays import by_name, from_names
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.evaluation import Scores
from jaxsel.objective.objective import Objective
from jaxsel.search.catalogue import Stop
from jaxsel.search.stopping import Progress


class Report(NamedTuple):
    """The subsets that a step offers for the record. Those that score infinity are ignored."""

    masks: Masks
    scores: Scores
    evaluations: Int[Array, ""] | int
    ended: Float[Array, " chains"] | None = None
    """The best score of each independent start that ended in this step, and infinity for the rest."""
    unconverged: Int[Array, ""] | int = 0
    """How many subsets an exact search could not score. A single one leaves its proof open."""


class Method:
    """A search: subclass it as a pytree, whose fields are the settings, and give it `init` and `step`."""

    name: ClassVar[str] = "custom"
    climbs: ClassVar[bool] = False
    """Whether it ends at a local optimum, and so can search a wide table through working sets."""
    scans_neighbours: ClassVar[bool] = True
    """False if it draws its moves at random, and so among thousands of variables would try only noise."""
    starts_full: ClassVar[bool] = False
    """Whether its `start` is the model of all the variables."""
    always_checked: ClassVar[bool] = False
    """Whether its answer gets the last check even where it took no shortcut."""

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

    def briefly(self, objective: Objective) -> "Method":
        """The form to run on a working set, which the next one will correct."""
        return self

    def without_proof(self) -> "Method":
        """What it runs where a proof would be too dear, or would mislead."""
        return self

    def reported(self, proven: bool) -> str:
        """The name that a result gives it."""
        return self.name

    @property
    def topic(self) -> str:
        """A saved state is offered only to a method of the same topic."""
        return self.name

    def save(self, state: Any) -> dict[str, Any]:
        """The arrays that a checkpoint keeps, by name."""
        return by_name(state)

    def restore(self, fresh: Any, saved: dict[str, Any]) -> Any:
        """The state that `save` stored, given what `init` returns; or None if it does not fit that."""
        return from_names(fresh, saved)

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
