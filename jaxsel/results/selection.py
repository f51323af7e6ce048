"""What a search gives back: the best subset, its fit and its rivals, in memory and as JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from jaxsel.data.design import Name
from jaxsel.data.encoding import Encoding
from jaxsel.io.writing import PathLike, write_atomically
from jaxsel.results import plots, printout

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1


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
class Selection:
    """The best subset found, with its fit, its runners-up and an account of the search.

    Print it for a summary. `selected`, `score`, `coef` and `predict` give the answer; `top`, `by_size`,
    `variables` and `history` are DataFrames that say how firm it is.
    """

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
        """The coefficients on the data's own scale. For a classifier, they give log-odds of `classes[1]`."""
        return pd.Series(self.coefficients, list(self.encoding.names), dtype=float, name="coef", copy=True)

    @cached_property
    def top(self) -> pd.DataFrame:
        """The best distinct subsets, with their distance from the best and any Akaike weights."""
        frame = _frame(self.ranking, Subset)
        frame["delta"] = (frame["score"] - self.score).abs()
        if self.criterion in printout.INFORMATION_CRITERIA:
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

    def predict(self, X: Any) -> np.ndarray:
        """Fitted values, or for a classifier the labels. A table needs only the selected columns."""
        values = self._linear_predictor(X)
        if self.classes is None:
            return values
        # NumPy would turn a number that is paired with text into text.
        mixed = isinstance(self.classes[0], str) != isinstance(self.classes[1], str)
        return np.array(self.classes, dtype=object if mixed else None)[(values > 0).astype(int)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probabilities of `classes[0]` and `classes[1]`."""
        if self.classes is None:
            raise ValueError("a linear model has no probabilities: use predict, or model='logistic' or 'lda'")
        log_odds = self._linear_predictor(X)
        return np.exp(-np.logaddexp(0, np.column_stack([log_odds, -log_odds])))

    def _linear_predictor(self, X: Any) -> np.ndarray:
        return self.intercept + self.encoding.combine(X, self.coefficients)

    def summary(self, all: bool = False) -> str:
        """The printout. With `all`, it has every level of each factor and every row of `top`."""
        return printout.as_text(self._unedited(), whole=all)

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw the best score by size, the variables that the best models share, and convergence."""
        return plots.plot_selection(self._unedited(), path)

    def to_json(self, path: PathLike | None = None) -> str:
        """Return the whole result as one JSON object, and write it to `path` if there is one."""
        lines = (f'  "{key}": {json.dumps(value, allow_nan=False)}' for key, value in _record(self).items())
        text = "{\n" + ",\n".join(lines) + "\n}"
        if path is not None:
            write_atomically(path, f"{text}\n".encode())
        return text

    @classmethod
    def from_json(cls, text: str | bytes) -> Selection:
        """Rebuild a result from what `to_json` gave, in this release or any earlier one."""
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            raise ValueError("not a jaxsel result: it is not JSON, or it is cut short") from None
        version = record.get("format") if isinstance(record, dict) else None
        if type(version) is not int or version < 1:
            raise ValueError("not a jaxsel result: it has no format version")
        if version > FORMAT:
            raise ValueError(f"the result has format {version}, and this jaxsel reads {FORMAT}: upgrade it")
        try:
            return _restore(record)
        except KeyError as error:
            raise ValueError(f"not a whole jaxsel result: {error} is missing") from error
        except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
            raise ValueError(f"not a whole jaxsel result: {printout.visible(error)}") from error

    def _unedited(self) -> Selection:
        """A copy without the cached tables, which the user may have sorted or changed in place."""
        return replace(self)

    def __eq__(self, other: object) -> bool:
        return _record(self) == _record(other) if isinstance(other, Selection) else NotImplemented

    def __getstate__(self) -> dict[str, Any]:
        # Cached DataFrames would tie a pickle to one version of pandas.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return printout.as_html(self._unedited())


def load(path: PathLike) -> Selection:
    """Read a result that `Selection.to_json` wrote."""
    try:
        return Selection.from_json(Path(path).expanduser().read_bytes())
    except ValueError as error:
        raise ValueError(f"{printout.visible(path)}: {error}") from error


def _frame(rows: Sequence[Any], kind: Any) -> pd.DataFrame:
    columns = {}
    for field in kind._fields:
        values = [list(row.selected) if field == "selected" else getattr(row, field) for row in rows]
        # Left to itself, pandas makes floats of column positions that stand beside None.
        columns[field] = pd.Series(values, dtype=_NUMBERS.get(field, object))
    return pd.DataFrame(columns)


_NUMBERS = dict.fromkeys(("size", "evaluations"), int) | dict.fromkeys(
    ("score", "seconds", "drop_cost", "stand_in_cost"), float
)
_TABLES: dict[str, tuple[str, Any]] = {
    "top": ("ranking", Subset),
    "by_size": ("sizes", Subset),
    "history": ("improvements", Improvement),
    "variables": ("roles", Role),
}
_SCALARS = {
    **dict.fromkeys(("criterion", "model", "method", "target", "stopped", "device"), str),
    **dict.fromkeys(("intercept", "loss", "n", "n_validation", "seconds"), float),
    **dict.fromkeys(("candidates", "starts", "agreed", "evaluations", "seed"), int),
    "optimal": bool,
}
_OPTIONAL = (
    "explained",
    "hits",
    "validation_hits",
    "auc",
    "validation_auc",
    "baseline",
    "validation_baseline",
)


def _record(result: Selection) -> dict[str, Any]:
    result = result._unedited()
    record = {
        "format": FORMAT,
        **{key: getattr(result, key) for key in ("selected", "score", "size")},
        "coef": dict(zip(result.encoding.names, result.coefficients, strict=True)),
        **{
            key: getattr(result, key)
            for key in (*_SCALARS, *_OPTIONAL, "classes", "separating", "notes", "versions")
        },
        **{key: getattr(result, key).to_dict("records") for key in _TABLES},
        "set_aside": [{"name": name, "reason": reason} for name, reason in result.set_aside.items()],
        "support": result.support,
        # `coef` is for readers: a JSON object keeps neither its order nor two equal names.
        "coefficients": result.coefficients,
    }
    return _plain(record) | {"encoding": result.encoding.to_dict()}


def _plain(value: Any) -> Any:
    """The same value in the types of strict JSON, which has no NaN or infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    return value if isinstance(value, str | int | float | None) else str(value)


def _typed(value: Any, kind: Any) -> Any:
    if kind is None:
        return tuple(value) if isinstance(value, list) else value
    return math.nan if value is None and kind is float else kind(value)


def _restore(record: dict[str, Any]) -> Selection:
    values = {key: _typed(record[key], kind) for key, kind in _SCALARS.items()}
    values |= {key: None if record.get(key) is None else float(record[key]) for key in _OPTIONAL}
    for key, (field, kind) in _TABLES.items():
        cells = ([_typed(row[name], _NUMBERS.get(name)) for name in kind._fields] for row in record[key])
        values[field] = tuple(kind(*row) for row in cells)
    result = Selection(
        support=np.array(record["support"], bool),
        coefficients=np.array(record["coefficients"], float),
        encoding=Encoding.from_dict(record["encoding"]),
        classes=None if record["classes"] is None else (record["classes"][0], record["classes"][1]),
        versions=dict(record["versions"]),
        set_aside={entry["name"]: entry["reason"] for entry in record["set_aside"]},
        notes=tuple(record["notes"]),
        separating=tuple(record.get("separating", ())),
        **values,
    )
    if not result.ranking or result.coefficients.shape != (len(result.encoding.names),):
        raise ValueError("its subsets, coefficients and columns do not match")
    return result
