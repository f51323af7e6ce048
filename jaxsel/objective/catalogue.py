"""The criteria by name. No JAX, so that a saved result can be read without it."""

import math
from collections.abc import Callable
from typing import NamedTuple

TIED = 1e-10
"""Scores closer than this, relative to their size, are tied, so that rounding does not decide."""
TIED_AS_REPORTED = 10 * TIED
"""The same for scores that have since been refitted, stored or printed."""


class Entry(NamedTuple):
    source: str
    """The `Criterion` class, which is imported only when it is to be used."""
    label: str
    """For a printout; empty if it is the model's word for its loss."""
    per_parameter: Callable[[float], float] | None = None
    """For an information criterion, the penalty on n rows."""
    per_choice: float = 0.0
    """The penalty on the logarithm of how many subsets have this size."""
    small_sample: bool = False
    sign: int = 1
    """-1 if higher is better."""


_INFORMATION = "jaxsel.objective.criteria:Information"
CRITERIA = {
    "aic": Entry(_INFORMATION, "AIC", lambda n: 2.0),
    "aicc": Entry(_INFORMATION, "AICc", lambda n: 2.0, small_sample=True),
    "bic": Entry(_INFORMATION, "BIC", math.log),
    "ebic": Entry(_INFORMATION, "EBIC", math.log, per_choice=2.0),
    "loss": Entry("jaxsel.objective.criteria:Loss", ""),
    "accuracy": Entry("jaxsel.objective.criteria:Accuracy", "accuracy", sign=-1),
}


def entry(name: str) -> Entry:
    """A name that is not in the catalogue is that of a user's function."""
    return CRITERIA.get(name) or Entry("", name)


def is_information(name: str) -> bool:
    return entry(name).per_parameter is not None


def criterion_name(criterion: str | Callable, n: float, variables: int, columns: int) -> str:
    """`auto` is `bic` where that would admit under one noise variable on average, and else `ebic`."""
    if callable(criterion):
        name = getattr(criterion, "__name__", "")
        return name if name.isidentifier() and name not in CRITERIA else "custom"
    if criterion != "auto":
        return criterion
    admitted = variables * math.erfc(math.sqrt(max(math.log(n), 0) / 2))
    return "bic" if admitted <= 1 and columns <= n / 2 else "ebic"
