"""The one loop: it advances searches chunk by chunk, keeps their findings and decides when they end."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsel.arrays import unstack
from jaxsel.machine.clock import Clock, OutOfTime
from jaxsel.objective.objective import Objective
from jaxsel.runtime.archive import Archive
from jaxsel.runtime.chunks import Carry, Controls, begin, chunk_length, run_chunk, run_chunks
from jaxsel.search.base import Method, Stop

CHUNK_SECONDS = 0.2
"""About how long a chunk takes, and so how late a time limit or Ctrl-C is noticed."""


class Stage(NamedTuple):
    """One run of one method on one objective."""

    objective: Objective
    method: Method
    start: np.ndarray
    variables: np.ndarray
    """The design's variable at each position of a mask."""
    archive: Archive
    """Where the driver puts what the leg finds."""
    overall: Archive
    """What the earlier legs found."""
    target: float
    column_limit: int
    every_size: bool | None = None
    """For exact search: whether the ceiling admits the best of every size, or only the top."""


class Task(NamedTuple):
    """Work on the host that changes the findings. A checkpoint keeps them, so that it is not done again."""

    work: Callable[[], Any]
    archive: Archive


class Snapshot(NamedTuple):
    """All that a run needs to go on: each leg's findings, and the arrays of the last leg."""

    stages: list[dict[str, Any]]
    arrays: list[np.ndarray]
    seconds: float
    inherited: "Snapshot | None" = None
    """A search whose plan had other legs. The first leg whose arrays have the same shapes takes them up."""


class Run:
    """One plan with one seed. A plan yields legs, each ended when it goes on, and returns the answer."""

    def __init__(
        self,
        plan: Generator[Stage | Task, None, Any],
        seed: int,
        time_limit: float | None,
        seconds: float = 0.0,
        saved: Snapshot | None = None,
        clock: Clock | None = None,
        owes_a_step: bool = True,
    ) -> None:
        """While it `owes_a_step` the time limit waits, so that a checkpoint or a sweep's run gets one."""
        self.plan, self.seed, self.clock, self.owes_a_step = plan, seed, clock or Clock(), owes_a_step
        self.answer: Any = None
        self.seconds = seconds + (saved.seconds if saved else 0.0)
        self.deadline = np.inf if time_limit is None else self.seconds - seconds + time_limit
        self.search_until = self.deadline
        self.stage: Any = None
        self.carry: Any = None
        self.step, self.pace, self.over = 0, 1, False
        self._saved, self.inherited = saved, saved and saved.inherited
        self._stages: list[Archive] = []
        self._searches = 0

    @property
    def seconds_left(self) -> float:
        return np.inf if self.owes_a_step else self.deadline - self.seconds

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Count the block's time as this run's, and hold it to the limit."""
        started = time.perf_counter()
        with self.clock.running(self.seconds_left):
            yield
        self.seconds += time.perf_counter() - started

    def snapshot(self) -> Snapshot:
        stages = [archive.to_dict() for archive in self._stages]
        arrays = [np.asarray(leaf) for leaf in jax.tree.leaves(self.carry)]
        return Snapshot(stages, arrays, self.seconds, self.inherited)

    def next_stage(self) -> None:
        """Go on to the first leg that a saved run had not finished, or to the plan's answer."""
        try:
            try:
                self._begin_next()
            except OutOfTime as end:
                self.plan.throw(end)
        except StopIteration as end:
            self.answer, self.over = end.value, True

    def _begin_next(self) -> None:
        while True:
            stage = next(self.plan)
            earlier = self._saved.stages[len(self._stages) :] if self._saved else []
            if isinstance(stage, Task):
                if earlier:
                    stage.archive.restore(earlier[0])
                else:
                    stage.work()
                    self.owes_a_step = False
                self._stages.append(replace(stage.archive, history=list(stage.archive.history)))
                continue
            self.stage, self._searches = stage, self._searches + 1
            if len(earlier) <= 1:
                break
            stage.archive.restore(earlier[0])
            self._stages.append(stage.archive)
        self.words = np.random.SeedSequence([self.seed, self._searches]).generate_state(2)
        self.carry, self.step = begin(stage.method, stage.objective, self.words, stage.start), 0
        self._stages.append(stage.archive)
        self.pace = max(1, int(0.01 / stage.objective.move_cost / 8))
        if earlier and self._saved:
            self._resume(self._saved)
        elif self.inherited and _layout(self.inherited.arrays) == _layout(jax.tree.leaves(self.carry)):
            self._resume(self.inherited)
            self.inherited = self.inherited._replace(arrays=[])

    def _resume(self, saved: Snapshot) -> None:
        self.carry = jax.tree.unflatten(jax.tree.structure(self.carry), saved.arrays)
        self.stage.archive.restore(saved.stages[-1])
        self.step, self.stage.archive.stopped = int(self.carry.progress.step), Stop(int(self.carry.stop))

    def controls(self) -> Controls:
        stage, length = self.stage, chunk_length(self.stage.objective)
        steps = length if stage.objective.accelerated else min(self.pace, length)
        if stage.every_size is not None:
            # The ceiling moves at fixed steps, so that the work does not depend on the clock.
            steps = min(steps, length - self.step % length)
            if self.step % length == 0:
                cutoff = stage.archive.cutoff(stage.objective.slots, stage.every_size)
                self.carry = self.carry._replace(cutoff=cutoff)
        return Controls(self.words, np.int32(steps), np.float64(stage.target), np.int32(stage.column_limit))

    def take(self, carry: Carry, reports: Any, seconds: float) -> None:
        progress, stop = jax.device_get((carry.progress, carry.stop))
        steps, archive = int(progress.step) - self.step, self.stage.archive
        times = self.seconds + seconds * np.arange(1, steps + 1) / steps
        archive.record(reports, times, self.stage.variables)
        self.owes_a_step &= not (archive.scores or self.stage.overall.scores)
        archive.starts, archive.agreed = int(progress.starts), int(progress.agreed)
        self.carry, self.step, archive.stopped = carry, self.step + steps, Stop(int(stop))
        self.pace = max(1, min(4 * self.pace, int(steps * CHUNK_SECONDS / max(seconds, 1e-6))))

    def cut_short(self, interrupted: bool) -> None:
        """End the leg if time is up, but not yet if there is no subset to return."""
        archive = self.stage.archive
        if archive.stopped == Stop.NOT_YET and (archive.scores or self.stage.overall.scores):
            if interrupted:
                archive.stopped = Stop.INTERRUPTED
            elif self.seconds >= self.search_until:
                archive.stopped = Stop.TIME_LIMIT


