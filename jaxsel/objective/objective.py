"""A model, a criterion and the constraints: all that a search sees."""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxsel.arrays import map_in_batches, pytree, static
from jaxsel.kernels.elimination import Factor, adds_something
from jaxsel.kernels.least_squares import Slopes
from jaxsel.kernels.primitives import positions, smallest
from jaxsel.kernels.splits import Slots
from jaxsel.models.base import Fitted, Model, Neighbours, Statistics
from jaxsel.objective.constraints import Constraints, Mask, Masks
from jaxsel.objective.criteria import Criterion

Scores = Float[Array, " members"]


class Evaluation(NamedTuple):
    score: Float[Array, ""]
    value: Float[Array, ""]
    """The criterion as the user sees it; NaN if the fit did not converge."""
    rank: Int[Array, ""]
    fitted: Fitted
    warm: Float[Array, " W"]
    """Coefficients by column, from which a nearby subset's fit can start. Empty for closed forms."""

    @property
    def loss(self) -> Float[Array, ""]:
        """On the training rows."""
        return self.fitted.statistics.loss[0]


class Neighbourhood(NamedTuple):
    """A subset, and its score after `leaving[i]` is exchanged for variable j.

    The last variable stands for none: the last row holds the adds and the last column the drops.
    """

    mask: Mask
    own: Evaluation
    leaving: Int[Array, " K"]
    scores: Float[Array, "K P"]
    """Exact if the objective is `closed_form`, else a ranking. Sizes outside the limits are scored too."""
    sizes: Int[Array, "K P"]
    slopes: Slopes


class Move(NamedTuple):
    mask: Mask
    score: Float[Array, ""]
    """Infinite if no move was admitted."""
    leaving: Int[Array, ""]
    entering: Int[Array, ""]
    warm: Float[Array, " W"]
    evaluations: Int[Array, ""]


