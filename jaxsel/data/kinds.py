"""Decide what each column is: numbers, categories, or something to set aside."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from jaxsel.data.containers import Table
from jaxsel.data.factors import Factor
from jaxsel.data.names import quoted
from jaxsel.data.roles import Roles

_ROW_NUMBER_NAMES = frozenset(
    {"", "Unnamed: 0", "Unnamed: 0.1", "...1", "#", "__index_level_0__"}
    | {
        spell(name)
        for name in ("id", "index", "row", "rownames", "row.names", "rowid", "row_id")
        for spell in (str.lower, str.upper, str.title)
    }
)

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|\d\d?[-/. ]+{_MONTH}[-/, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|[-+]\d\d:?\d\d)?"
_DATE = rf"(?i)(?:{_DAY})(?:,?[ t]{_TIME})?|{_TIME}"
_FORMATTED_NUMBER = r"[-+(\u2212]?[$€£¥]? ?-?(?:\d+(?:[,.'\s]\d{3})*(?:[.,]\d+)?) ?[-%$€£¥]?\)?"
_QUANTITY = re.compile(r"[-+]?\d[\d.,]*\s?(\D{1,8})")

# Up to this many values, a column can be a scale such as "1", "2", "3+" or "10%", "20%".
FEW_NUMBERS = 10
# Up to this many, a text column is an identifier only if no value repeats at all.
_FEW_LEVELS = 20


@dataclass(frozen=True, eq=False)
class Kinds:
    table: Table
    """The table with its numbers written as text moved into the numeric block."""
    factors: dict[int, Factor]
    set_aside: dict[int, str]


def sort_columns(table: Table, roles: Roles, y: np.ndarray, counts: np.ndarray) -> Kinds:
    """Sort the columns by kind. `counts` is how many rows each row stands for: zero if it is left out."""
    factors, parsed, set_aside = {}, {}, {}
    for position in sorted((table.others.keys() | roles.categorical) - roles.exclude):
        column, name = table.column(position), quoted(table.names[position])
        asked = position in roles.categorical
        if not asked and (column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype)):
            set_aside[position] = "dates or times"
            continue
        factor = Factor.of(_whole(column))
        weight = factor.counts(counts)
        levels = int(np.count_nonzero(weight))
        if not (asked or factor.declared) and holds_numbers(
            factor, counts, weight, f"column {name}", "exclude= or categorical="
        ):
            parsed[position] = factor.numbers()
        elif not asked and _holds_dates(factor):
            set_aside[position] = "dates or times"
        elif not asked and _identifies_rows(factor, levels, table, y, counts):
            set_aside[position] = "an identifier"
        else:
            factors[position] = factor
    if parsed:
        numbers = np.column_stack([table.numbers, *parsed.values()])
        others = {i: column for i, column in table.others.items() if i not in parsed}
        table = replace(table, numbers=numbers, numeric=np.append(table.numeric, list(parsed)), others=others)
    for position in _row_numbers(table, counts > 0) - roles.exclude - roles.include - roles.categorical:
        set_aside[position] = "an identifier"
    return Kinds(table, factors, set_aside)


def holds_numbers(factor: Factor, counts: np.ndarray, weight: np.ndarray, what: str, options: str) -> bool:
    """Whether a text column is numbers throughout. One that is nearly so is an error, not a category.

    `counts` is by row and `weight` by level.
    """
    words, numbers = factor.words & (weight > 0), ~np.isnan(factor.values) & (weight > 0)
    if not words.any():
        return bool(numbers.any()) or not weight.any()
    strays, rest = weight[words].sum(), weight[numbers].sum()
    many = numbers.sum() > FEW_NUMBERS
    sample = [factor.levels[i] for i in np.flatnonzero(words)[:200]]
    formatted = words.sum() + numbers.sum() > FEW_NUMBERS and _formatted(sample)
    if formatted or (many and strays < rest) or strays <= rest / 19 or (strays == 1 and rest >= 4):
        row = np.flatnonzero(np.append(words, False)[factor.codes] & (counts > 0))[0]
        raise ValueError(
            f"{what} holds numbers, but data row {row + 1:,} has {quoted(factor.levels[factor.codes[row]])}; "
            f"correct it, mark it as missing (na= for a file), or use {options}"
        )
    return False


def _whole(column: pd.Series) -> pd.Series:
    """Codes that a missing cell or a float array turned into 1.0 and 2.0, as 1 and 2 again."""
    if (
        column.dtype.kind == "f"
        and (column.isna() | ((column.abs() < 2**53) & (column.round() == column))).all()
    ):
        return column.astype("Int64")
    return column


def _mostly(pattern: str, levels: list[object]) -> bool:
    return sum(re.fullmatch(pattern, str(level)) is not None for level in levels) >= 0.9 * len(levels)


def _formatted(words: list[object]) -> bool:
    """Whether these are numbers in a display format, or all with the same unit."""
    units = {parts[1] if (parts := _QUANTITY.fullmatch(str(word))) else None for word in words}
    return (len(words) > FEW_NUMBERS and len(units) == 1 and None not in units) or _mostly(
        _FORMATTED_NUMBER, words
    )


def _holds_dates(factor: Factor) -> bool:
    sample = [factor.levels[i] for i in np.flatnonzero(factor.words)[:200]]
    return bool(sample) and not factor.declared and _mostly(_DATE, sample)


def _identifies_rows(factor: Factor, levels: int, table: Table, y: np.ndarray, counts: np.ndarray) -> bool:
    if levels <= _FEW_LEVELS:
        return bool(levels == counts.sum() > 2)
    if levels > counts.sum() / 2:
        return True
    # An identifier is still one when whole rows are repeated, or weighted as if they were.
    rows = np.flatnonzero((counts > 0) & (factor.codes >= 0))
    twin = np.zeros(len(factor.levels), int)
    twin[factor.codes[rows]] = rows
    twins = twin[factor.codes[rows]]
    return table.numbers.size > 0 and all(
        np.array_equal(values[rows], values[twins], equal_nan=True) for values in (y, table.numbers)
    )


def _row_numbers(table: Table, rows: np.ndarray) -> set[int]:
    """Numeric columns that are named like row numbers and hold distinct whole numbers in the rows used."""
    if isinstance(table.names, range):
        return set()
    named = {table.names.index(name) for name in _ROW_NUMBER_NAMES.intersection(table.names)}
    columns = {position: table.column(position)[rows].dropna() for position in named - table.others.keys()}
    return {i for i, cells in columns.items() if cells.is_unique and (cells.round() == cells).all()}
