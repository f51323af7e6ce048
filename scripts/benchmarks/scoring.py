"""Subsets scored a second, against a loop over NumPy or statsmodels."""

import contextlib
import warnings
from functools import partial

import numpy as np
import statsmodels.api as sm

import jaxsel
from benchmarks import problems
from benchmarks.measuring import heading, row, timed


def lstsq_loop(X: np.ndarray, y: np.ndarray, masks: np.ndarray) -> None:
    for mask in masks:
        np.linalg.lstsq(np.column_stack([np.ones(len(y)), X[:, mask]]), y)


def logit_loop(X: np.ndarray, y: np.ndarray, masks: np.ndarray) -> None:
    for mask in masks:
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(np.linalg.LinAlgError):
            sm.Logit(y, np.column_stack([np.ones(len(y)), X[:, mask]])).fit(disp=0)


def run() -> None:
    rng = np.random.default_rng(0)
    heading("job", "peer", "peer, subsets/s", "jaxsel, subsets/s", "ratio", "first call, s")
    X, y, _ = problems.simulate(380, 30)
    jobs = [("linear, 380 x 30", "NumPy `lstsq`", lstsq_loop, X, y, rng.random((20_000, 30)) < 0.5)]
    X, y = (part.to_numpy() for part in problems.load("spambase"))
    for k in (6, 40):
        masks = rng.random((500, 57)).argsort(axis=1) < k
        jobs.append((f"logistic, spambase, k = {k}", "statsmodels", logit_loop, X, y, masks))
    for name, peer, loop, X, y, masks in jobs:
        some = masks[: len(masks) // 10]
        theirs = len(some) / timed(partial(loop, X, y, some), 1).warm
        ours = timed(partial(jaxsel.score, X, y, masks, criterion="aic"))
        row(name, peer, theirs, len(masks) / ours.warm, len(masks) / ours.warm / theirs, ours.first)
