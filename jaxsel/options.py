"""The one list of options. `select`, the estimators and the command line take their parameters from it."""

import difflib
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any


def _option(default: Any, meaning: str) -> Any:
    """In `meaning`, {models}, {criteria} and {methods} stand for the names in each catalogue."""
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """Columns and rows"""

    include: Any = _option((), "Columns that are in every subset.")
    exclude: Any = _option((), "Columns that are in none.")
    categorical: Any = _option((), "Numeric columns to treat as categories.")
    groups: Mapping[Any, Any] | None = _option(
        None, "By name, sets of columns that enter and leave together."
    )
    validation: Any = _option(None, "Rows to score but not fit, or a fraction of them to draw with the seed.")
    weights: Any = _option(None, "How much each row counts.")
    weight_kind: str = _option(
        "auto",
        "frequency if weights count equal rows; relative scales them to a mean of one; auto takes fractions "
        "as relative and small whole numbers as frequencies, and otherwise asks.",
    )
    positive: Any = _option(None, "The class to set against all others.")
    missing: str | None = _option("fill", "For a missing number: fill (and mark), drop-rows or drop-columns.")
    pool: bool = _option(True, "Pool a factor's rare levels, and merge those that differ in letter case.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What is best, and when to stop"""

    model: Any = _option("auto", "{models}; auto is logistic for two distinct values, else linear.")
    criterion: Any = _option("auto", "{criteria}; auto is bic with few columns for the rows, else ebic.")
    size: Any = _option(None, "How many variables to choose, or the least and the most.")
    validation_weight: float | None = _option(None, "The validation rows' share of the score.")
    priors: str = _option("equal", "For lda, empirical moves the cut by the classes' shares.")
    top: int = _option(10, "How many of the best subsets to keep.")
    time_limit: float | None = _option(None, "Seconds for a whole search, compilation included.")
    stop_at: float | None = _option(None, "A score that is good enough.")

    def __post_init__(self) -> None:
        object.__setattr__(self, "priors", one_of("priors", self.priors, ("equal", "empirical")))
        if self.size is not None:
            object.__setattr__(self, "size", _size_limits(self.size))
        if not (is_whole(self.top) and 1 <= self.top <= 10_000):
            raise ValueError(f"top= must be a whole number from 1 to 10,000, not {self.top!r}")
        for name, low, high, wanted in (
            ("validation_weight", 0, 1, "a number from 0 to 1"),
            ("time_limit", 1e-300, math.inf, "a positive number of seconds"),
            ("stop_at", -1e300, 1e300, "a finite score"),
        ):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and low <= value <= high):  # type: ignore[operator]
                raise ValueError(f"{name}= must be {wanted}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Running"""

    method: Any = _option("auto", "{methods}; with settings, jaya:population=50.")
    seed: int = _option(0, "One seed gives one result, on one device and version.")
    checkpoint: Any = _option(None, "A file to save the search in, and to resume it from.")
    progress: bool | None = _option(None, "Show progress. By default it shows on a terminal after a second.")
    device: Any = _option(None, "cpu, cuda, or one device such as cuda:1.")


@dataclass(frozen=True, kw_only=True)
class Options(RunOptions, TableOptions, Settings):
    """All of them."""


def taken(kind: type, given: dict[str, Any]) -> Any:
    """Move the options of one kind out of those given."""
    return kind(**{option.name: given.pop(option.name) for option in fields(kind) if option.name in given})


def one_of(option: str, value: Any, names: Collection[str]) -> str:
    if isinstance(value, str) and value.strip().lower() in names:
        return value.strip().lower()
    near = difflib.get_close_matches(str(value).lower(), list(names), 1)
    hint = f"; did you mean {near[0]!r}?" if near else ""
    raise ValueError(f"{option}= must be one of {', '.join(names)}, not {value!r}{hint}")


def is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_seed(seed: Any) -> int:
    if not is_whole(seed) or seed < 0:
        raise ValueError(f"seed= must be a whole number, zero or more, not {seed!r}")
    return int(seed)


def _size_limits(size: Any) -> tuple[int, int]:
    limits = tuple(size) if isinstance(size, tuple | list) else (size, size)
    if len(limits) != 2 or not all(is_whole(limit) for limit in limits) or not 0 <= limits[0] <= limits[1]:
        raise ValueError(f"size= must be a count of variables, or the least and the most, not {size!r}")
    return int(limits[0]), int(limits[1])
