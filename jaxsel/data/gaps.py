"""Missing and infinite numbers: fix the rows and columns once, so that all scores compare."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxsel.data.containers import Table
from jaxsel.data.design import Design
from jaxsel.data.names import Caution, counted, listing, quoted

POLICIES = ("fill", "drop-rows", "drop-columns")

MARKED_GAPS = 5
"""From this many gaps on, a column of their own lets them have their own effect."""


@dataclass(frozen=True, eq=False)
class Gaps:
    rows: np.ndarray
    """True for the rows that are kept."""
    finite: bool
    """Whether the whole numeric block is finite, in unused rows and columns too."""
    set_aside: dict[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    holes: dict[int, np.ndarray] = field(default_factory=dict)
    """By position, each input that is to be filled, with which of the kept rows lack it."""
    marked: tuple[int, ...] = ()
    """Those of them that also get a column to mark the gaps."""


def check_policy(missing: Any) -> None:
    if missing is not None and (not isinstance(missing, str) or missing not in POLICIES):
        raise ValueError(f"missing= must be one of {listing(POLICIES)}, not {quoted(missing)}")


def close_gaps(table: Table, used: np.ndarray, counts: np.ndarray, missing: str | None) -> Gaps:
    """Apply the policy to the `used` columns of the numeric block, in the rows that count."""
    rows = counts > 0
    suspect = ~np.isfinite(_column_sums(table.numbers))
    if not (suspect & used).any():
        return Gaps(rows, finite=not suspect.any())

    positions = table.numeric[suspect & used]
    block = table.numbers[:, suspect & used]
    if (infinite := np.isinf(block) & rows[:, None]).any():
        row, column = np.unravel_index(infinite.argmax(), infinite.shape)
        raise ValueError(
            f"column {quoted(table.names[positions[column]])} is infinite in data row {row + 1:,}; "
            "correct it, mark it as missing, or name the column in exclude="
        )
    holes = np.isnan(block) & rows[:, None]
    lacking = holes.sum(axis=0)
    empty = lacking == rows.sum()
    set_aside = dict.fromkeys(positions[empty].tolist(), "empty")
    partial = (lacking > 0) & ~empty
    positions, holes, lacking = positions[partial], holes[:, partial], lacking[partial]
    if missing == "drop-columns":
        for position, count in zip(positions.tolist(), lacking.tolist(), strict=True):
            set_aside[position] = f"missing in {counted(count, 'row')}"
    if missing == "drop-columns" or not len(positions):
        return Gaps(rows, False, set_aside)

    names = listing([table.names[position] for position in positions[np.argsort(-lacking, kind="stable")]])
    incomplete = holes.any(axis=1)
    if missing == "drop-rows":
        if incomplete.sum() == rows.sum():
            raise ValueError(f'every row lacks a value in {names}; use missing="fill", or exclude= the worst')
        note = Caution(f"Left out {counted(incomplete.sum(), 'row')} with a missing value in {names}.")
        return Gaps(rows & ~incomplete, False, set_aside, (note,))
    marked = np.einsum("i,ij->j", counts, holes) >= MARKED_GAPS
    filled = f"Filled {counted(lacking.sum(), 'gap')} in {names} with the column's median."
    if marked.any():
        filled += f" A column with {MARKED_GAPS} or more also has a term, (missing), for their own effect."
    by_input = dict(zip(positions.tolist(), np.ascontiguousarray(holes[rows].T), strict=True))
    return Gaps(rows, False, set_aside, (filled,), by_input, tuple(positions[marked].tolist()))


def fill_gaps(design: Design) -> None:
    """Write each column's median on the training rows into its gaps, in place."""
    columns, training = list(design.holes), design.weights * ~design.validation
    step = 1 + 2**20 // len(training)
    for at in range(0, len(columns), step):
        some = columns[at : at + step]
        holes, values = np.array([design.holes[column] for column in some]), design.x[:, some].T
        medians = _medians(np.where(holes | (training == 0), np.nan, values), training)
        column, row = holes.nonzero()
        design.x[row, np.array(some)[column]] = medians[column]


def _medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each row of `values`, as if each were repeated by its weight. Zero where all are NaN."""
    order = values.argsort(axis=1)
    values = np.take_along_axis(values, order, axis=1)
    below = np.where(np.isnan(values), 0.0, weights[order]).cumsum(axis=1)
    half = below[:, -1:] / 2
    # The margin keeps rounding in fractional weights from breaking an exact tie.
    middle = [(below >= half * (1 + margin)).argmax(axis=1) for margin in (-1e-12, 1e-12)]
    return np.nan_to_num(sum(values[np.arange(len(values)), at] / 2 for at in middle))


def _column_sums(x: np.ndarray) -> np.ndarray:
    """A NaN or an infinity shows in its column's sum, which takes one pass and no mask as large as x."""
    if x.dtype.kind != "f":
        return np.zeros(x.shape[1])
    with np.errstate(all="ignore"):
        return np.einsum("ij->j", x)
