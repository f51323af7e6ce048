"""Numbers as spreadsheets show them, and marks for a missing value."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from jaxsel.data.factors import PLAIN_MARKS, Factor, match_levels
from jaxsel.data.kinds import FEW_NUMBERS
from jaxsel.data.names import quoted

_SAMPLED_ROWS = 10_000
_SAMPLED_LEVELS = 200
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    return re.compile(
        r"(?P<bracket>\()?(?P<sign>[-+\u2212]?)[$€£¥]?\s?(?P<late_sign>-?)"
        rf"(?P<whole>[1-9]\d{{0,2}}(?:[{thousands}'\s]\d{{3}})+|\d+|(?=[{decimal}]\d))"
        rf"(?:[{decimal}](?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d+)?\s?[%$€£¥]?(?(bracket)\))"
    )


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of these cells need, or None if they read as well with either."""
    votes = dict.fromkeys(_SPELLINGS, 0)
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)]
            if len(marks) == 1:
                votes[marks[0]] += 1
                if votes[marks[0]] > 50:
                    break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def refuse_ambiguous(cells: Iterable[str]) -> None:
    """Refuse a cell such as 1,234, for when nothing else in the file tells what its mark means."""
    for cell in cells:
        if _EITHER.fullmatch(cell.strip("$€£¥% ")):
            raise ValueError(
                f"the mark in {quoted(cell)} may set off decimals or thousands; "
                'use decimal="." or decimal=","'
            )


def text_cells(frame: pd.DataFrame) -> Iterator[str]:
    """Some distinct cells of each text column."""
    for _, column in _text_columns(frame):
        yield from (cell.strip() for cell in column.unique()[:_SAMPLED_LEVELS] if isinstance(cell, str))


def read_numbers(frame: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """Convert the text columns that are mostly numbers in a display format, such as $1,234.50 or 12 %."""
    decimal = decimal or decimal_mark(text_cells(frame))
    for position, column in _text_columns(frame):
        sample = [
            str(cell).strip() for cell in column.head(_SAMPLED_ROWS).dropna().unique()[:_SAMPLED_LEVELS]
        ]
        # Beside 1.5, 1.234 is not a thousand, whatever the other columns use.
        spelling = _SPELLINGS["," if decimal == "," and decimal_mark(sample) != "." else "."]
        if 2 * sum(spelling.fullmatch(cell) is not None for cell in sample) < len(sample):
            if any(cell in PLAIN_MARKS for cell in sample):
                frame.isetitem(position, _without(column, PLAIN_MARKS))
            continue
        factor = Factor.of(column)
        if decimal is None:
            refuse_ambiguous(level for level in factor.levels if isinstance(level, str))
        plain = Factor(factor.codes, [_respell(level, spelling) for level in factor.levels])
        if not plain.words.any():
            frame.isetitem(position, plain.numbers())
        elif len(plain.levels) > FEW_NUMBERS:
            # Still text, but now the cell that gets named as the stray one is the word.
            frame.isetitem(position, np.array([*plain.levels, None], object)[plain.codes])
    return frame


def mark_missing(frame: pd.DataFrame, marks: Sequence[str]) -> pd.DataFrame:
    """Blank the cells that equal one of the user's marks, as text or as a number."""
    if not marks:
        return frame
    numbers = Factor(np.arange(0), [mark.replace(",", ".") for mark in marks]).values
    real = np.array([dtype.kind in "fiu" for dtype in frame.dtypes])
    hits = np.isin(frame.loc[:, real].to_numpy(np.float64, na_value=np.nan), numbers).any(axis=0)
    for position in np.flatnonzero(real)[hits]:
        column = frame.iloc[:, position]
        frame.isetitem(position, column.mask(column.isin(numbers)))
    for position, column in _text_columns(frame):
        frame.isetitem(position, _without(column, marks))
    return frame


def _text_columns(frame: pd.DataFrame) -> list[tuple[int, pd.Series]]:
    return [(i, frame.iloc[:, i]) for i, dtype in enumerate(frame.dtypes) if dtype.kind in "OU"]


def _without(column: pd.Series, marks: Sequence[str]) -> pd.Series:
    factor = Factor.of(column)
    marked = [code is not None for code in match_levels(factor.levels, marks)]
    return column.mask(np.array([*marked, True])[factor.codes])


def _respell(level: object, spelling: re.Pattern[str]) -> object:
    """A formatted number as Python writes it; anything else as it is."""
    if not isinstance(level, str) or not (parts := spelling.fullmatch(level)):
        return level
    negative = parts["bracket"] or parts["late_sign"] or parts["sign"] not in ("", "+")
    whole = re.sub(r"\D", "", parts["whole"])
    fraction = f".{parts['fraction']}" if parts["fraction"] else ""
    return f"{'-' if negative else ''}{whole}{fraction}{parts['exponent'] or ''}"
