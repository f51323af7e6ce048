"""Reading and encoding a large CSV, beside `pandas.read_csv` alone."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import heading, once, row
from jaxsel.data.design import Design
from jaxsel.data.tables import prepare
from jaxsel.io.files import read_table
from jaxsel.io.splitting import split_table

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


def run() -> None:
    heading("1,000,000 x 50 CSV", "`read_csv`, s", "read and encoded, s", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for label, mixed in (("numbers", False), ("5 text columns, 1% incomplete rows", True)):
            write_table(path, 1_000_000, 50, mixed)
            # In turns, since the first touch of fresh memory can cost as much as the parsing.
            readers = [partial(pd.read_csv, path), partial(read_and_prepare, path)]
            theirs, ours = np.median([[once(read)[1] for read in readers] for _ in range(7)], axis=0)
            row(label, theirs, ours, ours / theirs)
