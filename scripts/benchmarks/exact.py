"""Proofs of optimality beside R's leaps and lmSubsets."""

from functools import partial

import jaxsel
from benchmarks import peers, problems
from benchmarks.measuring import heading, once, row, timed


def run() -> None:
    X, y = problems.load("diabetes64")
    in_r = partial(peers.in_r, file=problems.path("diabetes64"))
    leaps = in_r("leaps", columns=40, call="regsubsets(X, y, nvmax = 40, really.big = TRUE)")
    heading("job", "score", "first call, s", "warm, s", "leaps, s", "lmSubsets, s")
    for columns, options, call in (
        (40, {"criterion": "aic"}, "lmSelect(X, y, penalty = 'AIC')"),
        (40, {"criterion": "loss", "size": (1, 40)}, "lmSubsets(X, y)"),
        (64, {"criterion": "bic"}, "lmSelect(X, y, penalty = 'BIC')"),
    ):
        # One best subset, as the peers give.
        ours = timed(partial(jaxsel.select, X.iloc[:, :columns], y, method="exact", top=1, **options), 1)
        assert ours.result.optimal
        job = f"diabetes64, {columns} columns, {'every size' if 'size' in options else options['criterion']}"
        theirs = leaps if columns == 40 else "not tried", in_r("lmSubsets", columns=columns, call=call)
        row(job, f"{ours.result.score:.6f}", ours.first, ours.warm, *theirs)
    best, seconds = once(lambda: jaxsel.select(X, y, criterion="bic", method="exact"))
    row(
        "diabetes64, 64 columns, bic, the ten best",
        f"{best.score:.6f}",
        "",
        seconds,
        "not tried",
        "not tried",
    )
    X, y = problems.load("crime30")
    best, seconds = once(
        lambda: jaxsel.select(X, y, criterion="aic", validation=problems.held_out("crime30"), method="exact")
    )
    row("crime30, weighted AIC, all 2^30", f"{best.score:.6f}", seconds, "", "cannot", "cannot")
