import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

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


def test_a_damaged_entry_in_the_compilation_cache_is_rebuilt(tmp_path):
    command = [
        sys.executable,
        "-m",
        "jaxsel",
        "select",
        "--example",
        "diabetes",
        "--method",
        "forward",
        "--json",
    ]
    variables = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    first = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    entry = max(tmp_path.iterdir(), key=lambda file: file.stat().st_size)
    size = entry.stat().st_size
    entry.write_bytes(entry.read_bytes()[:100])
    second = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    assert json.loads(second.stdout)["score"] == json.loads(first.stdout)["score"]
    assert entry.stat().st_size > size / 2 and "cache" not in second.stderr


def test_new_rows_with_gaps_and_codes_that_look_like_numbers_all_get_a_prediction(run, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.normal(size=120), "code": np.resize(["1.1", "1.10", "none", "other"], 120)}
    )
    table["y"] = table["x"] + 10 * (table["code"] == "1.10") + 0.01 * rng.normal(size=120)
    table.to_csv("fit.csv", index=False)
    (tmp_path / "new.csv").write_text("X;Code\n0;1.1\n0;1.10\n;1.10\n0;7.5\n")
    assert run("select fit.csv --target y --out best.json")[0] == 0
    status, out, err = run("predict best.json new.csv")
    expected = [0, 10, 10 + table["x"].mean(), 2.5]
    assert (status, pd.read_csv(io.StringIO(out))["prediction"].tolist()) == (
        0,
        pytest.approx(expected, abs=0.01),
    )
    assert err.startswith("jaxsel: warning: A gap") and "2 of 4 rows" in err and err.count("\n") == 1


def test_all_prints_every_level_and_the_new_options_are_flags(run):
    rng = np.random.default_rng(0)
    shop = np.append(np.arange(598) % 15, [15, 15])
    table = pd.DataFrame({"shop": [f"s{i}" for i in shop], "y": shop + rng.normal(size=600), "w": 200})
    table.to_csv("shops.csv", index=False)
    line = "select shops.csv --target y --weights w"
    assert "--weight-kind frequency or --weight-kind relative" in run(line)[2]
    shown = [
        run(f"{line} --weight-kind relative {more}")[1].count("  shop s")
        for more in ("", "--all", "--all --no-pool")
    ]
    assert shown == [11, 15, 16]


@pytest.mark.parametrize(
    ("name", "target"), [("classification/credit.csv.gz", "Status"), ("regression/ames.csv.gz", "Sale_Price")]
)
def test_a_fold_of_a_real_table_needs_no_option_and_every_row_gets_a_prediction(run, data, name, target):
    table = pd.read_csv(data / name, dtype=str, keep_default_na=False)
    held = table.index % 5 == 0
    table[~held].to_csv("fit.csv", index=False)
    table[held].to_csv("new.csv", index=False)
    assert run(f"select fit.csv --target {target} --out best.json")[0] == 0
    predicted, actual = (
        pd.read_csv(io.StringIO(run("predict best.json new.csv")[1])).iloc[:, -1],
        table[target][held],
    )
    if target == "Status":
        assert roc_auc_score(actual == "good", predicted) > 0.8
    else:
        assert r2_score(actual.astype(float), predicted) > 0.7
