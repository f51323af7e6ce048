"""Jaya on the weighted AIC: its speed beside mealpy's, and how often it reaches the optimum."""

import itertools
from importlib.util import find_spec

import numpy as np

import jaxsel
from benchmarks import problems
from benchmarks.measuring import heading, row, timed


def mealpy_jaya(X: np.ndarray, y: np.ndarray, held: np.ndarray, seed: int) -> float:
    from mealpy import JA, BinaryVar

    full = np.column_stack([np.ones(len(y)), X])
    parts = [(full[rows], y[rows]) for rows in (~held, held)]

    def weighted_aic(bits: np.ndarray) -> float:
        mask = np.append(True, bits > 0.5)
        coef = np.linalg.lstsq(parts[0][0][:, mask], parts[0][1])[0]
        fits = (len(b) ** 2 / len(y) * np.log(np.mean((b - A[:, mask] @ coef) ** 2)) for A, b in parts)
        return sum(fits) + 2 * mask.sum()

    problem = {
        "obj_func": weighted_aic,
        "bounds": BinaryVar(n_vars=X.shape[1]),
        "minmax": "min",
        "log_to": None,
    }
    return JA.OriginalJA(epoch=40, pop_size=300).solve(problem, seed=seed).target.fitness


def run() -> None:
    X, y = (part.to_numpy(float) for part in problems.load("crime30"))
    held, seeds = problems.held_out("crime30"), itertools.count()
    ours = timed(
        lambda: jaxsel.select(X, y, criterion="aic", validation=held, method="jaya", seed=next(seeds)), 21
    )
    heading("crime30", "first call, s", "warm, s", "score", "ratio")
    row("jaxsel `Jaya()`", ours.first, ours.warm, f"{ours.result.score:.6f}", "")
    if find_spec("mealpy"):
        theirs = timed(lambda: mealpy_jaya(X, y, held, next(seeds)), 3)
        row("mealpy, 300 x 40", theirs.first, theirs.warm, f"{theirs.result:.6f}", theirs.warm / ours.warm)

    heading("table", "optimum (long tabu search)", "`jaya` hits in 100", "`auto` hits in 100")
    draws = {"crime30": (X, y, held)} | {f"draw {seed}": problems.crime_draw(seed) for seed in range(10)}
    for name, (X, y, held) in draws.items():
        options = {"criterion": "aic", "validation": held}
        optimum = jaxsel.select(
            X, y, method=jaxsel.Tabu(agreement=1000, patience=4000), seed=1000, **options
        ).score
        scores = (
            jaxsel.sweep(X, y, methods=["jaya", "auto"], **options).runs["score"].to_numpy().reshape(2, 100)
        )
        row(name, f"{optimum:.6f}", *(scores < min(optimum, scores.min()) + 1e-6).sum(axis=1))
