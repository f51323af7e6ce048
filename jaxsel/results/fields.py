"""A selection's fields and tables, which the printout, the plots and the JSON file all read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxsel.data.design import Name
from jaxsel.data.encoding import Encoding
from jaxsel.models.link import Link
from jaxsel.objective.catalogue import is_information


class Subset(NamedTuple):
    """A scored subset. `size` counts variables and `selected` lists input columns."""

    score: float
    size: int
    selected: tuple[Name, ...]


class Improvement(NamedTuple):
    """A new best subset, and the effort spent when it was found."""

    evaluations: int
    seconds: float
    score: float
    size: int
    selected: tuple[Name, ...]


class Role(NamedTuple):
    """How much worse the criterion gets without a chosen variable, and with its best replacement."""

    variable: Name
    drop_cost: float
    stand_in: Name | None
    stand_in_cost: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fields:
    support: np.ndarray
    ranking: tuple[Subset, ...]
    sizes: tuple[Subset, ...]
    improvements: tuple[Improvement, ...]
    roles: tuple[Role, ...]
    criterion: str
    model: str
    method: str
    coefficients: np.ndarray
    intercept: float
    encoding: Encoding
    target: str
    classes: tuple[Any, Any] | None
    loss: float
    explained: float | None
    hits: float | None
    validation_hits: float | None
    n: float
    n_validation: float
    candidates: int
    optimal: bool
    stopped: str
    starts: int
    agreed: int
    evaluations: int
    seconds: float
    seed: int
    device: str
    versions: Mapping[str, str]
    set_aside: Mapping[Name, str]
    notes: tuple[str, ...]
    auc: float | None = None
    validation_auc: float | None = None
    baseline: float | None = None
    validation_baseline: float | None = None
    separating: tuple[Name, ...] = ()
    link: Link | None = None

    @property
    def selected(self) -> list[Name]:
        """The chosen columns in the table's order: names, or positions for an array."""
        return list(self.ranking[0].selected)

    @property
    def score(self) -> float:
        """The criterion's value. Higher is better for accuracy, and lower for all others."""
        return self.ranking[0].score

    @property
    def size(self) -> int:
        """The number of chosen variables; a categorical column or a group counts once."""
        return self.ranking[0].size

    @cached_property
    def coef(self) -> pd.Series:
        """The coefficients on the data's own scale. A classifier's rise with the chance of `classes[1]`."""
        return pd.Series(self.coefficients, list(self.encoding.names), dtype=float, name="coef", copy=True)

    @cached_property
    def top(self) -> pd.DataFrame:
        """The best distinct subsets, with their distance from the best and any Akaike weights."""
        frame = _frame(self.ranking, Subset)
        frame["delta"] = (frame["score"] - self.score).abs()
        if is_information(self.criterion):
            evidence = np.exp(-frame["delta"] / 2)
            frame["weight"] = evidence / evidence.sum()
        return frame

    @cached_property
    def by_size(self) -> pd.DataFrame:
        """The best subset seen of each size."""
        return _frame(self.sizes, Subset)

    @cached_property
    def history(self) -> pd.DataFrame:
        """One row for each new best subset."""
        return _frame(self.improvements, Improvement)

    @cached_property
    def variables(self) -> pd.DataFrame:
        """What dropping each chosen variable costs, and what could stand in for it."""
        return _frame(self.roles, Role)


def _frame(rows: Sequence[Any], kind: Any) -> pd.DataFrame:
    columns = {}
    for field in kind._fields:
        values = [list(row.selected) if field == "selected" else getattr(row, field) for row in rows]
        # Left to itself, pandas makes floats of column positions that stand beside None.
        columns[field] = pd.Series(values, dtype=NUMBERS.get(field, object))
    return pd.DataFrame(columns)


NUMBERS = dict.fromkeys(("size", "evaluations"), int) | dict.fromkeys(
    ("score", "seconds", "drop_cost", "stand_in_cost"), float
)
