"""The jobs whose results, checkpoints and sweeps earlier releases stored in this folder."""

import numpy as np
import pandas as pd

import jaxsel

LONG = jaxsel.Tabu(agreement=10**6, patience=300)


def numbers(n, p):
    """Whole numbers from 0 to 100, which are the same on every platform."""
    return (np.arange(1, n * p + 1).reshape(n, p) ** 3 % 1_000_003 % 101).astype(float)


def linear():
    X = numbers(120, 9)
    return {"X": X[:, :8], "y": X[:, 1] - X[:, 4] + X[:, 8]}


def linear_proof():
    X = numbers(100, 31)
    return {"X": X[:, :30], "y": X[:, 1] - X[:, 4] + 3 * X[:, 30], "criterion": "aic", "method": "exact"}


def enumeration():
    job = linear_proof()
    return job | {"X": job["X"][:, :24], "validation": np.arange(100) % 3 == 0}


def logistic_proof():
    X = numbers(900, 15)
    return {"X": X[:, :14], "y": X[:, 1] - X[:, 4] + 2 * X[:, 14] > 100, "method": "exact"}


def probe():
    """A wide table whose best subset is past the first cap."""
    X = numbers(330, 171)
    return {"X": X[:, :170], "y": X[:, :20].sum(axis=1) + X[:, 170]}


def rare_flags():
    """A rare outcome and rare, strong flags, on which the logistic fits of 0.2.0 went wrong."""
    X = numbers(1000, 9)
    X[:, 2:8] = X[:, 2:8] == 7
    return {"X": X[:, :8], "y": X[:, 8] < np.where(X[:, 2:7].any(axis=1), 75, 2)}


def untidy():
    """Gaps, a level of two rows and fractional weights: 0.2.0 treated each otherwise by default."""
    values = numbers(300, 5)
    X = pd.DataFrame(values[:, :3], columns=["age", "income", "noise"])
    X["region"] = np.array(["east", "north", "west", None])[values[:, 3].astype(int) % 4]
    X.loc[[7, 8], "region"] = "isles"
    y = X["age"] - X["income"] + 60 * (X["region"] == "west") + 2 * values[:, 4] > 110
    X.loc[::30, "income"] = np.nan
    return {"X": X, "y": y, "weights": np.resize([0.5, 1.0, 2.5], 300)}
