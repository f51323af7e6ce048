"""What a search method is given: scores of subsets, and the best move from one."""

from dataclasses import replace
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import pytree
from jaxsel.kernels.primitives import smallest
from jaxsel.objective.constraints import Mask, Masks
from jaxsel.objective.criteria import Loss
from jaxsel.objective.evaluation import Evaluation, Evaluator, Scores
from jaxsel.objective.neighbourhood import Neighbourhood, neighbourhood_from


class Move(NamedTuple):
    mask: Mask
    score: Float[Array, ""]
    """Infinite if no move was admitted."""
    leaving: Int[Array, ""]
    entering: Int[Array, ""]
    warm: Float[Array, " W"]
    evaluations: Int[Array, ""]


@pytree
class Objective(Evaluator):
    """Scores subsets and their neighbours.

    Use it inside `jax.enable_x64(True)`; `jaxsel.make_objective(X, y)` builds one.
    """

    cutoff: Float[Array, " slots"]
    """By size, the score above which a subset is of no interest. Exact search prunes by it."""
    overlap: Int[Array, ""]
    """By how much the included variables' count exceeds their rank, if it does."""

    @property
    def free(self) -> Mask:
        return self.constraints.free

    @property
    def forced(self) -> Mask:
        return self.constraints.forced

    def repair(self, masks: Masks, offsets: Float[Array, " members"]) -> Masks:
        return self.constraints.repair(masks, offsets)

    @property
    def shortlist(self) -> int:
        """How many of a ranking's best neighbours are refitted."""
        return 0 if self.closed_form else 8 if self._roughly_ranked else 4

    @property
    def _roughly_ranked(self) -> bool:
        return self.model.counts_hits or self.group_index is not None

    @property
    def move_cost(self) -> float:
        """Rough seconds on one CPU core to find a subset's best neighbour."""
        return self.model.neighbours_cost(self.slots) + (2 + self.shortlist * 0.7) * self.fit_cost

    def by_loss(self) -> Self:
        """The same problem with the training loss as its criterion."""
        model, old = replace(self.model, splits=self.model.splits[:1], counts_hits=False), self.criterion
        return replace(self, model=model, criterion=Loss(old.n, old.shares, old.unit))

    def neighbourhood(self, mask: Mask, warm: Array | None = None) -> Neighbourhood:
        """Score a subset and every add, drop and exchange."""
        return neighbourhood_from(self, mask, self.evaluate(mask, warm))

    def allowed_moves(self, neighbourhood: Neighbourhood) -> Bool[Array, "K P"]:
        return self.constraints.allowed_moves(neighbourhood.mask, neighbourhood.leaving)

    def best_move(
        self,
        neighbourhood: Neighbourhood,
        admitted: Array,
        below: Array | None = None,
        shortlist: int | None = None,
    ) -> Move:
        """The best admitted move. Each counts only if it scores under its entry in `below`."""
        below = jnp.broadcast_to(jnp.inf if below is None else below, neighbourhood.scores.shape)
        scores = jnp.where(admitted & (neighbourhood.scores < below), neighbourhood.scores, jnp.inf)
        if self.closed_form:
            row = scores.min(axis=1).argmin()
            entering, leaving = scores[row].argmin(), neighbourhood.leaving[row]
            # The grid's cells are counted from its two sides, which spares a pass over it.
            evaluations = (neighbourhood.mask & self.free).sum() + 1
            evaluations *= (self.free & ~neighbourhood.mask).sum() + 1
            mask = self.constraints.exchange(neighbourhood.mask, leaving, entering)
            return Move(mask, scores[row, entering], leaving, entering, neighbourhood.own.warm, evaluations)

        count = min(shortlist or self.shortlist, scores.size)
        # Half the places are kept for adds and drops, which the far more numerous exchanges would crowd out.
        flips = jnp.where(neighbourhood.sizes != neighbourhood.sizes[-1, -1], scores, jnp.inf).ravel()
        order = scores.ravel()
        reserved = smallest(flips, count // 2)
        order = order.at[reserved].set(jnp.where(jnp.isfinite(flips[reserved]), -jnp.inf, order[reserved]))
        cells = smallest(order, count)
        rows, entering = jnp.divmod(cells[smallest(scores.ravel()[cells], count)], len(self.free))
        leaving, estimates = neighbourhood.leaving[rows], scores[rows, entering]
        masks = jax.vmap(self.constraints.exchange, (None, 0, 0))(neighbourhood.mask, leaving, entering)
        thresholds = below[rows, entering]
        # Estimates of hits, or of whole variables, are too rough to show that a refit can be skipped.
        if shortlist or self._roughly_ranked or not self.tuning.skips_work:
            refits = self.evaluate_all(masks, jnp.isfinite(estimates), neighbourhood.own.warm)
        else:
            refits = self._evaluate_hopeful(neighbourhood.own, masks, estimates, thresholds)
        exact = jnp.where(refits.score < thresholds, refits.score, jnp.inf)
        at, evaluations = exact.argmin(), jnp.isfinite(refits.score).sum() + 1
        return Move(masks[at], exact[at], leaving[at], entering[at], refits.warm[at], evaluations)

    def _evaluate_hopeful(
        self, own: Evaluation, masks: Masks, estimates: Scores, thresholds: Scores
    ) -> Evaluation:
        """Refit in order of promise, but not those that the errors seen so far leave no chance of winning."""

        def refit(carry: tuple[Array, Array], neighbour: tuple[Array, ...]) -> tuple[tuple, Evaluation]:
            (best, error), (mask, estimate, limit) = carry, neighbour
            hopeful = estimate - 2 * error - 0.2 * jnp.abs(estimate - own.score) < best
            fit = self.evaluate(mask, own.warm, hopeful)
            error = jnp.where(hopeful, jnp.maximum(error, jnp.abs(fit.score - estimate)), error)
            return (jnp.where(fit.score < jnp.minimum(best, limit), fit.score, best), error), fit

        return jax.lax.scan(refit, (jnp.array(jnp.inf), jnp.zeros(())), (masks, estimates, thresholds))[1]
