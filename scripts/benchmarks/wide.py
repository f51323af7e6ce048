"""The default call beside abess, L0Learn and skscope, on correlated designs with ten true variables."""

from functools import partial

import numpy as np
import pandas as pd

import jaxsel
from benchmarks import peers, problems
from benchmarks.measuring import Timing, apart, heading, row, timed

SHAPES = [(500, 1000), (500, 8000), (1000, 20_000)]
DESIGNS = [(0.0, 1), (0.5, 2), (0.9, 3), (0.9, 4)]
"""The correlation of neighbouring columns, and the seed."""


def slow_peers(n: int, p: int, rho: float, seed: int, classes: bool) -> dict[str, Timing]:
    X, y, true = problems.simulate(n, p, 10, rho, seed, classes, fresh=1000)
    return {
        "L0Learn": peers.l0learn(X[:n], y[:n], classes),
        "skscope": peers.skscope(X[:n], y[:n], classes, len(true)),
    }


def judge(X: np.ndarray, y: np.ndarray, n: int, masks: np.ndarray, true: np.ndarray, classes: bool) -> dict:
    """Refit the best of the masks, and try it on the fresh rows."""
    masks = np.atleast_2d(masks)
    scores = jaxsel.score(X[:n], y[:n], masks, criterion="ebic")
    mask = masks[scores.argmin()]
    used = X[:, mask] if mask.any() else X[:, :1]
    predictions = jaxsel.select(used[:n], y[:n], size=int(mask.sum())).predict(used[n:])
    error = np.mean(predictions != y[n:]) if classes else np.mean((predictions - y[n:]) ** 2) / y[n:].var()
    return {
        "ebic": scores.min(),
        "true": mask[true].sum(),
        "false": mask.sum() - mask[true].sum(),
        "error": error,
    }


def run() -> None:
    heading(
        "job",
        "package",
        "first, s",
        "warm, s",
        "jaxsel's share of its time: median (worst)",
        "EBIC over jaxsel's: least to most",
        "true",
        "false",
        "fresh error",
    )
    for classes in (False, True):
        for n, p in SHAPES:
            rows = []
            for rho, seed in DESIGNS:
                X, y, true = problems.simulate(n, p, 10, rho, seed, classes, fresh=1000)
                ours = timed(partial(jaxsel.select, X[:n], y[:n]), 3)
                runs = {
                    "jaxsel": ours._replace(result=ours.result.support),
                    "abess": peers.abess(X[:n], y[:n], classes),
                }
                if (rho, seed) == DESIGNS[2]:
                    runs |= apart(slow_peers, n, p, rho, seed, classes, limit=60) or {}
                for name, timing in runs.items():
                    if timing is not None:
                        verdict = judge(X, y, n, timing.result, true, classes)
                        verdict |= {
                            "gap": verdict["ebic"] - ours.result.score,
                            "share": ours.warm / timing.warm,
                        }
                        rows.append({"name": name, "first": timing.first, "warm": timing.warm, **verdict})
            for name, runs in pd.DataFrame(rows).groupby("name", sort=False):
                gaps = runs["gap"].round(6) + 0.0
                against = [
                    f"{runs['share'].median():.2f} ({runs['share'].max():.2f})",
                    f"{gaps.min():.1f} to {gaps.max():.1f}",
                ]
                job = f"{'logistic' if classes else 'linear'}, {n:,} x {p:,}"
                times = runs["first"].iloc[0], runs["warm"].median()
                row(
                    job,
                    name,
                    *times,
                    *(["", ""] if name == "jaxsel" else against),
                    *runs[["true", "false", "error"]].mean(),
                )
