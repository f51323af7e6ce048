"""Find the row of names in a sheet or a text file, below any titles and comments."""

import re
from collections.abc import Container, Iterable, Sequence
from itertools import dropwhile, pairwise, takewhile

import numpy as np

from jaxsel.data.factors import MISSING_MARKS
from jaxsel.data.names import listing
from jaxsel.data.outline import (
    DATE,
    JUDGED_COLUMNS,
    NOTE_LABEL,
    Outline,
    Row,
    first_cell,
    is_figure,
    is_hashed,
    is_tagged,
    span,
    tally,
)

_HEAD_ROWS = 100
# The column's name is itself "#", or reads as "number of".
_OWN_HASH = re.compile(r"#(?:$| ?(?:of|in|per)[ _])", re.IGNORECASE)


def first_rows(rows: Iterable[Row], header: int | None) -> list[Row]:
    """Enough rows to see past titles and comments: fewer of a wide table."""
    head, count, size = [], 0, 0
    for row in rows:
        head.append(row)
        if len(head) > (header or 0) and (not is_hashed(row) or len(head) > 100 * _HEAD_ROWS):
            count, size = count + 1, size + len(row)
        if count >= _HEAD_ROWS or (size > 100 * _HEAD_ROWS and count > 8):
            break
    return head


def find_outline(head: Sequence[Row], header: int | None, literal: Container[int]) -> Outline:
    """`header` counts from 1. In the rows `literal`, a leading # is part of the name, as in a quoted cell."""
    filled = [i for i, row in enumerate(head) if any(row)]
    if not filled:
        raise ValueError("it has no data rows")
    if header == 0:
        outline = Outline(0, None, head)
        start = next((i for i in filled if not outline.is_comment(head[i])), filled[0])
        return Outline(start, None, head[start:])
    if header is not None and header - 1 not in filled:
        raise ValueError(f"header= names row {header}, which is empty or past the end")
    at = _find_names(head, filled) if header is None else header - 1
    # Dashes under the names underline them, or say that they have no unit.
    underlined = any(re.fullmatch("--+", "".join(row)) for row in head[at + 1 : at + 2])
    start = at + 1 + underlined
    below = Outline(start, None, head[start:])
    names = list(head[at]) if at in literal else _uncommented(head[at], below)
    body = _data_rows(below).values()
    # R writes row names without a name above them.
    if all(len(row) == len(names) + 1 for row in body) and any(row[-1] for row in body):
        names.insert(0, "")
    outline = Outline(start, names, below.rows)
    for number, row in _data_rows(outline).items():
        if any(row[len(names) :]):
            raise ValueError(
                f"row {number} has {len(row)} fields, but row {at + 1} has {len(names)} names; "
                "quote the cells that hold the separator, or set separator= or header="
            )
    return outline


def _data_rows(outline: Outline) -> dict[int, Row]:
    """The first rows of data, by their number in the file."""
    rows = outline.rows[: len(outline.rows) - outline.count_notes(reversed(outline.rows), warn=False)]
    return {
        i: row for i, row in enumerate(rows, outline.start + 1) if any(row) and not outline.is_comment(row)
    }


