"""The numeric problem that a table poses: rows fixed, columns encoded, names kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Name = str | int
Variables = tuple[int, ...]
"""A subset, in rising order."""


@dataclass(frozen=True, eq=False)
class Design:
    """A table ready to search.

    An *input* is a column of the user's table, a *column* is one of `x`, and a *variable* is what a
    search switches on or off: a numeric input, a categorical input's indicators, or a group.
    """

    x: np.ndarray
    """Rows by columns, finite, of any real dtype and order. A plain array is not copied."""
    y: np.ndarray
    """Float64; 1 for the positive class and 0 for the other."""
    weights: np.ndarray
    """Float64 frequencies."""
    validation: np.ndarray
    """True for the rows that are held out of the fit."""
    group_index: np.ndarray
    """Each column's variable, in non-decreasing order."""
    source: np.ndarray
    """Each column's position in `inputs`."""
    forced: np.ndarray
    """True for the variables that are in every subset."""
    barred: np.ndarray
    """True for the variables that are in none, such as constant ones."""
    inputs: Sequence[Name]
    """Every column of the user's table, used or not; a range for an array."""
    levels: Mapping[int, Any]
    """The level that each indicator column stands for; None if it marks gaps."""
    groups: Mapping[int, Name]
    """The name of each variable that is a group."""
    target: str
    classes: tuple[Any, Any] | None
    """The user's labels for 0 and 1, as plain Python values. Several labels as 0 read "not <label>"."""
    set_aside: Mapping[Name, str]
    """The inputs that are not candidates, each with the reason. Those the user excluded are not listed."""
    notes: tuple[str, ...]
    """Sentences on what else was done to the table."""
    categories: Mapping[int, tuple[Any, ...]] = field(default_factory=dict)
    """The levels of each categorical input, by position: the reference first, None for a missing cell."""
    merged: Mapping[int, Mapping[Any, Any]] = field(default_factory=dict)
    """By position, the levels that were respelt or pooled, each with the one that it counts as."""
    unfitted: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    """By position, the places in `categories` of the levels that no training row has."""
    holes: Mapping[int, np.ndarray] = field(default_factory=dict)
    """By column, the rows that lacked a number and hold the training median instead."""

    def variable_name(self, variable: int) -> Name:
        first = np.searchsorted(self.group_index, variable)
        return self.groups.get(variable, self.inputs[self.source[first]])

    def support(self, variables: Sequence[int] | np.ndarray) -> np.ndarray:
        """Positions in `inputs` of the given variables, in the table's order."""
        starts, ends = (np.searchsorted(self.group_index, variables, side) for side in ("left", "right"))
        return np.array(sorted({i for a, b in zip(starts, ends, strict=True) for i in self.source[a:b]}), int)
