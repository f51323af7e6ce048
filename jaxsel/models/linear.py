"""The linear model, fitted from second moments alone."""

from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxsel.arrays import pytree, static
from jaxsel.models import least_squares as ls
from jaxsel.models.base import Fitted, Neighbours, Part, Slots, Statistics, with_identity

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

    parts: tuple[Part, ...]
    variance: Float[Array, ""]
    """Of the target on the training rows."""
    counts_hits: bool = static(default=False)

    closed_form: ClassVar[bool] = True
    logarithmic: ClassVar[bool] = True

    def losses(self, unexplained: Array, validation: Validation | None) -> tuple[Array, ...]:
        """Each part's loss, from the share of variance that the training fit leaves."""
        shares = [unexplained]
        if validation is not None:
            shares.append(self.parts[1].yy - 2 * validation.fy + validation.ff)
        pairs = zip(shares, self.parts, strict=False)
        return tuple(jnp.maximum(share, EXACT_FIT) * (part.n * self.variance) for share, part in pairs)

    def fit(self, slots: Slots, start: Float[Array, " K"], wanted: Bool[Array, ""]) -> Fitted:
        train = self.parts[0]
        xy = train.xy[slots.columns]
        # With the target in the last slot, the factor's last row is the forward solve. The added 1
        # keeps an exact fit positive definite.
        last = jnp.arange(len(xy)) == len(xy) - 1
        block = with_identity(train.block(slots.columns), slots.filled)
        factor = ls.cholesky(jnp.where(last[:, None], xy + 2 * last, block))
        whitened = jnp.where(last, 0.0, factor[-1])
        coef = ls.backward(factor, whitened)
        return self._fitted(slots, coef, 1 - whitened @ whitened, ls.full_rank(factor))

    def neighbours(self, slots: Slots, start: Float[Array, " K"]) -> tuple[Fitted, Neighbours]:
        train, columns = self.parts[0], slots.columns
        factor = ls.cholesky(with_identity(train.block(columns), slots.filled))
        root, cross = ls.invert(factor), train.cross(columns)
        whitened = root @ train.xy[columns]
        coef, unexplained = whitened @ root, 1 - whitened @ whitened
        moves = ls.exchanges(root, cross, train.diagonal, coef, train.xy - coef @ cross, slots.filled)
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
        after = unexplained + moves.change
        statistics = Statistics(self.losses(after, validation), self._hits(slots, coef, after, moves))
        fitted = self._fitted(slots, coef, unexplained, ls.full_rank(factor))
        return fitted, Neighbours(statistics, moves.informative)

    def _validation(self, slots: Slots, coef: Float[Array, " K"]) -> Validation | None:
        if len(self.parts) == 1:
            return None
        held, columns = self.parts[1], slots.columns
        squares = (held.block(columns) * coef[:, None] * coef).sum()
        return Validation(coef @ held.mean[columns], squares, coef @ held.xy[columns])

    def _fitted(self, slots: Slots, coef: Array, unexplained: Array, sound: Array) -> Fitted:
        losses = self.losses(unexplained, self._validation(slots, coef))
        statistics = Statistics(losses, self._hits(slots, coef, unexplained, None))
        return Fitted(statistics, coef, sound, unexplained <= EXACT_FIT)

    def _hits(
        self, slots: Slots, coef: Array, unexplained: Array, moves: ls.Exchanges | None
    ) -> tuple[Array, ...]:
        return ()
