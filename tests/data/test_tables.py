import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from jaxsel.data import limits
from jaxsel.data.tables import prepare


def candidates(design):
    return [design.variable_name(v) for v in np.flatnonzero(~design.barred)]


def test_hitters_gives_the_coefficients_that_r_does(data):
    table = pd.read_csv(data / "regression/hitters.csv")
    chosen = ["AtBat", "Hits", "Walks", "CAtBat", "CRuns", "CRBI", "CWalks", "Division", "PutOuts", "Assists"]
    design = prepare(table.drop(columns="Salary"), table["Salary"], include=chosen)
    x = np.column_stack([np.ones(263), design.x[:, design.forced[design.group_index]]])
    coefficients = np.linalg.lstsq(x, design.y)[0]
    assert coefficients[[0, 8]] == pytest.approx([162.535442, -112.380057], abs=1e-6)
    assert design.set_aside == {"Player": "an identifier"}
    assert design.notes == ("Left out 59 rows without a target.",)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_plain_array_is_not_copied_and_its_unusable_columns_are_barred(dtype, order):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.integers(0, 3, (2000, 1000)), dtype, order)
    X[:, 5] = 7
    X[:, 6] = np.arange(2000) == 1234
    tracemalloc.start()
    design = prepare(X, rng.normal(size=2000), exclude=[9], include=2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert design.x is X and peak < X.size / 4
    assert np.flatnonzero(design.barred).tolist() == [5, 9]
    assert np.flatnonzero(design.forced).tolist() == [2]
    assert design.set_aside == {5: "constant"}


def test_the_array_path_imports_neither_jax_nor_the_file_readers():
    # A bare stand-in for the top package, whose own imports are not this layer's.
    script = """
import sys, types
sys.modules["jaxsel"] = top = types.ModuleType("jaxsel")
top.__path__ = [sys.argv[1]]
import jaxsel.data.encoding, jaxsel.io.examples, jaxsel.io.files, jaxsel.data.tables
jaxsel.data.tables.prepare([[1], [2], [4]], [1, 2, 3])
print({"jax", "clevercsv", "chardet", "openpyxl", "polars", "sklearn"} & sys.modules.keys())
"""
    command = [sys.executable, "-c", script, sys.modules["jaxsel"].__path__[0]]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"


def test_categories_are_coded_against_the_first_level(frame, y):
    design = prepare(frame, y)
    assert np.array_equal(design.x[:, 1:3], pd.get_dummies(frame["region"], drop_first=True))
    assert design.group_index.tolist() == design.source.tolist() == [0, 1, 1, 2, 3]
    assert design.levels == {1: "north", 2: "west"}
    frame["region"] = pd.Categorical(frame["region"], ["south", "west", "north", "east"])
    assert prepare(frame, y).categories == {1: ("west", "north", "east")}


def test_numeric_codes_become_categories_on_request(y):
    X = np.column_stack([y**2, [10, 2, 1, np.nan] * 15])
    design = prepare(X, y, categorical=1)
    assert design.categories == {1: (1, 2, 10, None)}
    assert design.x[:4, 1:].tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 1]]
    assert "missing in 15 rows" in design.notes[0]


def test_every_container_gives_the_same_design(frame, y):
    import jax.numpy as jnp

    frame["flag"] = frame["age"] > 0
    expected = prepare(frame, y).x
    for X in (
        frame.to_numpy().tolist(),
        frame.to_numpy(),
        frame.convert_dtypes(),
        frame.astype(str),
        frame.to_dict("list"),
    ):
        assert np.array_equal(prepare(X, y.tolist()).x, expected)
    for dtype, error in ((jnp.float32, 1e-6), (jnp.bfloat16, 1e-2)):
        assert prepare(jnp.asarray(expected, dtype), jnp.asarray(y)).x == pytest.approx(expected, rel=error)


def test_polars_frames_give_the_same_design(frame, y):
    polars = pytest.importorskip("polars")
    table = polars.from_pandas(frame).cast({"region": polars.Categorical})
    table = table.with_columns(day=polars.date(2024, 1, 1))
    design = prepare(table, polars.Series("outcome", y))
    assert np.array_equal(design.x, prepare(frame, y).x)
    assert (design.target, design.set_aside) == ("outcome", {"day": "dates or times"})


def test_columns_that_cannot_predict_are_set_aside_and_listed(frame, y):
    days = pd.date_range("2024-01-01", periods=60)
    frame = frame.assign(
        day=days,
        typed=days.strftime("%d/%m/%Y"),
        who=[f"p{i}" for i in range(60)],
        one=1.5,
        same="a",
        none=np.nan,
    )
    frame["Unnamed: 0"] = frame["year"] = range(60)
    design = prepare(frame, y)
    assert candidates(design) == ["age", "region", "height", "income", "year"]
    assert design.set_aside == {
        "day": "dates or times",
        "typed": "dates or times",
        "who": "an identifier",
        "one": "constant",
        "same": "constant",
        "none": "empty",
        "Unnamed: 0": "an identifier",
    }


def test_a_scale_with_an_open_end_is_categorical(frame, y):
    assert prepare(frame.assign(children=["0", "1", "2", "3+"] * 15), y).categories[4] == (
        "0",
        "1",
        "2",
        "3+",
    )