def _find_names(head: Sequence[Row], filled: list[int]) -> int:
    """The row of the names: the first of the table, or else the last comment above it."""
    plain = [i for i in filled if not (is_hashed(head[i]) or NOTE_LABEL.match(first_cell(head[i])))]
    at = _likely_header(head, plain) if plain else len(head)
    comments = _worded_comments(head, at)
    if not plain:
        return comments[-1] if comments else filled[0]
    row, table = head[at], Outline(at, None, head[at:])
    if table.numeric:
        # A date may well name a column of numbers, but not one of dates.
        cells = [(row[i], table.sample[-1][i : i + 1]) for i in table.numeric if i < len(row)]
        figures = [
            is_figure(cell) or bool(DATE.fullmatch(cell) and DATE.fullmatch("".join(below)))
            for cell, below in cells
            if cell.lower() not in MISSING_MARKS
        ]
        is_data, is_names = all(figures), bool(figures) and not any(figures)
    else:
        # Among words, a name is what does not come again in its column.
        again = Outline(at + 1, None, head[at + 1 :]).recurring(row)
        is_data = 2 * again > min(span(row), JUDGED_COLUMNS) or not any(map(any, head[at + 1 :]))
        is_names = not again and len(table.sample) > 10
    if comments and not is_names:
        below = Outline(0, None, head[comments[-1] + 1 :])
        names = _uncommented(head[comments[-1]], below)
        if len(names) >= below.columns.stop and span(names) <= below.width:
            if is_data or _OWN_HASH.match(first_cell(names)):
                return comments[-1]
            raise ValueError(
                f"the names may be in row {comments[-1] + 1} ({listing(names, 3)}) or in row {at + 1}; "
                "choose one with header="
            )
    # pandas names the columns of an array 0, 1, 2.
    numbered = [name for name in row if name][:3] == ["0", "1", "2"][: len(row)]
    if is_data and len(table.sample) > 1 and not numbered:
        raise ValueError(
            f"row {at + 1} ({listing(row, 3)}) may be names or data; "
            f"use header={at + 1} if it holds the names, or header=0 if there are none"
        )
    return at


def _likely_header(head: Sequence[Row], filled: list[int]) -> int:
    """The first row that spans the table, unless a fuller row of words follows it, as one follows a title."""
    spans = {i: span(head[i]) for i in filled}
    numeric = [i for i in filled if any(map(is_figure, head[i]))]
    typical = max(np.median(list(spans.values())), np.median([spans[i] for i in numeric] or 0))
    wide = [i for i in filled if spans[i] > typical / 2]
    for at, following in pairwise(wide):
        worded = following not in numeric and following < max(numeric, default=0)
        # Where spaces separate, a title has as many cells as words, and is known by the empty row below it.
        apart = worded and not any(head[following - 1]) and any(head[following + 1])
        words = tally(head[following])[1]
        if not (worded and (words > spans[at] or (apart and words >= typical))):
            return at
    return wide[-1]


def _worded_comments(head: Sequence[Row], stop: int) -> list[int]:
    """The rows behind # that could hold names: neither a rule, such as # ----, nor data with a hashtag."""
    rows = [i for i in range(stop) if is_hashed(head[i])]
    rows = [i for i in rows if re.search(r"\w", "".join(head[i]))] or rows
    tags_below = any(is_tagged(row) for row in head[stop:])

    def is_data(i: int) -> bool:
        follows_names = tags_below and i - 1 in rows and len(head[i - 1]) == len(head[i])
        return is_tagged(head[i]) and (tally(head[i])[0] > 0 or follows_names)

    return list(takewhile(lambda i: not is_data(i), dropwhile(is_data, rows)))


def _uncommented(row: Row, below: Outline) -> list[str]:
    """A row of names without the # that makes it a comment, as numpy.savetxt writes one."""
    if not row[0].startswith("#") or any(re.match(r"#\s*\w", name) for name in row[1:]):
        return list(row)
    lengths = {len(other) for other in below.sample}
    first = row[0].lstrip("# ")
    names = [name.strip("\"'") for name in ([first] if first else []) + list(row[1:])]
    # savetxt writes the header as it was typed, whatever separates the numbers.
    retyped = re.split(r"\s*[,;\t]\s*|\s+", " ".join(names).strip())
    marked = row[0] == "#" and any(re.search("[,;]", name) for name in names)
    if marked and len(retyped) in lengths:
        return retyped
    if _OWN_HASH.match(row[0]) and (first or len(row) in lengths or len(names) not in lengths):
        return list(row)
    return retyped if len(names) not in lengths and len(retyped) in lengths else names
