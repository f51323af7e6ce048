"""A column as codes into its distinct values, so that text is examined once a value and not once a cell."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from jaxsel.data.names import Directory

PLAIN_MARKS = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "#N/A")
"""In a file these mean "no value" in any column."""

MISSING_MARKS = frozenset(
    {"", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "n.a.", "nan", "null", "none", "nil"}
    | {"missing", "<na>", "\\n", "#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
)
"""Among numbers these mean "no value". Among words, "none" or "-" may well be a level."""

_TRUTHS = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True, eq=False)
class Factor:
    codes: np.ndarray
    """Each row's position in `levels`, or -1 for a missing cell."""
    levels: list[Any]
    """Plain Python values: text without its outer spaces, numbers or booleans."""
    declared: bool = False
    """Whether the column's own type says that it is categorical, and so orders the levels."""

    @classmethod
    def of(cls, column: pd.Series | np.ndarray) -> "Factor":
        column = pd.Series(column)
        if declared := isinstance(column.dtype, pd.CategoricalDtype):
            codes, values = column.cat.codes.to_numpy(), column.cat.categories
        else:
            try:
                codes, values = pd.factorize(column)
            except TypeError:
                codes, values = pd.factorize(column.map(str, na_action="ignore"))
        merged: dict[Any, int] = {}
        plain = (value.strip() if type(value) is str else _plain(value) for value in values.tolist())
        recode = [-1 if level == "" else merged.setdefault(level, len(merged)) for level in plain]
        if len(merged) < len(recode):
            codes = np.array([*recode, -1])[codes]
        return cls(codes.astype(np.intp, copy=False), list(merged), declared)

    def counts(self, weights: np.ndarray) -> np.ndarray:
        """The total weight of each level's rows."""
        return np.bincount(self.codes + 1, weights, len(self.levels) + 1)[1:]

    def on(self, rows: np.ndarray) -> "Factor":
        """The given rows alone, with the levels that occur in them in order: as declared, or else sorted."""
        codes = self.codes[rows]
        occurs = np.zeros(len(self.levels) + 1, bool)
        occurs[codes] = True
        order = np.flatnonzero(occurs[:-1]).tolist()
        if not self.declared:
            order.sort(key=lambda code: _sort_key(self.levels[code]))
        recode = np.full(len(self.levels) + 1, -1)
        recode[order] = np.arange(len(order))
        return Factor(recode.take(codes), [self.levels[code] for code in order], self.declared)

    def with_missing_level(self) -> "Factor":
        if self.codes.min() >= 0:
            return self
        codes = np.where(self.codes < 0, len(self.levels), self.codes)
        return Factor(codes, [*self.levels, None], self.declared)

    @cached_property
    def values(self) -> np.ndarray:
        """Each level as a number, or NaN."""
        return np.array([_number(level) for level in self.levels], np.float64)

    @cached_property
    def words(self) -> np.ndarray:
        """True for the levels that are neither a number nor a mark for a missing one."""
        words = np.isnan(self.values)
        words[words] = [str(self.levels[i]).lower() not in MISSING_MARKS for i in np.flatnonzero(words)]
        return words

    def numbers(self) -> np.ndarray:
        """Each row as a number, or NaN."""
        return np.append(self.values, np.nan)[self.codes]


def match_levels(values: Sequence[Any], levels: Sequence[Any]) -> list[int | None]:
    """Each value's position in `levels`. Where none is equal, 1, 1.0 and "1" match, as do True and "TRUE"."""
    exact = {level: code for code, level in enumerate(levels)}
    loose = {_loose_key(level): code for code, level in enumerate(levels)}
    return [exact.get(value, loose.get(_loose_key(value))) for value in values]


def find_level(typed: Any, levels: Sequence[Any]) -> int | None:
    """The position of a level that someone typed, perhaps as text or in another letter case."""
    [code] = match_levels([typed], levels)
    return Directory([str(level) for level in levels]).find(str(typed)) if code is None else code


def _plain(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real | Decimal):
        return float(value)
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()


def _number(level: Any) -> float:
    # Python reads "1_2" as twelve, and a label such as that is not meant to be.
    if isinstance(level, str) and "_" in level:
        return np.nan
    try:
        return float(level)
    except (TypeError, ValueError, OverflowError):
        return _TRUTHS.get(str(level).lower(), np.nan)


def _loose_key(level: Any) -> Any:
    if not np.isnan(number := _number(level)):
        return number
    return None if level is None or level in PLAIN_MARKS else level


def _sort_key(level: Any) -> tuple[int, float, str, str]:
    """Numbers by value, then words as a dictionary has them, which is R's order in most locales."""
    number, text = _number(level), str(level)
    return (1, 0.0, text.casefold(), text.swapcase()) if np.isnan(number) else (0, number, "", text)
