"""Pairs of columns that improve a fit only together, among more pairs than can be tried.

Beside a subset, let two columns have z-scores a and b and the partial correlation r. Together they gain
b^2 + (a - r b)^2 / (1 - r^2). That is large only if a z-score is, or if r is near 1 or -1. So the columns
with the largest z-scores are set against the others, and nearly equal columns are found by hashing
(Charikar, 2002). Both work on a short sketch of each column, and so only propose.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxsel.models.elimination import REDUNDANT, whiten
from jaxsel.models.standardise import gram_of

SKETCH = 64
WORDS, TURNS = 4, 8
"""A column's hash is so many words of 64 bits, and the columns are sorted by so many rotations of each."""
EFFORT = 32
"""Pairs for each column, in each round of setting the largest z-scores against the others."""
KEPT = 40
"""The most promising pairs, among whose columns every pair is then tried exactly."""


class Pairs(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    gains: np.ndarray
    """In units of a squared z-score."""

    def best(self, count: int) -> "Pairs":
        some = np.argpartition(-self.gains, count)[:count] if len(self.gains) > count else slice(None)
        order = np.argsort(-self.gains[some], kind="stable")
        return Pairs._make(array[some][order] for array in self)


def sketch(part: Any) -> np.ndarray:
    """Each column's rows, added into a few sums with random signs. That about keeps their products."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], len(part.weights)) * np.sqrt(part.weights)
    whole = len(signs) // SKETCH * SKETCH
    folded = part.x[:, :whole].reshape(len(part.x), -1, SKETCH)
    sums = np.einsum("cbk,bk->ck", folded, signs[:whole].reshape(-1, SKETCH))
    sums[:, : len(signs) - whole] += part.x[:, whole:] * signs[whole:]
    return sums.astype(np.float32)


def best_pairs(
    part: Any,
    sketches: np.ndarray | None,
    subset: np.ndarray,
    columns: np.ndarray,
    z: np.ndarray,
    slopes: Any,
) -> Pairs:
    """Pairs of the `columns`, whose z-scores beside the `subset` are `z`, best first.

    Without `sketches` every pair is tried, through the Gram matrix.
    """
    # A column of noise seldom gains this much, and two that gain less do not pay for the search among them.
    order, least = np.argsort(-np.abs(z), kind="stable"), 2.4 * math.log(len(columns))
    columns, z = columns[order], z[order]
    if sketches is not None:
        explained = slopes.projection[: len(subset)].T.astype(np.float32) @ sketches[subset]
        directions = (sketches - explained)[columns]
        directions /= np.sqrt(np.vecdot(directions, directions))[:, None] + 1e-30
        found = [_nearly_equal(directions, z, least), *_with_the_largest(directions, z, least)]
        kept = np.unique([column for pairs in found for side in pairs.best(KEPT)[:2] for column in side])
        columns, z = columns[kept.astype(int)], z[kept.astype(int)]
    gram, count = gram_of(part, np.append(subset, columns)), len(subset)
    explained = whiten(gram[:count, :count]).T @ gram[:count, count:]
    products = gram[count:, count:] - explained.T @ explained
    scale = np.maximum(products.diagonal(), REDUNDANT) ** -0.5
    first, second, gains = _promising(products * scale * scale[:, None], z, z, least, 1e-9).best(KEPT)
    return Pairs(columns[first], columns[second], gains)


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
    planes = np.random.default_rng(0).standard_normal((SKETCH, 64 * WORDS), np.float32)
    blocks = (directions[at : at + 1024] @ planes > 0 for at in range(0, len(z), 1024))
    hashes = np.concatenate([np.packbits(block) for block in blocks]).view(np.uint64).reshape(-1, WORDS)
    first, second = _adjacent(hashes)

    # The share of bits that differ estimates the angle. A smaller angle errs on the side of keeping a pair.
    differing = np.bitwise_count(hashes[first] ^ hashes[second]).sum(axis=1) / (64 * WORDS)
    signs = np.where(differing < 0.5, 1, -1).astype(np.float32)
    hopeful = signs * np.cos(0.7 * np.pi * np.maximum(np.minimum(differing, 1 - differing) - 0.01, 0))
    some = _gains(z[first], z[second], hopeful, 1e-12) > least
    first, second, signs = first[some], second[some], signs[some]
    gaps = directions[first] - signs[:, None] * directions[second]
    r = signs * (1 - np.vecdot(gaps, gaps).astype(np.float64) / 2)
    return Pairs(first, second, _gains(z[first], z[second], r, 1e-9))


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
