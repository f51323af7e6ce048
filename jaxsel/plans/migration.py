"""Going on from what an earlier release stored, whose plans had other legs and whose scores may be wrong.

A checkpoint's search runs afresh. It takes up the last leg's state where that is sound, and every saved
subset is scored again and competes in the result.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from jaxsel.data.design import Name
from jaxsel.plans.checking import checked_moves, descend
from jaxsel.plans.stages import empty_archive
from jaxsel.problem.collinearity import too_collinear
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import neighbourhood_of, scores_of
from jaxsel.runtime.archive import Variables
from jaxsel.runtime.driver import Snapshot
from jaxsel.runtime.formats import OtherJob
from jaxsel.search.base import Method, Stop

EARLIER_DEFAULTS = {"missing": "drop-rows", "pool": False, "weight_kind": "frequency"}
"""The options that treat a table as releases up to 0.2.0 did by default."""


@contextmanager
def naming_the_way_back(identify: Callable[..., str]) -> Iterator[None]:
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
    return (
        problem.design.model != "logistic"
        and not problem.design.unfitted
        and not (problem.forced.any() and problem.aliased)
    )


def vetted(problem: Problem, saved: Snapshot | None) -> Snapshot | None:
    """Without the inherited state, if its scores are in doubt or it may belong to another cap or a probe."""
    if saved is None or saved.inherited is None:
        return saved
    *earlier, last = saved.inherited.stages
    full_rank = scored_alike(problem)
    if full_rank and problem.cap is not None:
        scores = scores_of(problem, [tuple(subset) for subset, _ in last["scores"] if problem.allows(subset)])
        full_rank = all(
            np.isclose(scores.get(tuple(subset), np.inf), score) for subset, score in last["scores"]
        )
        full_rank &= not any(stage["stopped"] in (Stop.PROVEN, Stop.FINISHED) for stage in earlier)
    return saved if full_rank else saved._replace(inherited=saved.inherited._replace(arrays=[]))


def still_stands(problem: Problem, method: Method, selected: Sequence[Name], score: float) -> bool:
    """Whether an earlier release's run has the right score, and passes the check that runs end with today."""
    design, names = problem.design, set(selected)
    chosen = np.array([name in names for name in design.inputs])
    subset = tuple(np.unique(design.group_index[chosen[design.source]]).tolist())
    if not scored_alike(problem):
        return False
    problem, found = problem.holding(subset), empty_archive(problem)
    own = neighbourhood_of(problem, subset).own
    found.offer({subset: float(own.score)})
    right = np.isclose(own.value, score, 1e-8, 1e-8) and not too_collinear(problem, subset).matters
    return bool(right) and not descend(problem, found, checked_moves(problem, method))


def inherited_subsets(saved: Snapshot | None) -> list[Variables]:
    stages = saved.inherited.stages if saved and saved.inherited else []
    return sorted({tuple(subset) for stage in stages for subset, _ in stage["scores"]})


def inheritance_note(problem: Problem) -> str:
    outcome = "" if scored_alike(problem) else ", and the search was redone, since its scores could be wrong"
    return f"The checkpoint was begun by an earlier release. Its subsets were scored again{outcome}."
