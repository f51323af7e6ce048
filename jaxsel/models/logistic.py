"""The logistic family. A row's margin is the log-odds of its own class, and its terms have closed forms."""

import jax.numpy as jnp
from jaxtyping import Array

from jaxsel.arrays import namespace
from jaxsel.kernels.primitives import log
from jaxsel.models.family import Family


class Logistic(Family):
    name = "logistic"
    logit = True

    def log_likelihood(self, y: Array, eta: Array) -> Array:
        return -jnp.logaddexp(0, jnp.where(y, -eta, eta))

    def sides(self, positive: Array) -> Array:
        return namespace(positive).where(positive, 1.0, -1.0)

    def terms(self, positive: Array, margins: Array) -> tuple[Array, Array, Array]:
        xp = namespace(margins)
        tail = xp.exp(-xp.abs(margins))
        likelier = 1 / (1 + tail)
        miss = xp.where(margins > 0, tail * likelier, likelier)
        return log(1 + tail) - xp.minimum(margins, 0.0), miss, tail * likelier**2
