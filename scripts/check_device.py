"""On whatever device JAX finds: compare its scores with the CPU's, measure its rates, and run the tests.

    python scripts/check_device.py [--no-tests]

It needs no data set and no peer. With $JAXSEL_DATA set, it also runs the benchmarks that use the data.
"""

import argparse
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np

import jaxsel
from benchmarks.measuring import heading, row, timed
from benchmarks.problems import simulate

HERE = Path(__file__).parent


def agrees_with_the_cpu() -> bool:
    masks, agree = np.random.default_rng(0).random((200, 30)) < 0.3, True
    heading("model", "largest relative difference from the CPU", "same subset from tabu search")
    for model in ("linear", "logistic", "lda"):
        X, y, _ = simulate(400, 30, classes=model != "linear")
        job = {"X": X, "y": y, "model": model, "criterion": "aic", "validation": 0.5}
        here, there = (jaxsel.score(**job, masks=masks, device=device) for device in (None, "cpu"))
        chosen = [jaxsel.select(**job, method="tabu", device=device).selected for device in (None, "cpu")]
        difference = float(np.max(np.abs(here / there - 1)))
        row(model, difference, chosen[0] == chosen[1])
        agree &= difference < 1e-9 and chosen[0] == chosen[1]
    return agree


def rates(scale: int) -> None:
    rng = np.random.default_rng(0)
    X, y, _ = simulate(760, 30)
    job = {"X": X, "y": y, "criterion": "aic", "validation": np.arange(760) >= 380}
    heading("work", "first call, s", "warm, s", "a second")

    def report(name: str, call: partial, count: int | None = None) -> None:
        timing = timed(call, 1)
        row(name, timing.first, timing.warm, (count or timing.result.evaluations) / timing.warm)

    masks = rng.random((100_000 * scale, 30)) < 0.5
    report("linear scorings, p = 30", partial(jaxsel.score, X, y, masks), len(masks))
    report("neighbours", partial(jaxsel.select, **job, method=jaxsel.Tabu(agreement=10**6, patience=2000)))
    width = 30 if scale > 1 else 25
    report(f"all 2^{width} subsets", partial(jaxsel.select, **job | {"X": X[:, :width]}, method="exact"))
    report(
        f"{100 * scale:,} Jaya runs",
        partial(jaxsel.sweep, **job, methods="jaya", seeds=100 * scale),
        100 * scale,
    )
    X, y, _ = simulate(4601, 57, classes=True)
    masks = rng.random((2000 * scale, 57)).argsort(axis=1) < 6
    report("logistic fits, n = 4,601, k = 6", partial(jaxsel.score, X, y, masks), len(masks))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-tests", action="store_true")
    options, device = parser.parse_args(), jax.devices()[0]
    print(f"{device.device_kind} ({device.platform}), JAX {jax.__version__}")
    failed = not agrees_with_the_cpu()
    rates(1 if device.platform == "cpu" else 10)
    if os.environ.get("JAXSEL_DATA"):
        failed |= subprocess.run([sys.executable, HERE / "benchmark.py", "scoring", "jaya"]).returncode != 0
    if not options.no_tests:
        failed |= (
            subprocess.run([sys.executable, "-m", "pytest", "-q", "-n", "4"], cwd=HERE.parent).returncode != 0
        )
    sys.exit(failed)
