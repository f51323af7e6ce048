"""The best subsets that a search has met, and what it spent on them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from jaxsel.runtime.chunks import Reports
from jaxsel.search.base import Stop

Variables = tuple[int, ...]


class Milestone(NamedTuple):
    evaluations: int
    seconds: float
    score: float
    variables: Variables


@dataclass
class Archive:
    """Keeps the `top` best distinct subsets, the best of each size, and every new best."""

    top: int
    tolerance: Callable[[Any], Any]
    scores: dict[Variables, float] = field(default_factory=dict)
    """In order of merit."""
    history: list[Milestone] = field(default_factory=list)
    evaluations: int = 0
    starts: int = 0
    agreed: int = 0
    stopped: Stop = Stop.NOT_YET
    unconverged: int = 0
    """Subsets that an exact search could not score."""
    notes: list[str] = field(default_factory=list)

    @property
    def best(self) -> Variables:
        return next(iter(self.scores))

    @property
    def score(self) -> float:
        return next(iter(self.scores.values()), np.inf)

    @property
    def cut_short(self) -> bool:
        return self.stopped in (Stop.STOP_AT, Stop.TIME_LIMIT, Stop.INTERRUPTED)

    def beats(self, score: float, than: float) -> bool:
        return bool(score < np.inf and score + self.tolerance(score) < than)

    def by_size(self) -> dict[int, Variables]:
        return dict(sorted({len(subset): subset for subset in reversed(self.scores)}.items()))

    def cutoff(self, sizes: int, every_size: bool) -> np.ndarray:
        """By size, the score that a subset must not exceed to be kept."""
        ranked = list(self.scores.values())
        last = ranked[self.top - 1] if len(ranked) >= self.top else np.inf
        cutoff = np.full(sizes, np.inf if every_size else last)
        for size, subset in self.by_size().items():
            if every_size and size < sizes:
                cutoff[size] = max(last, self.scores[subset])
        return cutoff

    def add(self, scores: dict[Variables, float]) -> None:
        """Ties go to the smaller subset, then to the earlier variables."""
        keyed, level, reach = [], 0.0, -np.inf
        for subset, score in sorted((scores | self.scores).items(), key=lambda item: item[1]):
            if score > reach:
                level, reach = score, score + self.tolerance(score)
            keyed.append((level, len(subset), subset, score))
        self.scores, sizes = {}, set()
        for _, size, subset, score in sorted(keyed):
            if len(self.scores) < self.top or size not in sizes:
                self.scores[subset] = score
                sizes.add(size)

    def offer(self, scores: dict[Variables, float], evaluations: int = 0) -> None:
        """Take in subsets from outside a search. No start has agreed on a new best among them."""
        before, self.evaluations = self.score, self.evaluations + evaluations
        self.add({subset: score for subset, score in scores.items() if score < np.inf})
        if self.beats(self.score, before):
            seconds, self.agreed = self.history[-1].seconds if self.history else 0.0, 0
            self.mark(Milestone(self.evaluations, seconds, self.score, self.best))

    def record(self, reports: Reports, times: np.ndarray, names: np.ndarray) -> None:
        """Take in a chunk of steps. `names` gives the variable that each position of a mask stands for."""
        masks, scores, work, unconverged = (np.asarray(array)[: len(times)] for array in reports)
        spent, self.unconverged = (
            self.evaluations + np.cumsum(work),
            self.unconverged + int(unconverged.sum()),
        )
        self.evaluations = int(spent[-1])
        lowest = scores.min(axis=1)
        earlier = np.minimum.accumulate(np.append(self.score, lowest[:-1]))
        for step in np.flatnonzero(lowest < earlier).tolist():
            subset = tuple(names[np.flatnonzero(masks[step, scores[step].argmin()])].tolist())
            self.mark(Milestone(int(spent[step]), float(times[step]), float(lowest[step]), subset))

        rows = np.flatnonzero(scores < np.inf)
        masks, scores = masks.reshape(-1, masks.shape[-1])[rows], scores.ravel()[rows]
        packed = np.packbits(masks, axis=1)
        sizes = np.bitwise_count(packed).sum(axis=1, dtype=np.intp)
        size_best = np.full(masks.shape[1] + 1, np.inf)
        for size, subset in self.by_size().items():
            size_best[min(size, masks.shape[1])] = self.scores[subset]
        np.minimum.at(size_best, sizes, scores)
        # One subset can come with a few scores that differ by rounding, so the cut leaves room.
        distinct = np.unique(scores)
        cut = min(distinct[: 4 * self.top].max(initial=-np.inf), self.cutoff(1, False)[0])
        kept = np.flatnonzero(scores - self.tolerance(scores) <= np.maximum(size_best[sizes], cut))
        rows = np.array(list({packed[row].tobytes(): row for row in kept[::-1].tolist()}.values()), int)
        self.add(
            {tuple(names[masks[row].nonzero()[0]].tolist()): float(scores[row]) for row in rows.tolist()}
        )

    def forget(self, unwanted: Callable[[Variables], bool]) -> None:
        self.scores = {subset: score for subset, score in self.scores.items() if not unwanted(subset)}
        self.history = [milestone for milestone in self.history if not unwanted(milestone.variables)]
        self.starts = self.agreed = 0

    def mark(self, milestone: Milestone) -> None:
        if not self.history or self.beats(milestone.score, self.history[-1].score):
            self.history.append(milestone)

    def extend(self, later: "Archive") -> None:
        """Take in what a later search of the same criterion found."""
        for milestone in later.history:
            self.mark(milestone._replace(evaluations=self.evaluations + milestone.evaluations))
        if later.beats(later.score, self.score):
            self.agreed = 0
        self.agreed += 0 if self.beats(self.score, later.score) else later.agreed
        self.starts += later.starts
        self.evaluations += later.evaluations
        self.unconverged += later.unconverged
        self.stopped = later.stopped
        self.add(later.scores)

    def to_dict(self) -> dict[str, Any]:
        names = "evaluations", "starts", "agreed", "stopped", "unconverged"
        counts = {name: int(getattr(self, name)) for name in names}
        return {"scores": list(self.scores.items()), "history": self.history, **counts}

    def restore(self, saved: dict[str, Any]) -> None:
        self.scores = {tuple(subset): score for subset, score in saved["scores"]}
        self.history = [Milestone._make((*row[:3], tuple(row[3]))) for row in saved["history"]]
        self.evaluations, self.starts, self.agreed = saved["evaluations"], saved["starts"], saved["agreed"]
        self.stopped, self.unconverged = Stop(saved["stopped"]), saved.get("unconverged", 0)
