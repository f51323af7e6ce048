"""What a plan yields to the driver: searches, work for the host, and its answer so far."""

import hashlib
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jaxsel.objective.constraints import Constraints
from jaxsel.objective.objective import Objective
from jaxsel.runtime.archive import Archive
from jaxsel.search.base import Method
from jaxsel.search.catalogue import label
from jaxsel.search.stopping import Limits


class Stage(NamedTuple):
    """One method on one objective. The driver sends back the stage's own archive."""

    objective: Objective
    method: Method
    start: np.ndarray
    variables: np.ndarray
    """The design's variable at each place of a mask."""
    archive: Archive
    """What it begins with."""
    limits: Limits
    every_size: bool | None = None
    """For exact search: whether the cutoff admits the best of every size, or only the top."""

    @property
    def topic(self) -> str:
        """What is searched, by what kind of method. It depends on neither padding nor the plan's order."""
        return topic_of(self.method.topic, self.objective.constraints, self.variables, self.archive.proxy)

    @property
    def key(self) -> str:
        return f"{self.topic}, by {label(self.method)}"


class Task(NamedTuple):
    """Work on the host, which a checkpoint keeps so that it is not done twice. It fills the archive."""

    key: str
    work: Callable[[Archive], Archive]
    archive: Archive


class Answer(NamedTuple):
    """What the result is made from if the plan ends here, or time runs out."""

    problem: Any
    found: Archive


T = TypeVar("T")
Plan = Generator[Stage | Task | Answer, Any, T]


def topic_of(action: str, limits: Constraints, variables: Any, proxy: str = "") -> str:
    digest = hashlib.sha256(np.asarray(variables, "<i8").tobytes()).hexdigest()[:12]
    sizes = f"{limits.smallest} to {limits.largest} of {len(variables)} variables ({digest})"
    return f"{action} of {proxy or 'the criterion'}, {sizes}, in {limits.most_columns} columns"
