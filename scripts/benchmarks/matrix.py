"""Every model with every method, criterion and interface, on a small mixed table and a large array."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import jaxsel
from benchmarks import peers, problems
from benchmarks.measuring import heading, peak_memory, row, timed
from jaxsel.methods import METHODS

MODELS = ("linear", "logistic", "lda")


def mixed(model: str) -> tuple[pd.DataFrame, np.ndarray, dict]:
    """350 rows of 12 numeric and 3 categorical columns, with weights and validation rows."""
    X, y, _ = problems.simulate(350, 15, 6, seed=11, classes=model != "linear")
    frame = pd.DataFrame(X).rename(columns="x{}".format)
    for name in ("x2", "x7", "x12"):
        frame[name] = pd.qcut(frame[name], 4, labels=list("abcd"))
    return frame, y, {"weights": np.resize([1, 2, 1], 350), "validation": np.arange(350) % 4 == 0}


def large(model: str) -> tuple[np.ndarray, np.ndarray, dict]:
    return *problems.simulate(700, 3000, 12, 0.8, seed=12, classes=model != "linear")[:2], {}


def cell(call: Callable[[], float]) -> str:
    try:
        timing, extra = peak_memory(lambda: timed(call, 1))
    except ValueError:
        return "refused"
    return f"{timing.result:.6g}; {timing.first:.1f}; {timing.warm:.3f}; {extra / 1e6:.0f}"


def select(maker: Callable, model: str, **options: object) -> Callable[[], float]:
    X, y, more = maker(model)
    return lambda: jaxsel.select(X, y, model=model, **more, **options).score


def estimator(model: str) -> Callable[[], float]:
    X, y, _ = large(model)
    return lambda: jaxsel.SubsetSelector(model=model).fit(X, y).selection_.score


def sweep(model: str) -> Callable[[], float]:
    X, y, _ = large(model)
    return lambda: jaxsel.sweep(X, y, model=model, seeds=10).runs["score"].min()


def command_line(folder: Path, model: str) -> Callable[[], float]:
    X, y, _ = large(model)
    np.savez(folder / f"{model}.npz", X=X, y=y)
    line = [
        sys.executable,
        "-m",
        "jaxsel",
        "select",
        folder / f"{model}.npz",
        "--target",
        "y",
        "--model",
        model,
        "--json",
    ]
    variables = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / model)}
    return lambda: json.loads(subprocess.check_output(line, env=variables))["score"]


def abess(model: str) -> str:
    X, y, _ = large(model)
    if model == "lda" or (theirs := peers.abess(X, y, model == "logistic")) is None:
        return "no peer"
    return f"{jaxsel.score(X, y, theirs.result, criterion='ebic'):.6g}; {theirs.first:.1f}; {theirs.warm:.3f}"


def run() -> None:
    print("\nEach cell: score; first call, s; warm call, s; growth of the peak memory, MB.")
    print("A first call is quick where an earlier row has compiled its program.")
    heading("mixed table, `bic`", *MODELS)
    for method in METHODS:
        row(f"`{method}`", *(cell(select(mixed, model, criterion="bic", method=method)) for model in MODELS))
    heading("mixed table, `auto`", *MODELS)
    for criterion in ("aic", "aicc", "ebic", "loss", "accuracy"):
        row(f"`{criterion}`", *(cell(select(mixed, model, criterion=criterion)) for model in MODELS))
    heading("700 x 3,000, `ebic`", *MODELS)
    for method in ("auto", "local", "jaya", "stepwise"):
        row(f"`{method}`", *(cell(select(large, model, method=method)) for model in MODELS))
    with tempfile.TemporaryDirectory() as folder:
        interfaces = {"`SubsetSelector`": estimator, "`sweep`, 10 seeds": sweep}
        for name, maker in (interfaces | {"command line": partial(command_line, Path(folder))}).items():
            row(name, *(cell(maker(model)) for model in MODELS))
    row("abess", *map(abess, MODELS))
