"""One plan with one seed: which stage it is in, what it has found and how much time it has left."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from jaxsel.machine.clock import Clock, OutOfTime
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.checkpoint import Checkpoint, Live
from jaxsel.runtime.chunks import Carry, Controls, arrays_of, begin, chunk_length, resumed
from jaxsel.runtime.stages import Answer, Plan, Stage, Task
from jaxsel.search.catalogue import Stop

CHUNK_SECONDS = 0.2
"""About how long a chunk takes, and so how late a time limit or Ctrl-C is noticed."""


class Run:
    def __init__(
        self,
        plan: Plan[None],
        seed: int,
        time_limit: float | None,
        seconds: float = 0.0,
        saved: Checkpoint | None = None,
        clock: Clock | None = None,
        needs_first_step: bool = True,
    ) -> None:
        """With `saved`, which may be empty, it resumes from that and can make checkpoints of its own.

        While it `needs_first_step` the time limit waits, so that a short call still gets somewhere.
        """
        self.plan, self.seed, self.clock, self.needs_first_step = (
            plan,
            seed,
            clock or Clock(),
            needs_first_step,
        )
        self.answer: Answer = next(plan)  # type: ignore[assignment]
        self.seconds = seconds + (saved.seconds if saved else 0.0)
        self.deadline = np.inf if time_limit is None else self.seconds - seconds + time_limit
        self.search_until = self.deadline
        self.stage: Any = None
        self.archive: Any = None
        self.carry: Any = None
        self.step, self.pace, self.over = 0, 1, False
        self._saved, self._keys, self._key, self._searches = saved, Counter[str](), "", 0

    @property
    def seconds_left(self) -> float:
        return np.inf if self.needs_first_step else self.deadline - self.seconds

    @property
    def between_stages(self) -> bool:
        return not self.over and (self.stage is None or self.archive.stopped != Stop.NOT_YET)

    @property
    def archives(self) -> list[Archive]:
        """Of the stages that have ended, and of the current one if its scores are the criterion's."""
        return [self.answer.found] + ([] if self.stage is None or self.archive.proxy else [self.archive])

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Count the block's time as this run's, and hold it to the limit."""
        started = time.perf_counter()
        with self.clock.running(self.seconds_left):
            yield
        self.seconds += time.perf_counter() - started

    def checkpoint(self) -> Checkpoint:
        assert self._saved is not None
        saved = self._saved.pooling(subset for archive in self.archives for subset in archive.scores)
        if self.stage is not None and self.carry.stop != Stop.NOT_YET:
            saved = saved.finishing(self._key, self.archive.to_dict(), self.stage.topic)
        elif self.stage is not None:
            live = Live(self.archive.to_dict(), arrays_of(self.stage.method, self.carry))
            saved = replace(saved, live=saved.live | {self.stage.topic: live})
        return replace(saved, seconds=self.seconds)

    def next_stage(self) -> None:
        """Go on to the next search that has yet to finish, or to the end of the plan."""
        if self._saved is not None and self.stage is not None:
            self._saved = replace(self.checkpoint(), pool=self._saved.pool)
        reply, self.stage = self.archive, None
        try:
            while self.stage is None:
                reply = self._take_up(self.plan.send(reply))
        except StopIteration:
            self.over = True
        except OutOfTime as end:
            self.answer, self.over = self.answer._replace(found=self.answer.found.ending(reason(end))), True

    def _take_up(self, step: Stage | Task | Answer) -> Archive | None:
        """Returns the step's archive, unless it has to be searched for."""
        if isinstance(step, Answer):
            self.answer = step
            return None
        self._searches += isinstance(step, Stage)
        if self._saved is not None:
            # A plan may ask for one search several times, each with its own start and draws.
            self._keys[key := step.key] += 1
            self._key = f"{key}, number {self._keys[key]}"
            if self._key in self._saved.finished:
                return step.archive.restored(self._saved.finished[self._key])
        if isinstance(step, Task):
            archive, self.needs_first_step = step.work(step.archive), False
            self._saved = self._saved and self._saved.finishing(self._key, archive.to_dict())
            return archive
        self.words = np.random.SeedSequence([self.seed, self._searches]).generate_state(2)
        self.carry, self.archive = begin(step.method, step.objective, self.words, step.start), step.archive
        self.stage, self.step, self.pace = step, 0, max(1, int(0.01 / step.objective.move_cost / 8))
        live = self._saved.live.get(step.topic) if self._saved else None
        if live is not None and (carry := resumed(step.method, self.carry, live.arrays)):
            self.archive = step.archive.restored(live.archive).ending(Stop(int(carry.stop)))
            self.archive = self.archive.adding(step.archive.scores)
            self.carry, self.step = carry, int(carry.progress.step)
        return None

    def controls(self) -> Controls:
        stage, length = self.stage, chunk_length(self.stage.objective)
        steps = min(self.pace, length) if stage.objective.tuning.skips_work else length
        if stage.every_size is not None:
            # The cutoff moves at fixed steps, so that the work does not depend on the clock.
            steps = min(steps, length - self.step % length)
            if self.step % length == 0:
                cutoff = self.archive.cutoff(stage.objective.slots, stage.every_size)
                self.carry = self.carry._replace(cutoff=cutoff)
        return Controls(self.words, np.int32(steps), stage.limits)

    def take(self, carry: Carry, reports: Any, seconds: float) -> None:
        progress, stop = jax.device_get((carry.progress, carry.stop))
        steps = int(progress.step) - self.step
        times = self.seconds + seconds * np.arange(1, steps + 1) / steps
        counts = {"starts": int(progress.starts), "agreed": int(progress.agreed), "stopped": Stop(int(stop))}
        self.archive = replace(self.archive.recording(reports, times, self.stage.variables), **counts)
        self.needs_first_step &= not (self.archive.scores or self.answer.found.scores)
        self.carry, self.step = carry, self.step + steps
        self.pace = max(1, min(4 * self.pace, int(steps * CHUNK_SECONDS / max(seconds, 1e-6))))

    def cut_short(self, interrupted: bool) -> None:
        """End the stage if time is up, but not yet if there is no subset to return."""
        due = interrupted or self.seconds >= self.search_until
        if due and self.archive.stopped == Stop.NOT_YET and (self.archive.scores or self.answer.found.scores):
            self.archive = self.archive.ending(Stop.INTERRUPTED if interrupted else Stop.TIME_LIMIT)


def reason(end: OutOfTime) -> Stop:
    return Stop.INTERRUPTED if end.interrupted else Stop.TIME_LIMIT
