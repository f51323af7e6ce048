"""`select` as a scikit-learn feature selector."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxsel.api import select


class SubsetSelector(SelectorMixin, BaseEstimator):
    """Keep the columns of the best linear, logistic or discriminant model.

    The parameters are those of `jaxsel.select`. After `fit`, `selection_` holds its whole result.

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 12))
    >>> SubsetSelector().fit(X, X[:, 2] - X[:, 7] + rng.normal(size=200)).get_feature_names_out().tolist()
    ['x2', 'x7']
    """

    def __init__(
        self,
        *,
        model: str = "auto",
        criterion: Any = "auto",
        method: Any = "auto",
        size: Any = None,
        validation: Any = None,
        validation_weight: float | None = None,
        include: Any = (),
        exclude: Any = (),
        categorical: Any = (),
        groups: Any = None,
        positive: Any = None,
        priors: str = "equal",
        missing: str | None = None,
        top: int = 10,
        seed: int = 0,
        time_limit: float | None = None,
        stop_at: float | None = None,
        progress: bool | None = False,
        device: Any = None,
    ) -> None:
        self.model = model
        self.criterion = criterion
        self.method = method
        self.size = size
        self.validation = validation
        self.validation_weight = validation_weight
        self.include = include
        self.exclude = exclude
        self.categorical = categorical
        self.groups = groups
        self.positive = positive
        self.priors = priors
        self.missing = missing
        self.top = top
        self.seed = seed
        self.time_limit = time_limit
        self.stop_at = stop_at
        self.progress = progress
        self.device = device

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SubsetSelector":
        """Search. A table keeps its text and categorical columns; `sample_weight` counts rows."""
        if _is_table(X):
            validate_data(self, X, y, skip_check_array=True)
        else:
            finite = "allow-nan" if self.missing else True
            X, y = validate_data(self, X, y, ensure_min_samples=2, ensure_all_finite=finite)
        selection = select(X, y, weights=sample_weight, **self.get_params(deep=False))
        if selection.stopped == "interrupted":
            # A grid search would otherwise go on, and compare a half-finished fit with the rest.
            raise KeyboardInterrupt
        self.selection_, self.support_ = selection, selection.support
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns: an array, or a table where some of them are not numbers."""
        if not isinstance(X, pd.DataFrame):
            return super().transform(X)
        support = self.get_support()
        validate_data(self, X, reset=False, skip_check_array=True)
        chosen = X.iloc[:, support]
        numbers = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in chosen.dtypes)
        return chosen.to_numpy() if numbers else chosen

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = self.missing is not None
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _is_table(X: Any) -> bool:
    return hasattr(X, "columns")
