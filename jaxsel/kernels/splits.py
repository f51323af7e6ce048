"""The standardised rows that the models read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import namespace, pytree
from jaxsel.data.design import Design, Variables
from jaxsel.kernels.elimination import whiten
from jaxsel.kernels.primitives import inner

BLOCK = 2**17
"""Elements handled at a time: few enough to stay in the cache."""


class Slots(NamedTuple):
    """A subset's columns, gathered at the front of a fixed number of slots.

    Every table is padded with a last column of zeros, which an empty slot holds, and the last slot is always
    empty. So one grid of exchanges, slots by columns, holds every move: exchanging the last slot for a column
    adds that column, and exchanging a slot for the last column drops what it held.
    """

    columns: Int[Array, " K"]
    filled: Bool[Array, " K"]


@pytree
class Split:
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

    def with_intercept(self, columns: Int[Array, " K"] | np.ndarray) -> Any:
        """These columns, with the last slot replaced by an intercept."""
        x: Any = self.x[columns]
        return x.at[-1].set(1.0) if namespace(x) is jnp else np.vstack([x[:-1], np.ones(x.shape[1])])


@dataclass(frozen=True, eq=False)
class Standardised:
    """A design with its splits as NumPy arrays, its usable variables, and the way back to its own scale."""

    design: Design
    splits: tuple[Any, ...]
    centre: np.ndarray
    scale: np.ndarray
    """One over each column's standard deviation; zero if it is constant on the training rows."""
    y_centre: float
    y_deviation: float
    rotations: dict[int, np.ndarray]
    """By first column, the matrix that makes a variable's columns orthonormal."""
    extents: np.ndarray
    """If the rows are kept, each column's largest absolute value on the training rows, unrotated."""
    sketches: np.ndarray | None
    """Where there is no Gram matrix: each column's rows, added into a few sums with random signs, which
    about keeps the columns' products."""

    @cached_property
    def n(self) -> np.ndarray:
        return np.array([split.n for split in self.splits])

    @cached_property
    def widths(self) -> np.ndarray:
        """Each variable's count of columns."""
        return np.bincount(self.design.group_index)

    @property
    def grouped(self) -> bool:
        return len(self.widths) < len(self.design.group_index)

    @cached_property
    def free(self) -> np.ndarray:
        """Marks the variables that a search may choose: neither included, excluded nor constant."""
        varies = self.by_variable(self.scale > 0) > 0
        return ~self.design.forced & ~self.design.barred & varies

    @cached_property
    def usable(self) -> np.ndarray:
        """The free and the included variables."""
        return np.flatnonzero(self.design.forced | self.free)

    @cached_property
    def usable_columns(self) -> int:
        return int(self.widths[self.usable].sum())

    @cached_property
    def included(self) -> Variables:
        return tuple(np.flatnonzero(self.design.forced).tolist())

    @cached_property
    def aliased(self) -> bool:
        """Whether some variable has several columns, and some column depends on the others, or nearly."""
        if not self.grouped or self.splits[0].gram is None or self.usable_columns >= len(self.design.y):
            return self.grouped
        rotation = whiten(gram_of(self.splits[0], self.columns_of(self.usable)))
        return bool((rotation.diagonal() == 0).any() or (rotation**2).sum(axis=1).max(initial=0) > 1e9)

    @cached_property
    def included_rank(self) -> int:
        return int((self.whitening(self.columns_of(self.included)).diagonal() > 0).sum())

    def columns_of(self, variables: Sequence[int] | np.ndarray) -> np.ndarray:
        """In the table's order."""
        variables = np.asarray(variables, int)
        return np.flatnonzero(np.isin(self.design.group_index, variables)) if self.grouped else variables

    def by_variable(self, values: np.ndarray) -> np.ndarray:
        """Sums over each variable's columns. Any padding is ignored."""
        return np.bincount(self.design.group_index, values[: len(self.design.group_index)])

    def width(self, subset: Sequence[int]) -> int:
        """How many columns these variables have."""
        return int(self.widths[list(subset)].sum()) if self.grouped else len(subset)

    def widest(self, size: int) -> int:
        """The most columns that a subset of this size can have."""
        room = size - len(self.included)
        free = np.sort(self.widths[self.free])[::-1][:room].sum() if self.grouped else room
        return self.width(self.included) + int(free)

    def whitening(self, columns: np.ndarray) -> np.ndarray:
        """The matrix that makes these columns orthonormal, with zeros for those that add nothing."""
        return whiten(gram_of(self.splits[0], columns), aliased=self.aliased)

    def to_scaled(self, columns: np.ndarray, values: np.ndarray, transpose: bool = False) -> np.ndarray:
        """Turn coefficients of whole variables from the orthonormal columns to the scaled ones."""
        values = values.copy()
        for at, column in enumerate(columns):
            if (rotation := self.rotations.get(column)) is not None:
                where = slice(at, at + len(rotation))
                values[where] = (rotation.T if transpose else rotation) @ values[where]
        return values

    def centred(self, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Some of the design's columns about their centres, in blocks of rows."""
        for rows, _ in row_blocks(np.arange(len(self.design.y)), len(columns)):
            yield rows, self.design.x[rows, columns] - self.centre[columns]

    def apply(self, columns: np.ndarray, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slopes on the design's columns, and the fitted values about their mean."""
        slopes = self.to_scaled(columns, coef) * self.scale[columns]
        return slopes, np.concatenate([block @ slopes for _, block in self.centred(columns)])


def gram_of(split: Any, columns: np.ndarray | slice) -> np.ndarray:
    if split.gram is not None:
        return (
            split.gram[columns, columns].copy()
            if isinstance(columns, slice)
            else split.gram[np.ix_(columns, columns)]
        )
    x = split.x[columns] * np.sqrt(split.weights)
    return x @ x.T


def take(split: Any, columns: np.ndarray, width: int, keep_rows: bool) -> Split:
    """A split with only these columns, padded to `width`, and with their Gram matrix."""
    columns = np.append(columns, np.full(width - len(columns), len(split.xy) - 1))
    vectors = {name: getattr(split, name)[columns] for name in ("mean", "diagonal", "xy")}
    rows = {"x": split.x[columns]} if keep_rows else no_rows(width)
    return replace(split, gram=gram_of(split, columns), **vectors, **rows)


def row_blocks(rows: np.ndarray, width: int) -> Iterator[tuple[slice, slice | np.ndarray]]:
    """Runs of `rows`: each one's place among them, and its index, as a slice where that avoids a copy."""
    step = max(BLOCK // max(width, 1), 256)
    for at in range(0, len(rows), step):
        run = rows[at : at + step]
        yield slice(at, at + len(run)), slice(run[0], run[-1] + 1) if run[-1] - run[0] < len(run) else run


def no_rows(width: int) -> dict[str, Any]:
    return {"x": np.zeros((width, 0)), "y": np.zeros(0), "weights": np.zeros(0)}
