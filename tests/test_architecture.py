"""What docs/architecture.md says of the package is true."""

import ast
import inspect
import re
import subprocess
import sys
from dataclasses import fields
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pytest
import typer.main

import jaxsel
from jaxsel.arrays import pytree
from jaxsel.cli.commands import app
from jaxsel.models.catalogue import MODELS
from jaxsel.objective.catalogue import CRITERIA, Entry
from jaxsel.objective.criteria import Criterion
from jaxsel.options import Options
from jaxsel.search.catalogue import METHODS
from tests import oracles

ROOT = Path(__file__).parents[1]
TREES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts): ast.parse(file.read_text())
    for file in (ROOT / "jaxsel").rglob("[!_]*.py")
}


def imported(tree):
    """Those inside functions, and for type checkers alone, too."""
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    names = {node.module for node in nodes} | {f"{n.module}.{a.name}" for n in nodes for a in n.names}
    return names & TREES.keys()


def test_imports_run_one_way_between_layers_and_in_no_circle():
    table = (ROOT / "docs/architecture.md").read_text().split("\n## ")[0]
    rows = [line.split("|")[2] for line in table.splitlines() if line.startswith("| ")]
    depth = {name.strip("/"): at for at, row in enumerate(rows) for name in re.findall(r"`(.+?)`", row)}
    graph = {module: imported(tree) for module, tree in TREES.items()}
    for module, others in graph.items():
        assert not {other for other in others if depth[other.split(".")[1]] > depth[module.split(".")[1]]}
    assert len(list(TopologicalSorter(graph).static_order())) == len(TREES)


@pytest.mark.parametrize(
    ("names", "homes"),
    [
        (MODELS, ("jaxsel.models.",)),
        (METHODS.keys() - {"auto"}, ("jaxsel.search.",)),
        (CRITERIA.keys() - {"loss"}, ("jaxsel.objective.",)),
    ],
)
def test_a_name_is_spelt_only_in_its_own_folder(names, homes):
    for module, tree in TREES.items():
        strings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
        assert module.startswith(homes) or not strings & set(names), module


def test_the_layers_that_need_no_jax_import_none():
    light = [name for name in TREES if re.match(r"jaxsel\.(options|data|io|results|\w+\.catalogue)\b", name)]
    script = f"import sys, {', '.join(light)}; sys.exit('jax' in sys.modules)"
    assert len(light) > 30 and subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_every_option_reaches_the_library_the_estimator_the_command_line_and_the_manual():
    defaults = {option.name: option.default for option in fields(Options)}
    parameters = inspect.signature(jaxsel.select).parameters
    assert {name: parameters[name].default for name in list(parameters)[2:]} == defaults
    left_out = {"weights": None, "checkpoint": None, "progress": None}
    assert jaxsel.SubsetSelector().get_params() | left_out == defaults
    flags = {flag for p in typer.main.get_command(app).commands["select"].params for flag in p.opts}
    manual = (ROOT / "docs/interface.md").read_text()
    for name in defaults:
        assert f"--{name.replace('_', '-')}" in flags and f"`{name}`" in manual
        assert f"\n    {name}: " in jaxsel.select.__doc__


@pytree
class AdjustedShare(Criterion):
    def on_split(self, at, statistics, k, size):
        return 1 - statistics.loss[at] / (self.n[at] - k - 1) / 100


def test_a_new_criterion_for_which_higher_is_better_is_one_class_and_one_row(monkeypatch):
    monkeypatch.setitem(CRITERIA, "share", Entry(f"{__name__}:AdjustedShare", "share", sign=-1))
    (X, y), masks = oracles.problem(), oracles.all_masks(8)
    values = 1 - oracles.least_squares_losses(X, y, masks) / (119 - masks.sum(axis=1)) / 100
    best = jaxsel.select(X, y, criterion="share")
    np.testing.assert_allclose(best.top["score"], np.sort(values)[:-11:-1])
    assert (best.variables["drop_cost"] > 0).all() and (best.variables["drop_cost"] < 0.2).all()
    assert jaxsel.select(X, y, criterion="share", method="tabu", stop_at=0.9).stopped == "stop_at"


def test_a_new_information_criterion_is_one_row(monkeypatch):
    hannan_quinn = Entry(CRITERIA["aic"].source, "HQC", lambda n: 2 * np.log(np.log(n)))
    monkeypatch.setitem(CRITERIA, "hqc", hannan_quinn)
    X, y = oracles.problem()
    extra = 2 * np.log(np.log(120)) - 2
    scores = [oracles.score(X, y, mask) + extra * (mask.sum() + 1) for mask in oracles.all_masks(8)]
    best = jaxsel.select(X, y, criterion="hqc")
    np.testing.assert_allclose(best.top["score"], np.sort(scores)[:10])
    assert best.optimal and "weight" in best.top and "\nHQC " in str(best)
