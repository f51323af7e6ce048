"""Time reading and preparing a large CSV against pandas.read_csv alone, and `prepare` on tables in memory.

    python scripts/bench_reading.py [--rows 1000000] [--columns 50] [--repeats 5]

The exit status is 1 if jaxsel takes over 1.5 times as long as pandas.
"""

import argparse
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from jaxsel.data.design import Design
from jaxsel.data.files import read_table
from jaxsel.data.splitting import split_table
from jaxsel.data.tables import prepare

ALLOWED_RATIO = 1.5
BLOCK_ROWS = 20_000


def write_table(path: Path, rows: int, columns: int, mixed: bool) -> None:
    """One block of rows over and over, since writing a million different ones takes longer than the test."""
    rng = np.random.default_rng(0)
    block = pd.DataFrame(rng.normal(size=(min(rows, BLOCK_ROWS), columns)).round(6)).add_prefix("x")
    if mixed:
        for name in block.columns[1:6]:
            block[name] = rng.choice(["north", "south", "east", "west"], len(block))
        block.loc[::100, "x6"] = np.nan
    names, *lines = block.to_csv(index=False).splitlines(keepends=True)
    with path.open("w") as file:
        file.write(names)
        for start in range(0, rows, len(lines)):
            file.writelines(lines[: rows - start])


def read_and_prepare(path: Path) -> Design:
    X, y, _, _ = split_table(read_table(path), "x0")
    return prepare(X, y)


def seconds(work: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeats))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for label, mixed in (("numbers", False), ("5 text columns, 1% incomplete rows", True)):
            write_table(path, options.rows, options.columns, mixed)
            # In turns, since the first touch of fresh memory can cost as much as the parsing.
            readers = [partial(pd.read_csv, path), partial(read_and_prepare, path)]
            times = np.array([[seconds(read, 1) for read in readers] for _ in range(options.repeats)])
            theirs, ours = np.median(times, axis=0)
            ratios.append(ours / theirs)
            print(
                f"{options.rows:,} x {options.columns} CSV, {label}: read_csv {theirs:.2f} s, "
                f"read_table and prepare {ours:.2f} s, ratio {ratios[-1]:.2f} "
                f"(from {min(times[:, 1] / times[:, 0]):.2f} to {max(times[:, 1] / times[:, 0]):.2f})"
            )

    rng = np.random.default_rng(0)
    cases = [
        (np.asarray, 500, 1_000),
        (np.asarray, 1_000, 100_000),
        (pd.DataFrame, 760, 30),
        (pd.DataFrame, 71, 4_088),
    ]
    for container, rows, columns in cases:
        X, y = container(rng.random((rows, columns))), rng.random(rows)
        taken = seconds(partial(prepare, X, y), 10)
        print(f"prepare, {rows:,} x {columns:,} {type(X).__name__}: {1000 * taken:.2f} ms")
    return int(max(ratios) > ALLOWED_RATIO)


if __name__ == "__main__":
    sys.exit(main())
