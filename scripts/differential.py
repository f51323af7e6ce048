"""Hold every model, route and criterion against an independent fit and brute force, on seeded ugly tables.

    python scripts/differential.py [--tables 5000] [--first 0]

It needs the test extra. The exit status is 1 if anything is wrong.
"""

import argparse
import multiprocessing
import os
import sys
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from tests.differential.comparison import MISSED, compare
from tests.differential.tables import family

TABLES_IN_A_FAMILY = 25


def run_family(seed: int) -> Counter:
    kin, tally = family(seed), Counter()
    for number in range(TABLES_IN_A_FAMILY):
        try:
            found = dict(compare(kin, number))
        except Exception:
            found = {"error": traceback.format_exc(limit=-2)}
        for kind, account in found.items():
            if kind != MISSED or kin.route not in ("forward", "backward", "stepwise"):
                tally[kind] += 1
                print(f"family {seed} ({', '.join(kin[1:4])}), table {number}: {kind}: {account}", flush=True)
        tally.update(["tables", kin.model, f"route {kin.route}", f"criterion {kin.criterion}"])
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tables", type=int, default=5000)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first family")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    options = parser.parse_args()
    seeds = range(options.first, options.first - (-options.tables // TABLES_IN_A_FAMILY))
    with multiprocessing.get_context("spawn").Pool(options.processes) as pool:
        total = sum(pool.imap_unordered(run_family, seeds), Counter())
    for name, count in sorted(total.items()):
        print(f"{count:7,}  {name}")
    faults = ("wrong score", "wrong coefficients", "false proof", "improving move", "error")
    sys.exit(any(total[kind] for kind in faults))
