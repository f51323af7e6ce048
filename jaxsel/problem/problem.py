"""From a design and the settings to objectives: the criterion resolved, the limits checked, arrays sized."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import jax
import numpy as np

from jaxsel.arrays import bucket
from jaxsel.data.design import Design
from jaxsel.data.limits import check_memory, uses_gram
from jaxsel.data.names import counted, listing
from jaxsel.kernels.elimination import whiten
from jaxsel.kernels.splits import Split, gram_of
from jaxsel.kernels.standardise import standardise
from jaxsel.machine.devices import Device, is_accelerator, spare_memory
from jaxsel.models.base import Model
from jaxsel.models.lda import Discriminant
from jaxsel.models.linear import Linear
from jaxsel.models.logistic import Logistic
from jaxsel.objective import criteria
from jaxsel.objective.criteria import Criterion
from jaxsel.objective.objective import Objective
from jaxsel.options import Settings

FIRST_SLOTS = 32
MOST_FITTED = 2047
"""Columns in one subset. A fit's cost grows with the cube."""


def slots_holding(columns: int) -> int:
    return max(8, bucket(columns + 1, least_step=4, per_octave=2))


class Problem:
    """What is to be minimised over which subsets. Build and use it inside `devices.computing_on`."""

    def __init__(self, design: Design, settings: Settings, device: Device, searching: bool = True) -> None:
        self.design, self.settings, self.device = design, settings, device
        self.accelerated = is_accelerator(device)
        self.counts_hits = settings.criterion == "accuracy"
        if self.counts_hits and design.model == "linear":
            raise ValueError('criterion="accuracy" needs two classes and model="logistic" or model="lda"')
        self.keeps_rows = design.model == "logistic" or self.counts_hits
        self._check_memory()
        self.data = standardise(design, self.keeps_rows)
        self.n = np.array([split.n for split in self.data.splits])
        self.widths = np.bincount(design.group_index)
        self.grouped = len(self.widths) < len(design.group_index)
        varies = np.bincount(design.group_index, self.data.scale > 0) > 0
        self.forced, self.free = design.forced, ~design.forced & ~design.barred & varies
        self.usable_columns = int(self.widths @ (self.forced | self.free))
        self.name = self._criterion_name()
        self.smallest, self.largest = self._size_limits()
        self.cap: int | None = None
        """The most fitted columns that `ebic` may have on a wide table."""
        self.criterion = self._criterion()
        self._objectives: dict[int, Objective] = {}
        self.memo: dict[Any, Any] = {}
        if searching:
            self._check_searchable()

    def but(self, **changes: Any) -> "Problem":
        """The same data with other limits, another criterion or other settings."""
        assert changes.keys() <= {"cap", "smallest", "criterion", "settings"}
        other = copy.copy(self)
        vars(other).update(changes, _objectives={}, memo={})
        vars(other).pop("most_columns", None)
        return other

    def holding(self, subset: Sequence[int]) -> "Problem":
        """With a cap that this subset is within."""
        return (
            self.but(cap=self.width(subset))
            if self.cap is not None and self.cap < self.width(subset)
            else self
        )

    def allows(self, subset: Sequence[int]) -> bool:
        """Whether a subset of included and free variables keeps to the limits on size."""
        return self.smallest <= len(subset) <= self.largest and self.width(subset) <= self.most_columns

    def _widest(self, size: int) -> int:
        """The most columns that a subset of this size can have."""
        room = size - int(self.forced.sum())
        free = np.sort(self.widths[self.free])[::-1][:room].sum() if self.grouped else room
        return int(self.widths @ self.forced + free)

    @cached_property
    def most_columns(self) -> int:
        most = self._widest(self.largest)
        if not self.grouped:
            most = min(most, max(len(self.design.y) - 1, self.smallest))
        return min(most, MOST_FITTED, most if self.cap is None else self.cap)

    def column_limit(self, slots: int) -> int:
        """Past this many columns the best subset may be held back by the number of slots."""
        if slots > self.most_columns:
            return slots
        return slots - 1 - max(8, slots // 8, int(self.widths[self.free].max(initial=0)))

    def slots_for(self, columns: int = 0) -> int:
        """Few slots make every step cheap, so a search gets as many as its subsets turn out to need."""
        enough = slots_holding(max(self.most_columns, columns))
        if self.settings.size is not None and (enough <= 128 or self.name == "loss"):
            return enough
        slots, needed = FIRST_SLOTS, max(columns, self._widest(self.smallest))
        while slots < enough and self.column_limit(slots) < needed:
            # Without a full model to show the size, a search compiles for every count on its way.
            slots = 2 * slots if self.data.splits[0].gram is None and slots < 128 else slots_holding(slots)
        return min(slots, enough)

    def columns_of(self, variables: Sequence[int] | np.ndarray) -> np.ndarray:
        """In the table's order."""
        variables = np.asarray(variables, int)
        return np.flatnonzero(np.isin(self.design.group_index, variables)) if self.grouped else variables

    def width(self, subset: Sequence[int]) -> int:
        """How many columns these variables have."""
        return int(self.widths[list(subset)].sum()) if self.grouped else len(subset)

    def whitening(self, columns: np.ndarray) -> np.ndarray:
        """The matrix that makes these columns orthonormal, with zeros for those that add nothing."""
        return whiten(gram_of(self.data.splits[0], columns), aliased=self.aliased)

    @cached_property
    def aliased(self) -> bool:
        """Whether some variable has several columns, and some column depends on the others, or nearly."""
        train = self.data.splits[0]
        if not self.grouped or train.gram is None or self.usable_columns >= len(self.design.y):
            return self.grouped
        rotation = whiten(gram_of(train, self.columns_of(np.flatnonzero(self.forced | self.free))))
        return bool((rotation.diagonal() == 0).any() or (rotation**2).sum(axis=1).max(initial=0) > 1e9)

    @cached_property
    def _forced_rank(self) -> int:
        return int((self.whitening(self.columns_of(np.flatnonzero(self.forced))).diagonal() > 0).sum())

    def objective(self, slots: int) -> Objective:
        """Over all the variables."""
        if slots not in self._objectives:
            self._objectives[slots] = self.assemble(self._whole_model, np.arange(len(self.widths)), slots)
        return self._objectives[slots]

    @cached_property
    def _whole_model(self) -> Model:
        # To the default device, unnamed: arrays that are tied to one compile apart from those that are not.
        return jax.device_put(self.model_on_host(self.data.splits))

    def model_on_host(self, splits: tuple[Split, ...]) -> Model:
        if self.design.model == "logistic":
            return Logistic(splits, self.counts_hits, not self.accelerated)
        variance = self.data.y_deviation**2
        if self.design.model == "linear":
            return Linear(splits, variance)
        share = self.data.y_centre
        odds = math.log(share / (1 - share)) * (self.settings.priors == "empirical")
        return Discriminant(splits, variance, self.counts_hits, positive_share=share, prior_log_odds=odds)

    def assemble(self, model: Model, variables: np.ndarray, slots: int) -> Objective:
        """The objective of a model of these variables' columns, which scores as it would among them all."""
        columns = len(model.splits[0].xy)
        whole = len(variables) == len(self.widths)
        length = bucket(len(variables) + 1) if self.grouped and whole else columns

        def padded(values: np.ndarray, fill: int = 0, length: int = length) -> np.ndarray:
            return np.append(values, np.full(length - len(values), fill, values.dtype))

        widths = self.widths[variables].astype(np.int32)
        group_index = np.repeat(np.arange(len(variables), dtype=np.int32), widths) if self.grouped else None
        arrays: dict[str, Any] = {
            "forced": padded(self.forced[variables]),
            "free": padded(self.free[variables]),
            "smallest": np.int32(self.smallest),
            "largest": np.int32(self.largest),
            "most_columns": np.int32(min(self.most_columns, slots - 1)),
            "group_index": None if group_index is None else padded(group_index, length - 1, columns),
            "widths": None if group_index is None else padded(widths),
            "cutoff": np.full(slots, np.inf),
            "overlap": np.int32(max(self.forced.sum() - self._forced_rank, 0)),
        }
        arrays |= {
            "model": replace(model, aliased=self.aliased),  # type: ignore[type-var]
            "criterion": self.criterion_up_to(slots),
        }
        objective = Objective(**arrays, slots=slots, accelerated=self.accelerated)
        # On a CPU, passing small NumPy arrays at each call is quicker than placing them once.
        return jax.device_put(objective) if self.accelerated else objective

    def criterion_up_to(self, size: int) -> Criterion:
        """The criterion, with its table of penalties for subsets of up to this size."""
        free, forced = int(self.free.sum()), int(self.forced.sum())
        chosen = np.clip(np.arange(size + 1) - forced, 0, free).tolist()
        per_size = np.array([2 * log_choose(free, s) if self.name == "ebic" else 0.0 for s in chosen])
        return replace(self.criterion, per_size=per_size)  # type: ignore[arg-type]

    def _criterion_name(self) -> str:
        criterion = self.settings.criterion
        if callable(criterion):
            name = getattr(criterion, "__name__", "")
            return name if name.isidentifier() and name not in criteria.NAMES else "custom"
        if criterion == "auto":
            return criteria.automatic(self.n[0], int(self.free.sum()), self.usable_columns)
        return criterion

    def _criterion(self) -> Criterion:
        design, n, weight = self.design, self.n, self.settings.validation_weight
        if weight is not None and len(n) == 1:
            raise ValueError("validation_weight= needs validation rows: give validation= too")
        if design.model == "lda" and len(n) > 1 and not self.counts_hits:
            held = design.y[design.validation & (design.weights > 0)]
            if held.min() == held.max():
                raise ValueError("Wilks' lambda needs both classes among the validation rows")
        criterion = self.settings.criterion
        return Criterion.of(criterion if callable(criterion) else self.name, design.model, n, weight)

    def _size_limits(self) -> tuple[int, int]:
        forced, available = int(self.forced.sum()), int((self.forced | self.free).sum())
        smallest, largest = self.settings.size or (0, available)
        if largest < forced:
            raise ValueError(
                f"include= names {counted(forced, 'variable')}, more than size= allows ({largest})"
            )
        # Constant and excluded columns may leave a range's upper end out of reach.
        if smallest > available or largest > max(available, len(self.design.inputs)):
            raise ValueError(
                f"size= asks for {largest:,} variables, but there are {available:,} to choose from"
            )
        return max(smallest, forced), min(largest, available)

    def _check_searchable(self) -> None:
        n, columns, sized = self.n[0], self.usable_columns, self.settings.size is not None
        if n < 2:
            raise ValueError(
                f"weights= are frequencies, and these sum to {n:.3g}: scale them to a mean of one, "
                'or use weight_kind="relative"'
            )
        if self.name in ("loss", "accuracy") and not sized and len(self.n) == 1:
            raise ValueError(
                f'criterion="{self.name}" never gets worse with more variables: give size= or validation='
            )
        if self.smallest > min(n - 1, MOST_FITTED):
            limit = (
                f"{n:,.0f} training rows can fit" if n - 1 < MOST_FITTED else f"the limit of {MOST_FITTED:,}"
            )
            raise ValueError(f"size= or include= asks for {self.smallest:,} variables, more than {limit}")
        if self.name in ("aic", "aicc", "bic") and not sized and columns >= min(0.9 * n, n - 2):
            raise ValueError(
                f"{self.name} has no meaningful minimum with {columns:,} columns on {n:,.0f} training "
                'rows, since large subsets fit exactly: give size=, or use criterion="ebic"'
            )
        # A factor may overlap with the other included variables: the penalty then counts their rank.
        single = np.flatnonzero(self.forced & (self.widths == 1))
        if idle := single[self.whitening(self.columns_of(single)).diagonal() == 0].tolist():
            names = listing([self.design.variable_name(variable) for variable in idle])
            raise ValueError(
                f"include= names {names}, which adds nothing to the other included variables, or too "
                "little to fit"
            )
        if self.name == "ebic" and not sized and columns > n / 2:
            self.cap = int(self.widths @ self.forced) + max(1, int(n / math.log(max(n * columns, 3))))

    def _check_memory(self) -> None:
        rows, columns = self.design.x.shape
        if self.keeps_rows or not uses_gram(rows, columns):
            check_memory(rows, columns)
            if (needed := 2 * 8 * rows * columns) > (spare := spare_memory(self.device)):
                raise ValueError(
                    f"{rows:,} rows by {columns:,} columns need {needed / 1e9:,.1f} GB; the device has "
                    f'{spare / 1e9:,.1f} GB free; use device="cpu"'
                )


def log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
