import json
import pickle

import numpy as np
import pandas as pd
import pytest

from jaxsel.data.encoding import Encoding
from jaxsel.data.tables import prepare


def encode(design, columns):
    return Encoding.of(design, columns, design.x[:, columns].mean(axis=0))


def matrix(encoding, X):
    return np.column_stack([encoding.combine(X, unit) for unit in np.eye(len(encoding.columns))])


@pytest.fixture
def encoding(frame, y):
    return encode(prepare(frame, y), np.array([1, 2, 4]))


def test_the_chosen_columns_come_from_any_layout_of_the_table(encoding, frame):
    expected = np.column_stack([frame["region"] == "north", frame["region"] == "west", frame["income"]])
    assert encoding.names == ["region north", "region west", "income"]
    selected = frame[["region", "income"]]
    for X in (
        frame,
        frame.iloc[:, ::-1],
        selected.rename(columns=str.upper),
        frame.to_numpy(),
        selected.to_numpy().tolist(),
    ):
        assert np.array_equal(matrix(encoding, X), expected)


def test_an_arrays_columns_are_named_by_number(y):
    X = np.random.default_rng(0).normal(size=(60, 5))
    encoding = encode(prepare(X, y), [1, 4])
    assert encoding.names == [1, 4]
    for new in (X, X[:, [1, 4]], pd.DataFrame(X).iloc[:, ::-1]):
        assert np.array_equal(matrix(encoding, new), X[:, [1, 4]])
    with pytest.raises(ValueError, match="has 3 columns; pass all 5"):
        matrix(encoding, X[:, :3])


def test_the_empty_subset_has_a_row_for_each_row(frame, y):
    assert encode(prepare(frame, y), []).combine(frame, np.zeros(0)).tolist() == [0] * 60


@pytest.mark.filterwarnings("ignore:A gap")
@pytest.mark.parametrize("codes", [[2, 1, None], [2.0, 1.0, np.nan], ["2", " 1.0", "NA"]])
def test_levels_match_however_a_later_file_types_them(y, codes):
    design = prepare(pd.DataFrame({"race": [1, 2, None] * 20}), y, categorical="race")
    encoding = encode(design, [0, 1])
    assert encoding.names == ["race 2", "race (missing)"]
    assert matrix(encoding, pd.DataFrame({"race": codes})).tolist() == [[1, 0], [0, 0], [0, 1]]


@pytest.mark.parametrize("cell", ["high", np.inf])
def test_a_cell_that_is_no_number_is_named(encoding, frame, cell):
    frame = frame.astype(object)
    frame.loc[7, "income"] = cell
    with pytest.raises(ValueError, match=f"'income' has {cell!r} in data row 8"):
        matrix(encoding, frame)


def test_gaps_and_unseen_levels_get_the_mean_effect_and_one_warning(encoding, frame):
    coefficients, new = np.array([3.0, 9.0, 2.0]), frame[:4].astype(object)
    new["region"], new["income"] = ["south", None, "WEST", "east"], [1.0, np.nan, 1.0, "n/a"]
    with pytest.warns(UserWarning, match="'region', 'income' affects 3 of 4 rows") as caught:
        combined = encoding.combine(new, coefficients)
    income = 2 * frame["income"].mean()
    assert combined == pytest.approx([4 + 2, 4 + income, 9 + 2, income])
    assert len(caught) == 1


@pytest.mark.parametrize("gaps", [2, 9])
def test_the_training_table_is_encoded_as_it_was_fitted(gaps):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.exponential(size=1000), "few": rng.choice(["a", "b"], 1000)})
    X["many"] = X["few"]
    X.loc[:gaps, "x"], X.loc[20:22, "few"], X.loc[30:37, "many"] = np.nan, ["c", None, "d"], list("cdefghij")
    design = prepare(X, rng.normal(size=1000))
    encoding = encode(design, np.arange(design.x.shape[1]))
    assert Encoding.from_dict(json.loads(json.dumps(encoding.to_dict()))) == encoding
    with pytest.warns(UserWarning, match=f"affects {gaps + 2} of"):
        assert np.array_equal(matrix(encoding, X), design.x)


def test_no_two_labels_are_equal(frame, y):
    frame["region west"], frame["region west (level)"] = frame["age"] ** 2, frame["age"] ** 3
    names = encode(prepare(frame, y), [1, 2, 5, 6]).names
    assert names == ["region north", "region west (level) (level)", "region west", "region west (level)"]


def test_an_absent_column_is_named(encoding, frame):
    with pytest.raises(ValueError, match="lacks the selected column 'income'; did you mean 'incomes'"):
        matrix(encoding, frame.rename(columns={"income": "incomes"}))


def test_it_survives_json_and_pickle(encoding):
    assert Encoding.from_dict(json.loads(json.dumps(encoding.to_dict()))) == encoding
    assert pickle.loads(pickle.dumps(encoding)) == encoding
    with pytest.raises(ValueError, match="damaged"):
        Encoding.from_dict(encoding.to_dict() | {"columns": [[0, 9]]})
