"""`select`, with its signature and its documentation drawn from the list of options."""

import inspect
import time
from collections.abc import Callable
from dataclasses import Field, fields
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol

from jaxsel.models.catalogue import MODELS
from jaxsel.objective.catalogue import CRITERIA
from jaxsel.options import Options
from jaxsel.search.catalogue import METHODS

if TYPE_CHECKING:
    from jaxsel.results.selection import Selection

P = ParamSpec("P")


class _Select(Protocol[P]):
    def __call__(self, X: Any, y: Any, *args: P.args, **options: P.kwargs) -> "Selection": ...


def meaning(option: Field) -> str:
    names = {"models": ("auto", *MODELS), "criteria": ("auto", *CRITERIA), "methods": METHODS}
    return option.metadata["meaning"].format(**{kind: ", ".join(some) for kind, some in names.items()})


def _taking(kind: Callable[P, Any]) -> Callable[[Any], _Select[P]]:
    """Show the options as a function's own parameters: to `help`, to `inspect` and to type checkers."""

    def declare(function: Any) -> Any:
        own, options = inspect.signature(function), inspect.signature(kind).parameters.values()
        function.__signature__ = own.replace(parameters=[own.parameters["X"], own.parameters["y"], *options])
        lines = "\n    ".join(f"{option.name}: {meaning(option)}" for option in fields(Options))
        function.__doc__ = (inspect.getdoc(function) or "").replace("{options}", lines)
        return function

    return declare


@_taking(Options)
def select(X: Any, y: Any, **options: Any) -> "Selection":
    """Find the subset of X's columns that gives the best model of y.

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 12))
    >>> select(X, X[:, 2] - X[:, 7] + rng.normal(size=200)).selected
    [2, 7]

    Beside a name, `model` may be a `Family`, `criterion` a JAX function of a `Fit` to minimise, and `method`
    an object such as `Jaya(population=100)`.

    Args:
        X: An array, or a pandas or Polars table. A text or categorical column is one variable.
        y: Numbers, or labels of any type.
        {options}

    Raises:
        ValueError: For bad input, with the cause.
    """
    # Loading JAX takes a first call about a second, which the time limit must count.
    started = time.perf_counter()
    from jaxsel.plans.single import search_once

    if unknown := options.keys() - {option.name for option in fields(Options)}:
        raise TypeError(f"select() got an unexpected keyword argument {min(unknown)!r}")
    return search_once(X, y, options, started)
