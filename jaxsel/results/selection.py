"""What a search gives back: the best subset, its fit and its rivals."""

from __future__ import annotations

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsel.io.writing import PathLike, write_atomically
from jaxsel.results import plots, printout
from jaxsel.results.fields import Fields
from jaxsel.results.storing import from_text, to_record

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection(Fields):
    """The best subset found, with its fit, its runners-up and an account of the search.

    Print it for a summary. `selected`, `score`, `coef` and `predict` give the answer; `top`, `by_size`,
    `variables` and `history` are DataFrames that say how firm it is.
    """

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
        """For a classifier, as log-odds."""
        eta = self.intercept + self.encoding.combine(X, self.coefficients)
        return eta if self.link is None else self.link.to_log_odds(eta)

    def summary(self, all: bool = False) -> str:
        """The printout. With `all`, it has every level of each factor and every row of `top`."""
        return printout.as_text(self._unedited(), whole=all)

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw the best score by size, the variables that the best models share, and convergence."""
        return plots.plot_selection(self._unedited(), path)

    def to_json(self, path: PathLike | None = None) -> str:
        """Return the whole result as one JSON object, and write it to `path` if there is one."""
        lines = (
            f'  "{key}": {json.dumps(value, allow_nan=False)}'
            for key, value in to_record(self._unedited()).items()
        )
        text = "{\n" + ",\n".join(lines) + "\n}"
        if path is not None:
            write_atomically(path, f"{text}\n".encode())
        return text

    @classmethod
    def from_json(cls, text: str | bytes) -> Selection:
        """Rebuild a result from what `to_json` gave, in this release or any earlier one."""
        return from_text(cls, text)

    def _unedited(self) -> Selection:
        """A copy without the cached tables, which the user may have sorted or changed in place."""
        return replace(self)

    def __eq__(self, other: object) -> bool:
        return self.to_json() == other.to_json() if isinstance(other, Selection) else NotImplemented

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
