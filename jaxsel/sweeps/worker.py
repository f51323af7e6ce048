"""A share of a sweep's seeds, run in this process or on a worker."""

import itertools
import threading
from typing import Any

import numpy as np

from jaxsel.conclusion import conclude
from jaxsel.devices import Device, computing_on, find_devices, spare_memory
from jaxsel.driver import Run, drive
from jaxsel.job import Job
from jaxsel.plans.choosing import plan
from jaxsel.problem import Problem
from jaxsel.search.base import Method
from jaxsel.sweeps.result import Record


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
            lanes = batch or _lanes(first, method)
            ended = itertools.takewhile(
                lambda _: not self.stopping, drive(runs, lanes, lambda _: self.stopping)
            )
            return [_record(name, method, run) for run in ended]

    def problem(self, seed: int, device: Device) -> Problem:
        if self.job.varies:
            return self.job.problem(seed, device)
        with self._lock:
            if device not in self._problems:
                self._problems[device] = self.job.problem(seed, device)
        return self._problems[device]


GPU_BATCH = 256


def _lanes(problem: Problem, method: Method) -> int:
    """How many seeds to `vmap` together. On a CPU one seed fills a core's cache, so it runs one a core."""
    if not problem.accelerated:
        return 1
    objective = problem.objective(problem.slots_for())
    slots, columns = objective.slots, len(objective.model.parts[0].xy)
    rows = sum(len(part.y) for part in objective.model.parts)
    members = max(getattr(method, "population", 0), 256)
    per_member = 8 * slots * (slots + columns) + rows * (
        4 * slots + 2 * columns * objective.model.counts_hits
    )
    fitting = spare_memory(problem.device) / 2 / (8 * (members * per_member + rows * columns))
    return 2 ** int(np.log2(np.clip(fitting, 1, GPU_BATCH)))


def _record(name: str, method: Method, run: Run) -> Record:
    problem, found = run.answer
    with run.timed():
        best = conclude(problem, method, found, run.seed)
    history = np.array([row[:3] for row in best.improvements], float)
    outcome = best.evaluations, run.seconds, best.optimal, best.stopped, best.criterion, best.device
    return Record._make((name, run.seed, *best.ranking[0], *outcome, history))
