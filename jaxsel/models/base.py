"""What a model is given, and what it returns."""

from typing import ClassVar, NamedTuple, Protocol

from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import inner, pytree
from jaxsel.models.elimination import Factor


class Slots(NamedTuple):
    """A subset's columns, gathered at the front of a fixed number of slots.

    An empty slot holds the last column, which is all zeros. The last slot is always empty, so that
    exchanging it is an add, and exchanging for the last column is a drop.
    """

    columns: Int[Array, " K"]
    filled: Bool[Array, " K"]


@pytree
class Part:
    """The training or the validation rows, standardised by the training rows. The weights sum to one.

    It holds the Gram matrix where there are few columns, and the rows where a model needs them or the
    Gram matrix would be too large.
    """

    n: Float[Array, ""]
    mean: Float[Array, " C"]
    diagonal: Float[Array, " C"]
    xy: Float[Array, " C"]
    y_mean: Float[Array, ""]
    yy: Float[Array, ""]
    gram: Float[Array, "C C"] | None
    x: Float[Array, "C n"]
    y: Float[Array, " n"]
    weights: Float[Array, " n"]

    def block(self, columns: Int[Array, " K"]) -> Float[Array, "K K"]:
        if self.gram is not None:
            return self.gram[columns[:, None], columns[None, :]]
        return (self.x[columns] * self.weights) @ self.x[columns].T

    def cross(self, columns: Int[Array, " K"]) -> Float[Array, "K C"]:
        if self.gram is not None:
            return self.gram[columns]
        return inner(self.x[columns] * self.weights, self.x)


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


class Slopes(NamedTuple):
    """What each column has to offer beside a subset, in the metric of the fit's curvature."""

    gradient: Float[Array, " C"]
    """Its weighted product with the residuals."""
    variance: Float[Array, " C"]
    """Of what the subset leaves unexplained of it."""
    projection: Float[Array, "K C"]
    """Its coefficients on the slots' columns."""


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
    def parts(self) -> tuple[Part, ...]: ...

    @property
    def counts_hits(self) -> bool: ...

    @property
    def aliased(self) -> bool:
        """Whether variables of several columns depend exactly on others, so that ranks must be counted."""

    def fit(self, slots: Slots, start: Float[Array, " K"], wanted: Bool[Array, ""]) -> Fitted:
        """Fit one subset. An iterative model begins at `start`, and does no work unless `wanted`."""

    def neighbours(self, slots: Slots, fitted: Fitted) -> Neighbours: ...
