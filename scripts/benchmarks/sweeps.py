"""A sweep's time for each seed beside single calls, and its memory as the seeds grow tenfold."""

import pickle
import tracemalloc

import jaxsel
from benchmarks import problems
from benchmarks.measuring import apart, heading, once, peak_memory, row, timed

SMALL = jaxsel.Jaya(population=20, local_search=False, patience=5)


def growth(seeds: int) -> tuple[float, float, float]:
    X, y, _ = problems.simulate(380, 30)
    jaxsel.sweep(X, y, seeds=100, methods=SMALL)
    (result, seconds), extra = peak_memory(
        lambda: once(lambda: jaxsel.sweep(X, y, seeds=seeds, methods=SMALL))
    )
    saved = pickle.dumps(result)
    tracemalloc.start()
    result = pickle.loads(saved)
    return seconds, extra / 1e6, tracemalloc.get_traced_memory()[0] / 1e6


def run() -> None:
    X, y, _ = problems.simulate(380, 30)
    heading("380 x 30, 100 seeds", "single calls, ms a seed", "sweep", "sweep with `batch=10`")
    for method in ("jaya", "tabu", "jaya:local_search=false"):
        times = [
            timed(lambda m=method: [jaxsel.select(X, y, method=m, seed=seed) for seed in range(100)], 1),
            *(timed(lambda m=method, b=b: jaxsel.sweep(X, y, methods=m, batch=b), 1) for b in (None, 10)),
        ]
        row(f"`{method}`", *(10 * timing.warm for timing in times))
    heading("seeds", "seconds", "growth of the peak memory, MB", "of which the results")
    for seeds in (1000, 10_000):
        row(f"{seeds:,}", *apart(growth, seeds))
