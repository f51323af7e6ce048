"""Time and memory as the columns or the rows grow tenfold."""

import itertools
from importlib import import_module

import jaxsel
from benchmarks import problems
from benchmarks.measuring import apart, heading, peak_memory, row, timed


def measure(n: int, p: int, classes: bool) -> tuple:
    X, y, true = problems.simulate(n, p, rho=0, classes=classes)
    import_module("jaxsel.plans.single")
    timing, extra = peak_memory(lambda: timed(lambda: jaxsel.select(X, y), 1))
    return (
        X.nbytes / 1e6,
        timing.first,
        timing.warm,
        1 + extra / X.nbytes,
        f"{timing.result.support[true].sum()} of 10",
    )


def run() -> None:
    heading(
        "job",
        "X, MB",
        "first call, s",
        "warm, s",
        "peak memory beyond the imports, over X",
        "true variables found",
    )
    shapes = [(1000, 10_000), (1000, 100_000), (100_000, 200), (1_000_000, 200)]
    for classes, (n, p) in itertools.product((False, True), shapes):
        row(f"{'logistic' if classes else 'linear'}, {n:,} x {p:,}", *apart(measure, n, p, classes))
