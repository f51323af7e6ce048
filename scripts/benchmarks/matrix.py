"""Every model with every method, criterion and interface, beside the best peer. Each cell has a process."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

import jaxsel
from benchmarks import peers, problems
from benchmarks.measuring import Timing, apart, heading, memory, row, timed

MODELS = ("linear", "logistic", "lda")
SHAPES = {"small": (350, 18, 6), "wide": (700, 3000, 12), "tall": (30_000, 60, 14)}
CLIMBERS = ("auto", "tabu", "local", "anneal", "jaya", "tbo", "tlbo", "ga", "forward", "stepwise")
METHODS = {"small": (*CLIMBERS, "backward", "exact"), "wide": CLIMBERS, "tall": ("auto", "tabu", "backward")}
CRITERIA = {
    **{f"`{name}`": {"criterion": name} for name in ("aic", "aicc", "ebic")},
    "`loss`, size 5": {"criterion": "loss", "size": 5},
    "`accuracy`, size 5": {"criterion": "accuracy", "size": 5},
    "`aic`, validation rows": {"criterion": "aic", "validation": np.arange(350) % 4 == 0},
}


def table(shape: str, model: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
    """X, y and the weights. Only the wide table has neither weights nor categorical columns."""
    X, y, _ = problems.simulate(*SHAPES[shape], rho=0.8, seed=21, classes=model != "linear")
    frame = pd.DataFrame(X).add_prefix("x")
    if shape == "wide":
        return frame, y, None
    for name in frame.columns[2::6]:
        frame[name] = pd.qcut(frame[name], 4, labels=list("abcd"))
    return frame, y, np.resize([1, 2, 1], len(y))


def command_line(
    X: pd.DataFrame, y: np.ndarray, weights: np.ndarray | None, model: str, folder: Path
) -> Callable:
    X.assign(y=y, **({} if weights is None else {"w": weights})).to_parquet(folder / "table.parquet")
    line = [sys.executable, "-m", "jaxsel", "select", folder / "table.parquet", "--target", "y", "--json"]
    line += ["--model", model, *([] if weights is None else ["--weights", "w"])]
    variables = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder)}
    return lambda: json.loads(subprocess.check_output(line, env=variables))["score"]


def cell(timing: Timing, peak: float) -> str:
    return f"{timing.result:.6g}; {timing.first:.2g}; {timing.warm:.2g}; {peak / 1e6:.0f}"


def ours(shape: str, model: str, interface: str, options: dict) -> str:
    X, y, weights = table(shape, model)
    job = {"model": model, **options}
    with tempfile.TemporaryDirectory() as folder:
        if interface == "command line":
            timing = timed(command_line(X, y, weights, model, Path(folder)), 1)
            return cell(timing, 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    import_module("jaxsel.plans.single")
    function = getattr(jaxsel, interface)
    calls = {
        "select": lambda: function(X, y, weights=weights, **job).score,
        "SubsetSelector": lambda: function(**job).fit(X, y, weights).selection_.score,
        "sweep": lambda: function(X, y, weights=weights, seeds=10, **job).runs["score"].min(),
    }
    return cell(timed(calls[interface], 1), memory())


def run_peer(name: str, shape: str, model: str, options: dict) -> tuple[Timing, float] | None:
    """The peer's score and times, and its peak memory. It is given indicator columns, and repeated rows."""
    frame, target, weights = table(shape, model)
    rows = np.repeat(np.arange(len(target)), 1 if weights is None else weights)
    blocks = [frame] if weights is None else [pd.get_dummies(frame[[c]], drop_first=True) for c in frame]
    X, y = np.hstack(blocks).astype(float)[rows], target[rows]
    group_index = np.repeat(np.arange(frame.shape[1]), 1 if weights is None else [b.shape[1] for b in blocks])
    criterion = options.get("criterion", "ebic" if shape == "wide" else "bic")
    if name == "L0Learn":
        timing = peers.l0learn(X, y, model == "logistic")
    elif name == "abess":
        # Its default sizes can exceed the count of groups, and on a tall table they take minutes.
        sizes = options.get("size", None if shape == "wide" else range(min(frame.shape[1], 25)))
        penalty = {"aicc": "aic", "loss": "ebic"}.get(criterion, criterion)
        timing = peers.abess(
            X, y, model == "logistic", group=group_index, support_size=sizes, ic_type=penalty
        )
    else:
        timing = floating(
            X, y, group_index, model, options.get("size", "best"), options.get("validation"), rows
        )
    if timing is None:
        return None
    peak, masks = memory(), np.atleast_2d(timing.result)[:, np.unique(group_index, return_index=True)[1]]
    scores = jaxsel.score(frame, target, masks, model=model, weights=weights, **options)
    return timing._replace(result=scores.max() if criterion == "accuracy" else scores.min()), peak


def floating(
    X: np.ndarray,
    y: np.ndarray,
    group_index: np.ndarray,
    model: str,
    size: int | str,
    held: np.ndarray | None,
    rows: np.ndarray,
) -> Timing | None:
    """mlxtend by the hits, or by the loss on the validation rows."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import LinearRegression, LogisticRegression

    estimator, loss = {
        "linear": (LinearRegression(), "neg_mean_squared_error"),
        "logistic": (LogisticRegression(C=np.inf), "neg_log_loss"),
        "lda": (LinearDiscriminantAnalysis(priors=[0.5, 0.5]), "neg_log_loss"),
    }[model]
    judge = {"cv": 0} if held is None else {"cv": [(~held[rows], held[rows])], "scoring": loss}
    groups = [np.flatnonzero(group_index == variable).tolist() for variable in np.unique(group_index)]
    return peers.mlxtend(X, y, estimator, k_features=size, feature_groups=groups, **judge)


def best_peer(shape: str, model: str, options: dict) -> str:
    """The one with the best score, and of those the quickest."""
    hits = options.get("criterion") == "accuracy"
    names = ["mlxtend"] if hits or "validation" in options else ["abess", "L0Learn"][: 1 + (shape == "wide")]
    runs = {name: run for name in names if (run := apart(run_peer, name, shape, model, options, limit=90))}
    if not runs:
        return "absent, or over 90 s"
    name = min(runs, key=lambda name: (round(runs[name][0].result, 6), runs[name][0].warm))
    return f"{name}: {cell(*runs[name])}"


def run() -> None:
    print("\nEach cell: score; first call, s; warm call, s; the process's peak memory, MB.")
    for shape, methods in METHODS.items():
        heading("{}, {:,} x {:,}".format(shape, *SHAPES[shape]), *MODELS)
        row("*best peer*", *(best_peer(shape, model, {}) for model in MODELS))
        for method in methods:
            row(f"`{method}`", *(apart(ours, shape, model, "select", {"method": method}) for model in MODELS))
        interfaces = {
            "`SubsetSelector`": "SubsetSelector",
            "`sweep`, 10 seeds": "sweep",
            "command line": "command line",
        }
        for label, interface in interfaces.items():
            row(label, *(apart(ours, shape, model, interface, {}) for model in MODELS))
    heading("small, by criterion", *MODELS)
    for label, options in CRITERIA.items():
        models = MODELS[options["criterion"] == "accuracy" :]
        blank = [""] * (len(MODELS) - len(models))
        row(label, *blank, *(apart(ours, "small", model, "select", options) for model in models))
        row("*best peer*", *blank, *(best_peer("small", model, options) for model in models))
