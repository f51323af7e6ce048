"""Lay the usable inputs out as one matrix in which each variable's columns are adjacent."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from jaxsel.data.containers import Table
from jaxsel.data.design import Name
from jaxsel.data.factors import Factor
from jaxsel.data.gaps import Gaps
from jaxsel.data.limits import check_memory
from jaxsel.data.names import quoted


@dataclass(frozen=True, eq=False)
class Layout:
    x: np.ndarray
    group_index: np.ndarray
    source: np.ndarray
    levels: dict[int, Any]
    groups: dict[int, Name]
    holes: dict[int, np.ndarray]


def lay_out(
    table: Table,
    gaps: Gaps,
    carried: np.ndarray,
    factors: Mapping[int, Factor],
    groups: Mapping[Name, list[int]],
) -> Layout:
    """Join the `carried` columns of the numeric block and the indicators of levels and of gaps."""
    rows, source = gaps.rows, np.append(table.numeric[carried], np.array(gaps.marked, int))
    leader = np.arange(len(table.names))
    for members in groups.values():
        leader[members] = members[0]
    if factors:
        widths = [len(factor.levels) - 1 for factor in factors.values()]
        source = np.append(source, np.repeat(list(factors), widths))
    if factors or groups or (source[1:] < source[:-1]).any():
        source = source[np.lexsort((source, leader[source]))]
    leaders = leader[source]
    group_index = np.zeros(len(source), int)
    np.cumsum(leaders[1:] != leaders[:-1], out=group_index[1:])
    names = {int(group_index[np.searchsorted(leaders, members[0])]): name for name, members in groups.items()}

    if not factors and not gaps.holes and rows.all() and np.array_equal(source, table.numeric):
        return Layout(table.numbers, group_index, source, {}, names, {})

    n = int(rows.sum())
    if factors:
        widest = max(factors, key=lambda position: len(factors[position].levels))
        advice = f"name {quoted(table.names[widest])} ({len(factors[widest].levels):,} levels) in exclude="
        check_memory(n, len(source), advice)
    order: Literal["F", "C"] = "F" if table.numbers.flags.f_contiguous else "C"
    x = np.empty((n, len(source)), table.numbers.dtype, order)
    start = np.zeros(len(table.names), int)
    inputs, first = np.unique(source, return_index=True)
    start[inputs] = first
    _copy_columns(table.numbers, rows, np.flatnonzero(carried), x, start[table.numeric[carried]])
    levels: dict[int, Any] = {}
    for position, factor in factors.items():
        block = x[:, start[position] : start[position] + len(factor.levels) - 1]
        codes = factor.codes.astype(np.int16)
        np.equal(
            codes, np.arange(1, len(factor.levels), dtype=np.int16)[:, None], out=block.T, casting="unsafe"
        )
        levels.update(enumerate(factor.levels[1:], int(start[position])))
    for position in gaps.marked:
        x[:, start[position] + 1], levels[int(start[position]) + 1] = gaps.holes[position], None
    holes = {int(start[position]): rows for position, rows in gaps.holes.items()}
    return Layout(x, group_index, source, levels, names, holes)


def _copy_columns(
    numbers: np.ndarray, rows: np.ndarray, taken: np.ndarray, x: np.ndarray, places: np.ndarray
) -> None:
    """Copy runs of adjacent columns as slices: indexing rows and columns at once is several times slower."""
    if not len(taken):
        return
    kept = np.flatnonzero(rows)
    breaks = np.flatnonzero((np.diff(taken) != 1) | (np.diff(places) != 1)) + 1
    for a, b in pairwise([0, *breaks.tolist(), len(taken)]):
        run, destination = numbers[:, taken[a] : taken[a] + b - a], x[:, places[a] : places[a] + b - a]
        if len(kept) == len(rows):
            destination[...] = run
        elif numbers.flags.f_contiguous:
            # The default mode would fill a buffer first.
            np.take(run.T, kept, axis=1, out=destination.T, mode="clip")
        else:
            destination[...] = run[kept]
