"""What a model is given, and what it returns."""

from typing import ClassVar, NamedTuple, Protocol

from jaxtyping import Array, Bool, Float

from jaxsel.kernels.elimination import Factor
from jaxsel.kernels.least_squares import Slopes
from jaxsel.kernels.splits import Slots, Split


class Statistics(NamedTuple):
    """One array for each part. `hits` are shares of the rows, and are empty unless they are counted."""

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


class Model(Protocol):
    """A pytree of data that fits subsets."""

    closed_form: ClassVar[bool]
    """Whether `neighbours` is exact. If it only ranks, the best few are refitted from a warm start."""
    logarithmic: ClassVar[bool]
    """Whether the fit term of an information criterion is n ln(loss / unit), or the loss itself."""

    @property
    def splits(self) -> tuple[Split, ...]: ...

    @property
    def counts_hits(self) -> bool: ...

    @property
    def aliased(self) -> bool:
        """Whether variables of several columns depend exactly on others, so that ranks must be counted."""

    def fit(self, slots: Slots, start: Float[Array, " K"], wanted: Bool[Array, ""]) -> Fitted:
        """Fit one subset. An iterative model begins at `start`, and does no work unless `wanted`."""

    def neighbours(self, slots: Slots, fitted: Fitted) -> Neighbours: ...
