"""`criterion="auto"` by simulation: what it selects from pure noise, and keeps of many strong variables."""

import numpy as np

import jaxsel
from benchmarks.measuring import heading, row

SEEDS = 10
SHAPES = [
    *[
        ("linear", *shape)
        for shape in ((30, 10, 4), (30, 25, 5), (60, 500, 6), (120, 40, 20), (120, 200, 20))
    ],
    *[("linear", *shape) for shape in ((100, 5000, 8), (400, 200, 100), (500, 2000, 50), (5000, 100, 50))],
    *[("logistic", *shape) for shape in ((200, 15, 5), (300, 1000, 5))],
]


def outcome(model: str, n: int, p: int, k: int, seed: int) -> tuple[int, int, str]:
    rng = np.random.default_rng([seed, n, p])
    X = rng.standard_normal((n, p))
    signal = X[:, :k] @ rng.choice([-1.0, 1.0], k)
    y = signal + 0.5 * rng.standard_normal(n) if model == "linear" else 2 * signal + rng.logistic(size=n) > 0
    best = jaxsel.select(X, y)
    return best.support[:k].sum(), best.support[k:].sum(), best.criterion


def run() -> None:
    heading(
        "model",
        "shape",
        "criterion",
        "chosen from pure noise",
        "strong variables",
        f"runs of {SEEDS} that keep all",
        "noise beside them",
    )
    for model, n, p, k in SHAPES:
        noise, strong = ([outcome(model, n, p, count, seed) for seed in range(SEEDS)] for count in (0, k))
        false = [np.mean([run[1] for run in runs]) for runs in (noise, strong)]
        row(model, f"{n:,} x {p:,}", noise[0][2], false[0], k, sum(run[0] == k for run in strong), false[1])
