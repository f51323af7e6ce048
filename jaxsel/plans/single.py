"""One search from start to result: its checkpoint, its time limit, its progress line and Ctrl-C."""

import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Any

from jaxsel.data.limits import uses_gram
from jaxsel.io.writing import PathLike
from jaxsel.machine.clock import GRACE, Clock
from jaxsel.machine.devices import computing_on, find_devices, one_blas_thread
from jaxsel.options import check_seed
from jaxsel.plans.auto import plan
from jaxsel.plans.conclusion import conclude
from jaxsel.plans.migration import inheritance_note, inherited_subsets, naming_the_way_back, vetted
from jaxsel.plans.stages import forced_only
from jaxsel.problem.job import Job
from jaxsel.problem.problem import Problem
from jaxsel.problem.refit import refit_seconds
from jaxsel.results.selection import Selection
from jaxsel.runtime import checkpoint as checkpoints
from jaxsel.runtime.console import Console
from jaxsel.runtime.driver import Run, drive
from jaxsel.search.catalogue import label, resolve

SAVE_SECONDS = 2.0
REVIEW_SHARE, REVIEW_SECONDS = 0.1, 4.0
"""The lesser of these is kept back from a time limit, to compile and run the review of the winner."""


def search_once(
    job_with: Callable[..., Job],
    method: Any,
    seed: Any,
    device: Any,
    checkpoint: PathLike | None,
    progress: bool | None,
    started: float,
) -> Selection:
    """`job_with` gives the user's job, with any options that it is given in place of theirs."""
    method, seed, device = resolve(method), check_seed(seed), find_devices(device)[0]
    job, saved, identity, next_save = job_with(), None, "", 0.0

    def identify(job: Job) -> str:
        return checkpoints.fingerprint(job.rows(seed), job.settings, label(method), seed, device.platform)

    def save(run: Run) -> None:
        # Until it has taken a step, a resumed run knows less than its file does.
        if checkpoint is not None and not run.owes_a_step:
            checkpoints.save(
                checkpoint, run.snapshot(), identity, {"device": device.device_kind, "seed": seed}
            )

    def watch(run: Run) -> bool:
        nonlocal next_save
        if run.seconds >= next_save:
            save(run)
            next_save = run.seconds + SAVE_SECONDS
        _keep_time_back(run, problem, end)
        console.show(lambda: _progress_line(run, problem.name))
        return console.signal is not None

    # Only a Gram matrix is work enough for BLAS's threads.
    with computing_on(device), nullcontext() if uses_gram(*job.design.x.shape) else one_blas_thread():
        problem = job.problem(seed, device)
        if checkpoint is not None:
            with naming_the_way_back(lambda **options: identify(job_with(**options))):
                saved = vetted(problem, checkpoints.load(checkpoint, identity := identify(job)))
        console = Console(progress, saving=checkpoint is not None)
        with console, closing(Clock(lambda: console.signal is not None)) as clock:
            stages, spent = plan(problem, method, inherited_subsets(saved)), time.perf_counter() - started
            run = Run(stages, seed, job.settings.time_limit, spent, saved, clock, checkpoint is not None)
            _keep_time_back(run, problem, end := run.deadline)
            (run,) = drive([run], 1, watch)
            save(run)
            ended, found = run.answer
            found.notes += [inheritance_note(problem)] if run.inherited else []
            with clock.running(run.deadline - run.seconds):
                best = conclude(ended, method, found, seed)
    seconds = time.perf_counter() - started + (saved.seconds if saved else 0.0)
    return replace(best, seconds=seconds, stopped=best.stopped if console.signal is None else "interrupted")


def _keep_time_back(run: Run, problem: Problem, end: float) -> None:
    """From `end`: for the final fit, which cannot be left out; the clock's grace; and the review."""
    if (limit := problem.settings.time_limit) is not None:
        found = (
            [] if run.stage is None else [f.best for f in (run.stage.overall, run.stage.archive) if f.scores]
        )
        final = refit_seconds(problem, max(map(problem.width, [forced_only(problem), *found])))
        review = min(REVIEW_SHARE * limit, REVIEW_SECONDS)
        run.deadline = end - min(final, limit / 2) - min(GRACE, review)
        run.search_until = run.deadline - max(review - GRACE, 0)


def _progress_line(run: Run, criterion: str) -> str:
    archive = (run.stage.overall, run.stage.archive)
    best = min(found.score for found in archive) * (-1 if criterion == "accuracy" else 1)
    name, scored = run.stage.method.name, sum(found.evaluations for found in archive)
    return f"{name}: best {criterion} {best:.8g} after {scored:,} subsets and {run.seconds:.0f} s"
