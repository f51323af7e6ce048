"""The options that say what is best and when to stop, checked before anything is computed."""

import difflib
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from jaxsel.objective import criteria


@dataclass(frozen=True)
class Settings:
    criterion: str | Callable[[criteria.Fit], Any] = "auto"
    size: Any = None
    validation_weight: float | None = None
    priors: str = "equal"
    top: int = 10
    time_limit: float | None = None
    stop_at: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.criterion):
            object.__setattr__(
                self, "criterion", one_of("criterion", self.criterion, ("auto", *criteria.NAMES))
            )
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
