"""Which method `auto` should run: hits of the best known value within half a second, and the time to it."""

import jaxsel
from benchmarks.known import SCORES, describe, sweep
from benchmarks.measuring import heading, row

ENDLESS = {"agreement": 10**6, "patience": 10**6}
METHODS = {
    "tabu": jaxsel.Tabu(**ENDLESS),
    "local": jaxsel.LocalSearch(**ENDLESS),
    "anneal": jaxsel.Anneal(),
    "jaya": jaxsel.Jaya(),
    "ga": jaxsel.GA(),
}


def run() -> None:
    heading("hits in 10 (median ms)", *METHODS)
    for name, options, known in (SCORES[at] for at in (0, 1, 3, 5, 6, 7, 10)):
        runs = sweep(name, options, seeds=11, methods=METHODS, stop_at=known + 1e-6, time_limit=0.5).runs
        # Seed 0 pays for the compilation.
        hits = runs[(runs["seed"] > 0) & (runs["stopped"] == "stop_at")]
        times = [hits["seconds"][hits["method"] == method] for method in METHODS]
        row(describe(name, options), *(f"{len(t)} ({1000 * t.median():.0f})" if len(t) else 0 for t in times))
