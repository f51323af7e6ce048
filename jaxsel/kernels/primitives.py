"""Array operations in the forms that XLA compiles and runs fastest."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import namespace


def log(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """The logarithm of positive, normal float64 numbers, to rounding error.

    On the CPU `jnp.log` calls libm for each element, which would be most of a neighbourhood's cost.
    """
    if namespace(x) is np:
        return namespace(x).log(x)
    bits = lax.bitcast_convert_type(x, jnp.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # leaves a mantissa between sqrt(1/2) and sqrt(2)
    mantissa = lax.bitcast_convert_type(bits - (exponent << 52), jnp.float64)
    s = (mantissa - 1) / (mantissa + 1)
    square, series = s * s, jnp.asarray(2 / 19)
    for odd in range(17, 0, -2):
        series = series * square + 2 / odd
    return exponent.astype(jnp.int32) * math.log(2) + s * series


def fusion_barrier(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """The same values, as a boundary between a product or a sum and the arithmetic around it.

    XLA hands both to YNNPACK, where long float64 expressions take several times as long. It does not
    hand over a select.
    """
    return jnp.where(x == 0, 0.0, x) if isinstance(x, jax.Array) else x


def inner(few: Float[Array, "K n"], many: Float[Array, "C n"]) -> Float[Array, "K C"]:
    """`few @ many.T`. On a CPU it takes about half the time with the larger matrix on the left."""
    return fusion_barrier(many @ few.T).T


def running_count(flags: Bool[Array, "... n"]) -> Int[Array, "... n"]:
    """The cumulative sum along the last axis; for short rows a product is faster than a scan."""
    n = flags.shape[-1]
    if n > 256:
        return jnp.cumsum(flags, axis=-1, dtype=jnp.int32)
    return (flags.astype(jnp.float32) @ jnp.tri(n, dtype=jnp.float32).T).astype(jnp.int32)


def positions(flags: Bool[Array, " n"], length: int) -> Int[Array, " length"]:
    """Where the first `length` flags are set, filled up with the last position."""
    wanted = jnp.arange(length, dtype=jnp.int32)[:, None]
    if len(flags) <= 256:
        return jnp.minimum((running_count(flags) <= wanted).sum(axis=1, dtype=jnp.int32), len(flags) - 1)
    # First the block that holds each, which spares a running count of the whole mask.
    blocks = jnp.pad(flags, (0, -len(flags) % 64)).reshape(-1, 64)
    counts = blocks.sum(axis=1, dtype=jnp.int32)
    passed = jnp.cumsum(counts) <= wanted
    block, before = passed.sum(axis=1, dtype=jnp.int32), (passed * counts).sum(axis=1, keepdims=True)
    within = (running_count(blocks[block]) <= wanted - before).sum(axis=1, dtype=jnp.int32)
    return jnp.minimum(64 * block + within, len(flags) - 1)


def smallest(values: Float[Array, " n"], count: int) -> Int[Array, " count"]:
    """Positions of about the smallest values; `top_k` is 70 times faster in float32 than in float64."""
    finite = jnp.where(jnp.isfinite(values), values, jnp.inf)
    gaps = jnp.where(jnp.isfinite(values), values - finite.min(), values)
    return lax.top_k(-gaps.astype(jnp.float32), count)[1]


def log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
