"""What the last check costs and finds, real tables with no options, and how closely a time limit is kept."""

import statistics
import warnings
from contextlib import ExitStack
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import jaxsel
from benchmarks import peers, problems
from benchmarks.measuring import apart, heading, once, row
from jaxsel.kernels import standardise
from jaxsel.plans import whole as plans

SHAPES = [(500, 1000), (500, 8000), (1000, 20_000), (100_000, 200)]


def unchecked(X: np.ndarray, y: np.ndarray) -> jaxsel.Selection:
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(plans, "checked_moves", return_value=()))
        stack.enter_context(mock.patch.object(standardise, "_folded", return_value=0))
        return jaxsel.select(X, y)


def cost_of_the_check() -> None:
    heading("job", "warm, s", "without the check, s", "the check's share")
    for classes in (False, True):
        for n, p in SHAPES:
            X, y, _ = problems.simulate(n, p, seed=2, classes=classes)
            calls = partial(jaxsel.select, X, y), partial(unchecked, X, y)
            # Each goes first in turn, since memory that one call frees can be slow for the next to touch.
            turns = ((1, -1)[turn % 2] for turn in range(9 if n > 1000 else 41))
            rounds = [[once(call)[1] for call in calls[::order]][::order] for order in turns]
            whole, bare = map(statistics.median, zip(*rounds[1:], strict=True))
            row(
                f"{'logistic' if classes else 'linear'}, {n:,} x {p:,}",
                whole,
                bare,
                f"{1 - bare / whole:.0%}",
            )


def pairs(n: int = 500, p: int = 20_000, tables: int = 20) -> None:
    """Three plain variables and the difference of two correlated ones, whose squared z-score is `gain`."""
    heading(
        "correlation", "gain", f"tables of {tables} in which the pair is found", "without the check", "abess"
    )
    for correlation in (0.8, 0.9, 0.95, 0.999):
        for gain in (60, 120):
            found = np.zeros(3, int)
            for seed in range(tables):
                rng = np.random.default_rng(seed)
                X, noise = rng.standard_normal((n, p)), rng.standard_normal(n)
                X[:, 9000] = correlation * X[:, 700] + np.sqrt(1 - correlation**2) * X[:, 9000]
                gap = X[:, 700] - X[:, 9000]
                noise -= gap * (gap @ noise) / (gap @ gap)
                y = X[:, :3].sum(axis=1) + gap / gap.std() * np.sqrt(gain / n) + noise / noise.std()
                peer = peers.abess(X, y, False, repeats=1)
                masks = (
                    jaxsel.select(X, y).support,
                    unchecked(X, y).support,
                    peer.result if peer else X[0] > np.inf,
                )
                found += [mask[700] and mask[9000] for mask in masks]
            row(str(correlation), gain, *found[:2], found[2] if peer else None)


def real_tables() -> None:
    heading(
        "five folds, no options", "rows predicted", "held-out figure", "first fold, s", "others: median, s"
    )
    for name in ("credit", "ames"):
        X, y = problems.load(name)
        y, predicted, seconds = y if name == "credit" else np.log(y), np.full(len(y), np.nan), []
        for train, test in KFold(5, shuffle=True, random_state=0).split(X):
            best = jaxsel.select(X.iloc[train], y.iloc[train])
            predicted[test] = (
                best.predict_proba(X.iloc[test])[:, 1] if best.classes else best.predict(X.iloc[test])
            )
            seconds.append(best.seconds)
        if name == "credit":
            figure = f"AUC {roc_auc_score(y == 'good', predicted):.3f}"
        else:
            figure = f"RMSE of the log price {np.sqrt(np.mean((predicted - y) ** 2)):.3f}"
        count = f"{np.isfinite(predicted).sum():,} of {len(y):,}"
        row(name, count, figure, seconds[0], statistics.median(seconds[1:]))


def limited(rows: int, columns: int, levels: int, limit: float) -> tuple[float, float]:
    X, y, _ = problems.simulate(rows, columns, 5, rho=0, classes=True)
    if levels:
        X = pd.DataFrame(X).rename(columns=str).assign(zip=[f"z{i % levels}" for i in range(rows)])
    best, seconds = once(lambda: jaxsel.select(X, y, time_limit=limit))
    return seconds, best.seconds


def run() -> None:
    warnings.filterwarnings("ignore", "A gap")
    cost_of_the_check()
    pairs()
    real_tables()
    heading("logistic, first call", "`time_limit`", "seconds taken", "`seconds`")
    for label, job in {
        "500 x 30": (500, 30, 0, 1),
        "20,000 rows, a factor of 1,500 levels": (20_000, 5, 1500, 15),
        "1,000,000 x 100": (1_000_000, 100, 0, 10),
    }.items():
        row(label, job[-1], *apart(limited, *job))
