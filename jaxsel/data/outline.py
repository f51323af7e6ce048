"""Tell a table's rows from the comments among them and the notes below them."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest

import numpy as np
import pandas as pd

from jaxsel.data.cells import is_number
from jaxsel.data.factors import MISSING_MARKS
from jaxsel.data.names import Directory, quoted

NOTE_LABEL = re.compile(r"(?i)(?:data )?(?:sources?|(?:foot)?notes?|quellen?|fuentes?|fonte|notas?) ?:|©")

# The first columns of a wide table tell as much as all of them.
JUDGED_COLUMNS = 200
_MOST_NOTES = 50
_DIGITS = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:e[-+]?\d+)?", re.IGNORECASE)
DATE = re.compile(r"\d+[-/:]\d[-\d.:/ T]*")
# A rank or a ticket such as #12, or a colour.
_HASHED_CODE = re.compile(r"#(?:\d.*|[\da-f]{6}|[\da-f]{8}|[\da-f]{3})", re.IGNORECASE)
_NEITHER = MISSING_MARKS | {"true", "false", "inf", "-inf"}
# A line drawn under a table, the end of a block of Markdown, or the end-of-file mark of DOS.
_RULE = re.compile(r"([-=_*`~])\1{2,}|\x1a")
_SUMMARY = re.compile(r"(?:grand )?totals?:?|sum|mean|average", re.IGNORECASE)

Row = Sequence[str]


@dataclass(frozen=True)
class Outline:
    """Where a table starts and what its first rows hold, by which later rows are told from remarks."""

    start: int
    """How many rows precede the data."""
    names: list[str] | None
    rows: Sequence[Row]
    """The first rows from `start` on, with any comments and notes among them."""

    @cached_property
    def sample(self) -> list[Row]:
        """Those of the rows that are surely data, or the likeliest."""
        rows = [row for row in self.rows if any(row) and not re.match(r"#(?:$|[#\s])", first_cell(row))]
        rows = [row for row in rows if not NOTE_LABEL.match(first_cell(row))] or rows
        rows = [row for row in rows if not is_hashed(row)] or rows
        typical = np.median([span(row) for row in rows] or 0)
        return [row for row in rows if span(row) > typical / 2]

    @cached_property
    def columns(self) -> range:
        """The table's positions, without the empty columns on either side."""
        rows = [row[: len(self.names or row)] for row in self.sample if not self._fit(row)[1]]
        used = [i for row in (self.names or [], *rows) for i, cell in enumerate(row) if cell]
        return range(min(used, default=0), max(used, default=0) + 1)

    @cached_property
    def width(self) -> int:
        """How many fields the longest row has, empty ones included."""
        return max([len(self.names or [""]), *(len(row) for row in self.rows if not self.is_comment(row))])

    @cached_property
    def numeric(self) -> set[int]:
        """The columns that hold numbers or dates."""
        columns = islice(zip_longest(*self.sample[:30], fillvalue=""), JUDGED_COLUMNS)
        return {i for i, (figures, words) in enumerate(map(tally, columns)) if figures >= max(words, 1)}

    def recurring(self, row: Row) -> int:
        """How many of a row's cells occur in their columns."""
        cells = enumerate(row[:JUDGED_COLUMNS])
        return sum(any(cell in other[i : i + 1] for other in self.sample) for i, cell in cells if cell)

    def positions(self, names: Sequence[str]) -> set[int]:
        """Where these columns are, if the table has them."""
        labels, first = (self.names, 0) if self.names else (range(len(self.columns)), self.columns.start)
        return {first + found for found in map(Directory(labels).find, names) if found is not None}

    def is_data(self, row: Row) -> bool:
        """Whether a row is beyond doubt: it has numbers where the others have, or fills a table of words."""
        first, (figures, words) = first_cell(row), self._fit(row)
        short = span(row) < max(len(self.columns), 2)
        if NOTE_LABEL.match(first) and (short or figures < 2):
            return False
        if any(row[self.columns.stop :]) or (short and len(first.split()) > 3):
            return False
        return figures > 0 and not words if self.numeric else not short

    def is_comment(self, row: Row) -> bool:
        """Whether a row starts with # and is not data, as one that starts with #1 or #ff0000 is."""
        if not (is_hashed(row) and any(row[: self.columns.start + 1])):
            return False
        rest, longer = ["", *row[1:]], any(row[self.columns.stop :])
        figures, words = self._fit(rest)
        fits = not longer and words <= figures and bool(figures or self.recurring(rest))
        if self.columns.start in self.numeric:
            # Among numbers, #WERT! or #### is a spreadsheet's error, and its row is still data.
            return not (fits and not words and re.fullmatch(r"#\S+", first_cell(row)))
        if is_tagged(row):
            return words > max(figures, 1) or (not figures and (longer or len(row) < self.columns.stop))
        return not fits

    def count_notes(self, upwards: Iterable[Row], warn: bool = True) -> int:
        """How many rows at the end are footnotes or empty, given the rows from the last one up."""
        tail, filled = [], 0
        for row in upwards:
            if filled == _MOST_NOTES or self.is_data(row):
                break
            tail.append(row)
            filled += any(row)
        # Levels come again in their column, and the words of a note do not.
        rows = [*self.sample, *(row for row in tail if any(row) and row not in self.sample)]
        seen = Counter(pair for row in rows for pair in enumerate(row[:JUDGED_COLUMNS]) if pair[1].isalpha())
        # An empty row sets a note apart only in a table that has none between its rows.
        spaced = len(self.columns) == 1 or (len(self.sample) > 2 and not all(map(any, self.rows[1:3])))
        count, apart, note = 0, False, None
        for row in reversed(tail):
            count += 1
            if not any(row) or self.is_comment(row) or _RULE.fullmatch("".join(row)):
                apart = apart or not (any(row) or spaced)
            elif any(seen[pair] > 1 for pair in enumerate(row)) and not any(row[self.columns.stop :]):
                count, apart, note = 0, False, None
            elif not note:
                count, apart, note = (count, apart, row) if self._is_note(row, apart) else (0, False, None)
        # Only a label, or words in place of every number, leave no doubt.
        sure = (
            not note
            or NOTE_LABEL.match(first_cell(note))
            or (self.columns.start in self.numeric and not self._fit(note)[0])
        )
        if warn and note and not sure:
            warnings.warn(f"The rows from {quoted(first_cell(note))} on were taken for notes.", stacklevel=1)
        return count

    def name_columns(self, body: pd.DataFrame) -> pd.DataFrame:
        """The data under its names, without nameless empty columns."""
        given = [*(self.names or []), *[""] * body.shape[1]][: body.shape[1]]
        # Without names, an empty column inside the table must stay, or the next would take its number.
        needed = self.columns if self.names is None else ()
        kept = [i for i, name in enumerate(given) if name or i in needed or body.iloc[:, i].notna().any()]
        body = (body if len(kept) == len(given) else body.iloc[:, kept]).reset_index(drop=True)
        labels = [given[i] or f"Unnamed: {place}" for place, i in enumerate(kept)]
        body.columns = pd.RangeIndex(len(kept)) if self.names is None else pd.Index(labels)
        _refuse_summary_row(body)
        return body

    def _fit(self, row: Row) -> tuple[int, int]:
        """How many numbers and how many words a row has in the columns of numbers."""
        return tally(row[i] for i in self.numeric if i < len(row))

    def _is_note(self, row: Row, apart: bool) -> bool:
        """Whether a doubtful row at the end starts the notes. `apart` says that an empty row precedes it."""
        first, (figures, words) = first_cell(row), self._fit(row)
        if NOTE_LABEL.match(first):
            # Unless the table's own cells are so labelled, from the first or among the others.
            last = max((i for i, other in enumerate(self.rows) if self.is_data(other)), default=0)
            return not any(NOTE_LABEL.match(first_cell(other)) for other in self.rows[: last + 1])
        if not any(row[: self.columns.start + 1]):
            return False
        if not re.search(r"[^\W\d]{3}", " ".join(cell for cell in row if cell.lower() not in MISSING_MARKS)):
            return False
        spills = words > max(figures, 1)
        marked = re.match(r"[*†‡]|\(?\d\)|[^:]+:(?: |$)", first) is not None
        if self.columns.start in self.numeric:
            # One word in a row as full as the others is rather a stray one, which an error will name.
            odd = span(row) != len(self.columns) or " " in first
            prose = marked or len(first.split()) > 2 or (spills and odd) or any(row[self.columns.stop :])
            worded = tally([first]) == (0, 1) and (prose or span(row) == 1 < len(self.columns))
            return words >= max(figures, 1) and (apart or worded)
        if len(self.columns) == 1:
            return first.startswith(("* ", "† "))
        # Under a column of text, a short row may as well be data, so it takes a mark or a sentence.
        lengths = (first_cell(other).count(" ") for other in self.sample if other != row)
        sentence = len(re.findall(r" [a-z]", first)) > max([1, *lengths]) + figures
        remark = apart or marked or (spills and len(row) > self.columns.stop)
        return sentence or (remark and words >= figures)


def is_hashed(row: Row) -> bool:
    """Whether a row starts with a # that is not part of a value such as #N/A."""
    first = first_cell(row)
    return first.startswith("#") and not (first.lower() in MISSING_MARKS or _HASHED_CODE.fullmatch(first))


def is_tagged(row: Row) -> bool:
    """Whether a row starts with one word behind #, which is as likely a hashtag as a comment."""
    return is_hashed(row) and re.fullmatch(r"#\w\S*", first_cell(row)) is not None


def is_figure(cell: str) -> bool:
    return bool(_DIGITS.fullmatch(cell)) or is_number(cell)


def tally(cells: Iterable[str]) -> tuple[int, int]:
    """How many of these cells are numbers or dates, and how many are words."""
    filled = [cell for cell in cells if cell.lower() not in _NEITHER]
    figures = sum(is_figure(cell) or bool(DATE.fullmatch(cell)) for cell in filled)
    return figures, len(filled) - figures


def first_cell(row: Row) -> str:
    return next(filter(None, row), "")


def span(row: Row) -> int:
    """How many cells are filled."""
    return sum(map(bool, row))


def _refuse_summary_row(table: pd.DataFrame) -> None:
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
