"""What a sweep gives back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from jaxsel.data.design import Name
from jaxsel.io.writing import PathLike
from jaxsel.objective.catalogue import TIED_AS_REPORTED, entry
from jaxsel.results import plots
from jaxsel.results.printout import column_label, score_label, visible

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Record(NamedTuple):
    """One finished run."""

    method: str
    seed: int
    score: float
    size: int
    selected: tuple[Name, ...]
    evaluations: int
    seconds: float
    optimal: bool
    stopped: str
    criterion: str
    device: str
    history: np.ndarray
    """A row for each new best: the evaluations and seconds spent, and its score."""


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The runs of a sweep, with `summary()` by method and the `frequency` of each column."""

    records: tuple[Record, ...]
    inputs: Sequence[Name]
    same_rows: bool
    """False if each seed drew its own rows, so that scores do not compare between seeds."""
    planned: int
    notes: tuple[str, ...] = ()

    @property
    def complete(self) -> bool:
        return len(self.records) >= self.planned

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row a run."""
        frame = pd.DataFrame([record[:-1] for record in self.records], columns=list(Record._fields[:-1]))
        return frame.assign(selected=[list(record.selected) for record in self.records])

    @cached_property
    def frequency(self) -> pd.DataFrame:
        """The share of each method's runs that chose each column."""
        index, shares = pd.Index(list(self.inputs), name="variable"), {}
        for method, records in self._by_method().items():
            counts = Counter(name for record in records for name in record.selected)
            shares[method] = pd.Series(counts, dtype=float).reindex(index, fill_value=0.0) / len(records)
        return pd.DataFrame(shares, index=index)

    def summary(self) -> pd.DataFrame:
        """By method: how many runs hit the best score, and the median effort that those took to reach it.

        The best is that of all runs, or of the same seed's where each seed drew its own rows.
        """
        sign = entry(self._criterion).sign
        lowest: dict[int | None, float] = {}
        for record in self.records:
            key = None if self.same_rows else record.seed
            lowest[key] = min(lowest.get(key, np.inf), sign * record.score)
        rows = {}
        for method, records in self._by_method().items():
            efforts = []
            for record in records:
                best = lowest[None if self.same_rows else record.seed]
                if sign * record.score - best <= TIED_AS_REPORTED * abs(best):
                    efforts.append(record.history[np.abs(record.history[:, 2] - record.score).argmin(), :2])
            evaluations, seconds = np.median(efforts, axis=0) if efforts else (np.nan, np.nan)
            scores = sign * np.array([record.score for record in records])
            rows[method] = {
                "runs": len(records),
                "hits": len(efforts),
                "best": sign * scores.min(),
                "median": sign * np.median(scores),
                "worst": sign * scores.max(),
                "evaluations_to_best": evaluations,
                "seconds_to_best": seconds,
                "seconds": np.median([record.seconds for record in records]),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw convergence by method, and how often each column was chosen."""
        rows = [
            (record.method, record.seed, *row) for record in self.records for row in record.history.tolist()
        ]
        histories = pd.DataFrame(rows, columns=["method", "seed", "evaluations", "seconds", "score"])
        return plots.plot_sweep(histories, self.frequency, self._criterion, path)

    @property
    def _criterion(self) -> str:
        return self.records[0].criterion if self.records else "score"

    def _by_method(self) -> dict[str, list[Record]]:
        groups: dict[str, list[Record]] = {}
        for record in self.records:
            groups.setdefault(record.method, []).append(record)
        return groups

    def __repr__(self) -> str:
        count = f"{len(self.records):,}" + ("" if self.complete else f" of {self.planned:,}")
        lines = [
            f"Sweep of {count} runs by {self._criterion}"
            + ("" if self.same_rows else ", each seed on its own rows")
        ]
        if self.records:
            formats = dict.fromkeys(("best", "median", "worst"), score_label) | {
                "evaluations_to_best": "{:,.0f}".format,
                **dict.fromkeys(("seconds_to_best", "seconds"), "{:.3f}".format),
            }
            summary = self.summary().rename(index=visible).rename_axis(None)
            means = self.frequency.mean(axis=1)
            chosen = self.frequency.loc[means[means > 0].nlargest(20).index].rename(columns=visible)
            chosen = chosen.rename(index=lambda name: column_label(name, 40)).rename_axis(None)
            lines += ["", summary.to_string(formatters=formats, na_rep="-")]
            if len(chosen):
                more = f" (the top 20 of {(means > 0).sum():,})" if (means > 0).sum() > 20 else ""
                lines += [
                    "",
                    f"Share of runs that chose each column{more}",
                    chosen.to_string(float_format="%.2f"),
                ]
        return "\n".join([*lines, *(f"\nNote: {note}" for note in self.notes)])
