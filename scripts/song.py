"""Song et al.'s two tables, 100 seeds a row, bare and with local search.

python scripts/song.py crime30.csv
"""

import argparse

import jaxsel
from benchmarks.measuring import heading, once, row
from jaxsel.io.splitting import split_table

CASES = {
    "GA, random parents": "ga:crossover=false:mutation=false",
    "GA, random parents, mutation": "ga:crossover=false",
    "GA, crossover": "ga:mutation=false",
    "GA, crossover, mutation": "ga",
    "Jaya": "jaya",
    "TBO": "tbo",
}
POPULATIONS = {f"Jaya, population {size}": f"jaya:population={size}" for size in (300, 200, 100, 50)}


def tables(file: str, target: str, validation: str, seeds: int) -> None:
    X, y, held, _ = split_table(jaxsel.read_table(file), target, validation=validation)
    kinds = {"bare": ":local_search=false", "local search": ""}
    methods = {
        f"{name}, {kind}": method + more
        for name, method in (CASES | POPULATIONS).items()
        for kind, more in kinds.items()
    }
    summary = jaxsel.sweep(X, y, criterion="aic", validation=held, methods=methods, seeds=seeds).summary()
    print(
        f"The best weighted AIC is {summary['best'].min():.6f}. Hits are of {seeds} seeds; times are medians."
    )
    for table in (CASES, POPULATIONS):
        heading("case", *(f"{kind}: {name}" for kind in kinds for name in ("hits", "median", "ms")))
        for name in table:
            cells = (summary.loc[f"{name}, {kind}"] for kind in kinds)
            row(
                name,
                *(
                    x
                    for c in cells
                    for x in (int(c["hits"]), f"{c['median']:.2f}", round(1000 * c["seconds"]))
                ),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--target", default="burglaries")
    parser.add_argument("--validation", default="set=validation")
    parser.add_argument("--seeds", type=int, default=100)
    print(f"\n{once(lambda: tables(**vars(parser.parse_args())))[1]:.0f} s in all")
