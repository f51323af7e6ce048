"""Fisher's two-class discriminant, whose direction is that of least squares on the class indicator."""

import math
from dataclasses import replace
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsel.arrays import namespace, pytree
from jaxsel.kernels import least_squares as ls
from jaxsel.kernels.splits import Slots, Standardised
from jaxsel.machine.tuning import Tuning
from jaxsel.models.base import Parameters
from jaxsel.models.linear import EXACT_FIT, Linear, Validation
from jaxsel.options import Settings


@pytree
class Discriminant(Linear):
    """The loss is Wilks' lambda, which on the training rows is one minus R squared."""

    positive_share: Float[Array, ""] | float = 0.5
    prior_log_odds: Float[Array, ""] | float = 0.0

    name: ClassVar[str] = "lda"
    parameters: ClassVar[Parameters] = Parameters()

    def on(self, data: Standardised, settings: Settings, tuning: Tuning) -> Self:
        design, share = data.design, data.y_centre
        held = design.y[design.validation & (design.weights > 0)]
        if len(held) and held.min() == held.max() and not self.counts_hits:
            raise ValueError("Wilks' lambda needs both classes among the validation rows")
        odds = math.log(share / (1 - share)) * (settings.priors == "empirical")
        return replace(super().on(data, settings, tuning), positive_share=share, prior_log_odds=odds)

    def unit(self, n: np.ndarray) -> np.ndarray:
        return np.ones(len(n))

    @property
    def sums_squares(self) -> bool:
        return len(self.splits) == 1

    def losses(self, unexplained: Array, validation: Validation | None) -> tuple[Array, ...]:
        xp, lambdas = namespace(unexplained), [unexplained]
        if validation is not None:
            held = self.splits[1]
            spread = validation.ff - validation.f**2
            between = (validation.fy - validation.f * held.y_mean) ** 2 / (held.yy - held.y_mean**2)
            lambdas.append(xp.where(spread > EXACT_FIT, 1 - between / xp.maximum(spread, EXACT_FIT), 1.0))
        return tuple(xp.maximum(value, EXACT_FIT) for value in lambdas)

    def rule(self, wilks: Any) -> tuple[Array, Array]:
        """The cut in the fitted values, and the log-odds that each unit past it adds."""
        deviation = self.variance**0.5
        midpoint = (1 - wilks) * (0.5 - self.positive_share) / deviation
        slope = 1 / (wilks * deviation)
        return midpoint - self.prior_log_odds / slope, slope

    def _rescaling(self, data: Standardised, unexplained: Any) -> tuple[Any, Any, float | None]:
        cut, slope = self.rule(1e-6 if unexplained <= EXACT_FIT else unexplained)
        return slope, -cut * slope, None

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
