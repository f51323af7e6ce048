"""Slow, plain versions of what jaxsel computes, from statsmodels and scikit-learn."""

import itertools
import math
import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis


def problem(model="linear", seed=0, n=120, p=8):
    """Correlated columns on different scales, of which three carry signal."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n, p)) + 0.8 * rng.normal(size=(n, 1))
    signal = Z[:, 1] - 0.8 * Z[:, 3] + 0.5 * Z[:, 4]
    X = Z * rng.uniform(0.1, 30, p) + rng.normal(size=p) * 10
    if model == "linear":
        return X, 3 * (signal + rng.normal(size=n)) + 7
    return X, (signal + 0.4 + rng.logistic(size=n) > 0).astype(int)


def table(model="linear", seed=0):
    """Five numeric columns and two categorical ones, of which `colour` matters."""
    X, y = problem("linear", seed, p=5)
    rng = np.random.default_rng(seed + 100)
    frame = pd.DataFrame(X, columns=list("abcde"))
    frame["colour"] = rng.choice(["red", "green", "blue", "grey"], len(y))
    frame["shape"] = rng.choice(["round", "flat", "long"], len(y))
    y = y + 4 * (frame["colour"] == "green").to_numpy()
    return frame, y if model == "linear" else (y + 3 * rng.logistic(size=len(y)) > 8).astype(int)


def matrix(X, mask):
    if not isinstance(X, pd.DataFrame):
        return X[:, mask]
    chosen = X.loc[:, mask]
    return pd.get_dummies(chosen, drop_first=True).to_numpy(float) if np.any(mask) else np.empty((len(X), 0))


def losses_and_hits(model, A, y, train, parts, priors=(0.5, 0.5)):
    full = np.column_stack([np.ones(len(y)), A])
    if model == "linear":
        fitted = full @ sm.OLS(y[train], full[train]).fit().params
        return [(((y - fitted)[rows] ** 2).sum(), None) for rows in parts]
    if model == "logistic":
        with warnings.catch_warnings(action="ignore"):
            odds = full @ sm.GLM(y[train], full[train], sm.families.Binomial()).fit(tol=1e-13).params
        deviances = 2 * np.logaddexp(0, np.where(y == 1, -odds, odds))
        return [(deviances[rows].sum(), ((odds > 0) == y)[rows].mean()) for rows in parts]
    if A.shape[1] == 0:
        return [(1.0, (y[rows] == 0).mean()) for rows in parts]
    odds = LinearDiscriminantAnalysis(priors=priors).fit(A[train], y[train]).decision_function(A)

    def wilks(rows):
        within = sum(odds[rows & (y == c)].var() * (rows & (y == c)).sum() for c in (0, 1))
        return within / (odds[rows].var() * rows.sum())

    return [(wilks(rows), ((odds > 0) == y)[rows].mean()) for rows in parts]


def score(X, y, mask, model="linear", criterion="aic", validation=None, forced=0):
    """The criterion by its definition."""
    mask = np.asarray(mask, bool)
    A, train = matrix(X, mask), np.ones(len(y), bool) if validation is None else ~validation
    parts = [train] if validation is None else [train, validation]
    k, values = np.linalg.matrix_rank(np.column_stack([np.ones(len(y)), A])[train]) - 1, []
    for rows, (loss, hits) in zip(parts, losses_and_hits(model, A, y, train, parts), strict=True):
        n, m = rows.sum(), k + 1 + (model == "linear")
        fit = loss if model == "logistic" else n * np.log(loss / (n if model == "linear" else 1))
        choices = math.comb(len(mask) - forced, int(mask.sum()) - forced)
        values.append(
            {
                "aic": fit + 2 * (k + 1),
                "aicc": fit + 2 * (k + 1) + 2 * m * (m + 1) / (n - m - 1),
                "bic": fit + (k + 1) * np.log(n),
                "ebic": fit + (k + 1) * np.log(n) + 2 * math.log(choices),
                "loss": loss,
                "accuracy": hits,
            }[criterion]
        )
    if criterion in ("loss", "accuracy"):
        return values[-1]
    return np.average(values, weights=[rows.sum() for rows in parts])


def all_masks(p):
    return np.array(list(itertools.product([False, True], repeat=p)))


def least_squares_losses(X, y, masks):
    """Each mask's residual sum of squares, or infinity if its columns depend on each other."""
    X, y, losses = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-300), y - y.mean(), []
    for mask in masks:
        coef, _, rank, _ = np.linalg.lstsq(X[:, mask], y, rcond=1e-7)
        losses.append(((y - X[:, mask] @ coef) ** 2).sum() if rank == mask.sum() else np.inf)
    return np.array(losses)
