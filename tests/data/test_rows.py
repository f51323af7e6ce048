import numpy as np
import pandas as pd
import pytest

from jaxsel.data.names import Caution
from jaxsel.data.rows import constant_columns, hold_out
from jaxsel.data.tables import prepare


@pytest.mark.parametrize("order", ["C", "F"])
def test_gaps_are_filled_with_the_median_and_marked_from_five_on(y, order):
    X = np.asarray(np.random.default_rng(0).normal(size=(60, 4)), order=order)
    X[:4, 0] = X[3:8, 2] = np.nan
    before, design = X.copy(), prepare(X, y)
    filled = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    np.testing.assert_allclose(design.x, np.insert(filled, 3, np.isnan(X[:, 2]), axis=1))
    assert design.group_index.tolist() == [0, 1, 2, 2, 3]
    assert design.notes[0].startswith("Filled 9 gaps in 2, 0 with")
    assert np.array_equal(X, before, equal_nan=True)


def test_the_median_is_that_of_the_training_rows(frame, y):
    frame.loc[::7, "age"] = np.nan
    whole = prepare(frame, y)
    for design in (prepare(frame, y, validation=np.arange(60) > 30), hold_out(whole, 0.5, 0)):
        assert design.x[::7, 0] == pytest.approx(frame["age"][~design.validation].median())
    assert whole.x[0, 0] == pytest.approx(frame["age"].median())


def test_a_column_of_one_value_and_gaps_is_constant_unless_they_are_marked(frame, y):
    design = prepare(frame.assign(few=[np.nan] + [1] * 59, many=[np.nan, 1] * 30), y)
    assert design.set_aside == {"few": "constant"}


def test_incomplete_rows_or_columns_are_dropped_on_request(frame, y):
    frame.loc[:19, "height"] = frame.loc[59, "age"] = np.nan
    design = prepare(frame, y, missing="drop-rows")
    assert np.array_equal(design.y, y[20:59])
    assert design.notes == ("Left out 21 rows with a missing value in 'height', 'age'.",)
    design = prepare(frame, y, missing="drop-columns")
    assert len(design.y) == 60
    assert design.set_aside == {"age": "missing in 1 row", "height": "missing in 20 rows"}
    frame.loc[20:, "income"] = np.nan
    with pytest.raises(ValueError, match="every row lacks a value in 'income'"):
        prepare(frame, y, missing="drop-rows")


def test_the_full_crime_table_loses_only_the_rows_without_a_target(data):
    X = pd.read_csv(data / "crime/communities_crime_unnormalized.csv.gz")
    y = X.pop("burglaries")
    design = prepare(X, y)
    assert len(design.y) == 2215 - 3
    assert design.set_aside["communityname"] == "an identifier"


def test_an_id_stays_an_identifier_when_one_is_missing(frame, y):
    assert prepare(frame.assign(id=[*range(59), np.nan]), y).set_aside == {"id": "an identifier"}


@pytest.mark.parametrize("seed", range(8))
def test_integer_weights_decide_as_repeated_rows_do(frame, y, seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 5, 60)
    frame["who"] = [f"p{i}" for i in range(60)]
    frame["rare"] = np.where(weights == 0, 1.0, 0.0)
    frame.loc[weights == 0, "region"] = "abroad"
    frame.loc[rng.choice(60, 6, replace=False), "age"] = np.nan
    rows = np.repeat(np.arange(60), weights)
    weighted, repeated = prepare(frame, y, weights=weights), prepare(frame.iloc[rows], y[rows])
    assert weighted.set_aside == repeated.set_aside == {"who": "an identifier", "rare": "constant"}
    assert np.array_equal(np.repeat(weighted.x, weighted.weights.astype(int), axis=0), repeated.x)


@pytest.mark.parametrize(
    ("weights", "kind", "expected"),
    [
        ([1, 4], "auto", [1, 4]),
        ([1, 4], "relative", [0.4, 1.6]),
        ([0.01, 0.04], "auto", [0.4, 1.6]),
        ([0.5, 2], "frequency", [0.5, 2]),
        ([100, 400], "frequency", [100, 400]),
        ([4e307, 16e307], "relative", [0.4, 1.6]),
    ],
)
def test_weights_are_frequencies_or_are_scaled_to_a_mean_of_one(frame, y, weights, kind, expected):
    assert prepare(frame, y, weights=weights * 30, weight_kind=kind).weights == pytest.approx(expected * 30)


def test_large_whole_weights_are_counts_only_where_rows_could_be_equal(frame, y):
    weights, died, numbers = [50, 400] * 30, y > 0, ["age", "height", "income"]
    design = prepare(frame, died, weights=weights, exclude=numbers)
    assert design.weights.sum() == 13_500 and isinstance(design.notes[-1], Caution)
    for job in ({"y": died}, {"y": y, "exclude": numbers}):
        with pytest.raises(ValueError, match=r"mean of 225.*weight_kind="):
            prepare(frame, weights=weights, **job)


def test_what_varies_only_in_the_validation_rows_is_reported(frame, y):
    held_out = np.arange(60) >= 50
    frame["late"] = held_out
    frame.loc[55, "region"] = "abroad"
    design = prepare(frame, y, validation=held_out)
    assert design.set_aside == {"late": "constant in the training rows"}
    assert design.barred.tolist() == [False] * 4 + [True]
    assert "'region' has 'abroad' only in the validation rows" in design.notes[0]
    with pytest.raises(ValueError, match="'late', which is constant in the training rows"):
        prepare(frame, y, validation=held_out, include="late")


def test_a_drawn_fraction_keeps_the_share_of_each_class_and_follows_the_seed(frame):
    labels = np.array(["a"] * 50 + ["b"] * 10)
    design = prepare(frame, labels)
    drawn = [hold_out(design, 0.3, seed).validation for seed in (0, 0, 1)]
    assert [(mask[:50].sum(), mask[50:].sum()) for mask in drawn] == [(15, 3)] * 3
    assert np.array_equal(drawn[0], drawn[1]) and not np.array_equal(drawn[0], drawn[2])
    assert np.array_equal(hold_out(prepare(frame, labels, positive="a"), 0.3, 0).validation, drawn[0])


def test_a_class_of_one_row_stays_in_the_training_rows(frame):
    assert not hold_out(prepare(frame, [0] * 59 + [1]), 0.9, 0).validation[59]


@pytest.mark.parametrize(
    ("fraction", "message"),
    [(1.0, "between 0 and 1"), ("half", "not 'half'"), (0.001, "0 of 60"), (0.99, "59 of 60")],
)
def test_a_fraction_must_leave_rows_on_both_sides(frame, y, fraction, message):
    with pytest.raises(ValueError, match=message):
        hold_out(prepare(frame, y), fraction, 0)


@pytest.mark.parametrize("seed", range(5))
def test_constant_columns_are_those_without_a_range(seed):
    rng = np.random.default_rng(seed)
    x = (rng.random((300, 200)) < 0.004).astype(float)
    rows = np.flatnonzero(rng.random(300) < 0.8)
    assert np.array_equal(constant_columns(x, rows), np.flatnonzero(np.ptp(x[rows], axis=0) == 0))
