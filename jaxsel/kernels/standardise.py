"""One pass from a design's rows to the centred, scaled and padded arrays that the models read."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jaxsel.arrays import bucket
from jaxsel.data.design import Design
from jaxsel.data.limits import uses_gram
from jaxsel.kernels.elimination import whiten
from jaxsel.kernels.splits import BLOCK, Split, Standardised, gram_of, no_rows, row_blocks
from jaxsel.machine.devices import cores

SKETCH = 64
"""The length of each column's random projection."""


def padded_shape(rows: int, columns: int) -> tuple[int, int]:
    """The shape of a split's `x`. There is always a column of zeros at the end."""
    per_octave = 4 if rows * columns < 2**22 else 16
    length = bucket(rows, 32, max(per_octave, 8) if rows > 4096 else per_octave)
    return bucket(columns + 1, per_octave=per_octave), length


def standardise(design: Design, keep_rows: bool) -> Standardised:
    """Centre and scale by the training rows, in float64 whatever the design holds."""
    present = design.weights > 0
    index = [
        rows for held in (False, True) if len(rows := np.flatnonzero(present & (design.validation == held)))
    ]
    weights = [design.weights[rows] / design.weights[rows].sum() for rows in index]
    y = design.y - design.y[index[0][0]]
    y_mean = weights[0] @ y[index[0]]
    y_deviation = float(np.sqrt(weights[0] @ (y[index[0]] - y_mean) ** 2))
    if not 0 < y_deviation < np.inf:
        raise ValueError(
            f"the target {design.target} is constant on the training rows, or too large to square"
        )
    targets = [(y[rows] - y_mean) / y_deviation for rows in index]

    with_gram = uses_gram(*design.x.shape)
    width = padded_shape(len(index[0]), design.x.shape[1])[0]
    extents, sketches = np.zeros(width), None if with_gram else np.zeros((width, SKETCH), np.float32)
    mixing = (
        weights[0]
        if with_gram
        else np.random.default_rng(0).choice([-1, 1], len(index[0])) * np.sqrt(weights[0])
    )

    def summarise(some: slice, z: np.ndarray) -> None:
        """Record these columns' extents and sketches while they are in the cache."""
        if keep_rows:
            extents[some] = np.abs(z).max(axis=1)
        if sketches is not None:
            sketches[some] = _folded(z, mixing)

    read = partial(_copy_rows, visit=summarise) if keep_rows or not with_gram else _accumulate_gram
    with np.errstate(over="ignore", invalid="ignore"):
        centre, scale, arrays = read(design.x, index, weights, targets)
    if not np.isfinite(scale).all():
        name = design.inputs[design.source[np.isfinite(scale).argmin()]]
        raise ValueError(f"column {name!r} holds values too large to square: rescale it")
    splits: list[Any] = [
        Split(n=design.weights[rows].sum(), y_mean=w @ target, yy=w @ target**2, **fields)
        for rows, w, target, fields in zip(index, weights, targets, arrays, strict=True)
    ]
    if with_gram and splits[0].gram is None:
        splits = [replace(split, gram=_gram_in_blocks(split)) for split in splits]
    rotations = _orthonormalise(splits, design.group_index, sketches)
    y_centre = float(design.y[index[0][0]] + y_mean)
    return Standardised(
        design, tuple(splits), centre, scale, y_centre, y_deviation, rotations, extents, sketches
    )


def _reciprocal_deviation(variance: np.ndarray, centre: np.ndarray) -> np.ndarray:
    deviation = np.sqrt(np.maximum(variance, 0))
    # Values that differ in their last bit or two, as 0.1 + 0.2 and 0.3 do, are a constant.
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-15 * np.abs(centre))
    return np.where(np.isfinite(variance), scale, np.nan)


def _aligned_zeros(shape: tuple[int, int]) -> np.ndarray:
    """XLA shares a host array only if it starts on a 64-byte boundary; otherwise it copies."""
    buffer = np.zeros(shape[0] * shape[1] + 8)
    skip = -buffer.ctypes.data % 64 // 8
    return buffer[skip : skip + shape[0] * shape[1]].reshape(shape)


