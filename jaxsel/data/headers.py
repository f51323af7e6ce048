"""Find the table in a sheet or a text file: its names, its first row, and what is not part of it."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from jaxsel.data.factors import MISSING_MARKS
from jaxsel.data.names import listing, quoted

HEAD_ROWS = 100

_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:e[-+]?\d+)?", re.IGNORECASE)
_SUMMARY = re.compile(r"(?:grand )?totals?:?|sum|mean|average", re.IGNORECASE)

Row = Sequence[str]


def find_header(head: Sequence[Row], header: int | None) -> tuple[int, list[str] | None]:
    """How many rows precede the data, and the names if there are any. `header` counts from 1."""
    filled = [i for i, row in enumerate(head) if any(row)]
    if not filled:
        raise ValueError("it has no data rows")
    if header == 0:
        return filled[0], None
    if header is not None and header - 1 not in filled:
        raise ValueError(f"header= names row {header}, which is empty or past the end")
    at = _likely_header(head, filled) if header is None else header - 1
    names, body = list(head[at]), {i: head[i] for i in filled if i > at}
    if header is None and _reads_as_data(names, list(body.values())):
        raise ValueError(
            f"row {at + 1} ({listing(names, 3)}) may be names or data; "
            f"use header={at + 1} if it holds the names, or header=0 if there are none"
        )
    longer = [i for i, row in body.items() if any(row[len(names) :])]
    # R writes row names without a name above them.
    if longer and all(len(row) == len(names) + 1 for row in body.values()):
        names.insert(0, "")
    elif longer:
        raise ValueError(
            f"row {longer[0] + 1} has {len(body[longer[0]])} fields, but row {at + 1} has {len(names)} "
            "names; quote the cells that hold the separator, or set separator= or header="
        )
    return at + 1, names


def name_columns(body: pd.DataFrame, names: list[str] | None) -> pd.DataFrame:
    """The data under its names, without empty rows or nameless empty columns."""
    given = [*(names or []), *[""] * body.shape[1]][: body.shape[1]]
    # Only rows that are empty at both ends and in the middle need a closer look.
    ends = body.iloc[:, [0, body.shape[1] // 2, -1]].isna().all(axis=1)
    if ends.any():
        body = body.drop(index=body.index[ends][body[ends].isna().all(axis=1)])
    kept = [i for i, name in enumerate(given) if name or body.iloc[:, i].notna().any()]
    body = (body if len(kept) == len(given) else body.iloc[:, kept]).reset_index(drop=True)
    labels = [given[i] or f"Unnamed: {place}" for place, i in enumerate(kept)]
    body.columns = pd.RangeIndex(len(kept)) if names is None else pd.Index(labels)
    _refuse_summary_row(body)
    return body


def _likely_header(head: Sequence[Row], filled: list[int]) -> int:
    """The first row that spans the table, unless a fuller row of words follows it, as one follows a title."""
    spans = {i: sum(map(bool, head[i])) for i in filled}
    typical = np.median(list(spans.values()))
    wide = [i for i in filled if spans[i] > typical / 2]
    words = {i for i in wide[:10] if not any(map(_NUMBER.fullmatch, head[i]))}
    has_numbers = any(_NUMBER.fullmatch(cell) for cell in head[filled[-1]])
    for at, following in pairwise(wide):
        if not (has_numbers and following in words and spans[following] > spans[at]):
            return at
    return wide[-1]


def _reads_as_data(names: Row, body: Sequence[Row]) -> bool:
    """Whether every column of numbers has a number for a name, other than pandas' 0, 1, 2."""
    if not body or [name for name in names if name][:3] == ["0", "1", "2"][: len(names)]:
        return False
    above = [name for name, cell in zip(names, body[0], strict=False) if _NUMBER.fullmatch(cell)]
    above = [name for name in above if name.lower() not in MISSING_MARKS]
    return bool(above) and all(map(_NUMBER.fullmatch, above))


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
