"""Numbers as spreadsheets show them, and marks for a missing value."""

import re
from collections.abc import Container, Iterable, Sequence

import numpy as np
import pandas as pd

from jaxsel.data.factors import MISSING_MARKS, PLAIN_MARKS, Factor, match_levels
from jaxsel.data.kinds import FEW_NUMBERS
from jaxsel.data.names import quoted

_SAMPLED_ROWS = 10_000
_SAMPLED_LEVELS = 200
_EITHER = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_FIGURE = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:e[-+]?\d+)?|\d+[-/:]\d[-\d.:/ T]*", re.IGNORECASE)
_SUMMARY = re.compile(r"(?:grand )?totals?:?|sum|mean|average", re.IGNORECASE)
_NEITHER = MISSING_MARKS | {"true", "false", "inf", "-inf"}

_MINUS = "[-\N{MINUS SIGN}\N{EN DASH}]"
# Letters count as a currency only when they stand apart, so that a code such as EUR1 stays text.
_CURRENCY = re.compile(
    r"(?:US|[ACR])?\$|[€£¥￥₹₩₽₺₪฿]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN|zł|Kč|kr)\b\.?"
)


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    currency, unit = rf"(?:{_CURRENCY.pattern})?\s*+", rf"\s*+(?:%|{_CURRENCY.pattern})?\s*+"
    return re.compile(
        rf"{currency}(?P<bracket>\(\s*+)?(?:(?P<minus>{_MINUS})|\+)?\s*+{currency}"
        rf"(?P<whole>[1-9]\d{{0,2}}(?:[{thousands}'\u2019\s]\d{{3}})+|\d+|(?=[{decimal}]\d))"
        rf"(?:[{decimal}](?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d+)?"
        rf"{unit}(?(bracket)\)|(?(minus)|(?P<late_minus>{_MINUS})?)){unit}"
    )


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
# An accounting format shows zero as a dash beside the currency.
_ZERO = re.compile(rf"(?:{_CURRENCY.pattern})\s*{_MINUS}|{_MINUS}\s*(?:{_CURRENCY.pattern})")


def is_number(cell: str) -> bool:
    """Whether a cell is a number in any display format, with either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in (*_SPELLINGS.values(), _ZERO))


def tally(cells: Iterable[str]) -> tuple[int, int]:
    """How many of these cells are numbers or dates, and how many are words."""
    filled = [cell for cell in cells if cell.lower() not in _NEITHER]
    numbers = sum(bool(_FIGURE.fullmatch(cell)) or is_number(cell) for cell in filled)
    return numbers, len(filled) - numbers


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
        if _EITHER.fullmatch(cell) and all(spelling.fullmatch(cell) for spelling in _SPELLINGS.values()):
            raise ValueError(
                f"the mark in {quoted(cell)} may set off decimals or thousands; "
                'use decimal="." or decimal=","'
            )


def read_numbers(frame: pd.DataFrame, decimal: str | None, verbatim: Container[int] = ()) -> pd.DataFrame:
    """Convert the text columns that are mostly numbers in a display format, such as $1,234.50 or 12 %."""
    columns = dict(_text_columns(frame))
    samples = {
        i: [str(cell).strip() for cell in column.head(_SAMPLED_ROWS).dropna().unique()[:_SAMPLED_LEVELS]]
        for i, column in columns.items()
    }
    decimal = decimal or decimal_mark(cell for i in samples if i not in verbatim for cell in samples[i])
    for position, column in columns.items():
        sample = samples[position]
        # Beside 1.5, 1.234 is not a thousand, whatever the other columns use.
        spelling = _SPELLINGS["," if decimal == "," and decimal_mark(sample) != "." else "."]
        numbers = sum(bool(spelling.fullmatch(cell) or _ZERO.fullmatch(cell)) for cell in sample)
        # Amounts in several currencies cannot be compared.
        currencies = {found[0] for cell in sample if (found := _CURRENCY.search(cell))}
        if position not in verbatim and 2 * numbers >= len(sample) and len(currencies) < 2:
            column = _as_numbers(column, spelling, settled=decimal is not None)
        elif any(cell in PLAIN_MARKS for cell in sample):
            column = _without(column, PLAIN_MARKS)
        if pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer"):
            column = _one_spelling(column)
        if column is not columns[position]:
            frame.isetitem(position, column)
    return frame


def refuse_totals(table: pd.DataFrame) -> None:
    """A row of totals would pass for an observation, and an overwhelming one."""
    if len(table) < 3:
        return
    labels = [
        cell for cell in table.iloc[-1, :5] if isinstance(cell, str) and _SUMMARY.fullmatch(cell.strip())
    ]
    if not labels:
        return
    numbers = table.select_dtypes("number")
    last, rest = numbers.iloc[-1], numbers.iloc[:-1]
    matches = np.isclose(last, rest.sum(), rtol=1e-3) | np.isclose(last, rest.mean(), rtol=1e-2)
    if 2 * matches.sum() > last.notna().sum():
        raise ValueError(f"its last row, {quoted(labels[0])}, sums up the others; delete that row")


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


def _as_numbers(column: pd.Series, spelling: re.Pattern[str], settled: bool) -> pd.Series:
    factor = Factor.of(column)
    if not settled:
        refuse_ambiguous(level for level in factor.levels if isinstance(level, str))
    plain = Factor(factor.codes, [_respell(level, spelling) for level in factor.levels])
    if not plain.words.any():
        numbers = pd.Series(plain.numbers(), column.index)
        # Without a currency, Excel's accounting zero is a dash and three spaces. Other dashes are gaps.
        if "-" in factor.levels and any(re.search(r"[(,]", str(level)) for level in factor.levels):
            numbers[column.isin([" -   ", "-   "])] = 0
        return numbers
    if len(plain.levels) > FEW_NUMBERS:
        # Still text, but now the cell that gets named as the stray one is the word.
        return pd.Series(np.array([*plain.levels, None], object)[plain.codes], column.index)
    return column


def _one_spelling(column: pd.Series) -> pd.Series:
    """A column of text in which some cells were taken for numbers, so that 1 and "1" are not two levels."""
    factor = Factor.of(column)
    texts = [level for level in factor.levels if isinstance(level, str)]
    matches = zip(factor.levels, match_levels(factor.levels, texts), strict=True)
    levels = [level if match is None else texts[match] for level, match in matches]
    return pd.Series(np.array([*levels, np.nan], object)[factor.codes], column.index)


def _respell(level: object, spelling: re.Pattern[str]) -> object:
    """A formatted number as Python writes it; anything else as it is."""
    if not isinstance(level, str):
        return level
    if not (parts := spelling.fullmatch(level)):
        return "0" if _ZERO.fullmatch(level) else level
    negative = parts["bracket"] or parts["minus"] or parts["late_minus"]
    whole = re.sub(r"\D", "", parts["whole"])
    fraction = f".{parts['fraction']}" if parts["fraction"] else ""
    return f"{'-' if negative else ''}{whole}{fraction}{parts['exponent'] or ''}"