@pytest.mark.parametrize("values", [np.arange(60.0), [0, 1] * 30])
def test_a_stray_word_among_numbers_is_named(frame, y, values):
    frame["dose"] = pd.Series(values, dtype=object)
    frame.loc[41, "dose"] = "pending"
    with pytest.raises(ValueError, match="'dose' holds numbers, but data row 42 has 'pending'"):
        prepare(frame, y)
    assert candidates(prepare(frame, y, exclude="dose")) == ["age", "region", "height", "income"]


@pytest.mark.parametrize("form", ["{},5", "${}", "{} kg"])
def test_formatted_numbers_are_not_taken_for_an_identifier(frame, y, form):
    with pytest.raises(ValueError, match="'dose' holds numbers"):
        prepare(frame.assign(dose=[form.format(i) for i in range(60)]), y)


def test_a_group_is_one_variable_at_its_first_column(frame, y):
    frame["one"] = 1
    design = prepare(frame, y, groups={"means": ["INCOME", "age", "one"]}, include="means")
    assert candidates(design) == ["means", "region", "height"]
    assert np.array_equal(design.x[:, design.forced[design.group_index]], frame[["age", "income"]])
    assert design.support([0]).tolist() == [0, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": "heigth"}, "include= names 'heigth'.*did you mean 'height'"),
        ({"exclude": ["zzz"]}, "the columns are 'age', 'region'"),
        ({"include": "age", "exclude": "AGE"}, "both name 'age'"),
        ({"include": "one"}, r"'one', which is set aside \(constant\)"),
        ({"exclude": ["age", "region", "height", "income"]}, r"no column is left.*'one' \(constant\)"),
        ({"groups": {"a": ["age"], "b": ["age", "height"]}}, "'age' is in groups 'a' and 'b'"),
        ({"groups": [["age"]]}, "groups= must map"),
        ({"missing": "impute"}, "missing= must be"),
        ({"weights": [-1] * 60}, "data row 1 has -1"),
        ({"weights": [0] * 60}, "zero in every row"),
        ({"weights": [1, 2]}, "60 rows but weights= has 2"),
        ({"validation": range(60)}, "data row 3 has 2"),
        ({"validation": [True] * 60}, "holds out every row"),
        ({"validation": [False] * 60}, "holds out none"),
    ],
)
def test_a_bad_option_is_named(frame, y, options, message):
    with pytest.raises(ValueError, match=message):
        prepare(frame.assign(one=1), y, **options)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.empty((0, 2)), "no rows"),
        (np.empty((3, 0)), "no columns"),
        (np.ones(3), "reshape"),
        (np.ones((4, 2)), "4 rows but y has 3"),
        ([[1, 2], [3], [4, 5]], "differ in length"),
        ([[1, 2], [3, -np.inf], [4, 5]], "column 1 is infinite in data row 2"),
        (np.eye(3) * 1j, "complex"),
        (scipy.sparse.eye_array(3), "sparse"),
        ("table.csv", "not str"),
        (pd.DataFrame(np.eye(3), columns=["a", "b", "a"]), "more than one column is named 'a'"),
        (pd.DataFrame(np.eye(3), index=[2, 1, 0]), "different pandas indexes"),
        (np.broadcast_to(0.0, (3, limits.MAX_COLUMNS + 1)), "the limit is 2,000,000"),
        (np.broadcast_to(0.0, (limits.MAX_ROWS + 1, 2)), "the limit is 100,000,000"),
    ],
)
def test_a_bad_table_is_explained(X, message):
    with pytest.raises(ValueError, match=message):
        prepare(X, pd.Series([1.0, 2.0, 4.0]))


def test_too_many_levels_or_indicators_are_refused(monkeypatch):
    X, y = np.arange(9000).reshape(-1, 1), np.arange(9000.0)
    with pytest.raises(ValueError, match="3,000 levels and the limit is 2,000"):
        prepare(X % 3000, y, categorical=0, pool=False)
    monkeypatch.setattr(limits, "memory_limit", lambda: 1e8)
    with pytest.raises(ValueError, match=r"9,000 rows by 999 encoded columns.*exclude="):
        prepare(X % 1000, y, categorical=0)


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_rows_and_columns_only_permutes_the_design(frame, y, seed):
    rng = np.random.default_rng(seed)
    frame.loc[rng.choice(60, 3), "height"] = np.nan
    frame["grade"] = rng.choice(["a", "B", "c", None], 60)
    rows, columns = rng.permutation(60), rng.permutation(5)

    def cells(design):
        labels = [f"{design.inputs[i]} {design.levels.get(j)}" for j, i in enumerate(design.source)]
        return pd.DataFrame(design.x, design.y, labels).sort_index().sort_index(axis=1)

    assert cells(prepare(frame.iloc[rows, columns], y[rows])).equals(cells(prepare(frame, y)))


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "2000000"}),
        ("0::/slurm/job", {"slurm/memory.max": "2000000", "slurm/job/memory.max": "max"}),
        ("3:cpu:/\n2:memory:/docker/abc", {"memory/memory.limit_in_bytes": "2000000"}),
    ],
)
def test_a_containers_memory_limit_is_the_one_checked(monkeypatch, tmp_path, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(limits, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(limits, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(limits, "memory_limit", limits.memory_limit.__wrapped__)
    limits.check_memory(100, 1000)
    with pytest.raises(ValueError, match="that this process may use"):
        limits.check_memory(100, 2000)
