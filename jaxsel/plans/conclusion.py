"""From a search's findings to the result: ties settled, neighbours weighed and the winner refitted."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from jaxsel.data.design import Name
from jaxsel.data.encoding import Encoding
from jaxsel.data.names import Caution, counted, listing
from jaxsel.machine.clock import OutOfTime
from jaxsel.objective.criteria import TIE_BREAK
from jaxsel.problem.collinearity import Collinear, too_collinear
from jaxsel.problem.problem import Problem
from jaxsel.problem.refit import Refit, refit
from jaxsel.problem.subsets import Outcome, evaluate, neighbourhood_of, objective_for
from jaxsel.results.selection import Improvement, Role, Selection, Subset
from jaxsel.runtime.archive import Archive, Variables
from jaxsel.runtime.formats import versions
from jaxsel.search.base import Method, Stop

REASONS = {Stop.STOP_AT: "stop_at", Stop.TIME_LIMIT: "time_limit"}


class Review(NamedTuple):
    """What is worked out once for a best subset, and shared by the runs of a sweep that end there."""

    subset: Variables
    rivals: dict[Variables, float]
    """The best of its neighbours that meet the constraints, with their scores."""
    roles: tuple[Role, ...]
    whole: bool
    """False if time ran out, and left some of it blank."""
    fit: Refit
    collinear: Collinear


def conclude(problem: Problem, method: Method, found: Archive, seed: int) -> Selection:
    """The result, but for `seconds`, which the caller fills in."""
    review = _settle(problem, found)
    design, fit, best = problem.design, review.fit, review.subset
    ranking, by_size = list(found.scores)[: found.top], found.by_size().values()
    values = {milestone.variables: milestone.score for milestone in found.history} | found.scores
    if problem.counts_hits:
        values = _accuracies(problem, values)
    elif design.model != "logistic":
        values[best] = fit.value
    described = {
        subset: Subset(value, len(subset), _names(problem, subset)) for subset, value in values.items()
    }
    support = np.zeros(len(design.inputs), bool)
    support[design.support(best)] = True
    exhaustive = found.stopped == Stop.PROVEN
    stopped = (
        Stop.FINISHED if exhaustive and (found.unconverged or review.collinear.matters) else found.stopped
    )
    hits, auc = [*fit.hits, None, None], [*fit.auc, None, None]
    return Selection(
        support=support,
        ranking=tuple(described[subset] for subset in ranking),
        sizes=tuple(described[subset] for subset in by_size),
        improvements=tuple(Improvement._make(row[:2] + described[row.variables]) for row in found.history),
        roles=review.roles,
        criterion=problem.name,
        model=design.model,
        method=("exact" if exhaustive else "tabu") if method.name == "auto" else method.name,
        coefficients=fit.coefficients,
        intercept=fit.intercept,
        encoding=Encoding.of(design, fit.columns, problem.data.centre[fit.columns]),
        target=design.target,
        classes=design.classes,
        loss=fit.loss,
        explained=float(1 - fit.loss / problem.n[0] / problem.data.y_deviation**2)
        if design.model == "linear"
        else None,
        hits=hits[0],
        validation_hits=hits[1],
        auc=auc[0],
        validation_auc=auc[1],
        baseline=_baseline(problem, False),
        validation_baseline=_baseline(problem, True),
        separating=tuple(map(design.variable_name, fit.separating)),
        n=float(problem.n.sum()),
        n_validation=float(problem.n[1:].sum()),
        candidates=int((problem.free | problem.forced).sum()),
        optimal=stopped == Stop.PROVEN,
        stopped=REASONS.get(stopped, stopped.name.lower().replace("_", " ")),
        starts=found.starts,
        agreed=found.agreed,
        evaluations=found.evaluations,
        seconds=0.0,
        seed=seed,
        device=problem.device.device_kind,
        versions=versions(),
        set_aside=design.set_aside,
        notes=(*design.notes, *found.notes, *_notes(problem, found, review)),
    )


def _baseline(problem: Problem, held_out: bool) -> float | None:
    """The share of a part's rows that its commonest class has."""
    design, rows = problem.design, problem.design.validation == held_out
    if design.classes is None or not rows.any():
        return None
    share = float(np.average(design.y[rows], weights=design.weights[rows]))
    return max(share, 1 - share)


def _accuracies(problem: Problem, scores: dict[Variables, float]) -> dict[Variables, float]:
    """Without the terms that break ties, which leave a score right only to 1e-9."""
    with suppress(OutOfTime):
        fits = evaluate(objective_for(problem, list(scores)), list(scores))
        return {subset: float(fit.value) for subset, fit in zip(scores, fits, strict=True)}
    return {subset: TIE_BREAK * (len(subset) + 1) - score for subset, score in scores.items()}


def _names(problem: Problem, subset: Variables) -> tuple[Name, ...]:
    design = problem.design
    positions = design.support(subset) if problem.grouped else design.source[list(subset)]
    return tuple(design.inputs[position] for position in positions.tolist())


