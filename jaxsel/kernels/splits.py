"""The standardised rows that the models read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import pytree
from jaxsel.kernels.primitives import inner

BLOCK = 2**17
"""Elements handled at a time: few enough to stay in the cache."""


class Slots(NamedTuple):
    """A subset's columns, gathered at the front of a fixed number of slots.

    An empty slot holds the last column, which is all zeros. The last slot is always empty, so that
    exchanging it is an add, and exchanging for the last column is a drop.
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


@dataclass(frozen=True, eq=False)
class Standardised:
    """The parts as NumPy arrays, and the way back to the user's scale."""

    splits: tuple[Any, ...]
    centre: np.ndarray
    scale: np.ndarray
    """One over each column's standard deviation; zero if it is constant on the training rows."""
    y_centre: float
    y_deviation: float
    rotations: dict[int, np.ndarray]
    """By first column, the matrix that makes a variable's columns orthonormal."""
    extents: np.ndarray
    """For a logistic model, each column's largest absolute value on the training rows, unrotated."""
    sketches: np.ndarray | None
    """Where there is no Gram matrix: each column's rows, added into a few sums with random signs, which
    about keeps the columns' products."""

    def to_scaled(self, columns: np.ndarray, values: np.ndarray, transpose: bool = False) -> np.ndarray:
        """Turn coefficients of whole variables from the orthonormal columns to the scaled ones."""
        values = values.copy()
        for at, column in enumerate(columns):
            if (rotation := self.rotations.get(column)) is not None:
                where = slice(at, at + len(rotation))
                values[where] = (rotation.T if transpose else rotation) @ values[where]
        return values

    def centred(self, x: np.ndarray, columns: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Some of the design's columns about their centres, in blocks of rows."""
        for rows, _ in row_blocks(np.arange(len(x)), len(columns)):
            yield rows, x[rows, columns] - self.centre[columns]

    def apply(self, x: np.ndarray, columns: np.ndarray, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slopes on the design's columns, and the fitted values about their mean."""
        slopes = self.to_scaled(columns, coef) * self.scale[columns]
        return slopes, np.concatenate([block @ slopes for _, block in self.centred(x, columns)])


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
    """A part with only these columns, padded to `width`, and with their Gram matrix."""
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
