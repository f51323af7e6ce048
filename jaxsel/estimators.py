"""`select` as a scikit-learn feature selector."""

import warnings
from dataclasses import fields, make_dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxsel.api import select
from jaxsel.data.containers import unpack
from jaxsel.data.names import Caution
from jaxsel.options import Options

# Weights go to `fit`, and many fits cannot share one checkpoint or one progress line.
_DEFAULTS = {option.name: option.default for option in fields(Options)} | {"progress": False}
_FIELDS = [(name, Any, value) for name, value in _DEFAULTS.items() if name not in ("weights", "checkpoint")]
_Parameters: Any = make_dataclass("_Parameters", _FIELDS, kw_only=True, eq=False, repr=False)


class SubsetSelector(SelectorMixin, BaseEstimator, _Parameters):
    """Keep the columns of the best linear, logistic or discriminant model.

    The parameters are those of `jaxsel.select`. After `fit`, `selection_` holds its whole result.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 12))
    >>> SubsetSelector().fit(X, X[:, 2] - X[:, 7] + rng.normal(size=200)).get_feature_names_out().tolist()
    ['x2', 'x7']
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SubsetSelector":
        """Search, treating text and gaps as `select` does. Notes that call for caution become warnings."""
        validate_data(self, X, y, skip_check_array=True)
        if not _is_table(X):
            X = validate_data(self, X, dtype=None, ensure_min_samples=2, ensure_all_finite=False)
        selection = select(X, y, weights=sample_weight, **self.get_params(deep=False))
        if selection.stopped == "interrupted":
            # A grid search would otherwise go on, and compare a half-finished fit with the rest.
            raise KeyboardInterrupt
        for note in selection.notes:
            if isinstance(note, Caution):
                warnings.warn(note, stacklevel=2)
        self.selection_, self.support_ = selection, selection.support
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns, gaps and all: an array, or a table where some of them are not numbers."""
        if not _is_table(X):
            return super().transform(X)
        columns = self.get_support(indices=True).tolist()
        validate_data(self, X, reset=False, skip_check_array=True)
        if not columns:
            warnings.warn("No features were selected: the intercept alone scores best.", stacklevel=2)
            return np.empty((len(X), 0))
        chosen = X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns]
        frame: Any = unpack(chosen)
        # What `set_output` asked for. Passing through an array would cost a table its dtypes.
        output = getattr(self, "_sklearn_output_config", {}).get(
            "transform", get_config()["transform_output"]
        )
        if output == "default" and all(isinstance(t, np.dtype) and t.kind in "iuf" for t in frame.dtypes):
            return frame.to_numpy()
        return frame if output == "pandas" else chosen

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _is_table(X: Any) -> bool:
    return hasattr(X, "columns")
