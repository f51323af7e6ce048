"""From a search's findings to the result: ties settled, neighbours weighed and the winner refitted."""

from typing import NamedTuple

import numpy as np

from jaxsel.data.design import Name
from jaxsel.data.encoding import Encoding
from jaxsel.data.names import counted
from jaxsel.findings import Findings, Variables
from jaxsel.formats import versions
from jaxsel.problem import Problem
from jaxsel.refit import Refit, refit
from jaxsel.result import Improvement, Role, Selection, Subset
from jaxsel.search.base import Method, Stop
from jaxsel.survey import measure, objective_for, survey

REASONS = {Stop.STOP_AT: "stop_at", Stop.TIME_LIMIT: "time_limit"}


class Review(NamedTuple):
    """What is worked out once for a best subset, and shared by the runs of a sweep that end there."""

    subset: Variables
    rivals: dict[Variables, float]
    """The best of its neighbours that meet the constraints, with their scores."""
    roles: tuple[Role, ...]
    fit: Refit


def conclude(problem: Problem, method: Method, found: Findings, seed: int, seconds: float) -> Selection:
    review = _settle(problem, found)
    design, fit, best = problem.design, review.fit, review.subset
    ranking, by_size = list(found.scores)[: found.top], found.by_size().values()
    values = {milestone.variables: milestone.score for milestone in found.history} | found.scores
    if problem.counts_hits:
        fits = measure(objective_for(problem, list(values)), list(values))
        values = {subset: float(fit.value) for subset, fit in zip(values, fits, strict=True)}
    values[best] = fit.value
    described = {
        subset: Subset(value, len(subset), _names(problem, subset)) for subset, value in values.items()
    }
    support = np.zeros(len(design.inputs), bool)
    support[design.support(best)] = True
    proven = found.stopped == Stop.PROVEN
    return Selection(
        support=support,
        ranking=tuple(described[subset] for subset in ranking),
        sizes=tuple(described[subset] for subset in by_size),
        improvements=tuple(Improvement._make(row[:2] + described[row.variables]) for row in found.history),
        roles=review.roles,
        criterion=problem.name,
        model=design.model,
        method=("exact" if proven else "tabu") if method.name == "auto" else method.name,
        coefficients=fit.coefficients,
        intercept=fit.intercept,
        encoding=Encoding.of(design, fit.columns, problem.data.centre[fit.columns]),
        target=design.target,
        classes=design.classes,
        loss=fit.loss,
        explained=float(1 - fit.loss / problem.n[0] / problem.data.y_deviation**2)
        if design.model == "linear"
        else None,
        hits=fit.hits[0] if fit.hits else None,
        validation_hits=fit.hits[1] if len(fit.hits) > 1 else None,
        n=float(problem.n.sum()),
        n_validation=float(problem.n[1:].sum()),
        candidates=int((problem.free | problem.forced).sum()),
        optimal=proven,
        stopped=REASONS.get(found.stopped, found.stopped.name.lower().replace("_", " ")),
        starts=found.starts,
        agreed=found.agreed,
        evaluations=found.evaluations,
        seconds=seconds,
        seed=seed,
        device=problem.device.device_kind,
        versions=versions(),
        set_aside=design.set_aside,
        notes=(*design.notes, *_notes(problem, fit)),
    )


def _names(problem: Problem, subset: Variables) -> tuple[Name, ...]:
    design = problem.design
    positions = design.support(subset) if problem.grouped else design.source[list(subset)]
    return tuple(design.inputs[position] for position in positions.tolist())


def _settle(problem: Problem, found: Findings) -> Review:
    """Let the best subset's neighbours in as runners-up, and as winners of a tie.

    If one is plainly better, the method ended short of a local optimum, and its answer stands as it is.
    """
    while True:
        review = problem.memo.get("review")
        if review is None or review.subset != found.best:
            review = problem.memo["review"] = _review(problem, found.best)
        if not any(found.beats(score, found.score) for score in review.rivals.values()):
            found.add(review.rivals)
        if found.best == review.subset:
            return review


def _review(problem: Problem, best: Variables) -> Review:
    around = survey(problem, best)
    grid, nothing = around.scores, around.scores.shape[1] - 1
    rows = {
        int(v): row
        for row, v in reversed(list(enumerate(around.leaving)))
        if v != nothing and problem.free[v]
    }
    drops = {v: (row, nothing) for v, row in rows.items()}
    stand_ins = {v: (row, int(grid[row, :-1].argmin())) for v, row in rows.items()}
    allowed = grid.copy()
    if len(best) >= problem.largest:
        allowed[-1] = np.inf
    if len(best) <= problem.smallest:
        allowed[:, -1] = np.inf
    count = min(problem.settings.top + 2, allowed.size - 1)
    nearest = [divmod(at, nothing + 1) for at in np.argpartition(allowed.ravel(), count)[:count].tolist()]
    cells = [cell for cell in {*drops.values(), *stand_ins.values(), *nearest} if np.isfinite(grid[cell])]
    subsets = {cell: around.neighbour(*cell) for cell in cells}

    scores = values = {cell: float(grid[cell]) for cell in cells}
    objective = objective_for(problem, [best])
    if problem.counts_hits or not objective.closed_form:
        fits = dict(zip(cells, measure(objective, list(subsets.values()), around.own.warm), strict=True))
        scores = {cell: float(fit.score) for cell, fit in fits.items()}
        values = {cell: float(fit.value) for cell, fit in fits.items()}

    def cost(cell: tuple[int, int] | None) -> float:
        return (-1 if problem.counts_hits else 1) * (values.get(cell, np.nan) - float(around.own.value))

    name = problem.design.variable_name
    roles = tuple(
        Role(
            name(v),
            cost(drops.get(v)),
            name(stand_ins[v][1]) if stand_ins.get(v) in values else None,
            cost(stand_ins.get(v)),
        )
        for v in best
    )
    rivals = {subsets[cell]: scores[cell] for cell in cells if np.isfinite(allowed[cell] + scores[cell])}
    return Review(best, rivals, roles, refit(problem, best))


def _notes(problem: Problem, fit: Refit) -> list[str]:
    notes = []
    leak = "Check that no chosen column is derived from the target (leakage)."
    if fit.degenerate and problem.design.model == "logistic":
        notes.append(
            "The chosen variables separate the classes, wholly or in part, so the likelihood has no maximum. "
            f"The score uses the deviance's limit, and a weak ridge keeps the coefficients finite. {leak}"
        )
    elif fit.degenerate:
        notes.append(f"The fit is exact, so the score uses a floor of 1e-12 of the target's variance. {leak}")
    if problem.cap is not None and problem.cap < problem.usable_columns:
        cap = counted(problem.cap, "fitted column")
        notes.append(
            f"The best subset sits at the cap of {cap}: no larger one found gains more than chance would."
            if len(fit.columns) >= problem.cap
            else f"With so many columns for the rows, subsets were capped at {cap}."
        )
    return notes
