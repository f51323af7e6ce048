"""Casado et al.'s comparison of tabu search with the classical methods, on training and on held-out rows.

python scripts/casado.py spambase.csv.gz --target class
"""

import argparse

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

import jaxsel
from benchmarks.measuring import heading, row
from jaxsel.io.splitting import split_table

METHODS = ("tabu", "forward", "backward", "stepwise")


def compare(file: str, target: str, sizes: list[int], splits: int, seconds: float) -> None:
    X, y = split_table(jaxsel.read_table(file), target)[:2]
    halves = list(StratifiedShuffleSplit(splits, test_size=0.5, random_state=0).split(X, y))
    print(f"Per cent classified rightly, training / held out: means of {splits} random halvings of the rows.")
    heading("model", "size", *METHODS)
    for model in ("lda", "logistic"):
        for size in sizes:
            cells = []
            for method in METHODS:
                options = {"model": model, "criterion": "accuracy", "size": size, "method": method}
                limit = {"time_limit": seconds} if method == "tabu" else {}
                # Compile first, so that the time limit is all search.
                jaxsel.select(X.iloc[halves[0][0]], y.iloc[halves[0][0]], stop_at=0, **options)
                shares = []
                for train, test in halves:
                    best = jaxsel.select(X.iloc[train], y.iloc[train], **options, **limit)
                    shares.append((best.score, np.mean(best.predict(X.iloc[test]) == y.iloc[test])))
                cells.append("{:.1f} / {:.1f}".format(*100 * np.mean(shares, axis=0)))
            row(model, size, *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--target", required=True)
    parser.add_argument("--sizes", type=int, nargs="+", default=[3, 5, 8])
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each tabu search")
    compare(**vars(parser.parse_args()))
