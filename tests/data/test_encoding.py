import json
import pickle

import numpy as np
import pandas as pd
import pytest

from jaxsel.data.encoding import Encoding
from jaxsel.data.tables import prepare


@pytest.fixture
def encoding(frame, y):
    return Encoding.of(prepare(frame, y), np.array([1, 2, 4]))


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
        assert np.array_equal(encoding.matrix(X), expected)


def test_an_arrays_columns_are_named_by_number(y):
    X = np.random.default_rng(0).normal(size=(60, 5))
    encoding = Encoding.of(prepare(X, y), [1, 4])
    assert encoding.names == [1, 4]
    for new in (X, X[:, [1, 4]], pd.DataFrame(X).iloc[:, ::-1]):
        assert np.array_equal(encoding.matrix(new), X[:, [1, 4]])
    with pytest.raises(ValueError, match="has 3 columns; pass all 5"):
        encoding.matrix(X[:, :3])


def test_the_empty_subset_has_a_row_for_each_row(frame, y):
    assert Encoding.of(prepare(frame, y), []).matrix(frame).shape == (60, 0)


@pytest.mark.parametrize("codes", [[2, 1, None], [2.0, 1.0, np.nan], ["2", " 1.0", "NA"]])
def test_levels_match_however_a_later_file_types_them(y, codes):
    design = prepare(pd.DataFrame({"race": [1, 2, None] * 20}), y, categorical="race")
    encoding = Encoding.of(design, [0, 1])
    assert encoding.names == ["race 2", "race (missing)"]
    assert encoding.matrix(pd.DataFrame({"race": codes})).tolist() == [[1, 0], [0, 0], [0, 1]]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("region", "south", "'region' has 'south' in data row 8, a level that the search never saw"),
        ("region", None, "'region' has no value in data row 8"),
        ("income", np.nan, "'income' has no value in data row 8"),
        ("income", "high", "'income' has 'high' in data row 8"),
    ],
)
def test_a_cell_that_cannot_be_encoded_is_named(encoding, frame, column, cell, message):
    frame = frame.astype(object)
    frame.loc[7, column] = cell
    with pytest.raises(ValueError, match=message):
        encoding.matrix(frame)


def test_an_absent_column_is_named(encoding, frame):
    with pytest.raises(ValueError, match="lacks the selected column 'income'; did you mean 'incomes'"):
        encoding.matrix(frame.rename(columns={"income": "incomes"}))


def test_it_survives_json_and_pickle(encoding):
    assert Encoding.from_dict(json.loads(json.dumps(encoding.to_dict()))) == encoding
    assert pickle.loads(pickle.dumps(encoding)) == encoding
    with pytest.raises(ValueError, match="damaged"):
        Encoding.from_dict(encoding.to_dict() | {"columns": [[0, 9]]})
