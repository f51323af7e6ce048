"""Lay the usable inputs out as one matrix in which each variable's columns are adjacent."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxsel.data.containers import Table
from jaxsel.data.design import Name
from jaxsel.data.factors import Factor
from jaxsel.data.limits import check_memory
from jaxsel.data.names import quoted


@dataclass(frozen=True, eq=False)
class Layout:
    x: np.ndarray
    owner: np.ndarray
    source: np.ndarray
    levels: dict[int, Any]
    groups: dict[int, Name]


def lay_out(
    table: Table,
    rows: np.ndarray,
    carried: np.ndarray,
    factors: Mapping[int, Factor],
    groups: Mapping[Name, list[int]],
) -> Layout:
    """Join the `carried` columns of the numeric block and the factors' indicators, on the given rows."""
    source = table.numeric[carried]
    leader = np.arange(len(table.names))
    for members in groups.values():
        leader[members] = members[0]
    if factors:
        widths = [len(factor.levels) - 1 for factor in factors.values()]
        source = np.append(source, np.repeat(list(factors), widths))
    if factors or groups or (source[1:] < source[:-1]).any():
        source = source[np.lexsort((source, leader[source]))]
    leaders = leader[source]
    owner = np.zeros(len(source), int)
    np.cumsum(leaders[1:] != leaders[:-1], out=owner[1:])
    names = {int(owner[np.searchsorted(leaders, members[0])]): name for name, members in groups.items()}

    if not factors and np.array_equal(source, table.numeric):
        return Layout(table.numbers if rows.all() else table.numbers[rows], owner, source, {}, names)

    # Where each input starts in the matrix: of repeated indices, the last assignment stands.
    start = np.zeros(len(table.names), int)
    start[source[::-1]] = np.arange(len(source))[::-1]
    if not factors:
        block = np.flatnonzero(carried)[np.argsort(start[table.numeric[carried]])]
        x = table.numbers[:, block] if rows.all() else table.numbers[np.ix_(rows, block)]
        return Layout(x, owner, source, {}, names)

    n = int(rows.sum())
    widest = max(factors, key=lambda position: len(factors[position].levels))
    advice = f"name {quoted(table.names[widest])} ({len(factors[widest].levels):,} levels) in exclude="
    check_memory(n, len(source), advice)
    x = np.zeros((n, len(source)), order="F")
    numbers = table.numbers if carried.all() else table.numbers[:, carried]
    x[:, start[table.numeric[carried]]] = numbers if rows.all() else numbers[rows]
    levels: dict[int, Any] = {}
    for position, factor in factors.items():
        marked = np.flatnonzero(factor.codes)
        x[marked, start[position] + factor.codes[marked] - 1] = 1
        levels.update(enumerate(factor.levels[1:], int(start[position])))
    return Layout(x, owner, source, levels, names)
