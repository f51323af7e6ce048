"""Score against warm time, on an easy problem and a hard one. Writes race.png."""

from functools import partial

from matplotlib.figure import Figure

import jaxsel
from benchmarks import peers, problems
from benchmarks.measuring import apart, timed


def run() -> None:
    figure = Figure((9, 3.8), layout="constrained")
    jobs = {
        "Easy: EBIC of 500 x 8,000, correlation 0.9": (
            *problems.simulate(500, 8000, rho=0.9, seed=3)[:2],
            {"criterion": "ebic"},
        ),
        "Hard: RSS of riboflavin at size 8": (
            *(part.to_numpy() for part in problems.load("riboflavin")),
            {"criterion": "loss", "size": 8},
        ),
    }
    for axes, (title, (X, y, options)) in zip(figure.subplots(1, 2), jobs.items(), strict=True):
        search = partial(jaxsel.select, X, y, **options)
        search()
        for seed in range(5):
            best = search(seed=seed)
            path = [*best.history["seconds"], best.seconds], [*best.history["score"], best.score]
            axes.step(
                *path, where="post", color="C0", alpha=0.6, label=None if seed else "jaxsel, five seeds"
            )
            axes.plot(best.seconds, best.score, "|", color="C0", markersize=10)
        others = {
            "forward selection": timed(lambda search=search: search(method="forward").support, 1),
            "abess": peers.abess(X, y, False, support_size=options.get("size")),
            "L0Learn": apart(peers.l0learn, X, y, False),
            "skscope": apart(peers.skscope, X, y, False, options.get("size", 10)),
        }
        highest = best.score
        for at, (name, timing) in enumerate(others.items()):
            if timing is not None:
                limits = options | ({"size": (0, 8)} if "size" in options else {})
                score = jaxsel.score(X, y, timing.result, **limits).min()
                axes.plot(timing.warm, score, "osD^"[at], color=f"C{at + 1}", label=name)
                highest = max(highest, score)
        span = max(highest - best.score, 10.0)
        axes.set(
            title=title,
            xscale="log",
            xlabel="seconds, warm",
            ylim=(best.score - 0.15 * span, highest + 0.3 * span),
        )
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig("race.png", dpi=110)
    print("\nWrote race.png")