def _folded(z: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    whole = len(mixing) // SKETCH * SKETCH
    sums = np.einsum(
        "cbk,bk->ck", z[:, :whole].reshape(len(z), -1, SKETCH), mixing[:whole].reshape(-1, SKETCH)
    )
    sums[:, : len(mixing) - whole] += z[:, whole:] * mixing[whole:]
    return sums


def _copy_rows(
    x: np.ndarray, index: list, weights: list, targets: list, visit: Callable[[slice, np.ndarray], None]
) -> tuple[np.ndarray, np.ndarray, list]:
    count = x.shape[1]
    arrays: list[dict[str, Any]] = []
    for rows, w, y in zip(index, weights, targets, strict=True):
        width, length = padded_shape(len(rows), count)
        pad = np.zeros(length - len(rows))
        arrays.append({name: np.zeros(width) for name in ("mean", "diagonal", "xy")})
        arrays[-1] |= {"gram": None, "x": _aligned_zeros((width, length))}
        arrays[-1] |= {"y": np.append(y, pad), "weights": np.append(w, pad)}
    # Subtracting one row first is exact for a large offset, and turns a constant into zeros.
    centre, scale = x[index[0][0]].astype(np.float64), np.zeros(count)
    step = max(BLOCK // 2 // len(index[0]), 8)

    @np.errstate(over="ignore", invalid="ignore")
    def copy(starts: Any) -> None:
        for some in (slice(at, min(at + step, count)) for at in starts):
            for which, (rows, w, y, split) in enumerate(zip(index, weights, targets, arrays, strict=True)):
                z = split["x"][some, : len(rows)]
                for place, run in row_blocks(rows, step):
                    np.subtract(x[run, some].T, centre[some, None], out=z[:, place])
                if which == 0:
                    mean = z @ w
                    z -= mean[:, None]
                    centre[some] += mean
                    scale[some] = _reciprocal_deviation(np.square(z) @ w, centre[some])
                z *= scale[some, None]
                split["xy"][some] = z @ (w * y)
                if which == 0:
                    split["diagonal"][some] = scale[some] > 0
                    visit(some, z)
                else:
                    split["mean"][some], split["diagonal"][some] = z @ w, np.square(z) @ w

    # NumPy lets go of the interpreter, and much of the time is the system's, in handing out fresh pages.
    starts, threads = range(0, count, step), min(cores(), 8, 1 + x.size // 2**21)
    if threads == 1:
        copy(starts)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(copy, np.array_split(starts, threads)))
    return centre, scale, arrays


def _accumulate_gram(
    x: np.ndarray, index: list, weights: list, targets: list
) -> tuple[np.ndarray, np.ndarray, list]:
    count = x.shape[1]
    # Shifted by a rough mean, the moments can be centred afterwards without cancellation.
    sample = x[index[0][:: len(index[0]) // 256 + 1]].astype(np.float64)
    shift = sample[0] + (sample - sample[0]).mean(axis=0)
    moments = []
    for rows, w, y in zip(index, weights, targets, strict=True):
        total, uniform = np.zeros((count + 2, count + 2)), w.min() == w.max()
        for place, run in row_blocks(rows, count // 4):
            z = np.empty((place.stop - place.start, count + 2), order="F" if x.flags.f_contiguous else "C")
            np.subtract(x[run], shift, out=z[:, :count])
            z[:, -2], z[:, -1] = y[place], 1.0
            if not uniform:
                z *= np.sqrt(w[place])[:, None]
            total += z.T @ z
        moments.append(total / total[-1, -1])
    mean = moments[0][-1, :count]
    scale = _reciprocal_deviation(moments[0].diagonal()[:count] - mean**2, shift + mean)
    width, arrays = padded_shape(0, count)[0], []
    for total in moments:
        own, pad = total[-1, :count] - mean, np.zeros(width - count)
        gram = np.zeros((width, width))
        centred = total[:count, :count] - np.outer(total[-1, :count], mean) - np.outer(mean, own)
        gram[:count, :count] = centred * scale * scale[:, None]
        xy = (total[-2, :count] - mean * total[-1, -2]) * scale
        vectors = {
            "mean": np.append(own * scale, pad),
            "xy": np.append(xy, pad),
            "diagonal": gram.diagonal().copy(),
        }
        arrays.append({"gram": gram, **vectors, **no_rows(width)})
    return shift + mean, scale, arrays


def _gram_in_blocks(split: Any) -> np.ndarray:
    gram = np.zeros((len(split.x), len(split.x)))
    for place, _ in row_blocks(np.arange(len(split.weights)), len(split.x) // 4):
        z = split.x[:, place] * np.sqrt(split.weights[place])
        gram += z @ z.T
    return gram


def _orthonormalise(
    splits: list, group_index: np.ndarray, sketches: np.ndarray | None
) -> dict[int, np.ndarray]:
    """Rotate each variable of several columns in place, so that its columns' gains roughly add up."""
    widths = np.bincount(group_index)
    rotations, firsts = {}, np.cumsum(widths) - widths
    for first, width in zip(firsts[widths > 1].tolist(), widths[widths > 1].tolist(), strict=True):
        columns = slice(first, first + width)
        blocks = [gram_of(split, columns) for split in splits]
        rotation = rotations[first] = whiten(blocks[0], aliased=True)
        arrays = [] if sketches is None else [sketches]
        for split, block in zip(splits, blocks, strict=True):
            split.diagonal[columns] = (block @ rotation * rotation).sum(axis=0)
            arrays += [split.mean, split.xy, split.x]
            arrays += [] if split.gram is None else [split.gram, split.gram.T]
        for array in arrays:
            array[columns] = rotation.T @ array[columns]
    return rotations
