import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import jaxsel
from jaxsel.cli import main
from tests import oracles


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    X, y = oracles.table()
    X.assign(y=y, fold=np.resize(["fit", "check"], 120)).rename(columns={"b": "=1+1"}).to_csv(
        tmp_path / "t.csv", index=False
    )
    monkeypatch.chdir(tmp_path)

    def command(line, *more):
        monkeypatch.setattr(sys, "argv", ["jaxsel", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code or 0, *capsys.readouterr()

    return command


def test_json_is_the_librarys_result_and_nothing_else(run):
    status, out, err = run(
        "select t.csv --target Y --validation fold=check --size 2:4 --include c --exclude a,e --json"
    )
    X, y = oracles.table()
    expected = jaxsel.select(
        X, y, validation=np.arange(120) % 2 == 1, size=(2, 4), include="c", exclude=["a", "e"]
    )
    assert (status, err) == (0, "")
    assert json.loads(out)["score"] == pytest.approx(expected.score)
    assert json.loads(out)["support"] == expected.support.tolist()


def test_a_saved_result_predicts_a_new_file(run, tmp_path):
    assert "=1+1" in run("select t.csv --target y --exclude fold --out best.json --plot best.svg")[1]
    X, y = oracles.table()
    predictions = pd.read_csv(io.StringIO(run("predict best.json t.csv")[1]))
    np.testing.assert_allclose(predictions["prediction"], jaxsel.select(X, y).predict(X))
    assert "<svg" in (tmp_path / "best.svg").read_text()


def test_a_sweep_writes_tables_in_which_names_stay_text(run, tmp_path):
    status, out, _ = run("sweep t.csv --target y --exclude fold --seeds 3:6 --methods auto --out runs --json")
    assert (status, [row["seed"] for row in json.loads(out)["runs"]]) == (0, [3, 4, 5])
    assert "'=1+1,1.0" in (tmp_path / "runs" / "frequency.csv").read_text()


def test_the_example_needs_no_file(run):
    # The best subset by BIC in Efron and others' data: sex, bmi, map, hdl and ltg.
    assert json.loads(run("select --example diabetes --json")[1])["selected"] == [
        "sex",
        "bmi",
        "bp",
        "s3",
        "s5",
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("select t.csv", "give --target"),
        ("select nowhere.csv --target y", "nowhere.csv"),
        ("select t.csv --target color", "colour"),
        ("select t.csv --target y --size many", "--size"),
        ("select t.csv --target y --criterion loss", "--size or --validation"),
        ("select t.csv --target y --seed one", "--seed"),
        ("select t.csv --target y --colour", "--colour"),
        ("select t.csv --target y --device cuda:99", "--device cuda:99"),
        ("select t.csv --target y --out t.csv", "named twice"),
        ("select t.csv --target y --out nowhere/best.json", "folder"),
        ("select t.csv --target y --plot best.xyz", "xyz"),
        ("select t.csv --target y --exclude size=3", "'size=3'"),
        ("select t.csv --target colour", "--positive"),
        ("sweep t.csv --target y --seeds lots", "--seeds"),
        ("predict t.csv t.csv", "not a jaxsel result"),
        ("predict nothing.json t.csv", "nothing.json"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, line, cause):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_help_imports_no_jax():
    reply = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "jaxsel", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in reply.stderr.splitlines()}
    assert "select" in reply.stdout and "typer" in imported
    assert not imported & {"jax", "pandas", "numpy"}


def test_the_crime_table_needs_no_option_for_its_gaps(run, data):
    line = "select --target burglaries --method forward --size 2 --json"
    assert json.loads(run(line, data / "crime/communities_crime_unnormalized.csv.gz")[1])["n"] == 2212


def test_a_workbook_with_an_exact_dependency_gives_no_redundant_column(run, data):
    best = json.loads(run("select --target Y1 --exclude Y2 --json", data / "untidy/ENB2012_data.xlsx")[1])
    assert best["optimal"] and {"X1", "X5", "X7"} <= set(best["selected"])
    assert not any({"X2", "X3", "X4"} <= set(row["selected"]) for row in best["top"])
