import numpy as np
import pandas as pd
import pytest

from jaxsel.data.rows import constant_columns, hold_out
from jaxsel.data.tables import prepare


@pytest.mark.parametrize("order", ["C", "F"])
def test_up_to_a_tenth_of_the_rows_are_left_out_for_missing_numbers(y, order):
    X = np.asarray(np.random.default_rng(0).normal(size=(60, 4)), order=order)
    X[:3, 0] = X[3:6, 2] = np.nan
    design = prepare(X, y)
    assert np.array_equal(design.x, X[6:]) and np.array_equal(design.y, y[6:])
    assert design.notes == ("Left out 6 rows with a missing value in 0, 2.",)
    assert np.array_equal(prepare(X, y, exclude=2).x, X[3:, [0, 1, 3]])


def test_more_missing_numbers_need_a_choice(frame, y):
    frame.loc[:19, "height"] = frame.loc[59, "age"] = np.nan
    with pytest.raises(
        ValueError, match=r"21 of 60 rows.*chiefly in 'height';.*drop-columns.*39 complete rows"
    ):
        prepare(frame, y)
    assert np.array_equal(prepare(frame, y, missing="drop-rows").y, y[20:59])
    design = prepare(frame, y, missing="drop-columns")
    assert len(design.y) == 60
    assert design.set_aside == {"age": "missing in 1 row", "height": "missing in 20 rows"}


def test_the_full_crime_table_is_one_step_from_a_design(data):
    X = pd.read_csv(data / "crime/communities_crime_unnormalized.csv.gz")
    y = X.pop("burglaries")
    with pytest.raises(ValueError, match='use missing="drop-columns"'):
        prepare(X, y)
    design = prepare(X, y, missing="drop-columns")
    assert len(design.y) == 2215 - 3
    assert design.set_aside["communityname"] == "an identifier"


@pytest.mark.parametrize("seed", range(8))
def test_integer_weights_decide_as_repeated_rows_do(frame, y, seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 5, 60)
    frame["who"] = [f"p{i}" for i in range(60)]
    frame["rare"] = np.where(weights == 0, 1.0, 0.0)
    frame.loc[weights == 0, "region"] = "abroad"
    frame.loc[rng.choice(60, 6, replace=False), "age"] = np.nan
    rows = np.repeat(np.arange(60), weights)
    if weights[frame["age"].isna()].sum() > weights.sum() / 10:
        with pytest.raises(ValueError, match="lack a value"):
            prepare(frame, y, weights=weights)
        return
    weighted, repeated = prepare(frame, y, weights=weights), prepare(frame.iloc[rows], y[rows])
    assert weighted.set_aside == repeated.set_aside == {"who": "an identifier", "rare": "constant"}
    assert np.array_equal(np.repeat(weighted.x, weighted.weights.astype(int), axis=0), repeated.x)


@pytest.mark.parametrize(
    ("weights", "noted"), [([1, 4], False), ([0.5, 1.5], False), ([0.01, 0.02], True), ([5e4, 7e4], True)]
)
def test_weights_that_are_plainly_not_counts_get_a_note(frame, y, weights, noted):
    assert any("mean of one" in note for note in prepare(frame, y, weights=weights * 30).notes) == noted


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
