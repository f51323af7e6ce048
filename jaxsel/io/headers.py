"""Find the row of names in a sheet or a text file, below any titles and comments."""

import re
from collections.abc import Container, Iterable, Sequence
from itertools import pairwise
from statistics import median

import pandas as pd

from jaxsel.data.names import listing
from jaxsel.io.cells import refuse_totals, tally
from jaxsel.io.remarks import Body, Row, is_remark, span


def first_rows(rows: Iterable[Row], header: int | None) -> list[Row]:
    """A hundred rows past the comments, or fewer of a wide table."""
    head, count = [], 0
    for row in rows:
        head.append(row)
        count += len(head) > (header or 0) and not is_remark(row)
        if count >= 100 or (count > 8 and count * len(row) > 10_000):
            break
    return head


def find_header(head: Sequence[Row], header: int | None, literal: Container[int]) -> tuple[int, Body]:
    """How many rows precede the data, and what follows. `header` counts from 1. `literal` rows keep a #."""
    filled = [i for i, row in enumerate(head) if any(row)]
    if not filled:
        raise ValueError("it has no data rows")
    if header == 0:
        return filled[0], Body(head)
    if header is not None and header - 1 not in filled:
        raise ValueError(f"header= names row {header}, which is empty or past the end")
    at = _find_names(head, filled) if header is None else header - 1
    underlined = any(re.fullmatch("--+", "".join(row)) for row in head[at + 1 : at + 2])
    start = at + 1 + underlined
    body = Body(head[start:])
    names = head[at] if at in literal else _uncommented(head[at], body)
    # R writes row names without a name above them.
    shifted = body.columns.stop == len(names) + 1 == min(map(len, body.sample), default=0)
    body = Body(head[start:], ["", *names] if shifted and not is_remark(head[at]) else names)
    end = len(head) - body.count_notes(reversed(head[start:]), warn=False)
    for number, row in enumerate(head[start:end], start + 1):
        if any(row[len(body.names) :]) and not body.skips(row, number):
            raise ValueError(
                f"row {number} has {len(row)} fields, but row {at + 1} has {len(names)} names; "
                "quote the cells that hold the separator, or set separator= or header="
            )
    return start, body


def name_columns(frame: pd.DataFrame, body: Body) -> pd.DataFrame:
    """The data under its names, without nameless empty columns."""
    given = [*body.names, *[""] * frame.shape[1]][: frame.shape[1]]
    # Without names, an empty column inside the table must stay, or the next would take its number.
    needed = () if body.names else body.columns
    kept = [i for i, name in enumerate(given) if name or i in needed or frame.iloc[:, i].notna().any()]
    frame = (frame if len(kept) == len(given) else frame.iloc[:, kept]).reset_index(drop=True)
    labels = [given[i] or f"Unnamed: {place}" for place, i in enumerate(kept)]
    frame.columns = pd.Index(labels) if body.names else pd.RangeIndex(len(kept))
    refuse_totals(frame)
    return frame


def _find_names(head: Sequence[Row], filled: list[int]) -> int:
    """The table's first row or, if that reads as data, the last comment above it."""
    at = _first_spanning(head, [i for i in filled if not is_remark(head[i])] or filled)
    row, body = head[at], Body(head[at:])
    numbers, words = body.tally(row)
    # In a table of text, a name is what does not come again in its column.
    again = sum(column[0] in column[1:] for column in zip(*body.sample, strict=False) if column[0])
    is_data = not words if body.numeric else 2 * again > span(row)
    comments = [i for i in range(at) if re.match(r"#.*[^\W\d_]", "".join(head[i]))]
    if comments and (numbers or not words):
        names = _uncommented(head[comments[-1]], body)
        if span(names) <= len(row) and len(names) >= body.columns.stop:
            if is_data and not (names[0] == "#" and "." in row[0]):
                return comments[-1]
            raise ValueError(
                f"the names may be in row {comments[-1] + 1} ({listing(names, 3)}) or in row {at + 1}; "
                "choose one with header=, or use header=0 if there are none"
            )
    # pandas names the columns of an array 0, 1, 2.
    numbered = [name for name in row if name][:3] == ["0", "1", "2"][: len(row)]
    if is_data and len(body.sample) > 1 and not numbered:
        raise ValueError(
            f"row {at + 1} ({listing(row, 3)}) may be names or data; "
            f"use header={at + 1} if it holds the names, or header=0 if there are none"
        )
    return at


def _first_spanning(head: Sequence[Row], rows: list[int]) -> int:
    """The first row that spans the table, unless a fuller row of words follows it, as one follows a title."""
    numeric = [i for i in rows if tally(head[i][:200])[0]]
    typical = median(span(head[i]) for i in numeric or rows)
    wide = [i for i in rows if span(head[i]) > typical / 2]
    for at, following in pairwise(wide):
        worded = following not in numeric and following < max(numeric, default=0)
        # A title may have as many cells as the names, and is then known by the empty row below it.
        apart = worded and not any(head[following - 1]) and any(head[following + 1])
        if not (worded and tally(head[following])[1] >= (typical if apart else span(head[at]) + 1)):
            return at
    return wide[-1]


def _uncommented(row: Row, body: Body) -> Row:
    """Names without the # that numpy.savetxt puts before them, unless it belongs to the first name."""
    own = re.match(r"# ?(?:of|in|per)[ _]", row[0], re.IGNORECASE) or any(n.startswith("#") for n in row[1:])
    if own or not row[0].startswith("#"):
        return row
    first = row[0].lstrip("# ")
    names = [name.strip("\"'") for name in ([first, *row[1:]] if first else row[1:])]
    # savetxt writes the header as it was typed, whatever separates the numbers.
    if len(row) == 1 or (not first and " " not in "".join(names)):
        typed = " ".join(names)
        retyped = re.split(r"\s*[,;\t]\s*" if re.search("[,;\t]", typed) else " +", typed)
        names = retyped if len(retyped) == body.width else names
    return row if row[0] == "#" and len(names) != body.width == len(row) else names or row
