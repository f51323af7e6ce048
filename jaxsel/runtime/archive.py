"""The best subsets that a search has met, and what it spent on them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from jaxsel.data.design import Variables
from jaxsel.runtime.chunks import Reports
from jaxsel.search.catalogue import CUT_SHORT, Stop

COUNTS = "evaluations", "starts", "agreed", "stopped", "unconverged"


class Milestone(NamedTuple):
    evaluations: int
    seconds: float
    score: float
    variables: Variables


@dataclass(frozen=True, eq=False)
class Archive:
    """The `top` best distinct subsets, the best of each size, and every new best. Each change is a copy."""

    top: int
    tolerance: Callable[[Any], Any]
    proxy: str = ""
    """What the scores are of, if not of the user's criterion. No result may then be made from them."""
    scores: dict[Variables, float] = field(default_factory=dict)
    """In order of merit."""
    history: tuple[Milestone, ...] = ()
    evaluations: int = 0
    starts: int = 0
    agreed: int = 0
    stopped: Stop = Stop.NOT_YET
    unconverged: int = 0
    """Subsets that an exact search could not score."""
    notes: tuple[str, ...] = ()
    pool: dict[Variables, float] = field(default_factory=dict)
    """A checkpoint's subsets. They compete only at the end, so as not to change the path of the search."""

    @property
    def best(self) -> Variables:
        return next(iter(self.scores))

    @property
    def score(self) -> float:
        return next(iter(self.scores.values()), np.inf)

    @property
    def cut_short(self) -> bool:
        return self.stopped in CUT_SHORT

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

    def ending(self, reason: Stop) -> Self:
        return replace(self, stopped=reason)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)

    def adding(self, scores: dict[Variables, float]) -> Self:
        """Ties go to the smaller subset, then to the earlier variables."""
        keyed, level, reach = [], 0.0, -np.inf
        for subset, score in sorted((scores | self.scores).items(), key=lambda item: item[1]):
            if score > reach:
                level, reach = score, score + self.tolerance(score)
            keyed += [(level, len(subset), subset, score)] if score < np.inf else []
        kept, sizes = dict[Variables, float](), set()
        for _, size, subset, score in sorted(keyed):
            if len(kept) < self.top or size not in sizes:
                kept[subset] = score
                sizes.add(size)
        return replace(self, scores=kept)

    def with_milestones(self, milestones: Iterable[Milestone]) -> Self:
        history = list(self.history)
        for milestone in milestones:
            history += [milestone] if not history or self.beats(milestone.score, history[-1].score) else []
        return replace(self, history=tuple(history))

    def offered(self, scores: dict[Variables, float], evaluations: int = 0) -> Self:
        """With subsets from outside a search. No start has agreed on a new best among them."""
        new = replace(self.adding(scores), evaluations=self.evaluations + evaluations)
        if not new.beats(new.score, self.score):
            return new
        seconds = self.history[-1].seconds if self.history else 0.0
        return replace(new, agreed=0).with_milestones(
            [Milestone(new.evaluations, seconds, new.score, new.best)]
        )

    def keeping(self, wanted: Callable[[Variables], bool]) -> Self:
        scores = {subset: score for subset, score in self.scores.items() if wanted(subset)}
        history = tuple(milestone for milestone in self.history if wanted(milestone.variables))
        return replace(self, scores=scores, history=history, starts=0, agreed=0)

    def followed_by(self, later: "Archive") -> Self:
        """With what a later search of the same criterion found."""
        agreed = sum(a.agreed for a, b in ((self, later), (later, self)) if not b.beats(b.score, a.score))
        return replace(
            self.adding(later.scores),
            evaluations=self.evaluations + later.evaluations,
            starts=self.starts + later.starts,
            agreed=agreed,
            stopped=later.stopped,
            unconverged=self.unconverged + later.unconverged,
        ).with_milestones(m._replace(evaluations=self.evaluations + m.evaluations) for m in later.history)

    def recording(self, reports: Reports, times: np.ndarray, variables: np.ndarray) -> Self:
        """With a chunk of steps. `variables` gives the one that each place of a mask stands for."""

        def subset_of(mask: np.ndarray) -> Variables:
            return tuple(variables[mask.nonzero()[0]].tolist())

        masks, scores, work, unconverged = (np.asarray(array)[: len(times)] for array in reports)
        spent, lowest = (self.evaluations + np.cumsum(work)).tolist(), scores.min(axis=1)
        milestones = [
            Milestone(spent[t], float(times[t]), float(lowest[t]), subset_of(masks[t, scores[t].argmin()]))
            for t in np.flatnonzero(
                lowest < np.minimum.accumulate(np.append(self.score, lowest[:-1]))
            ).tolist()
        ]
        rows = np.flatnonzero(scores < np.inf)
        masks, scores = masks.reshape(-1, masks.shape[-1])[rows], scores.ravel()[rows]
        new = self.adding(
            {subset_of(masks[row]): float(scores[row]) for row in self._contenders(masks, scores)}
        )
        failures = self.unconverged + int(unconverged.sum())
        return replace(new, evaluations=spent[-1], unconverged=failures).with_milestones(milestones)

    def _contenders(self, masks: np.ndarray, scores: np.ndarray) -> Iterable[int]:
        """Distinct rows that may be kept, found in NumPy since a chunk has thousands."""
        packed = np.packbits(masks, axis=1)
        sizes = np.bitwise_count(packed).sum(axis=1, dtype=np.intp)
        size_best = np.full(masks.shape[1] + 1, np.inf)
        for size, subset in self.by_size().items():
            size_best[min(size, masks.shape[1])] = self.scores[subset]
        np.minimum.at(size_best, sizes, scores)
        # One subset can come with a few scores that differ by rounding, so the cut leaves room.
        cut = min(np.unique(scores)[: 4 * self.top].max(initial=-np.inf), self.cutoff(1, False)[0])
        kept = np.flatnonzero(scores - self.tolerance(scores) <= np.maximum(size_best[sizes], cut))
        return {packed[row].tobytes(): row for row in kept[::-1].tolist()}.values()

    def to_dict(self) -> dict[str, Any]:
        counts = {name: int(getattr(self, name)) for name in COUNTS}
        return {"scores": list(self.scores.items()), "history": self.history, **counts}

    def restored(self, saved: dict[str, Any]) -> Self:
        counts: Any = {name: saved.get(name, 0) for name in COUNTS} | {"stopped": Stop(saved["stopped"])}
        history = tuple(Milestone._make((*row[:3], tuple(row[3]))) for row in saved["history"])
        return replace(
            self, scores={tuple(s): score for s, score in saved["scores"]}, history=history, **counts
        )
