"""The linear model, fitted from second moments alone."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxsel.arrays import namespace, pytree, static
from jaxsel.kernels import least_squares as ls
from jaxsel.kernels.least_squares import regress
from jaxsel.kernels.splits import Slots, Split
from jaxsel.models.base import Fitted, Neighbours, Statistics

EXACT_FIT = 1e-12
"""The least share of the target's variance that counts as unexplained; below it is rounding error."""


class Validation(NamedTuple):
    """Means over the validation rows, of the fitted values f and the standardised target y."""

    f: Array
    ff: Array
    fy: Array


@pytree
class Linear:
    """Least squares; the loss is the residual sum of squares."""

    splits: tuple[Split, ...]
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
            shares.append(self.splits[1].yy - 2 * validation.fy + validation.ff)
        pairs = zip(shares, self.splits, strict=False)
        return tuple(
            namespace(share).maximum(share, EXACT_FIT) * (split.n * self.variance) for share, split in pairs
        )

    def fit(self, slots: Slots, start: Float[Array, " K"], wanted: Bool[Array, ""]) -> Fitted:
        factor, coef, unexplained = regress(self.splits[0], slots, self.aliased)
        losses = self.losses(unexplained, self._validation(slots, coef))
        statistics = Statistics(losses, self._hits(slots, coef, unexplained, None))
        return Fitted(statistics, coef, factor, unexplained <= EXACT_FIT, jnp.array(True))

    def neighbours(self, slots: Slots, fitted: Fitted) -> Neighbours:
        train, columns = self.splits[0], slots.columns
        factor, coef, cross = fitted.factor, fitted.coef, train.cross(columns)
        moves = ls.exchanges(factor, cross, train.diagonal, coef, train.xy - coef @ cross, factor.kept)
        validation = self._validation(slots, coef)
        if validation is not None:
            held = self.splits[1]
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
        if len(self.splits) == 1:
            return None
        held, columns = self.splits[1], slots.columns
        squares = coef @ (held.block(columns) @ coef)
        return Validation(coef @ held.mean[columns], squares, coef @ held.xy[columns])

    def _hits(
        self, slots: Slots, coef: Array, unexplained: Array, moves: ls.Exchanges | None
    ) -> tuple[Array, ...]:
        return ()
