"""Other packages, each called as its documentation suggests. They return masks and timings."""

import shutil
import subprocess
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.measuring import Timing, timed


def abess(X: np.ndarray, y: np.ndarray, classes: bool, repeats: int = 1, **options: object) -> Timing | None:
    if find_spec("abess") is None:
        return None
    from abess import LinearRegression, LogisticRegression

    model = LogisticRegression if classes else LinearRegression
    with warnings.catch_warnings(action="ignore"):
        return timed(lambda: model(**options).fit(X, y).coef_ != 0, repeats)


def mlxtend(X: np.ndarray, y: np.ndarray, estimator: object, **options: object) -> Timing | None:
    """Floating forward selection."""
    if find_spec("mlxtend") is None:
        return None
    from mlxtend.feature_selection import SequentialFeatureSelector

    selector = SequentialFeatureSelector(estimator, floating=True, **options)
    with warnings.catch_warnings(action="ignore"):
        return timed(lambda: np.isin(np.arange(X.shape[1]), selector.fit(X, y).k_feature_idx_), 1)


def l0learn(X: np.ndarray, y: np.ndarray, classes: bool) -> Timing:
    """Every subset on its default path, up to 40 variables."""
    import fastsparsegams

    options = {"loss": "Logistic" if classes else "SquaredError", "max_support_size": 40}
    X, y = np.array(X, order="F"), np.array(2 * y - 1 if classes else y, float)
    path = timed(lambda: fastsparsegams.fit(X, y, **options), 1)
    return path._replace(result=(path.result.coeff(include_intercept=False).toarray() != 0).T)


def skscope(X: np.ndarray, y: np.ndarray, classes: bool, size: int) -> Timing:
    """Told the true size, since it has no default search over sizes."""
    import jax.numpy as jnp
    from skscope import ScopeSolver

    def loss(coef: jnp.ndarray) -> jnp.ndarray:
        fitted = jnp.dot(X, coef)
        return jnp.mean(jnp.logaddexp(0, fitted) - y * fitted if classes else (y - fitted) ** 2)

    return timed(lambda: ScopeSolver(X.shape[1], size).solve(loss, jit=True) != 0, 1)


def in_r(package: str, file: Path, columns: int, call: str) -> float | None:
    """Seconds for an R call on `X` and `y`, after reading them."""
    script = (
        f"library({package}); d <- read.csv(commandArgs(TRUE)[1]); y <- d$y;"
        f"X <- as.matrix(d[names(d) != 'y'])[, 1:{columns}]; cat(system.time({call})[['elapsed']])"
    )
    if shutil.which("Rscript") is None:
        return None
    reply = subprocess.run(["Rscript", "-e", script, file], capture_output=True, text=True)
    return None if reply.returncode else float(reply.stdout)
