"""The one loop: it advances searches chunk by chunk, and batches those that share a program."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jax
import numpy as np

from jaxsel.arrays import unstack
from jaxsel.machine.clock import OutOfTime
from jaxsel.runtime.chunks import Carry, run_chunk, run_chunks
from jaxsel.runtime.run import Run, reason


def drive(runs: Iterable[Run], batch_size: int, watch: Callable[[Run], bool]) -> Iterator[Run]:
    """Advance the runs, `batch_size` at a time under `vmap`, and yield each as it ends.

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
                while run.between_stages:
                    run.next_stage()
        yield from (run for run in active if run.over)
        active = [run for run in active if not run.over]
        for batch in _batches(active):
            try:
                with batch[0].clock.running(max(run.seconds_left for run in batch)):
                    _advance(batch, batch_size)
            except OutOfTime as end:
                for run in batch:
                    run.archive = run.archive.ending(reason(end))
            for run in batch:
                with run.timed():
                    run.cut_short(watch(run))


def _batches(runs: list[Run]) -> Iterable[list[Run]]:
    """Runs whose stages compile to one program."""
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
    if batch_size == 1 and stage.objective.tuning.skips_work:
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
