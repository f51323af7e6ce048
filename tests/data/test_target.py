import numpy as np
import pandas as pd
import pytest

from jaxsel.data.tables import prepare


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (-1, 1), (0.0, 1.0), ("0", "1")])
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
def test_two_labels_of_any_type_are_classes(frame, y, labels, container):
    design = prepare(frame, container([labels[int(value > 0)] for value in y]))
    assert design.classes == labels
    assert [type(label) for label in design.classes] == [type(label) for label in labels]
    assert np.array_equal(design.y, y > 0)


@pytest.mark.parametrize(
    ("labels", "positive", "classes"),
    [
        ([0, 1], "0", (1, 0)),
        ([True, False], "FALSE", (True, False)),
        (["No", "Yes"], "no", ("Yes", "No")),
        ([2.0, 0.0, 1.0], "2", ("not 2.0", 2.0)),
        (["b", "a", "c"], "b", ("not b", "b")),
    ],
)
def test_positive_is_set_against_the_rest(frame, labels, positive, classes):
    target = np.resize(labels, 60)
    design = prepare(frame, target, positive=positive, classify=True)
    assert design.classes == classes
    assert np.array_equal(design.y, target == classes[1])


def test_a_few_numeric_values_are_linear_with_a_note(frame, y):
    design = prepare(frame, [1, 2, 3] * 20)
    assert design.classes is None and "only 3 distinct values" in design.notes[0]
    assert prepare(frame, [1, 2, 3] * 20, classify=False).notes == prepare(frame, y).notes == ()


def test_a_linear_model_keeps_two_numeric_values_as_they_are(frame):
    design = prepare(frame, [3, 7] * 30, classify=False)
    assert design.classes is None and design.y[:2].tolist() == [3, 7]


def test_numbers_as_text_are_a_numeric_target(frame, y):
    design = prepare(frame, ["?", *map(str, y[1:])])
    assert np.array_equal(design.y, y[1:]) and design.notes == ("Left out 1 row without a target.",)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (["a", "b", "c"] * 20, {}, r"3 values \('a', 'b', 'c'\).*positive="),
        (pd.Categorical([1, 2, 3] * 20), {}, "positive="),
        ([1, 2, 3] * 20, {"classify": True}, 'positive=, or use model="linear"'),
        (["a", "b"] * 30, {"positive": "c"}, "positive= names 'c'.*holds 'a', 'b'"),
        (["a"] * 60, {}, "one class"),
        ([2.5] * 60, {}, "constant"),
        ([None] * 60, {}, "missing in every row"),
        ([np.inf, *range(59)], {}, "infinite in data row 1"),
        (np.ones((60, 2)), {}, "one column"),
        ("age", {}, "one value for each row"),
        (pd.date_range("2024-01-01", periods=60), {}, "dates"),
        (["a", "b"] * 30, {"validation": [True, False] * 30}, "training rows have one class, 'b'"),
    ],
)
def test_a_target_that_cannot_be_fitted_is_explained(frame, target, options, message):
    with pytest.raises(ValueError, match=message):
        prepare(frame, target, **options)
