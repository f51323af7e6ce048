"""Figures of a selection and of a sweep. Matplotlib is imported on use, and pyplot never."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxsel.data.names import counted
from jaxsel.io.writing import PathLike, write_atomically
from jaxsel.objective.catalogue import TIED_AS_REPORTED, entry, is_information
from jaxsel.results.fields import Fields, Subset
from jaxsel.results.printout import column_label, criterion_label, score_label, visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf", "eps", "jpg", "jpeg", "tif", "tiff", "webp")
MAX_ROWS = 70
MAX_MODELS = 15
BLUE, ORANGE = "#2b6ca3", "#d9651e"
# Matplotlib would typeset a name such as $a$.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def check_path(path: PathLike) -> str:
    """Return the format that the suffix names, or raise ValueError if no plot can be saved there."""
    target = Path(path).expanduser()
    kind = target.suffix[1:].lower()
    if kind not in FORMATS:
        endings = ", ".join(f".{name}" for name in FORMATS)
        raise ValueError(f"cannot save a plot as {visible(path)}: the name must end in one of {endings}")
    if not target.parent.is_dir():
        raise ValueError(f"cannot save a plot as {visible(path)}: the folder does not exist")
    return kind


def plot_selection(result: Fields, path: PathLike | None = None) -> Figure:
    """The best score by size, the variables that the best models share, and convergence."""
    models = result.ranking[:MAX_MODELS]
    names, membership = _membership(models)
    figure, upper, lower, side = _figure(len(names))
    label = criterion_label(result)
    title = f"{visible(result.target, 40)}: {result.size:,} of {counted(result.candidates, 'variable')}"
    figure.suptitle(f"{title}, {label} {score_label(result.score)}", fontweight="bold", **LITERAL)

    _draw_sizes(upper, result)
    _draw_history(lower, result)
    for axes in (upper, lower):
        axes.set_ylabel(label, **LITERAL)
        axes.ticklabel_format(axis="y", useOffset=False)

    side.set_title("Variables in the best models")
    if names:
        _draw_grid(side, 0.75 * membership, names)
        deltas = result.top["delta"][: len(models)]
        if is_information(result.criterion):
            side.set_xticks(deltas.index + 0.5, [f"{delta:.1f}" for delta in deltas], fontsize=8)
        else:
            side.set_xticks(deltas.index + 0.5, [f"{delta:.3g}" for delta in deltas], fontsize=8, rotation=45)
        side.set_xlabel(f"models, best first: distance in {label}", **LITERAL)
    else:
        _say(side, "The intercept alone")
    return _finish(figure, path)


def plot_sweep(
    histories: pd.DataFrame, frequency: pd.DataFrame, criterion: str, path: PathLike | None = None
) -> Figure:
    """Convergence by method, and how often each method chose each variable.

    `histories` has a row for each improvement of each run: method, seed, evaluations and score.
    `frequency` has a row for each input column, and for each method the share of runs that chose it.
    """
    chosen = frequency[frequency.max(axis=1) > 0]
    shown = chosen.iloc[np.argsort(-chosen.mean(axis=1).to_numpy(), kind="stable")[:MAX_ROWS]]
    figure, upper, lower, side = _figure(len(shown))
    _draw_runs(upper, lower, histories[np.isfinite(histories["score"])], criterion)

    side.set_title("Share of runs that chose each variable")
    if shown.empty:
        _say(side, "Every run chose the intercept alone")
        return _finish(figure, path)
    shares = shown.to_numpy(float)
    _draw_grid(side, 0.85 * shares, [column_label(name, 36) for name in shown.index])
    methods = [visible(method, 24) for method in shown.columns]
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len("".join(methods)) > 24 else {}
    side.set_xticks(np.arange(len(methods)) + 0.5, methods, **slant, **LITERAL)
    for row, column in np.argwhere(shares > 0):
        share = shares[row, column]
        text = "<1%" if share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
        colour = "white" if share > 0.65 else "black"
        side.text(column + 0.5, row + 0.55, text, ha="center", va="center", fontsize=7.5, color=colour)
    if len(chosen) > len(shown):
        side.set_xlabel(f"the {len(shown)} most chosen; {len(chosen) - len(shown):,} more were chosen too")
    return _finish(figure, path)


def _figure(rows: int) -> tuple[Figure, Axes, Axes, Axes]:
    """Two panels for curves, beside one that grows to hold `rows` names."""
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    layout = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.1)
    figure = Figure(figsize=(11, max(6.4, 1.5 + 0.15 * rows)), layout=layout)
    axes = figure.subplot_mosaic("us;ls", width_ratios=[1.15, 1])
    for curves in (axes["u"], axes["l"]):
        curves.spines[["top", "right"]].set_visible(False)
        curves.grid(alpha=0.25)
    return figure, axes["u"], axes["l"], axes["s"]


def _finish(figure: Figure, path: PathLike | None) -> Figure:
    # A notebook learns to show figures only once pyplot has made one.
    vars(figure)["_repr_png_"] = partial(_render, figure, "png", 100)
    if path is not None:
        write_atomically(path, _render(figure, check_path(path), 150))
    return figure


def _render(figure: Figure, kind: str, dpi: int) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=dpi)
    return buffer.getvalue()


def _say(axes: Axes, message: str) -> None:
    axes.text(0.5, 0.5, message, ha="center", va="center", color="0.4", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def _draw_sizes(axes: Axes, result: Fields) -> None:
    from matplotlib.ticker import MaxNLocator

    seen = result.by_size[np.isfinite(result.by_size["score"])]
    axes.plot(seen["size"], seen["score"], "o-", color=BLUE, markersize=4 if len(seen) < 40 else 2)
    axes.plot(result.size, result.score, "o", color=ORANGE, markersize=8, label="chosen")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.set(title="Best score seen at each size", xlabel="variables")
    # The first variables gain so much that on their scale the sizes near the best would look alike.
    distances = (seen["score"] - result.score).abs()
    nearest = distances.nsmallest(min(6, len(distances) // 2 + 2))
    reach = max([20.0 if is_information(result.criterion) else 0.0, *nearest])
    if 0 < 2 * reach < distances.max():
        worse = entry(result.criterion).sign
        axes.set_ylim(*sorted([result.score - 0.08 * worse * reach, result.score + 1.1 * worse * reach]))
        beyond = seen["size"][distances > 1.1 * reach]
        edge, arrow = (0.985, "^") if worse > 0 else (0.015, "v")
        style: dict[str, Any] = {"color": "0.55", "markersize": 4, "transform": axes.get_xaxis_transform()}
        axes.plot(beyond, [edge] * len(beyond), arrow, label="off the scale", **style)
    axes.legend(loc="best")


def _draw_history(axes: Axes, result: Fields) -> None:
    steps = result.history[np.isfinite(result.history["score"])]
    effort = np.maximum([*steps["evaluations"], result.evaluations], 1)
    scores = [*steps["score"], result.score]
    marked = list(range(len(steps))) or None
    axes.step(effort, scores, "o-", where="post", color=BLUE, markersize=3, markevery=marked)
    _effort_axis(axes, effort.min(), effort.max())
    axes.set_title(f"Convergence ({visible(result.method, 40)})", **LITERAL)


def _effort_axis(axes: Axes, least: float, most: float) -> None:
    from matplotlib.ticker import EngFormatter, MaxNLocator

    if most > 30 * least:
        axes.set_xscale("log")
    else:
        axes.set_xlim(0, 1.04 * most)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("subsets scored")


def _membership(models: Sequence[Subset]) -> tuple[list[str], np.ndarray]:
    """Row labels, and which of the models hold each row. The best model's variables come first."""
    counts = Counter(name for model in models for name in model.selected)
    members = [set(model.selected) for model in models]
    names = sorted(counts, key=lambda name: (name not in members[0], -counts[name]))
    labels = [column_label(name, 36) for name in names]
    held = np.array([[name in model for model in members] for name in names], float)
    shared = sum(count == len(models) for count in counts.values())
    if len(labels) > MAX_ROWS and shared > 1:
        labels, held = [f"({shared:,} in every model)", *labels[shared:]], held[shared - 1 :]
    if len(labels) > MAX_ROWS:
        last = MAX_ROWS - 1
        labels = [*labels[:last], f"({len(labels) - last:,} more)"]
        held = np.vstack([held[:last], held[last:].mean(axis=0)])
    return labels, held