def _settle(problem: Problem, found: Archive) -> Review:
    """Let the best subset's neighbours in as runners-up, and as winners of a tie.

    If one is plainly better, the method ended short of a local optimum, and its answer stands as it is.
    """
    while True:
        review = _reviewed(problem, found.best)
        if not any(found.beats(score, found.score) for score in review.rivals.values()):
            found.add(review.rivals)
        if found.best == review.subset:
            break
    blurred = not np.isclose(review.fit.score, found.score, rtol=1e-9, atol=1e-6)
    if blurred and problem.design.model != "logistic" and not problem.counts_hits and review.whole:
        # Nearly collinear columns have cost the Gram matrix digits that the rows still have.
        subsets, found.scores = list(found.scores), {}
        found.add({subset: refit(problem, subset).score for subset in subsets})
    return review if found.best == review.subset else _reviewed(problem, found.best)


def _reviewed(problem: Problem, best: Variables) -> Review:
    review = problem.memo.get("review")
    if review is None or review.subset != best or not review.whole:
        review = problem.memo["review"] = _review(problem, best)
    return review


def _review(problem: Problem, best: Variables) -> Review:
    name, rivals = problem.design.variable_name, dict[Variables, float]()
    roles, whole = [Role(name(v), np.nan, None, np.nan) for v in best], False
    with suppress(OutOfTime):
        roles, rivals, whole = _weigh_neighbours(problem, best)
    return Review(best, rivals, tuple(roles), whole, refit(problem, best), too_collinear(problem, best))


def _weigh_neighbours(problem: Problem, best: Variables) -> tuple[list[Role], dict[Variables, float], bool]:
    """Each variable's role, the nearest rivals, and whether there was time for them all."""
    neighbourhood = neighbourhood_of(problem, best)
    grid, nothing, rows = (
        neighbourhood.scores,
        neighbourhood.scores.shape[1] - 1,
        neighbourhood.drop_rows(problem),
    )
    drops = {v: (row, nothing) for v, row in rows.items()}
    stand_ins = {v: (row, int(grid[row, :-1].argmin())) for v, row in rows.items()}
    allowed = neighbourhood.within_limits(problem)
    count = min(problem.settings.top + 2, allowed.size - 1)
    nearest = [divmod(at, nothing + 1) for at in np.argpartition(allowed.ravel(), count)[:count].tolist()]
    cells = [cell for cell in (*drops.values(), *stand_ins.values(), *nearest) if np.isfinite(grid[cell])]
    subsets = {cell: neighbourhood.neighbour(*cell) for cell in cells}

    outcomes = {subsets[cell]: Outcome(float(grid[cell]), float(grid[cell]), np.nan) for cell in cells}
    if problem.counts_hits or not objective_for(problem, [best]).closed_form:
        with suppress(OutOfTime):
            neighbourhood.refit(problem, list(subsets.values()))
        outcomes = neighbourhood.outcomes
    known = {cell: outcomes[subset] for cell, subset in subsets.items() if subset in outcomes}

    def cost(cell: tuple[int, int] | None) -> float:
        value = known[cell].value if cell in known else np.nan
        return (-1 if problem.counts_hits else 1) * (value - float(neighbourhood.own.value))

    name = problem.design.variable_name
    roles = [
        Role(
            name(v),
            cost(drops.get(v)),
            name(stand_ins[v][1]) if stand_ins.get(v) in known else None,
            cost(stand_ins.get(v)),
        )
        for v in best
    ]
    rivals = {
        subsets[cell]: fit.score for cell, fit in known.items() if np.isfinite(allowed[cell] + fit.score)
    }
    return roles, rivals, len(known) == len(subsets)


def _notes(problem: Problem, found: Archive, review: Review) -> Iterator[str]:
    def names(variables: Variables) -> str:
        return listing([problem.design.variable_name(variable) for variable in variables], 8)

    fit, leak = review.fit, "Check that no chosen column is derived from the target (leakage)."
    if fit.separating and fit.loss == 0:
        yield Caution(
            f"The values of {names(fit.separating)} separate the classes, so the likelihood has no maximum. "
            f"The score uses the deviance's limit, and a weak ridge keeps the coefficients finite. {leak}"
        )
    elif fit.separating:
        yield Caution(
            f"The values of {names(fit.separating)} separate the classes in part, as when a level has only "
            "one class. The score uses the deviance's limit, and a weak ridge keeps their coefficients "
            f"finite, so their size says little. {leak}"
        )
    elif fit.exact:
        yield Caution(
            f"The fit is exact, so the score uses a floor of 1e-12 of the target's variance. {leak}"
        )
    if review.collinear.names:
        yield Caution(
            f"Columns {listing(review.collinear.names, 8)} are too nearly collinear to be fitted together, "
            "so no subset holds them all. If they are powers or products, centre the values first."
        )
    if fit.rank < len(fit.columns):
        yield (
            f"Only {fit.rank:,} of the {len(fit.columns):,} fitted columns are independent, and the "
            "penalty counts those. Other coefficients would give the same fit."
        )
    if found.unconverged:
        yield Caution(
            f"The fits of {counted(found.unconverged, 'subset')} did not converge, so nothing is proven."
        )
    if not review.whole:
        yield "Time ran out before the costs and stand-ins were all worked out."
    if problem.cap is not None and problem.cap < problem.usable_columns:
        cap = counted(problem.cap, "fitted column")
        yield (
            f"The best subset sits at the cap of {cap}: no larger one found gains more than chance would."
            if len(fit.columns) >= problem.cap
            else f"With so many columns for the rows, subsets were capped at {cap}."
        )
