"""Fisher's two-class discriminant, whose direction is that of least squares on the class indicator."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsel.arrays import namespace, pytree
from jaxsel.kernels import least_squares as ls
from jaxsel.kernels.splits import Slots
from jaxsel.models.linear import EXACT_FIT, Linear, Validation


@pytree
class Discriminant(Linear):
    """The loss is Wilks' lambda, which on the training rows is one minus R squared."""

    positive_share: Float[Array, ""] | float = 0.5
    prior_log_odds: Float[Array, ""] | float = 0.0

    def losses(self, unexplained: Array, validation: Validation | None) -> tuple[Array, ...]:
        xp, lambdas = namespace(unexplained), [unexplained]
        if validation is not None:
            held = self.splits[1]
            spread = validation.ff - validation.f**2
            between = (validation.fy - validation.f * held.y_mean) ** 2 / (held.yy - held.y_mean**2)
            lambdas.append(xp.where(spread > EXACT_FIT, 1 - between / xp.maximum(spread, EXACT_FIT), 1.0))
        return tuple(xp.maximum(value, EXACT_FIT) for value in lambdas)

    def rule(self, wilks: Array) -> tuple[Array, Array]:
        """The cut in the fitted values, and the log-odds that each unit past it adds."""
        deviation = self.variance**0.5
        midpoint = (1 - wilks) * (0.5 - self.positive_share) / deviation
        slope = 1 / (wilks * deviation)
        return midpoint - self.prior_log_odds / slope, slope

    def _hits(
        self, slots: Slots, coef: Array, unexplained: Array, moves: ls.Exchanges | None
    ) -> tuple[Array, ...]:
        if not self.counts_hits:
            return ()
        cut, _ = self.rule(jnp.maximum(unexplained, EXACT_FIT))
        rows = [(split, split.x[slots.columns]) for split in self.splits]
        if moves is None:
            return tuple(ls.share_right(split, coef @ x - cut) for split, x in rows)
        return tuple(moves.hits(split, x, coef @ x, cut) for split, x in rows)
