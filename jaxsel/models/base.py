"""What a model can do, and what it returns."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from jaxtyping import Array, Bool, Float

from jaxsel.arrays import pytree, static
from jaxsel.data.design import Design, Variables
from jaxsel.kernels.elimination import Factor
from jaxsel.kernels.least_squares import Slopes
from jaxsel.kernels.splits import Slots, Split, Standardised
from jaxsel.machine.tuning import Tuning
from jaxsel.models.link import Link
from jaxsel.options import Settings


class Statistics(NamedTuple):
    """One array for each split. `hits` are shares of the rows, and are empty unless they are counted."""

    loss: tuple[Array, ...]
    hits: tuple[Array, ...] = ()


class Fitted(NamedTuple):
    statistics: Statistics
    coef: Float[Array, " K"]
    """On the standardised columns. The last slot holds the intercept."""
    factor: Factor
    """Of the subset's Gram block. It tells which columns add nothing, and so were left out."""
    degenerate: Bool[Array, ""]
    """Whether the coefficients ran off, and so are no start for another fit."""
    converged: Bool[Array, ""]


class Neighbours(NamedTuple):
    """Statistics of the subset with each slot exchanged for each column."""

    statistics: Statistics
    informative: Bool[Array, "K C"]
    """False where the entering column would add nothing."""
    slopes: Slopes


class FinalFit(NamedTuple):
    """One subset, fitted from the rows and on the user's own scale."""

    statistics: Statistics
    slopes: np.ndarray
    offset: Any
    """The linear predictor where every column is at its mean."""
    predictor: np.ndarray
    """By row. A classifier predicts its second class where this is positive."""
    explained: float | None = None
    exact: bool = False
    separating: Variables = ()


class Parameters(NamedTuple):
    """What an information criterion counts. A model of several responses has more for each column."""

    per_column: int = 1
    always: int = 1
    """The intercepts, and any extra parameter such as a dispersion."""
    unpenalised: int = 0
    """Counted only in `aicc`'s correction, as the variance of a linear model is."""


@pytree
class Model:
    """A pytree of data that fits subsets. It is made empty, and `on` gives it a table.

    A subclass needs `fit`, `neighbours`, `final_fit` and their costs. The other defaults are safe.
    """

    splits: tuple[Split, ...] = ()
    counts_hits: bool = static(default=False)
    aliased: bool = static(default=False)
    """Whether variables of several columns depend exactly on others, so that ranks must be counted."""

    name: ClassVar[str]
    closed_form: ClassVar[bool] = False
    """Whether it extends `Linear`, so that `neighbours` is exact. If not, the best few are refitted."""
    logarithmic: ClassVar[bool] = False
    """Whether the fit term of an information criterion is n ln(loss / unit), or the loss itself."""
    separable: ClassVar[bool] = False
    """Whether enough noise columns can bring the loss to zero, by separating classes."""
    parameters: ClassVar[Parameters] = Parameters()

    @property
    def link(self) -> Link | None:
        """None if the linear predictor is the mean, or the log-odds."""
        return None

    @property
    def keeps_rows(self) -> bool:
        """Whether it needs the rows even where there is a Gram matrix."""
        return self.counts_hits or not self.closed_form

    @property
    def has_surrogate(self) -> bool:
        return False

    def on(self, data: Standardised, settings: Settings, tuning: Tuning) -> Self:
        """The model of this table. It raises `ValueError` if the rows do not suit it."""
        return replace(self, splits=data.splits, aliased=data.aliased)

    def unit(self, n: np.ndarray) -> np.ndarray:
        """By split, a scale that leaves the loss independent of the number of rows."""
        return n

    def fit(self, slots: Slots, start: Float[Array, " K"], wanted: Bool[Array, ""]) -> Fitted:
        """Fit one subset. An iterative model begins at `start`, and does no work unless `wanted`."""
        raise NotImplementedError

    def neighbours(self, slots: Slots, fitted: Fitted) -> Neighbours:
        raise NotImplementedError

    def final_fit(self, data: Standardised, subset: Variables, obliged: np.ndarray, start: Any) -> FinalFit:
        """In NumPy. `obliged` marks the variables that may be there only to meet a constraint, and `start`
        is the search's `coef` of this subset, or None."""
        raise NotImplementedError

    def fit_cost(self, slots: int) -> float:
        """Rough seconds on one CPU core. Costs set batch sizes and default effort."""
        raise NotImplementedError

    def neighbours_cost(self, slots: int) -> float:
        by_row = 4e-11 * (self.splits[0].gram is None or not self.closed_form) + 4e-10 * self.counts_hits
        each = (2e-9 + slots * 6e-11) * (2 * len(self.splits) - 1) + self.rows * by_row
        return slots * len(self.splits[0].xy) * each

    def final_cost(self, rows: int, columns: Any) -> Any:
        raise NotImplementedError

    def surrogate(self, design: Design, eta: np.ndarray) -> "Model":
        """A model in closed form that agrees with this one about the fit with this linear predictor."""
        raise NotImplementedError

    def add_gains(
        self, data: Standardised, subset: Variables, fitted: Any, slopes: Any, in_doubt: Callable
    ) -> np.ndarray:
        """By variable, the most that adding it can lower the training loss; infinity if there is no bound.

        `in_doubt` marks the variables for which some such bounds are too loose to settle the matter.
        """
        return np.full(len(data.widths), np.inf)

    def log_chance(self, before: float, after: float, columns: int, added: int) -> float:
        """The log of the chance that `added` columns of noise, of `columns` in all, lower the loss so far."""
        from scipy.stats import chi2

        return float(chi2.logsf(before - after, added * self.parameters.per_column))

    @property
    def rows(self) -> int:
        """That it holds, padding included: none if it works from the Gram matrix alone."""
        return sum(len(split.y) for split in self.splits)
