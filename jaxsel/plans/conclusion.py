"""From a plan's answer to the result."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from jaxsel.data.design import Name, Variables
from jaxsel.data.encoding import Encoding
from jaxsel.data.names import Caution, counted, listing
from jaxsel.machine.clock import OutOfTime
from jaxsel.objective.criteria import TIE_BREAK
from jaxsel.plans.review import Review, settle
from jaxsel.plans.starts import stopgap
from jaxsel.plans.whole import with_the_pool
from jaxsel.problem.problem import Problem
from jaxsel.problem.refit import refit
from jaxsel.problem.subsets import fits_of
from jaxsel.results.fields import Improvement, Subset
from jaxsel.results.selection import Selection
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.formats import versions
from jaxsel.runtime.stages import Answer
from jaxsel.search.base import Method
from jaxsel.search.catalogue import REASONS, Stop


def conclude(answer: Answer, method: Method, seed: int) -> Selection:
    """The result, but for `seconds`, which the caller fills in."""
    problem, data = answer.problem, answer.problem.data
    found, review = settle(problem, _with_a_subset(*answer))
    design, fit, final, best = problem.design, review.fit, review.fit.final, review.subset
    ranking, by_size = list(found.scores)[: found.top], found.by_size().values()
    values = {milestone.variables: milestone.score for milestone in found.history} | found.scores
    values = _as_values(problem, values)
    if not problem.model.keeps_rows:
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
        criterion=problem.criterion_name,
        model=problem.model.name,
        method=method.reported(exhaustive),
        coefficients=final.slopes,
        intercept=float(final.offset - final.slopes @ data.centre[fit.columns]),
        encoding=Encoding.of(design, fit.columns, problem.data.centre[fit.columns]),
        target=design.target,
        classes=design.classes,
        loss=float(final.statistics.loss[0]),
        explained=final.explained,
        link=problem.model.link,
        hits=hits[0],
        validation_hits=hits[1],
        auc=auc[0],
        validation_auc=auc[1],
        baseline=_baseline(problem, False),
        validation_baseline=_baseline(problem, True),
        separating=tuple(map(design.variable_name, final.separating)),
        n=float(problem.data.n.sum()),
        n_validation=float(problem.data.n[1:].sum()),
        candidates=len(data.usable),
        optimal=stopped == Stop.PROVEN,
        stopped=REASONS[stopped][0],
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


def _with_a_subset(problem: Problem, found: Archive) -> Archive:
    found = with_the_pool(problem, found) if found.cut_short else found
    if found.cut_short and not found.scores and problem.allows(subset := stopgap(problem)):
        note = "Time ran out before the search had a subset, so this is from forward selection."
        found = found.offered({subset: refit(problem, subset).score}, 1).noting(note)
    if not found.scores:
        least = problem.limits.smallest
        raise ValueError(
            f"no subset of {counted(least, 'variable')} was found in which each adds something "
            "and the criterion is finite: the columns depend on each other, or the rows are too few for size="
        )
    return found


def _baseline(problem: Problem, held_out: bool) -> float | None:
    """The share of a split's rows that its commonest class has."""
    design, rows = problem.design, problem.design.validation == held_out
    if design.classes is None or not rows.any():
        return None
    share = float(np.average(design.y[rows], weights=design.weights[rows]))
    return max(share, 1 - share)


def _as_values(problem: Problem, scores: dict[Variables, float]) -> dict[Variables, float]:
    if not problem.model.counts_hits:
        return {subset: problem.criterion.sign * score for subset, score in scores.items()}
    # The terms that break ties would leave a share of hits right only to 1e-9.
    with suppress(OutOfTime):
        return {subset: float(fit.value) for subset, fit in fits_of(problem, list(scores)).items()}
    return {subset: TIE_BREAK * (len(subset) + 1) - score for subset, score in scores.items()}


def _names(problem: Problem, subset: Variables) -> tuple[Name, ...]:
    design = problem.design
    positions = design.support(subset) if problem.data.grouped else design.source[list(subset)]
    return tuple(design.inputs[position] for position in positions.tolist())


def _notes(problem: Problem, found: Archive, review: Review) -> Iterator[str]:
    def names(variables: Variables) -> str:
        return listing([problem.design.variable_name(variable) for variable in variables], 8)

    fit, columns = review.fit.final, len(review.fit.columns)
    leak = "Check that no chosen column is derived from the target (leakage)."
    if fit.separating and fit.statistics.loss[0] == 0:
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
    if review.fit.rank < columns:
        yield (
            f"Only {review.fit.rank:,} of the {columns:,} fitted columns are independent, and the "
            "penalty counts those. Other coefficients would give the same fit."
        )
    if found.unconverged:
        yield Caution(
            f"The fits of {counted(found.unconverged, 'subset')} did not converge, so nothing is proven."
        )
    if not review.whole:
        yield "Time ran out before the costs and stand-ins were all worked out."
    if problem.cap is not None and problem.cap < problem.data.usable_columns:
        cap = counted(problem.cap, "fitted column")
        yield (
            f"The best subset sits at the cap of {cap}: no larger one found gains more than chance would."
            if columns >= problem.cap
            else f"With so many columns for the rows, subsets were capped at {cap}."
        )