def _draw_grid(axes: Axes, shades: np.ndarray, names: Sequence[str]) -> None:
    axes.pcolormesh(shades, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
    axes.set_yticks(np.arange(len(names)) + 0.5, names, fontsize=9 if len(names) < 25 else 8, **LITERAL)
    axes.invert_yaxis()
    # A few rows or columns would otherwise stretch into slabs.
    if len(names) < 10:
        axes.set_box_aspect(0.12 * len(names))
        axes.set_anchor("N")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _draw_runs(distance: Axes, success: Axes, histories: pd.DataFrame, criterion: str) -> None:
    from matplotlib.ticker import PercentFormatter, StrMethodFormatter

    if histories.empty:
        for axes in (distance, success):
            _say(axes, "No run has a score")
        return
    best = histories["score"].max() if entry(criterion).sign < 0 else histories["score"].min()
    gaps = (histories["score"] - best).abs()
    runs = histories.assign(
        gap=gaps.where(gaps > TIED_AS_REPORTED * abs(best), 0),
        evaluations=histories["evaluations"].clip(lower=1),
    )
    least, most = runs["evaluations"].min(), 1.3 * runs["evaluations"].max()
    grid = np.geomspace(least, most, 200)
    for index, (method, rows) in enumerate(runs.groupby("method", sort=False, observed=True)):
        table = _gaps_on(grid, rows)
        quartiles = np.quantile(table, [0.25, 0.5, 0.75], axis=0, method="nearest")
        low, median, high = np.where(np.isfinite(quartiles), quartiles, np.nan)
        style: dict[str, Any] = {"color": f"C{index}", "linestyle": ("-", "--", "-.")[index % 3]}
        label = f"{visible(method, 24)} ({counted(len(table), 'run')})"
        distance.step(grid, median, where="post", **style)
        distance.fill_between(grid, low, high, step="post", color=style["color"], alpha=0.15, linewidth=0)
        success.step(grid, (table == 0).mean(axis=0), where="post", label=label, **style)

    # The last small gains matter as much as the first large ones, and zero must have a place.
    widest = runs["gap"].max() or 1.0
    linear_part = 10 ** np.floor(np.log10(widest) - 3)
    distance.set_yscale("symlog", linthresh=linear_part)
    distance.set_ylim(-0.15 * linear_part, 1.3 * widest)
    distance.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    name = visible(entry(criterion).label or criterion, 24)
    distance.set_title(f"Distance from the best {name}, {score_label(best)}", **LITERAL)
    distance.set_ylabel("median and quartiles of the runs")
    success.set(title="Runs that have reached the best", ylim=(-0.03, 1.03))
    success.yaxis.set_major_formatter(PercentFormatter(1))
    for text in success.legend(loc="upper left", fontsize=8).get_texts():
        text.set(**LITERAL)
    for axes in (distance, success):
        _effort_axis(axes, least, most)
    distance.set_xlim(success.get_xlim())


def _gaps_on(grid: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    """Each run's distance from the best at each effort in `grid`; inf before its first score."""
    run, seeds = pd.factorize(rows["seed"])
    table = np.full((len(seeds), len(grid)), np.inf)
    np.minimum.at(table, (run, np.searchsorted(grid, rows["evaluations"])), rows["gap"].to_numpy())
    return np.minimum.accumulate(table, axis=1)
