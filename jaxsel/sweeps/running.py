"""`sweep`: hands out seeds, and collects and saves their runs."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from typing import Any

from jaxsel.io.writing import PathLike
from jaxsel.machine.clock import THREAD
from jaxsel.machine.devices import computing_on, cores, find_devices
from jaxsel.machine.tuning import ACCELERATOR
from jaxsel.options import check_seed, is_whole
from jaxsel.plans.migration import still_stands, suggesting_old_defaults
from jaxsel.problem.fingerprint import fingerprint
from jaxsel.problem.job import Job
from jaxsel.problem.problem import Problem
from jaxsel.results.sweep import Record, Sweep
from jaxsel.runtime.console import Console
from jaxsel.search.base import Method
from jaxsel.search.catalogue import label, resolve
from jaxsel.sweeps.folder import Folder
from jaxsel.sweeps.worker import Worker

MOST_SEEDS = 1_000_000
LOST = (
    "the executor cancelled the sweep's runs, as Dask does when its scheduler goes away; with out=, the "
    "finished runs are saved and the same call resumes"
)
MOST_THREADS = 8
"""Past this, the driver's share of Python keeps the threads waiting for each other."""


def sweep(
    X: Any,
    y: Any,
    *,
    seeds: int | Iterable[int] = 100,
    methods: Any = ("auto",),
    resample: str | float | None = None,
    executor: Executor | None = None,
    out: PathLike | None = None,
    batch: int | None = None,
    progress: bool | None = None,
    device: Any = None,
    **options: Any,
) -> Sweep:
    """Run each method with each seed. A run gives what `select` gives with that method and seed.

    Args:
        X: As for `select`.
        y: As for `select`.
        seeds: The seeds, or how many, from 0.
        methods: Names or objects, or a mapping from your own labels to them.
        resample: "bootstrap", "subsample" (half the rows) or a fraction: each seed draws its own rows.
        executor: Where to run, such as a Dask client's `get_executor()`. By default, on the local devices.
        out: A folder in which each run is saved as it ends. A rerun does only what is missing.
        batch: How many seeds to `vmap` together. By default one on a CPU, and what fits on a GPU.
        progress: As for `select`.
        device: "cpu", "cuda" or one device such as "cuda:1", on whichever machine does the work.
        **options: Those of `select` that define the problem or stop a run.
    """
    seeds, named = _seeds(seeds), _named(methods)
    if batch is not None and not (is_whole(batch) and batch >= 1):
        raise ValueError(f"batch= must be a whole number from 1 up, not {batch!r}")
    devices = find_devices(device if executor is None else None)
    job = Job.of(X, y, resample, **options)
    worker, folder = Worker(job, device), None
    notes: list[str] = []
    done: dict[tuple[str, int], Record] = {}
    with computing_on(devices[0]):
        worker.problem(seeds[0], devices[0])
        if out is not None:
            with suggesting_old_defaults(lambda **more: _identify(Job.of(X, y, resample, **options | more))):
                folder = Folder(out, _identify(job))
            done, notes = _resume(folder, named, seeds, lambda seed: worker.problem(seed, devices[0]))
            folder.begin({"inputs": list(job.design.inputs), "same_rows": not job.varies})

    on_cpu = (
        devices[0].platform == "cpu" if device is None or executor is None else str(device).startswith("cpu")
    )
    share = batch or (ACCELERATOR.seeds if not on_cpu else 1 if executor is None else 4)
    planned = len(named) * len(seeds)
    with Console(progress, saving=folder is not None) as console, ExitStack() as stack:
        window, shared = 4096, worker
        if executor is None:
            threads = max(len(devices), min(cores(), MOST_THREADS) if on_cpu else 1)
            window, pool = 2 * threads, ThreadPoolExecutor(threads, THREAD)
            # After Ctrl-C a run may be in the midst of a long step, whose result nobody wants.
            stack.callback(pool.shutdown, wait=False)
            stack.callback(setattr, worker, "stopping", True)
        else:
            pool, shared = executor, _send_once(executor, worker, console)  # type: ignore[assignment]
        for name, method in named.items():
            missing = [seed for seed in seeds if (name, seed) not in done]
            shares = (missing[at : at + share] for at in range(0, len(missing), share))
            tasks = (pool.submit(Worker.run, shared, name, method, some, batch) for some in shares)
            for record in _finished(tasks, window, executor is None, console):
                if folder is not None:
                    folder.save(label(method), record)
                done[name, record.seed] = record
                console.show(lambda: f"{len(done):,} of {planned:,} runs")
    records = tuple(done[name, seed] for name in named for seed in seeds if (name, seed) in done)
    result = Sweep(records, job.design.inputs, not job.varies, planned, tuple(notes))
    if folder is not None and records:
        folder.write_tables(result)
    return result


