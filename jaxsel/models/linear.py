"""The linear model, fitted from second moments alone."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxsel.arrays import namespace, pytree, static
from jaxsel.models import least_squares as ls
from jaxsel.models.base import Fitted, Neighbours, Part, Slots, Statistics
from jaxsel.models.elimination import Factor, eliminate

EXACT_FIT = 1e-12
"""The least share of the target's variance that counts as unexplained; below it is rounding error."""


class Validation(NamedTuple):
    """Means over the validation rows, of the fitted values f and the standardised target y."""

    f: Array
    ff: Array
    fy: Array


def regress(
    part: Part, slots: Slots, aliased: bool = False
) -> tuple[Factor, Float[Array, " K"], Float[Array, ""]]:
    """With the target in the last slot, one elimination gives its coefficients and its residual variance."""
    last = jnp.arange(len(slots.columns)) == len(slots.columns) - 1
    xy = jnp.where(last, 1.0, part.xy[slots.columns])
    block = jnp.where(last[:, None], xy, jnp.where(last, xy[:, None], part.block(slots.columns)))
    factor = eliminate(block, slots.filled, aliased=aliased)
    return factor, jnp.where(factor.kept, -factor.table[-1], 0.0), factor.pivots[-1]


@pytree
class Linear:
    """Least squares; the loss is the residual sum of squares."""

    parts: tuple[Part, ...]
    variance: Float[Array, ""] | float
    """Of the target on the training rows."""
    counts_hits: bool = static(default=False)
    aliased: bool = static(default=False, kw_only=True)

    closed_form: ClassVar[bool] = True
    logarithmic: ClassVar[bool] = True

    def losses(self, unexplained: Array, validation: Validation | None) -> tuple[Array, ...]:
        """Each part's loss, from the share of variance that the training fit leaves."""
        shares = [unexplained]
        if validation is not None:
            shares.append(self.parts[1].yy - 2 * validation.fy + validation.ff)
        pairs = zip(shares, self.parts, strict=False)
        return tuple(
            namespace(share).maximum(share, EXACT_FIT) * (part.n * self.variance) for share, part in pairs
        )

    def fit(self, slots: Slots, start: Float[Array, " K"], wanted: Bool[Array, ""]) -> Fitted:
        factor, coef, unexplained = regress(self.parts[0], slots, self.aliased)
        losses = self.losses(unexplained, self._validation(slots, coef))
        statistics = Statistics(losses, self._hits(slots, coef, unexplained, None))
        return Fitted(statistics, coef, factor, unexplained <= EXACT_FIT, jnp.array(True))

    def neighbours(self, slots: Slots, fitted: Fitted) -> Neighbours:
        train, columns = self.parts[0], slots.columns
        factor, coef, cross = fitted.factor, fitted.coef, train.cross(columns)
        moves = ls.exchanges(factor, cross, train.diagonal, coef, train.xy - coef @ cross, factor.kept)
        validation = self._validation(slots, coef)
        if validation is not None:
            held = self.parts[1]
            cross, block = held.cross(columns), held.block(columns)
            validation = Validation(
                validation.f + moves.linear(held.mean[columns], held.mean),
                validation.ff
                + 2 * moves.linear(block @ coef, coef @ cross)
                + moves.quadratic(block, cross, held.diagonal),
                validation.fy + moves.linear(held.xy[columns], held.xy),
            )
        after = factor.pivots[-1] + moves.change
        statistics = Statistics(self.losses(after, validation), self._hits(slots, coef, after, moves))
        return Neighbours(statistics, moves.informative, moves.slopes)

    def _validation(self, slots: Slots, coef: Float[Array, " K"]) -> Validation | None:
        if len(self.parts) == 1:
            return None
        held, columns = self.parts[1], slots.columns
        squares = coef @ (held.block(columns) @ coef)
        return Validation(coef @ held.mean[columns], squares, coef @ held.xy[columns])

    def _hits(
        self, slots: Slots, coef: Array, unexplained: Array, moves: ls.Exchanges | None
    ) -> tuple[Array, ...]:
        return ()
