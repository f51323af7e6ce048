"""Whole processes on diabetes64: the command line beside a script that calls abess."""

import os
import statistics
import subprocess
import sys
import tempfile
from importlib.util import find_spec

from benchmarks import problems
from benchmarks.measuring import heading, once, ratio, row

ABESS = """
import sys, abess, pandas
X = pandas.read_csv(sys.argv[1])
y = X.pop("y")
abess.LinearRegression().fit(X, y)
"""


def seconds(*arguments: object, cache: str = "") -> float:
    variables = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
    command = [sys.executable, *map(str, arguments)]
    return once(lambda: subprocess.run(command, env=variables, check=True, capture_output=True))[1]


def run() -> None:
    file, pairs = problems.path("diabetes64"), []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as cache:
            pairs.append(
                [seconds("-m", "jaxsel", "select", file, "--target", "y", cache=cache) for _ in range(2)]
            )
    theirs = statistics.median(seconds("-c", ABESS, file) for _ in range(5)) if find_spec("abess") else None
    heading("process", "seconds", "times abess")
    row("abess script", theirs, "")
    for name, times in zip(
        ("`jaxsel select`, empty cache", "`jaxsel select`, repeated"), zip(*pairs, strict=True), strict=True
    ):
        row(name, statistics.median(times), theirs and ratio(statistics.median(times), theirs))
    row("`jaxsel --help`", seconds("-m", "jaxsel", "--help"), "")
