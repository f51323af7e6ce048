"""Scores by the manual's definitions, from the rows by least squares, with none of jaxsel's code."""

import math
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import expit


class Reference:
    """A score is infinite for a subset that is not allowed, and NaN where the definitions leave it open."""

    def __init__(self, X, y, model, criterion, weights=None, validation=None, include=(), size=None):
        self.y, self.model, self.criterion, self.include = y, model, criterion, set(include)
        self.weights = np.ones(len(y)) if weights is None else weights * 1.0
        counts = self.weights
        if (self.weights % 1).any():
            self.weights, counts = self.weights / self.weights.mean(), np.ones(len(y))
        self.train = np.ones(len(y), bool) if validation is None else ~validation
        self.parts = [self.train] if validation is None else [self.train, validation]
        blocks = {name: self._encoded(X[name], counts) for name in X}
        self.blocks = {
            name: block for name, block in blocks.items() if np.ptp(block[self.train], axis=0).any()
        }
        self.size = size or (0, len(self.blocks))
        self.score = cache(self._score)

    def _encoded(self, column, counts):
        if column.dtype != float:
            rows = pd.Series(counts).groupby(column).sum()
            least = min(5, counts.sum() / 100)
            rare = rows[rows < least]
            pooled = column.mask(column.isin(rare.index), "pool" if rare.sum() >= least else rows.idxmax())
            return pd.get_dummies(pooled, drop_first=True).to_numpy(float)
        values, gaps = column.to_numpy(), column.isna().to_numpy()
        known = pd.Series(self.weights, values)[~gaps & self.train].sort_index().cumsum()
        middle = [known.index[known >= known.iloc[-1] / 2 + slack][0] for slack in (-1e-9, 1e-9)]
        values = np.where(gaps, 0, values - np.mean(middle))
        values /= np.median(np.abs(values[values != 0])) if values.any() else 1
        return np.column_stack([values, gaps] if counts @ gaps >= 5 else [values])

    def matrix(self, names):
        return np.column_stack([np.ones(len(self.y)), *(self.blocks[name] for name in sorted(names))])

    def rank(self, names, rows):
        matrix = self.matrix(names)[rows]
        return np.linalg.matrix_rank(matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300), 1e-13) - 1

    def least_eigenvalue(self, names):
        """Of the columns' correlations, exact dependencies apart."""
        matrix, weights = self.matrix(names)[self.train, 1:], self.weights[self.train]
        matrix = (matrix - np.average(matrix, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
        values = np.linalg.svd(matrix / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300), compute_uv=False)
        return values[: self.rank(names, self.train)].min(initial=1) ** 2

    def too_collinear(self, names):
        """Whether the manual's rule for columns that add nothing may apply."""
        return names <= self.blocks.keys() and self.least_eigenvalue(names) < 2e-11

    def differs(self, found, names):
        """By more than rounding, which in a Gram matrix grows as its least eigenvalue falls."""
        expected = self.score(names)
        if np.isnan(expected) or np.isclose(found, expected, rtol=1e-7, atol=1e-5):
            return False
        if self.model == "logistic" or not np.isfinite(found - expected):
            return True
        rounding = 1e-14 / self.least_eigenvalue(names) * (abs(expected) + self.weights.sum())
        return abs(found - expected) > rounding

    def _score(self, names):
        """`names` is a frozenset. Lower is better, so an accuracy is negated."""
        if not (self.include <= names <= self.blocks.keys() and self.size[0] <= len(names) <= self.size[1]):
            return np.inf
        k, matrix = self.rank(names, self.train), self.matrix(names)
        if k < matrix.shape[1] - 1:
            if any(self.rank(names - {name}, self.train) == k for name in names - self.include):
                return np.inf
            if self.rank(names, slice(None)) > k:
                return np.nan
        fit = logistic if self.model == "logistic" else least_squares
        fitted = matrix @ fit(matrix[self.train], self.y[self.train], self.weights[self.train])
        values = [self._on_part(rows, fitted, k, len(names)) for rows in self.parts]
        if self.criterion in ("loss", "accuracy"):
            return values[-1]
        return np.average(values, weights=[self.weights[rows].sum() for rows in self.parts])

    def loss(self, rows, fitted):
        y, weights, fitted = self.y[rows], self.weights[rows], fitted[rows]
        if self.model == "linear":
            return weights @ (y - fitted) ** 2
        if self.model == "logistic":
            margins = (2 * y - 1) * fitted
            return (
                0.0 if rows is self.train and margins.min() > 0 else 2 * weights @ np.logaddexp(0, -margins)
            )
        means = [np.average(fitted[y == side], weights=weights[y == side]) for side in (0, 1)]
        total = weights @ (fitted - np.average(fitted, weights=weights)) ** 2
        return weights @ (fitted - np.where(y, means[1], means[0])) ** 2 / total if total > 1e-12 else 1.0

    def _on_part(self, rows, fitted, k, size):
        n, loss = self.weights[rows].sum(), self.loss(rows, fitted)
        margins = ((2 * self.y - 1) * fitted)[self.train]
        runs_off = self.model == "logistic" and (margins.max() > 20 or margins.min() > 0)
        if runs_off and (rows is not self.train or self.criterion == "accuracy"):
            return np.nan
        if self.criterion == "accuracy":
            sides = [self.train & (self.y == side) for side in (0, 1)]
            cut = np.mean([np.average(fitted[side], weights=self.weights[side]) for side in sides])
            odds = (fitted - cut * (self.model == "lda"))[rows]
            return (
                np.nan
                if np.abs(odds).min() < 1e-7
                else -self.weights[rows] @ ((odds > 0) == self.y[rows]) / n
            )
        if callable(self.criterion):
            return self.criterion(SimpleNamespace(loss=loss, n=n, k=k, size=size))
        if self.criterion == "loss":
            return loss
        fit = (
            loss
            if self.model == "logistic"
            else n * np.log(max(loss / (n if self.model == "linear" else 1), 1e-12))
        )
        m, forced = k + 1 + (self.model == "linear"), len(self.include)
        penalties = {
            "aic": 2 * (k + 1),
            "aicc": 2 * (k + 1) + (2 * m * (m + 1) / (n - m - 1) if m < n - 1 else np.inf),
            "bic": (k + 1) * np.log(n),
            "ebic": (k + 1) * np.log(n) + 2 * math.log(math.comb(len(self.blocks) - forced, size - forced)),
        }
        return fit + penalties[self.criterion]


def least_squares(matrix, y, weights):
    weighted = matrix * np.sqrt(weights)[:, None]
    lengths = np.maximum(np.linalg.norm(weighted, axis=0), 1e-150)
    return np.linalg.lstsq(weighted / lengths, y * np.sqrt(weights), rcond=1e-13)[0] / lengths


def logistic(matrix, y, weights):
    """Reweighted least squares from zero, with halving, until no row that is still in doubt moves."""
    signed, coef = matrix * (2 * y - 1)[:, None], np.zeros(matrix.shape[1])
    margins, deviance = signed @ coef, weights.sum() * np.log(2)
    for _ in range(200):
        miss = expit(-margins)
        curvature = miss * np.maximum(1 - miss, 1e-6) + 1e-13 / (1 + margins**2)
        step = least_squares(signed, miss / curvature, weights * curvature)
        moves = signed @ step
        if (
            margins.min() > 0
            or np.abs(moves)[np.minimum(margins, margins + moves) < 35].max(initial=0) < 1e-6
        ):
            return coef + step * (margins.min() <= 0)
        for _ in range(60):
            if (lower := weights @ np.logaddexp(0, -signed @ (coef + step))) <= deviance + 1e-12:
                coef, margins, deviance = coef + step, signed @ (coef + step), lower
                break
            step /= 2
        else:
            break
    return coef
