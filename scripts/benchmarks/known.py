"""How often, and how soon, the default search reaches the best values known from long tabu searches."""

import numpy as np

import jaxsel
from benchmarks import problems
from benchmarks.measuring import heading, row

SCORES = [
    ("crime101", {"criterion": "aic", "validation": True}, 3651.883868),
    ("crime101", {"criterion": "bic"}, 7341.737522),
    ("crime101", {"criterion": "aic"}, 7227.769943),
    ("diabetes64", {"criterion": "aic"}, 3502.474124),
    ("gasoline", {"criterion": "loss", "size": 4}, 1.478351),
    ("gasoline", {"criterion": "loss", "size": 8}, 0.659013),
    ("eyedata", {"criterion": "loss", "size": 8}, 0.478957),
    ("riboflavin", {"criterion": "loss", "size": 4}, 8.447908),
    ("riboflavin", {"criterion": "loss", "size": 8}, 2.717801),
    ("spambase", {"criterion": "bic"}, 2154.698355),
    ("sonar", {"criterion": "bic"}, 193.058619),
    ("ionosphere", {"criterion": "bic"}, 217.624205),
    ("musk1", {"criterion": "bic"}, 377.996129),
]
HITS = {
    ("spambase", "lda"): {3: 3853, 5: 4007, 8: 4166},
    ("sonar", "lda"): {3: 168, 5: 172, 8: 179},
    ("musk1", "lda"): {5: 379, 8: 400},
    ("spambase", "logistic"): {3: 3933, 5: 4074},
    ("sonar", "logistic"): {3: 168, 5: 175},
}


def sweep(name: str, options: dict, **more: object) -> jaxsel.Sweep:
    options = options | ({"validation": problems.held_out(name)} if options.get("validation") else {})
    return jaxsel.sweep(*problems.load(name), **options, **more)


def describe(name: str, options: dict) -> str:
    return ", ".join(
        [
            name,
            *(
                key if value is True else f"size {value}" if key == "size" else value
                for key, value in options.items()
            ),
        ]
    )


def run() -> None:
    heading(
        "job",
        "best known",
        "seeds of 10 that reach it",
        "best found",
        "first run, s",
        "others: median (most), s",
    )
    counted = [
        (name, {"model": model, "criterion": "accuracy", "size": size}, hits)
        for (name, model), sizes in HITS.items()
        for size, hits in sizes.items()
    ]
    for name, options, known in SCORES + counted:
        hits = options["criterion"] == "accuracy"
        rows = len(problems.load(name)[1])
        # Left to run, ten searches for spambase's logistic hits take many minutes.
        enough = known / rows if (name, options.get("model")) == ("spambase", "logistic") else None
        runs = sweep(name, options, seeds=10, methods="tabu" if hits else "auto", stop_at=enough).runs
        scores = np.round(runs["score"] * rows) if hits else runs["score"]
        reached = (scores >= known) if hits else (scores <= known + 1e-6)
        best, later = f"{scores.max():.0f}" if hits else f"{scores.min():.6f}", runs["seconds"][1:]
        row(
            describe(name, options) + ("" if enough is None else ", stopping there"),
            str(known),
            reached.sum(),
            best,
            runs["seconds"][0],
            f"{later.median():.2f} ({later.max():.2f})",
        )
