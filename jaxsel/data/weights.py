"""Weights: whether they count rows, or only say how much each row matters beside the others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxsel.data.containers import Table, vector
from jaxsel.data.factors import Factor
from jaxsel.data.names import Caution, listing, quoted

KINDS = ("auto", "frequency", "relative")

SMALL_COUNT = 10
"""The largest mean at which whole weights pass for counts of equal rows in any table."""
FEW_VALUES = 20
"""A column with more distinct values is continuous, and rows that hold it are seldom equal."""


@dataclass(frozen=True, eq=False)
class Weights:
    values: np.ndarray
    kind: str
    """"auto" only while whole weights are too large to pass for counts without a look at the table."""

    @classmethod
    def of(cls, weights: Any, kind: Any, table: Table) -> "Weights":
        if not isinstance(kind, str) or kind not in KINDS:
            raise ValueError(f"weight_kind= must be one of {listing(KINDS)}, not {quoted(kind)}")
        if weights is None:
            return cls(np.ones(len(table)), "frequency")
        column = vector(weights, "weights=", table)
        values = column.astype(np.float64) if isinstance(column, np.ndarray) else Factor.of(column).numbers()
        if (bad := ~(np.isfinite(values) & (values >= 0))).any():
            row = int(bad.argmax())
            raise ValueError(
                "weights= must be finite numbers, zero or more, "
                f"but data row {row + 1:,} has {quoted(np.asarray(column)[row])}"
            )
        if not values.any():
            raise ValueError("weights= is zero in every row; at least two rows need a positive weight")
        if kind == "auto" and not are_counts(values):
            kind = "relative"
        elif kind == "auto" and values[values > 0].mean() <= SMALL_COUNT:
            kind = "frequency"
        return cls(values, kind)

    @property
    def counts(self) -> np.ndarray:
        """How many rows each row stands for when columns are judged."""
        counting = self.kind != "relative" and are_counts(self.values)
        return self.values if counting else (self.values > 0).astype(np.float64)

    def on(
        self, rows: np.ndarray, x: np.ndarray, used: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, list[str]]:
        """The frequencies of the `rows` in use, which `x` and `y` hold; and notes."""
        values = self.values[rows]
        if self.kind == "relative":
            values = values / values.max()
            return values / values.mean(), ["Weights are relative, and were scaled to a mean of one."]
        if self.kind == "auto" and (
            _is_continuous(y) or any(_is_continuous(x[:, j]) for j in used.nonzero()[0])
        ):
            raise ValueError(
                f"weights= are whole numbers with a mean of {values.mean():,.4g}, and may count equal rows "
                'or be survey weights; say which with weight_kind="frequency" or weight_kind="relative"'
            )
        if values.min() == values.max() == 1:
            return values, []
        total = f"{values.sum():,.6g}" if values.sum() < 1e5 else f"{values.sum():,.0f}"
        note = f"Weights are frequencies, so n is their sum, {total}, on {len(values):,} rows."
        doubt = ' If they are survey weights, use weight_kind="relative".'
        return values, [Caution(note + doubt) if self.kind == "auto" else note]


def are_counts(weights: np.ndarray) -> bool:
    return bool((weights == np.rint(weights)).all())


def _is_continuous(column: np.ndarray) -> bool:
    """In a short table, fractions that never repeat are continuous too."""
    distinct = len(np.unique(column))
    return distinct > FEW_VALUES or (distinct == len(column) > FEW_VALUES / 2 and not are_counts(column))
