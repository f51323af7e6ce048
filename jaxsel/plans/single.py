"""One search from start to result: its checkpoint, its time limit, its progress line and Ctrl-C."""

import math
import time
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from jaxsel.data.limits import uses_gram
from jaxsel.machine.clock import GRACE, Clock
from jaxsel.machine.devices import computing_on, find_devices, one_blas_thread
from jaxsel.options import RunOptions, check_seed, taken
from jaxsel.plans.conclusion import conclude
from jaxsel.plans.migration import converted, suggesting_old_defaults
from jaxsel.plans.whole import plan
from jaxsel.problem.fingerprint import fingerprint
from jaxsel.problem.job import Job
from jaxsel.problem.problem import Problem
from jaxsel.results.selection import Selection
from jaxsel.runtime import checkpoint
from jaxsel.runtime.console import Console
from jaxsel.runtime.driver import drive
from jaxsel.runtime.run import Run
from jaxsel.search.catalogue import label, resolve

SAVE_SECONDS = 2.0
REVIEW_SHARE, REVIEW_SECONDS = 0.1, 4.0
"""The lesser of these is kept back from a time limit, to compile and run the review of the winner."""


def search_once(X: Any, y: Any, options: dict[str, Any], started: float) -> Selection:
    running = taken(RunOptions, options)
    method, seed, path = resolve(running.method), check_seed(running.seed), running.checkpoint
    device, job = find_devices(running.device)[0], Job.of(X, y, **options)
    saved, identity, next_save = None, "", 0.0

    def identify(job: Job) -> str:
        return fingerprint(job.rows(seed), job.model, job.settings, label(method), seed, device.platform)

    def save(run: Run) -> None:
        if path is not None and not run.needs_first_step:
            checkpoint.save(path, run.checkpoint(), identity, {"device": device.device_kind, "seed": seed})

    def watch(run: Run) -> bool:
        nonlocal next_save
        if run.seconds >= next_save:
            save(run)
            next_save = run.seconds + SAVE_SECONDS
        _keep_time_back(run, problem, end)
        console.show(lambda: _progress_line(run, problem))
        return console.signal is not None

    # Only a Gram matrix is work enough for BLAS's threads.
    with computing_on(device), nullcontext() if uses_gram(*job.design.x.shape) else one_blas_thread():
        problem = job.problem(seed, device)
        if path is not None:
            with suggesting_old_defaults(lambda **more: identify(Job.of(X, y, **options | more))):
                saved = checkpoint.load(path, identity := identify(job), partial(converted, problem, method))
        console, saving = Console(running.progress, saving=path is not None), path is not None
        with console, closing(Clock(lambda: console.signal is not None)) as clock:
            limit, spent = job.settings.time_limit, time.perf_counter() - started
            run = Run(plan(problem, method, saved), seed, limit, spent, saved, clock, saving)
            _keep_time_back(run, problem, end := run.deadline)
            (run,) = drive([run], 1, watch)
            save(run)
            with clock.running(run.deadline - run.seconds):
                best = conclude(run.answer, method, seed)
    seconds = time.perf_counter() - started + (saved.seconds if saved else 0.0)
    return replace(best, seconds=seconds, stopped=best.stopped if console.signal is None else "interrupted")


def _keep_time_back(run: Run, problem: Problem, end: float) -> None:
    """Move the deadline before `end`, to leave time for the final fit, the clock's grace and the review."""
    if (limit := problem.settings.time_limit) is not None:
        subsets = [problem.data.included, *(archive.best for archive in run.archives if archive.scores)]
        final = problem.model.final_cost(len(problem.design.y), max(map(problem.data.width, subsets)))
        review = min(REVIEW_SHARE * limit, REVIEW_SECONDS)
        run.deadline = end - min(final, limit / 2) - min(GRACE, review)
        run.search_until = run.deadline - max(review - GRACE, 0)


def _progress_line(run: Run, problem: Problem) -> str:
    best = min(archive.score for archive in run.archives) * problem.criterion.sign
    effort = f"{run.answer.found.evaluations + run.archive.evaluations:,} subsets and {run.seconds:.0f} s"
    found = f"best {problem.criterion_name} {best:.8g}" if abs(best) < math.inf else "no exact score yet"
    return f"{run.stage.method.name}: {found} after {effort}"
