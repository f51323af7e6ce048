"""Public data sets, and simulated ones."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

FILES = {
    "crime": ("crime/communities_crime_unnormalized.csv.gz", "burglaries"),
    "crime30": ("crime/crime30.csv", "burglaries"),
    "crime101": ("crime/crime101.csv", "burglaries"),
    "diabetes64": ("regression/diabetes64.csv.gz", "y"),
    "credit": ("classification/credit.csv.gz", "Status"),
    "ames": ("regression/ames.csv.gz", "Sale_Price"),
    "gasoline": ("wide/gasoline_nir.csv", "octane"),
    "eyedata": ("wide/eyedata.csv", "y"),
    "riboflavin": ("wide/riboflavin.csv.gz", "y"),
    "spambase": ("classification/spambase.csv.gz", "class"),
    "sonar": ("classification/sonar.csv", "Class"),
    "ionosphere": ("classification/ionosphere.csv", "Class"),
    "musk1": ("classification/musk1.csv.gz", "Class"),
}


def path(name: str) -> Path:
    if not os.environ.get("JAXSEL_DATA"):
        sys.exit("this section needs --data")
    return Path(os.environ["JAXSEL_DATA"]) / FILES[name][0]


def load(name: str) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(path(name), na_values=["?", "", "NA"], keep_default_na=False)
    return table.drop(columns=[FILES[name][1], "set"], errors="ignore"), table[FILES[name][1]]


def held_out(name: str) -> np.ndarray:
    return (pd.read_csv(path(name))["set"] == "validation").to_numpy()


def crime_draw(seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """760 rows of Song et al.'s population band, half of them held out, and 30 random complete predictors."""
    X, y = load("crime")
    band = X["population"].between(14_000, 43_000) & y.notna()
    X, y = X[band].loc[:, "population":"PolicBudgPerPop"].dropna(axis=1), y[band]
    rng = np.random.default_rng(seed)
    rows, columns = rng.permutation(len(y))[:760], rng.permutation(X.shape[1])[:30]
    return X.to_numpy(float)[np.ix_(rows, columns)], y.to_numpy(float)[rows], np.arange(760) >= 380


def simulate(
    n: int, p: int, k: int = 10, rho: float = 0.5, seed: int = 0, classes: bool = False, fresh: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """AR(1) columns, of which k have effects of 1 to 2, with `fresh` further rows at the end.

    The signal has five times the noise's variance, or for classes a deviation of 3 in the log-odds.
    """
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n + fresh, p))
    for j in range(1, p if rho else 0):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    true = np.sort(rng.choice(p, k, replace=False))
    signal = X[:, true] @ (rng.choice([-1, 1], k) * rng.uniform(1, 2, k))
    if classes:
        return X, (3 * signal / signal.std() + rng.logistic(size=len(X)) > 0).astype(int), true
    return X, signal + rng.standard_normal(len(X)) * (signal.std() / np.sqrt(5) or 1), true
