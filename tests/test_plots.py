from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest

from jaxsel.results import plots
from tests.selections import AWKWARD, empty, linear, wide

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def rows(axes):
    return [label.get_text() for label in axes.get_yticklabels()]


def panel(figure, title):
    return next(axes for axes in figure.axes if axes.get_title().startswith(title))


def test_the_figure_shows_the_scores_and_variables_of_the_result():
    best = linear()
    figure = best.plot()
    curve, chosen = panel(figure, "Best score").lines[:2]
    assert curve.get_xydata().tolist() == best.by_size[["size", "score"]].to_numpy().tolist()
    assert chosen.get_xydata().tolist() == [[2, best.score]]
    assert panel(figure, "Convergence").lines[0].get_xydata()[-1].tolist() == [16, best.score]
    grid = panel(figure, "Variables")
    held = [[name in subset.selected for subset in best.ranking] for name in rows(grid)]
    assert set(rows(grid)[:2]) == {"area", "district"}
    assert (grid.collections[0].get_array() > 0).tolist() == held


def test_the_empty_model_with_no_history_shows_in_a_notebook():
    figure = replace(empty(), ranking=empty().ranking[:1], improvements=()).plot()
    assert panel(figure, "Variables").texts[0].get_text() == "The intercept alone"
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_too_many_variables_fold_those_that_every_model_holds():
    figure = wide([f"x{i}" for i in range(102)], 100).plot()
    assert rows(panel(figure, "Variables")) == ["(99 in every model)", "x99", "x100", "x101"]


def test_awkward_names_are_drawn_as_written(tmp_path):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        replace(wide([*AWKWARD, "z"], 6), target="$^$", criterion="$_$").plot(tmp_path / "best.SVG")
    drawing = (tmp_path / "best.SVG").read_text(encoding="utf-8")
    assert all(f">{name}<" in drawing for name in ["=1+1", "$a^$", "&lt;b&gt;", "größe", r"\x1b[2J\n"])


@pytest.mark.parametrize(
    ("name", "message"), [("a.docx", r"\.png, \.svg"), ("a", "must end in"), ("absent/a.png", "folder")]
)
def test_a_path_that_cannot_hold_a_plot_is_refused(tmp_path, name, message):
    with pytest.raises(ValueError, match=message):
        plots.check_path(tmp_path / name)


@pytest.mark.parametrize(("criterion", "sign"), [("bic", 1), ("accuracy", -1)])
def test_a_sweep_shows_the_share_of_runs_that_reached_the_best(criterion, sign):
    steps = [("jaya", seed, 10, 0.9) for seed in range(4)] + [("jaya", seed, 500, 0.5) for seed in range(3)]
    histories = pd.DataFrame(
        [*steps, ("ga", 0, 100, 0.7)], columns=["method", "seed", "evaluations", "score"]
    )
    frequency = pd.DataFrame({"jaya": [0.25, 0, 1], "ga": [0, 0, 1]}, ["rare", "never", "always"])
    figure = plots.plot_sweep(histories.assign(score=sign * histories["score"]), frequency, criterion)
    assert [line.get_ydata()[-1] for line in panel(figure, "Runs").lines] == [0.75, 0]
    jaya, ga = (line.get_ydata()[[0, -1]] for line in panel(figure, "Distance").lines)
    np.testing.assert_allclose([jaya, ga], [[0.4, 0], [np.nan, 0.2]])
    assert rows(panel(figure, "Share")) == ["always", "rare"]
    assert [text.get_text() for text in panel(figure, "Share").texts] == ["100%", "100%", "25%"]


def test_a_sweep_of_one_run_that_chose_nothing_is_saved(tmp_path):
    histories = pd.DataFrame({"method": ["jaya"], "seed": 0, "evaluations": 0, "score": 0.0})
    plots.plot_sweep(histories, pd.DataFrame({"jaya": [0.0]}), "aic", tmp_path / "sweep.pdf")
    assert (tmp_path / "sweep.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(("criterion", "worse"), [("bic", 1), ("accuracy", -0.001)])
def test_the_scale_shows_the_sizes_near_the_best(criterion, worse):
    best = replace(wide(list("abcdefghij"), 6), criterion=criterion)
    distances = [900, 500, 300, 90, 12, 3, 0, 2, 5, 9]
    sizes = tuple(best.sizes[0]._replace(score=100 + worse * d, size=k) for k, d in enumerate(distances))
    axes = panel(replace(best, sizes=sizes).plot(), "Best score")
    low, high = axes.get_ylim()
    assert all(low < subset.score < high for subset in sizes[5:])
    assert high - low < 30 * abs(worse)
    assert axes.lines[-1].get_xdata().tolist()[:4] == [0, 1, 2, 3]
