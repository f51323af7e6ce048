"""A share of a sweep's seeds, run in this process or on a worker."""

import itertools
import threading
from typing import Any

import numpy as np

from jaxsel.machine.devices import Device, computing_on, find_devices, spare_memory
from jaxsel.plans.conclusion import conclude
from jaxsel.plans.whole import plan
from jaxsel.problem.job import Job
from jaxsel.problem.problem import Problem
from jaxsel.results.sweep import Record
from jaxsel.runtime.driver import drive
from jaxsel.runtime.run import Run
from jaxsel.search.base import Method


class Worker:
    """Holds the job, and what this process has built from it. Only the job travels to another process."""

    def __init__(self, job: Job, device: Any) -> None:
        self.job, self.device, self.stopping = job, device, False
        self._problems: dict[Device, Problem] = {}
        self._turns, self._thread, self._lock = itertools.count(), threading.local(), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Worker, (self.job, self.device)

    def run(self, name: str, method: Method, seeds: list[int], batch: int | None) -> list[Record]:
        """Each thread keeps to one of the local devices, taken in turn."""
        if not hasattr(self._thread, "device"):
            devices = find_devices(self.device)
            self._thread.device = devices[next(self._turns) % len(devices)]
        device = self._thread.device
        with computing_on(device):
            problems = (self.problem(seed, device) for seed in seeds)
            first = next(problems)
            pairs = zip(itertools.chain([first], problems), seeds, strict=True)
            runs = (Run(plan(problem, method), seed, self.job.settings.time_limit) for problem, seed in pairs)
            batch_size = batch or _batch_size(first, method)
            ended = itertools.takewhile(
                lambda _: not self.stopping, drive(runs, batch_size, lambda _: self.stopping)
            )
            return [_record(name, method, run) for run in ended]

    def problem(self, seed: int, device: Device) -> Problem:
        if self.job.varies:
            return self.job.problem(seed, device)
        with self._lock:
            if device not in self._problems:
                self._problems[device] = self.job.problem(seed, device)
        return self._problems[device]


def _batch_size(problem: Problem, method: Method) -> int:
    """How many seeds to `vmap` together. On a CPU one seed fills a core's cache, so it runs one a core."""
    if problem.tuning.seeds == 1:
        return 1
    objective = problem.objective()
    slots, columns = objective.slots, len(objective.model.splits[0].xy)
    rows = objective.model.rows
    members = max(getattr(method, "population", 0), 256)
    per_member = 8 * slots * (slots + columns) + rows * (
        4 * slots + 2 * columns * objective.model.counts_hits
    )
    fitting = spare_memory(problem.device) / 2 / (8 * (members * per_member + rows * columns))
    return 2 ** int(np.log2(np.clip(fitting, 1, problem.tuning.seeds)))


def _record(name: str, method: Method, run: Run) -> Record:
    with run.timed():
        best = conclude(run.answer, method, run.seed)
    history = np.array([row[:3] for row in best.improvements], float)
    outcome = best.evaluations, run.seconds, best.optimal, best.stopped, best.criterion, best.device
    return Record._make((name, run.seed, *best.ranking[0], *outcome, history))
