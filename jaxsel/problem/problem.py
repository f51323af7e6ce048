"""What is to be minimised over which subsets, and its objective with as many slots as a search needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial, wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, proxy

import jax
import numpy as np

from jaxsel.arrays import bucket
from jaxsel.data.design import Design, Variables
from jaxsel.kernels.splits import Standardised
from jaxsel.machine.devices import Device
from jaxsel.machine.tuning import Tuning
from jaxsel.models.base import Model
from jaxsel.objective.constraints import Constraints
from jaxsel.objective.criteria import Criterion
from jaxsel.objective.objective import Objective
from jaxsel.options import Settings

FIRST_SLOTS = 32

T = TypeVar("T")


def slots_holding(columns: int) -> int:
    return max(8, bucket(columns + 1, least_step=4, per_octave=2))


@dataclass(frozen=True, eq=False)
class Problem:
    """All in NumPy, but for its objectives. Use it inside `devices.computing_on`."""

    data: Standardised
    settings: Settings
    model: Model
    criterion: Criterion
    criterion_name: str
    limits: Constraints
    """Those that the user and the table set, before any cap."""
    device: Device
    tuning: Tuning
    placed: Callable[[], Model]
    """The model on the device. It is put there on first use, once for all the copies of this problem."""
    cap: int | None = None
    """The most fitted columns that a subset may have, where noise would otherwise fill it."""

    @property
    def design(self) -> Design:
        return self.data.design

    @cached_property
    def constraints(self) -> Constraints:
        return self.limits if self.cap is None else self.limits.capped(self.cap)

    @property
    def most_columns(self) -> int:
        return int(self.constraints.most_columns)

    def masks(self, subsets: Sequence[Variables]) -> np.ndarray:
        return as_masks(subsets, len(subsets), len(self.limits.free))

    def allows(self, subset: Variables) -> bool:
        return bool(self.constraints.feasible(self.masks([subset])[0]))

    def column_limit(self, slots: int) -> int:
        """Past this many columns the best subset may be held back by the number of slots."""
        if slots > self.most_columns:
            return slots
        return slots - 1 - max(8, slots // 8, int(self.data.widths[self.data.free].max(initial=0)))

    def slots_for(self, columns: int = 0) -> int:
        """Few slots make every step cheap, so a search gets as many as its subsets turn out to need."""
        enough = slots_holding(max(self.most_columns, columns))
        if self.settings.size is not None and (enough <= 128 or self.criterion.favours_size):
            return enough
        slots, needed = FIRST_SLOTS, max(columns, self.data.widest(int(self.limits.smallest)))
        while slots < enough and self.column_limit(slots) < needed:
            # With no Gram matrix the size cannot be foreseen, and each count tried is another compilation.
            slots = 2 * slots if self.data.splits[0].gram is None and slots < 128 else slots_holding(slots)
        return min(slots, enough)

    def objective(self, slots: int | None = None) -> Objective:
        """Over all the variables; by default, with the slots that a search begins with."""
        return self._objectives(slots or self.slots_for())

    @cached_property
    def _objectives(self) -> Callable[[int], Objective]:
        return cache(partial(Problem.assemble, proxy(self), self.placed(), None))

    def assemble(self, model: Model, variables: np.ndarray | None, slots: int) -> Objective:
        """The objective of a model of these variables' columns, which scores as it would among them all."""
        constraints, columns, group_index = self.constraints.capped(slots - 1), len(model.splits[0].xy), None
        if variables is not None and (len(variables) < len(self.data.widths) or not self.data.grouped):
            constraints = constraints.among(variables, columns)
        if constraints.widths is not None:
            places = np.repeat(np.arange(len(constraints.free), dtype=np.int32), constraints.widths)
            group_index = np.pad(places, (0, columns - len(places)), constant_values=constraints.nothing)
        overlap = np.int32(max(len(self.data.included) - self.data.included_rank, 0))
        parts: list[Any] = [
            replace(model, aliased=self.data.aliased),
            self.criterion_up_to(slots),
            constraints,
            group_index,
            np.full(slots, np.inf),
            overlap,
        ]
        objective = Objective(*parts, slots=slots, tuning=self.tuning)
        # On a CPU, passing small NumPy arrays at each call is quicker than placing them once.
        return objective if self.device.platform == "cpu" else jax.device_put(objective)

    def criterion_up_to(self, size: int) -> Criterion:
        return self.criterion.up_to(
            size, len(self.data.included), len(self.data.usable) - len(self.data.included)
        )


def as_masks(subsets: Sequence[Sequence[int]], count: int, length: int) -> np.ndarray:
    masks = np.zeros((count, length), bool)
    for mask, subset in zip(masks, subsets, strict=False):
        mask[list(subset)] = True
    return masks


def remembered(function: Callable[..., T]) -> Callable[..., T]:
    """Keep each problem's last result of a function of it and a subset; any other arguments are only hints.

    The runs of a sweep mostly end at one subset, and so share the work on it.
    """
    last: WeakKeyDictionary[Problem, tuple[Variables, T]] = WeakKeyDictionary()

    @wraps(function)
    def recall(problem: Problem, subset: Variables, *hints: Any) -> T:
        if (known := last.get(problem)) is None or known[0] != subset:
            known = last[problem] = subset, function(problem, subset, *hints)
        return known[1]

    return recall