@pytree
class Objective(Constraints):
    """Scores subsets and their neighbours. A subset has at most `slots - 1` columns.

    Use it inside `jax.enable_x64(True)`; `jaxsel.make_objective(X, y)` builds one.
    """

    model: Model
    criterion: Criterion
    group_index: Int[Array, " C"] | None
    """Each column's variable; None where every variable is one column."""
    cutoff: Float[Array, " slots"]
    """By size, the score above which a subset is of no interest. Exact search prunes by it."""
    overlap: Int[Array, ""]
    """By how much the included variables' count exceeds their rank, if it does."""
    slots: int = static()
    accelerated: bool = static()

    @property
    def closed_form(self) -> bool:
        return self.model.closed_form and self.group_index is None

    @property
    def warm_length(self) -> int:
        return 0 if self.model.closed_form else len(self.model.splits[0].xy) + 1

    @property
    def cold(self) -> Float[Array, " W"]:
        return jnp.zeros(self.warm_length)

    @property
    def shortlist(self) -> int:
        """How many of a ranking's best neighbours are refitted."""
        if self.closed_form:
            return 0
        return 8 if self.model.closed_form or self.model.counts_hits or self.group_index is not None else 4

    @property
    def fit_cost(self) -> float:
        """Rough seconds on one CPU core to score a subset. Costs set batch sizes and default effort."""
        k, splits = self.slots, self.model.splits
        rows = sum(len(split.y) for split in splits)
        if not self.model.closed_form:
            return 2e-5 + rows * (k * k * 4e-11 + k * 1e-9 + 3e-8)
        work = k * k * 2e-9 * (2 if self.model.aliased else 1) + 5e-7
        return work + rows * k * (
            (k * 4e-11 if splits[0].gram is None else 0) + 1e-9 * self.model.counts_hits
        )

    @property
    def move_cost(self) -> float:
        """The same to find a subset's best neighbour."""
        k, splits = self.slots, self.model.splits
        rows = sum(len(split.y) for split in splits)
        per_row = (
            4e-11 * (splits[0].gram is None or not self.model.closed_form) + 4e-10 * self.model.counts_hits
        )
        per_neighbour = (2e-9 + k * 6e-11) * (2 * len(splits) - 1) + rows * per_row
        return k * len(splits[0].xy) * per_neighbour + (2 + self.shortlist * 0.7) * self.fit_cost

    def batch_size(self, cost: float) -> int:
        """How many items of this cost to `vmap` together: a CPU's cache holds few, a GPU wants many."""
        if self.accelerated:
            return max(1, int(2.0 / cost))
        return max(1, int(2.5e-4 / cost)) if self.model.closed_form and not self.model.counts_hits else 1

    def better(self, score: Array, than: Array) -> Array:
        """Whether a score is lower by more than a tie."""
        return score + self.criterion.tolerance(score) < than

    def by_loss(self) -> "Objective":
        """The same problem with the training loss as its criterion."""
        model = replace(self.model, splits=self.model.splits[:1], counts_hits=False)  # type: ignore[type-var]
        return replace(self, model=model, criterion=replace(self.criterion, kind="loss"))

    def gather(self, mask: Mask) -> Slots:
        flags = mask if self.group_index is None else mask[self.group_index]
        columns = positions(flags, self.slots)
        filled = (columns < len(flags) - 1) & (jnp.arange(self.slots) < self.slots - 1)
        return Slots(jnp.where(filled, columns, len(flags) - 1), filled)

    def evaluate(self, mask: Mask, warm: Array | None = None, wanted: Array | bool = True) -> Evaluation:
        """Fit one subset, whether or not it meets the constraints."""
        slots = self.gather(mask)
        fitted = self.model.fit(slots, self._start(slots, warm), jnp.asarray(wanted))
        rank, size = fitted.factor.kept.sum(dtype=jnp.int32), mask.sum(dtype=jnp.int32)
        score = self.criterion.score(fitted.statistics, rank, size)
        full_rank = (
            self.full_rank(slots, fitted.factor)
            & wanted
            & (self.columns(mask) < self.slots)
            & (score > -jnp.inf)
        )
        worst = -jnp.inf if self.criterion.kind == "accuracy" else jnp.inf
        value = jnp.where(full_rank, self.criterion.value(fitted.statistics, rank, size), worst)
        value, full_rank = (
            jnp.where(fitted.converged | ~full_rank, value, jnp.nan),
            full_rank & fitted.converged,
        )
        warm = self.cold
        if not self.model.closed_form:
            # Diverged coefficients are a bad start, and would make a score depend on the path to it.
            coef = jnp.where(full_rank & ~fitted.degenerate, fitted.coef, 0.0)
            warm = warm.at[slots.columns[:-1]].set(coef[:-1]).at[-1].set(coef[-1])
        return Evaluation(jnp.where(full_rank, score, jnp.inf), value, rank, fitted, warm)

    def evaluate_all(
        self, masks: Masks, wanted: Bool[Array, " members"], warm: Array | None = None
    ) -> Evaluation:
        batch_size = self.batch_size(self.fit_cost)
        return map_in_batches(
            lambda mask, wanted: self.evaluate(mask, warm, wanted), batch_size, masks, wanted
        )

    def score(self, masks: Masks, wanted: Bool[Array, " members"] | None = None) -> Scores:
        """Score a population. A subset that breaks a constraint, or is not `wanted`, scores infinity."""
        wanted = self.feasible(masks) if wanted is None else wanted & self.feasible(masks)
        first = jnp.arange(len(masks))
        if not self.model.closed_form and len(masks) <= 1024:
            # An iterative fit is dear, and a converging population is mostly copies.
            signs = jnp.where(masks, 1, -1).astype(jnp.float32)
            first = jnp.where(wanted, ((signs @ signs.T == masks.shape[1]) & wanted).argmax(axis=1), first)
        return self.evaluate_all(masks, wanted & (first == jnp.arange(len(masks)))).score[first]

    def neighbourhood(self, mask: Mask, warm: Array | None = None) -> Neighbourhood:
        """Score a subset and every add, drop and exchange."""
        return self.neighbourhood_of(mask, self.evaluate(mask, warm))

    def neighbourhood_of(self, mask: Mask, own: Evaluation) -> Neighbourhood:
        """The neighbourhood of a subset that has been measured."""
        slots, factor = self.gather(mask), own.fitted.factor
        neighbours, full_rank = self.model.neighbours(slots, own.fitted), self.full_rank(slots, factor)
        leaving, drops, leaving_rank = slots.columns, slots.filled, slots.filled
        if self.group_index is not None:
            leaving = self.group_index[slots.columns]
            same = (leaving[:, None] == leaving) & factor.kept
            drops &= leaving != jnp.append(-1, leaving[:-1])
            leaving_rank = same.sum(axis=1, dtype=jnp.int32)
            neighbours = _by_variable(neighbours, same, self.group_index, len(mask))
        (statistics, informative, slopes), entering_rank = (
            neighbours,
            1 if self.widths is None else self.widths,
        )
        size, rank = (mask.sum(dtype=jnp.int32) - drops)[:, None], (own.rank - leaving_rank)[:, None]
        movable = jnp.where(drops, self.free[leaving], jnp.arange(self.slots) == self.slots - 1)
        rows = (full_rank & movable)[:, None]

        # The last column apart, a penalty depends on the row alone, and is not worked out for each cell.
        dropped = self.criterion.score(jax.tree.map(lambda grid: grid[:, -1:], statistics), rank, size)
        exchanged = self.criterion.score(statistics, rank + entering_rank, size + 1)
        possible = rows & (rank + entering_rank <= self.most_columns) & self.free & ~mask & informative
        adds = jnp.arange(len(mask)) < self.nothing
        scores = jnp.where(
            adds, jnp.where(possible, exchanged, jnp.inf), jnp.where(rows & drops[:, None], dropped, jnp.inf)
        )
        scores = jnp.where(scores > -jnp.inf, scores, jnp.inf)
        return Neighbourhood(mask, own, leaving, scores, size + adds, slopes)

    def within_limits(self, neighbourhood: Neighbourhood) -> Bool[Array, "K P"]:
        """The moves that keep to the size limits, or come nearer to them."""
        size = neighbourhood.sizes[-1, -1]
        return (neighbourhood.sizes >= jnp.minimum(self.smallest, size + 1)) & (
            neighbourhood.sizes <= jnp.maximum(self.largest, size - 1)
        )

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
            # Counted from the two axes, which spares a pass over the grid.
            evaluations = (neighbourhood.mask & self.free).sum() + 1
            evaluations *= (self.free & ~neighbourhood.mask).sum() + 1
            mask = self.exchange(neighbourhood.mask, leaving, entering)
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
        masks = jax.vmap(self.exchange, (None, 0, 0))(neighbourhood.mask, leaving, entering)
        limits = below[rows, entering]
        # A GPU refits them at once. Estimates of hits, or of whole variables, are too rough to skip by.
        if shortlist or self.accelerated or self.model.counts_hits or self.group_index is not None:
            refits = self.evaluate_all(masks, jnp.isfinite(estimates), neighbourhood.own.warm)
        else:
            refits = self._evaluate_hopeful(neighbourhood.own, masks, estimates, limits)
        exact = jnp.where(refits.score < limits, refits.score, jnp.inf)
        at, evaluations = exact.argmin(), jnp.isfinite(refits.score).sum() + 1
        return Move(masks[at], exact[at], leaving[at], entering[at], refits.warm[at], evaluations)

    def _evaluate_hopeful(
        self, own: Evaluation, masks: Masks, estimates: Scores, limits: Scores
    ) -> Evaluation:
        """Refit in order of promise, but not those that the errors seen so far leave no chance of winning."""

        def refit(carry: tuple[Array, Array], neighbour: tuple[Array, ...]) -> tuple[tuple, Evaluation]:
            (best, error), (mask, estimate, limit) = carry, neighbour
            hopeful = estimate - 2 * error - 0.2 * jnp.abs(estimate - own.score) < best
            fit = self.evaluate(mask, own.warm, hopeful)
            error = jnp.where(hopeful, jnp.maximum(error, jnp.abs(fit.score - estimate)), error)
            return (jnp.where(fit.score < jnp.minimum(best, limit), fit.score, best), error), fit

        return jax.lax.scan(refit, (jnp.array(jnp.inf), jnp.zeros(())), (masks, estimates, limits))[1]

    def full_rank(self, slots: Slots, factor: Factor) -> Bool[Array, ""]:
        """Whether every variable adds something, or is included. Some of its columns may add nothing."""
        if self.group_index is None or not self.model.aliased:
            return (factor.kept == slots.filled).all()
        groups = self.group_index[slots.columns]
        return (adds_something(factor, slots.filled, groups[:, None] == groups) | self.forced[groups]).all()

    def _start(self, slots: Slots, warm: Array | None) -> Float[Array, " K"]:
        if warm is None or self.model.closed_form:
            return jnp.zeros(self.slots)
        return jnp.where(slots.filled, warm[slots.columns], 0.0).at[-1].set(warm[-1])


def _sum_columns(
    grid: Float[Array, "K C"], group_index: Int[Array, " C"], variables: int
) -> Float[Array, "K P"]:
    return jax.ops.segment_sum(grid.T, group_index, variables, indices_are_sorted=True).T


def _by_variable(
    neighbours: Neighbours, same: Bool[Array, "K K"], group_index: Int[Array, " C"], variables: int
) -> Neighbours:
    """Estimate whole variables' exchanges by adding up their columns' effects and interactions."""

    def estimate(grid: Float[Array, "K C"]) -> Float[Array, "K P"]:
        own = grid[-1, -1]
        drops, adds = grid[:, -1:] - own, grid[-1:] - own
        together = same @ (grid - own - drops - adds)
        return own + same @ drops + _sum_columns(adds + together, group_index, variables)

    losses, hits = jax.tree.map(estimate, neighbours.statistics)
    informative = _sum_columns(neighbours.informative.astype(jnp.int32), group_index, variables) > 0
    statistics = Statistics(tuple(jnp.maximum(loss, 1e-100) for loss in losses), hits)
    return Neighbours(statistics, informative, neighbours.slopes)