def _layout(arrays: list[Any]) -> list[tuple]:
    return [(array.shape, array.dtype) for array in arrays]


def drive(runs: Iterable[Run], batch_size: int, watch: Callable[[Run], bool]) -> Iterator[Run]:
    """Advance the runs, `lanes` at a time under `vmap`, and yield each as it ends.

    `watch` sees a run after each chunk, and returns whether to interrupt it.
    """
    waiting = iter(runs)
    active: list[Run] = []
    while True:
        while len(active) < batch_size and (run := next(waiting, None)):
            active.append(run)
        if not active:
            return
        for run in active:
            with run.timed():
                while not run.over and (run.stage is None or run.stage.archive.stopped != Stop.NOT_YET):
                    run.next_stage()
        yield from (run for run in active if run.over)
        active = [run for run in active if not run.over]
        for batch in _batches(active):
            try:
                with batch[0].clock.running(max(run.seconds_left for run in batch)):
                    _advance(batch, batch_size)
            except OutOfTime as end:
                for run in batch:
                    run.stage.archive.stopped = Stop.cut_by(end)
            for run in batch:
                with run.timed():
                    run.cut_short(watch(run))


def _batches(runs: list[Run]) -> Iterable[list[Run]]:
    """Runs whose legs compile to one program."""
    if len(runs) == 1:
        return [runs]
    batches: dict[Any, list[Run]] = {}
    for run in runs:
        leaves, structure = jax.tree.flatten(run.stage.objective)
        batches.setdefault((run.stage.method, structure, *map(np.shape, leaves)), []).append(run)
    return batches.values()


def _advance(batch: list[Run], batch_size: int) -> None:
    started = time.perf_counter()
    try:
        results = _compute(batch, batch_size)
        computed = time.perf_counter() - started
        for run, (carry, reports) in zip(batch, results, strict=True):
            run.take(carry, reports, computed / len(batch))
    finally:
        for run in batch:
            run.seconds += (time.perf_counter() - started) / len(batch)


def _compute(batch: list[Run], batch_size: int) -> list[tuple[Carry, Any]]:
    stage, controls = batch[0].stage, [run.controls() for run in batch]
    if batch_size == 1 and not stage.objective.accelerated:
        return [run_chunk(stage.method, stage.objective, controls[0], batch[0].carry)]

    def stack(trees: list[Any], join: Callable = np.stack) -> Any:
        return jax.tree.map(lambda *leaves: join(leaves), *trees, *trees[:1] * (batch_size - len(trees)))

    objectives = [run.stage.objective for run in batch]
    shared = all(objective is stage.objective for objective in objectives)
    objective = stage.objective if shared else stack(objectives, jax.numpy.stack)
    stacked = run_chunks(shared)(
        stage.method, objective, stack(controls), stack([run.carry for run in batch])
    )
    return unstack(stacked, len(batch))
