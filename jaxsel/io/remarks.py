"""Tell a table's rows from the comments among them and the footnotes below them."""

import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import takewhile, zip_longest
from statistics import median, median_low

from jaxsel.data.names import Directory, quoted
from jaxsel.io.cells import tally

Row = Sequence[str]

# Ranks, colours and a spreadsheet's errors start with # too: #1, #ff0000, #N/A, #DIV/0!
HASHED = re.compile(r"#(?!\d|(?:[\da-f]{6}|[\da-f]{8})\b|N/?[AV]\b|[\w/]+[!?])", re.IGNORECASE)
# In other languages they have other spellings, such as #N/B and #¡DIV/0!, and a narrow column shows ####.
_ERROR = re.compile(r"###+|#[¡¿]?[^\W\d_a-z][^\sa-z]*")
LABEL = re.compile(r"(?:data )?(?:sources?|(?:foot)?notes?) ?:|©|[-=_`]{3,}$|\x1a", re.IGNORECASE)
# A footnote's mark, a colon, or a sentence: two more words in lower case, or one and a full stop.
_PROSE = re.compile(r"[*†‡]|\(?\w\) |\[\w\]|[^:]+:(?: |$)|.* [a-z].* [a-z]|.* [a-z]{3,}\.$")


class Body:
    """What the first rows below the names hold. Every row is judged against that."""

    def __init__(self, rows: Iterable[Row], names: Row = ()) -> None:
        self.names, rows = names, [row for row in rows if any(row)]
        rows = [row for row in rows if not is_remark(row)] or rows
        typical = median([span(row) for row in rows] or [0])
        self.sample = [row for row in rows if span(row) > typical / 2]
        self.width = median_low([len(row) for row in self.sample] or [0])
        columns = list(zip_longest(*self.sample, fillvalue=""))[: len(names) or self.width]
        used = [i for i, cells in enumerate(zip_longest(names, map(any, columns))) if any(cells)] or [0]
        self.columns = range(used[0], used[-1] + 1)
        # The first columns of a wide table tell as much as all of them.
        counts = enumerate(tally(column[:30]) for column in columns[:200])
        self.numeric = [i for i, (numbers, words) in counts if numbers >= max(words, 1)]

    def positions(self, wanted: Sequence[str]) -> set[int]:
        """Where these columns are in a row, if the table has them."""
        found = map(Directory(self.names or range(len(self.columns))).find, wanted)
        return {i + (0 if self.names else self.columns.start) for i in found if i is not None}

    def tally(self, row: Row, start: int = 0) -> tuple[int, int]:
        """How many numbers and how many words a row has in the columns of numbers."""
        return tally(row[i] for i in self.numeric if start <= i < len(row))

    def fits(self, row: Row) -> bool:
        """Whether a row has the table's width and, past its first cell, no word in a column of numbers."""
        stop = self.columns.stop
        return len(row) >= stop and not any(row[stop:]) and not self.tally(row, self.columns.start + 1)[1]

    def skips(self, row: Row, number: int) -> bool:
        """Whether a row is empty or a comment. One that starts with # but fits, like #cats,3, is data."""
        first, rest = first_cell(row), row[self.columns.start + 1 :]
        if not (HASHED.match(first) and any(row[: self.columns.start + 1])):
            # In a single column, an empty row is a missing cell.
            return not first and len(self.columns) > 1
        if self.columns.start in self.numeric:
            return not (_ERROR.fullmatch(first) and self.fits(row) and any(rest))
        if self.fits(row) and any(rest) and first.startswith("# "):
            raise ValueError(f"row {number} ({quoted(first)}) may be a comment or data; delete it, or its #")
        return not (self.fits(row) and (any(rest) or first[1:].isalnum()))

    def is_data(self, row: Row) -> bool:
        """Whether a row is no footnote: it has numbers where the others have, or fills a table of text."""
        first, (numbers, words) = first_cell(row), self.tally(row)
        if LABEL.match(first) or (_PROSE.match(first) and not self.fits(row)):
            return False
        return numbers > words if self.numeric else span(row) >= len(self.columns)

    def count_notes(self, upwards: Iterable[Row], warn: bool = True) -> int:
        """How many rows at the end are footnotes or empty, given the rows from the last one up."""
        tail, kept = list(takewhile(lambda row: not self.is_data(row), upwards))[::-1], 0
        for i, row in enumerate(tail):
            first, (numbers, words) = first_cell(row), self.tally(row)
            worded = any(row[: self.columns.start + 1]) and tally([first])[1] and not HASHED.match(first)
            # Without numbers less will do: words in their place, an empty row above, or a short phrase.
            odd = words or (i and not any(tail[i - 1])) or re.match(r"[A-Z\d].* [a-z]{4}", first)
            odd = odd and not numbers and span(row) != len(self.columns)
            worded = worded and not any(first == first_cell(other) for other in self.sample if other != row)
            if LABEL.match(first) or (worded and (odd or _PROSE.match(first))):
                sure = LABEL.match(first) or (self.columns.start in self.numeric and " " in first)
                if warn and (not sure or (numbers and self.fits(row))):
                    warnings.warn(f"The rows from {quoted(first)} on were taken for notes.", stacklevel=1)
                break
            kept = i + 1 if first else kept
        return len(tail) - kept


def is_remark(row: Row) -> bool:
    """Whether a row starts as a comment or a note does, before anything is known of the table."""
    first = first_cell(row)
    return bool(LABEL.match(first) or (HASHED.match(first) and not (first[1:].isalnum() and tally(row)[0])))


def first_cell(row: Row) -> str:
    return next(filter(None, row), "")


def span(row: Row) -> int:
    return sum(map(bool, row))
