"""Random numbers and random subsets."""

import math
from dataclasses import replace

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxsel.kernels.primitives import running_count
from jaxsel.objective.constraints import Masks
from jaxsel.objective.objective import Objective


class Draws:
    """Independent draws from one key, by the SplitMix64 hash (Steele, Lea and Flood, 2014).

    Each call of `jax.random` adds about 0.3 s of compilation, and a step makes several. This hash fuses
    into the code that uses it, and gives the same bits on every device.
    """

    def __init__(self, key: PRNGKeyArray) -> None:
        words = jax.random.key_data(key).astype(jnp.uint64)
        self._seed, self._used = _mix(words[0] << 32 | words[-1]), 0

    def uniform(self, *shape: int) -> Float[Array, "..."]:
        count = math.prod(shape)
        index = jnp.arange(count, dtype=jnp.uint64).reshape(shape) + self._used + 1
        self._used += count
        bits = _mix(self._seed + index * jnp.uint64(0x9E3779B97F4A7C15))
        return (bits >> 33).astype(jnp.int32).astype(jnp.float64) / 2**31

    def keys(self, count: int) -> PRNGKeyArray:
        return jax.random.wrap_key_data(self.below(2**31, count, 2).astype(jnp.uint32), impl="threefry2x32")

    def bits(self, *shape: int) -> Bool[Array, "..."]:
        return self.uniform(*shape) < 0.5

    def below(self, limit: Array | int, *shape: int) -> Array:
        """Whole numbers from 0 up to, but not including, the limit."""
        return (self.uniform(*shape) * limit).astype(jnp.int32)

    def one_of(self, pools: Masks) -> Masks:
        """One of the set bits of each row, or none if it has none."""
        order = running_count(pools)
        return pools & (order == self.below(order[:, -1:], len(pools), 1) + 1)

    def some_of(self, pools: Masks, counts: Array) -> Masks:
        """About `counts` of the set bits of each row."""
        chance = counts / jnp.maximum(pools.sum(axis=1, dtype=jnp.int32), 1)
        return pools & (self.uniform(*pools.shape) < chance[:, None])

    def subsets(self, objective: Objective, counts: Array, complete: bool = True) -> Masks:
        """Subsets with about `counts` free variables. Unless `complete`, they may be under the least size."""
        masks = self.some_of(jnp.broadcast_to(objective.free, (len(counts), len(objective.free))), counts)
        return self.repair(objective, masks, complete)

    def repair(self, objective: Objective, masks: Masks, complete: bool = True) -> Masks:
        limits = objective.constraints
        limits = limits if complete else replace(limits, smallest=0 * limits.smallest)
        return limits.repair(masks, self.uniform(len(masks)))


def _mix(z: Array) -> Array:
    z = (z ^ z >> 30) * jnp.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * jnp.uint64(0x94D049BB133111EB)
    return z ^ z >> 31
