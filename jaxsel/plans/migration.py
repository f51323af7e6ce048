"""Converting checkpoints of formats 1 and 2, and checking the runs of a sweep that those releases stored."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from jaxsel.arrays import by_name, under
from jaxsel.data.design import Name, Variables
from jaxsel.plans.checking import checked_moves, try_moves
from jaxsel.plans.proving import count_subsets
from jaxsel.plans.stages import empty_archive
from jaxsel.problem.collinearity import too_collinear
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import neighbourhood_of, scores_of
from jaxsel.runtime.checkpoint import Checkpoint, Live
from jaxsel.runtime.chunks import named_arrays
from jaxsel.runtime.formats import OtherJob
from jaxsel.runtime.stages import topic_of
from jaxsel.search import branching
from jaxsel.search.automatic import Exact
from jaxsel.search.base import Method
from jaxsel.search.branching import Branching
from jaxsel.search.catalogue import Stop
from jaxsel.search.enumeration import Enumeration
from jaxsel.search.tabu import Tabu

EARLIER_DEFAULTS = {"missing": "drop-rows", "pool": False, "weight_kind": "frequency"}
"""The options that treat a table as releases up to 0.2.0 did by default."""


@contextmanager
def suggesting_old_defaults(identify: Callable[..., str]) -> Iterator[None]:
    """If a stored job differs only by today's defaults, say which options resume it.

    `identify` gives the job's fingerprint with the options that it is given.
    """
    try:
        yield
    except OtherJob as refusal:
        fewest_first = (
            dict(changes)
            for count in range(1, len(EARLIER_DEFAULTS) + 1)
            for changes in itertools.combinations(EARLIER_DEFAULTS.items(), count)
        )
        for changes in fewest_first if refusal.outdated_fingerprint else ():
            if _or_none(identify, changes) == refusal.outdated_fingerprint:
                wanted = " and ".join(
                    f"{name}={value!r}".replace("'", '"') for name, value in changes.items()
                )
                raise ValueError(
                    f"{refusal.what} that an earlier release began under other defaults; resume it with "
                    f"{wanted}, or choose another path to start afresh"
                ) from None
        raise


def _or_none(identify: Callable[..., str], changes: dict[str, Any]) -> str | None:
    with suppress(ValueError):
        return identify(**changes)
    return None


def scored_alike(problem: Problem) -> bool:
    """Whether the earlier releases gave every subset of this problem the score that it has today."""
    data = problem.data
    return problem.model.closed_form and not data.design.unfitted and not (data.included and data.aliased)


def converted(problem: Problem, method: Method, header: Any, arrays: dict[str, np.ndarray]) -> Checkpoint:
    """Those formats list the stages' archives in order, and number the arrays of the last one's state.

    Format 2 may also hold, as `inherited`, the same of a search that was begun in format 1.
    """
    pool, live = set[Variables](), dict[str, Live]()
    for stages, stem in ((header.get("inherited", []), "inherited_"), (header["legs"], "arr_")):
        pool.update(tuple(subset) for stage in stages for subset, _ in stage["scores"])
        numbered = under(stem, arrays)
        if numbered and _trustworthy(problem, stages):
            live |= _live(problem, method, stages[-1], [numbered[str(at)] for at in range(len(numbered))])
    outcome = "" if scored_alike(problem) else ", and the search was redone, since its scores could be wrong"
    note = f"The checkpoint was begun by an earlier release. Its subsets were scored again{outcome}."
    return Checkpoint(frozenset(pool), {}, live, header["seconds"], (note,))


def _trustworthy(problem: Problem, stages: list[Any]) -> bool:
    """Not if the last stage's scores are in doubt, or it may have searched under another cap or criterion."""
    if not scored_alike(problem) or problem.cap is None:
        return scored_alike(problem)
    stored = {tuple(subset): score for subset, score in stages[-1]["scores"]}
    scores = scores_of(problem, list(filter(problem.allows, stored)))
    moved_on = any(stage["stopped"] in (Stop.PROVEN, Stop.FINISHED) for stage in stages[:-1])
    return not moved_on and all(np.isclose(scores.get(s, np.inf), score) for s, score in stored.items())


def _live(problem: Problem, method: Method, archive: Any, arrays: list[np.ndarray]) -> dict[str, Live]:
    """The file does not name the method. The two exact searches are known by their arrays' types."""
    state, cutoff = arrays[:-8], arrays[-1]
    objective, kinds = problem.objective(len(cutoff)), [(a.dtype.kind, a.ndim) for a in state]
    exact = method.reported(proven=True) == Exact.name
    if exact and kinds == [("b", 2), ("b", 2), ("i", 0)]:
        method = Branching()
        named = method.save(branching.State._make(state))
    elif exact and kinds == [("f", 2), ("f", 1), ("f", 0)]:
        # The count of heads tells whether the last 12 variables were a tail.
        method = Enumeration(tail=0 if np.isclose(state[1][-1], count_subsets(problem)) else 12)
        named = {"done": state[2]}
    else:
        method = Tabu() if exact else method
        fresh = jax.eval_shape(method.init, objective, jax.random.key(0), objective.forced)
        named = dict(zip(by_name(fresh), state, strict=False))
    progress = dict(zip(("step", "best", "stall", "starts", "agreed", "columns"), arrays[-8:-2], strict=True))
    topic = topic_of(method.topic, objective.constraints, np.arange(len(problem.data.widths)))
    # Branch and bound may have stopped for a count of steps that today's plan does not share.
    stop = {} if isinstance(method, Branching) else {"stop": arrays[-2]}
    return {topic: Live(archive, named_arrays(named, progress, cutoff) | stop)}


def still_stands(problem: Problem, method: Method, selected: Sequence[Name], score: float) -> bool:
    """Whether an earlier release's run has the right score, and passes the check that runs end with today."""
    design, names = problem.design, set(selected)
    chosen = np.array([name in names for name in design.inputs])
    subset = tuple(np.unique(design.group_index[chosen[design.source]]).tolist())
    if not scored_alike(problem):
        return False
    problem = replace(problem, cap=problem.cap and max(problem.cap, problem.data.width(subset)))
    own, slopes = (neighbourhood := neighbourhood_of(problem, subset)).own, neighbourhood.slopes
    if not np.isclose(own.value, score, 1e-8, 1e-8) or too_collinear(problem, subset, slopes).matters:
        return False
    tried = try_moves(problem, subset, checked_moves(problem, method), empty_archive(problem))
    return not tried.beats(tried.score, own.score)