def _identify(job: Job) -> str:
    # A run that its time limit ended is finished, so here the limit is one of the settings.
    return fingerprint(
        job.design, job.model, job.settings, job.fraction, job.resample, job.settings.time_limit
    )


def _resume(
    folder: Folder, named: dict[str, Method], seeds: list[int], problem: Callable[[int], Problem]
) -> tuple[dict[tuple[str, int], Record], list[str]]:
    """The saved runs, less those of an earlier release that fail today's check; and a note on those."""
    done, verdicts = {}, []
    for (name, method), seed in itertools.product(named.items(), seeds):
        if (record := folder.find(label(method), seed)) is None:
            continue
        if folder.is_outdated(label(method), seed):
            verdicts.append(still_stands(problem(seed), method, record.selected, record.score))
            if not verdicts[-1]:
                continue
            folder.save(label(method), record)
        done[name, seed] = record._replace(method=name)
    note = (
        f"An earlier release had made {len(verdicts):,} of these runs: {sum(verdicts):,} passed a check, and "
        f"{len(verdicts) - sum(verdicts):,} had to be redone, since their answers could be wrong."
    )
    return done, [note] if verdicts else []


def _finished(tasks: Iterator[Future], window: int, compile_first: bool, console: Console) -> Iterator[Any]:
    """Keep `window` tasks going. With `compile_first`, the first runs alone, to compile for the rest."""
    pending: set[Future] = set()
    limit = 1 if compile_first else window
    try:
        while console.signal is None:
            while len(pending) < limit and (task := next(tasks, None)):
                pending.add(task)
            if not pending:
                return
            ended, pending = wait(pending, 0.2, FIRST_COMPLETED)
            for task in sorted(ended, key=lambda task: task.cancelled() or task.exception() is not None):
                limit = window
                if task.cancelled():
                    raise ConnectionError(LOST)
                yield from task.result()
    finally:
        for task in pending:
            task.cancel()


def _send_once(executor: Executor, worker: Worker, console: Console) -> Any:
    """Under Dask's current client, a reference to the data, which each worker then fetches once.

    It is a task's result and not scattered, so that the scheduler can remake it if its holders die.
    """
    dask: Any = sys.modules.get("distributed")
    if dask and isinstance(executor, dask.cfexecutor.ClientExecutor):
        with suppress(ValueError):
            client = dask.Client.current()
            # A reference would mean nothing to another client's cluster.
            (address,) = [*_finished(iter([executor.submit(_dask_address)]), 1, False, console)] or [None]
            if address in client.nthreads():
                return client.submit(Worker, worker.job, worker.device, pure=False)
    return worker


def _dask_address() -> list[str]:
    return [sys.modules["distributed"].get_worker().address]


def _seeds(seeds: Any) -> list[int]:
    if is_whole(seeds):
        seeds = range(seeds)
    if not isinstance(seeds, Iterable):
        raise ValueError(f"seeds= must be a count or a list of seeds, not {seeds!r}")
    checked = [check_seed(seed) for seed, _ in zip(seeds, range(MOST_SEEDS + 1), strict=False)]
    if not 1 <= len(checked) <= MOST_SEEDS or len(set(checked)) < len(checked):
        raise ValueError(f"seeds= must give from 1 to {MOST_SEEDS:,} seeds, each once")
    return checked


def _named(methods: Any) -> dict[str, Method]:
    if isinstance(methods, Mapping):
        named = {str(name): resolve(method) for name, method in methods.items()}
    else:
        listed = methods if isinstance(methods, list | tuple) else [methods]
        named = {label(method): method for method in map(resolve, listed)}
    if not named:
        raise ValueError("methods= names no method")
    return named
