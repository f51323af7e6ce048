"""Wide tables: search a working set of variables, and check its best subset against all of them."""

from dataclasses import replace

import numpy as np

from jaxsel.arrays import bucket
from jaxsel.data.design import Variables
from jaxsel.kernels.splits import take
from jaxsel.plans.stages import more_slots, run, run_stage
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import neighbourhood_of
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.stages import Plan
from jaxsel.search.base import Method
from jaxsel.search.catalogue import Stop

KICKS = 6
"""Fruitless working sets in a row, after which a hard search that is too wide to run whole gives up."""


def is_wide(problem: Problem) -> bool:
    return len(problem.data.widths) > 256 and problem.objective().move_cost > problem.tuning.working_set_move


def working_set(problem: Problem, centre: Variables, slots: int) -> tuple[np.ndarray, int]:
    """The subset with the variables that do best when added to it or exchanged into it; and its width."""
    if centre:
        scores = neighbourhood_of(problem, centre).scores[:, : len(problem.data.widths)]
    else:
        # The correlations with the target rank them, and spare a pass over the table.
        gains = problem.data.by_variable(problem.data.splits[0].xy ** 2) / problem.data.widths
        scores = np.where(problem.data.free, -gains, np.inf)[None]
    width = max(128, 4 * slots)
    count = min(width, scores.shape[1] - 1)
    adds, exchanges = (_lowest(row, count) for row in (scores[-1], scores[:-1].min(axis=0, initial=np.inf)))
    # Two adds to one exchange: exchanges favour near copies of the variables already in.
    turns = np.argsort(np.append(np.arange(len(adds)), 2 * np.arange(len(exchanges))), kind="stable")
    ranked = np.array(list(dict.fromkeys([*centre, *np.append(adds, exchanges)[turns].tolist()])), int)
    fits = np.cumsum(problem.data.widths[ranked]) < width
    fits[: max(len(centre), problem.limits.smallest) + 8] = True
    variables = np.sort(ranked[fits])
    return variables, max(width, bucket(int(problem.data.widths[variables].sum()) + 1, per_octave=2))


def _lowest(scores: np.ndarray, count: int) -> np.ndarray:
    some = np.argpartition(scores, count)[:count]
    some = some[np.lexsort((some, scores[some]))]
    return some[np.isfinite(scores[some])]


def search_working_sets(method: Method, problem: Problem, start: Variables, found: Archive) -> Plan[Archive]:
    """Renew the working set until it yields nothing better. Work on only if its starts then disagree."""
    centre, kicks, slots = start, 0, 0
    while True:
        before = found
        slots = max(slots, problem.slots_for(problem.data.width(centre)))
        variables, width = working_set(problem, centre, slots)
        columns = problem.data.columns_of(variables)
        splits = tuple(take(split, columns, width, problem.model.keeps_rows) for split in problem.data.splits)
        objective = problem.assemble(replace(problem.model, splits=splits), variables, slots)
        found = yield from run_stage(problem, objective, method.briefly(objective), centre, found, variables)
        if found.cut_short or not found.scores:
            return found
        if found.stopped == Stop.OUT_OF_SLOTS:
            centre, slots = found.best, more_slots(problem, slots)
            continue
        if found.beats(found.score, before.score):
            centre, kicks = found.best, 0
            continue
        if centre == found.best and 2 * (found.agreed - before.agreed) >= found.starts - before.starts > 0:
            return found
        if not method.scans_neighbours:
            return found
        if problem.objective(slots).move_cost < problem.tuning.dear_move:
            return (yield from run(method, problem, found.best, found))
        if (kicks := kicks + 1) > KICKS:
            return found.ending(Stop.NO_IMPROVEMENT)
        kept = np.random.default_rng(found.evaluations).random(len(found.best)) < 0.5
        centre = tuple(
            v for v, keep in zip(found.best, kept, strict=True) if keep or problem.design.forced[v]
        )
