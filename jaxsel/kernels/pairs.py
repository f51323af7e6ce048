"""Pairs of columns that improve a fit only together, among more pairs than can be tried.

Beside a subset, let two columns have z-scores a and b and the partial correlation r. Together they gain
b^2 + (a - r b)^2 / (1 - r^2). That is large only if a z-score is, or if r is near 1 or -1. So the columns
with the largest z-scores are set against the others, and nearly equal columns are found by hashing
(Charikar, 2002). Both work on a short sketch of each column, and so only propose: the rows then decide.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxsel.kernels.elimination import REDUNDANT, whiten
from jaxsel.kernels.splits import gram_of
from jaxsel.kernels.standardise import SKETCH
from jaxsel.machine import clock

TURNS = 8
"""A column's hash is four words of 64 bits, and the columns are sorted by so many rotations of each."""
EFFORT = 32
"""Pairs for each column, in each round of setting the largest z-scores against the others."""
KEPT = 32
_PLANES = np.random.default_rng(0).standard_normal((SKETCH, 64), np.float32) / SKETCH**0.5


class Pairs(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    gains: np.ndarray
    """In units of a squared z-score."""

    def best(self, count: int) -> "Pairs":
        some = np.argpartition(-self.gains, count)[:count] if len(self.gains) > count else slice(None)
        order = np.argsort(-self.gains[some], kind="stable")
        return Pairs._make(array[some][order] for array in self)


def best_pairs(
    split: Any, sketches: np.ndarray | None, subset: np.ndarray, columns: np.ndarray, z: np.ndarray
) -> Pairs:
    """Pairs of the `columns`, whose z-scores beside the `subset` are `z`, best first.

    Without `sketches` every pair is tried, through the Gram matrix.
    """
    # A column of noise seldom gains this much, and two that gain less do not pay for the search among them.
    order, least = np.argsort(-np.abs(z)), 2.4 * math.log(len(columns))
    columns, z, root = columns[order], z[order], whiten(gram_of(split, subset)).T
    if sketches is None:
        explained = root @ split.gram[np.ix_(subset, columns)]
        products = gram_of(split, columns) - explained.T @ explained
        scale = np.maximum(products.diagonal(), REDUNDANT) ** -0.5
        first, second, gains = _promising(products * scale * scale[:, None], z, z, least, 1e-9)
    else:
        first, second = _proposed(sketches, subset, columns, z, least)
        r = _correlations(split, root @ split.x[subset], columns[first], columns[second])
        gains = _gains(z[first], z[second], r, 1e-9)
    return Pairs._make(array[gains > least] for array in (columns[first], columns[second], gains)).best(KEPT)


def _proposed(
    sketches: np.ndarray, subset: np.ndarray, columns: np.ndarray, z: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Places in `columns`. Sketches overrate many pairs of sparse or heavy-tailed columns, so none that seems
    strong is left out for another."""
    # Each of the subset's columns costs the sketches a dimension, so only so many can be taken out.
    directions, basis = sketches.take(columns, axis=0), np.linalg.qr(sketches[subset[: SKETCH // 3]].T)[0]
    directions -= directions @ basis @ basis.T
    directions *= 1 / (np.sqrt(np.vecdot(directions, directions))[:, None] + 1e-30)
    keys = []
    for pairs in (_nearly_equal(directions, z, least), *_with_the_largest(directions, z, least)):
        first, second, _ = pairs.best(max(KEPT, int((pairs.gains > 1.8 * least).sum())))
        keys.append(first * len(z) + second)
    return np.divmod(np.unique(np.concatenate(keys)), len(z))


def _correlations(split: Any, basis: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each pair, from all the rows, beside the columns of an orthonormal `basis`."""
    r, step, weighted = np.zeros(len(first)), 1 + 2**16 // len(split.weights), (basis * split.weights).T
    for some in (slice(at, at + step) for at in range(0, len(r), step)):
        clock.current().check()
        a, b = split.x[first[some]], split.x[second[some]]
        along_a, along_b = a @ weighted, b @ weighted
        left = split.diagonal[first[some]] - np.vecdot(along_a, along_a)
        right = split.diagonal[second[some]] - np.vecdot(along_b, along_b)
        shared = (a * b) @ split.weights - np.vecdot(along_a, along_b)
        r[some] = shared / np.sqrt(np.maximum(left, REDUNDANT) * np.maximum(right, REDUNDANT))
    return r


def _gains(a: np.ndarray, b: np.ndarray, r: np.ndarray, floor: float) -> np.ndarray:
    return b**2 + (a - r * b) ** 2 / np.maximum(1 - r**2, floor)


def _promising(r: np.ndarray, rows: np.ndarray, z: np.ndarray, least: float, floor: float) -> Pairs:
    """`rows` and `z` are the z-scores along the two axes of the correlations, both from the largest down."""
    needed = np.maximum(1 - 2 * rows**2 / least, 0.25).astype(r.dtype)
    first, second = np.divmod(np.flatnonzero(np.abs(r) > needed[:, None]), max(r.shape[1], 1))
    first, second = first[first < second], second[first < second]
    gains = _gains(rows[first], z[second], r[first, second], floor)
    return Pairs._make(array[gains > least] for array in (first, second, gains))


def _with_the_largest(directions: np.ndarray, z: np.ndarray, least: float) -> Iterator[Pairs]:
    """The few largest z-scores against all, four times as many against the largest quarter, and so on."""
    start, stop, reach = 0, EFFORT, len(z)
    while start < reach:
        r = directions[start:stop] @ directions[start:reach].T
        first, second, gains = _promising(r, z[start:stop], z[start:reach], least, 1e-3)
        yield Pairs(first + start, second + start, gains)
        start, stop, reach = stop, 4 * stop, reach // 4


def _nearly_equal(directions: np.ndarray, z: np.ndarray, least: float) -> Pairs:
    hashes = np.concatenate([_hashes(directions[at : at + 1024]) for at in range(0, len(z), 1024)])
    first, second = _adjacent(hashes)

    # The share of bits that differ estimates the angle. A smaller angle errs on the side of keeping a pair.
    differing = np.bitwise_count(hashes[first] ^ hashes[second]).sum(axis=1) / 256
    signs = np.where(differing < 0.5, 1, -1).astype(np.float32)
    hopeful = signs * np.cos(0.7 * np.pi * np.maximum(np.minimum(differing, 1 - differing) - 0.01, 0))
    some = _gains(z[first], z[second], hopeful, 1e-12) > least
    first, second, signs = first[some], second[some], signs[some]
    gaps = directions[first] - signs[:, None] * directions[second]
    r = signs * (1 - np.vecdot(gaps, gaps).astype(np.float64) / 2)
    return Pairs(first, second, _gains(z[first], z[second], r, 1e-9))


def _hashes(directions: np.ndarray) -> np.ndarray:
    """Each direction's side of 256 planes. Sums and differences give half of them with no further product."""
    turned = directions @ _PLANES
    sides = directions > 0, turned > 0, directions > turned, directions > -turned
    return np.column_stack([np.packbits(side).view(np.uint64) for side in sides])


def _adjacent(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs that are neighbours in some order of the hashes, and agree on most of its bits."""
    bits, index, found = len(hashes).bit_length(), np.arange(len(hashes), dtype=np.uint64), []
    low = np.uint64(2**bits - 1)
    turns = np.arange(0, 64, 64 // TURNS, dtype=np.uint64)[:, None]
    for word in np.ascontiguousarray(hashes.T):
        keys = word << turns | word >> (64 - turns)
        # A column and its negative get one key, and the low bits carry the column's number through the sort.
        keys ^= (keys.view(np.int64) >> 63).view(np.uint64)
        keys &= ~low
        keys |= index
        keys.sort()
        keys = keys.ravel()
        near = np.flatnonzero(np.bitwise_count((keys[1:] ^ keys[:-1]) >> bits) <= 0.3 * (64 - 2 * bits))
        a, b = keys[near] & low, keys[near + 1] & low
        found.append(np.minimum(a, b) << bits | np.maximum(a, b))
    pairs = np.sort(np.concatenate(found))
    pairs = pairs[np.diff(pairs, prepend=np.uint64(0)) > 0]
    return (pairs >> bits).astype(int), (pairs & low).astype(int)
