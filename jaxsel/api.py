"""`select`, and its options."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxsel.io.writing import PathLike
    from jaxsel.objective.criteria import Fit
    from jaxsel.results.selection import Selection
    from jaxsel.search.base import Method


def select(
    X: Any,
    y: Any,
    *,
    model: str = "auto",
    criterion: str | Callable[[Fit], Any] = "auto",
    method: str | Method = "auto",
    size: int | tuple[int, int] | None = None,
    validation: Any = None,
    validation_weight: float | None = None,
    include: Any = (),
    exclude: Any = (),
    categorical: Any = (),
    groups: Mapping[Any, Any] | None = None,
    weights: Any = None,
    weight_kind: str = "auto",
    positive: Any = None,
    priors: str = "equal",
    missing: str | None = "fill",
    pool: bool = True,
    top: int = 10,
    seed: int = 0,
    time_limit: float | None = None,
    stop_at: float | None = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
    device: Any = None,
) -> Selection:
    """Find the subset of X's columns that gives the best model of y.

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 12))
    >>> select(X, X[:, 2] - X[:, 7] + rng.normal(size=200)).selected
    [2, 7]

    Args:
        X: An array, or a pandas or Polars table. A text or categorical column is one variable.
        y: Numbers, or labels of any type.
        model: "linear", "logistic" or "lda". "auto" is logistic for two distinct values, else linear.
        criterion: "aic", "aicc", "bic", "ebic", "loss", "accuracy", or a JAX function of a `Fit` to minimise.
            "auto" is `bic` with few columns for the rows, else `ebic`.
        method: A name such as "tabu" or "exact", or an object such as `Jaya(population=100)`.
        size: How many variables to choose, or the least and the most.
        validation: A mask of rows to score but not fit, or a fraction of the rows to draw with `seed`.
        validation_weight: The validation rows' share of the score.
        include: Columns that are in every subset.
        exclude: Columns that are in none.
        categorical: Numeric columns to treat as categories.
        groups: By name, sets of columns that enter and leave together.
        weights: How much each row counts.
        weight_kind: "frequency" if weights count equal rows; "relative" scales them to a mean of one. "auto"
            takes fractions as relative and small whole numbers as frequencies, and otherwise asks.
        positive: The label to set against all others.
        priors: "empirical" moves the cut of "lda" by the classes' shares.
        missing: For a missing number: "fill" with the median and mark the gap, "drop-rows" or "drop-columns".
        pool: Whether to pool a factor's rare levels, and merge those that differ only in letter case.
        top: How many of the best subsets to keep.
        seed: One seed gives one result, on one device and version.
        time_limit: Seconds for the whole call, compilation included, after which it returns the best so far.
        stop_at: A score that is good enough.
        checkpoint: A file to save the search in, and to resume it from.
        progress: Whether to show progress. By default it shows on a terminal after a second.
        device: "cpu", "cuda", "cuda:1" or a JAX device.

    Raises:
        ValueError: For bad input, with the cause.
    """
    # Loading JAX takes a first call about a second, which the time limit must count.
    started = time.perf_counter()
    from jaxsel.plans.single import search_once
    from jaxsel.problem.job import Job

    job_with = partial(
        Job.of,
        X,
        y,
        model=model,
        criterion=criterion,
        size=size,
        validation=validation,
        validation_weight=validation_weight,
        include=include,
        exclude=exclude,
        categorical=categorical,
        groups=groups,
        weights=weights,
        weight_kind=weight_kind,
        positive=positive,
        priors=priors,
        missing=missing,
        pool=pool,
        top=top,
        time_limit=time_limit,
        stop_at=stop_at,
    )
    return search_once(job_with, method, seed, device, checkpoint, progress, started)
