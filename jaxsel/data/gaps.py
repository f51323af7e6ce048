"""Missing and infinite numbers: fix the rows and columns once, so that all scores compare."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxsel.data.containers import Table
from jaxsel.data.names import counted, listing, quoted

POLICIES = ("drop-rows", "drop-columns")

_TOLERATED_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Gaps:
    rows: np.ndarray
    """True for the rows that are kept."""
    finite: bool
    """Whether the whole numeric block is finite, in unused rows and columns too."""
    set_aside: dict[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def check_policy(missing: Any) -> None:
    if missing is not None and (not isinstance(missing, str) or missing not in POLICIES):
        raise ValueError(f"missing= must be 'drop-rows' or 'drop-columns', not {quoted(missing)}")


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

    incomplete = holes.any(axis=1)
    worst = np.argsort(-lacking, kind="stable")
    names = [table.names[position] for position in positions[worst]]
    lost, total = int(incomplete.sum()), int(rows.sum())
    tolerated = _TOLERATED_SHARE * counts.sum()
    if lost == total or (missing is None and counts[incomplete].sum() > tolerated):
        ways = []
        if used.sum() - len(set_aside) > len(names) or table.others:
            ways.append(f'missing="drop-columns" to set aside {counted(len(names), "incomplete column")}')
        if total - lost > 1:
            ways.append(f'missing="drop-rows" to keep {counted(total - lost, "complete row")}')
        ways.append("exclude= on the worst" if ways else "exclude= on the worst, or fill the cells in")
        culprits = names[: _at_fault(holes[:, worst], counts, tolerated)]
        raise ValueError(
            f"{lost:,} of {total:,} rows lack a value, chiefly in {listing(culprits)}; "
            f"use {', or '.join(ways)}"
        )
    note = f"Left out {counted(lost, 'row')} with a missing value in {listing(names)}."
    return Gaps(rows & ~incomplete, False, set_aside, (note,))


def _column_sums(x: np.ndarray) -> np.ndarray:
    """A NaN or an infinity shows in its column's sum, which takes one pass and no mask as large as x."""
    if x.dtype.kind != "f":
        return np.zeros(x.shape[1])
    with np.errstate(all="ignore"):
        return np.ones(len(x), x.dtype) @ x if x.flags.forc else x.sum(axis=0)


def _at_fault(holes: np.ndarray, counts: np.ndarray, tolerated: float) -> int:
    """How many of the first columns must go for the rest to lose no more rows than is tolerated."""
    last = np.where(holes.any(axis=1), holes.shape[1] - holes[:, ::-1].argmax(axis=1), 0)
    lost = counts.sum() - np.bincount(last, counts, holes.shape[1] + 1).cumsum()
    return max(int((lost <= tolerated).argmax()), 1)
