import numpy as np
import pytest

from jaxsel.data.tables import prepare
from jaxsel.io.examples import example
from jaxsel.io.files import read_table
from jaxsel.io.splitting import split_table


def test_the_named_columns_leave_the_predictors(frame):
    X, y, validation, weights = split_table(frame, "AGE", validation="Region=West", weights="height")
    assert list(X) == ["income"] and (y.name, weights.name) == ("age", "height")
    assert np.array_equal(validation, frame["region"] == "west")
    assert frame.shape[1] == 4
    assert split_table(frame, "age", validation="0.25")[2:] == (0.25, None)


def test_a_boolean_column_marks_the_validation_rows(data):
    X, _, validation, _ = split_table(
        read_table(data / "regression/prostate_esl.csv"), "lpsa", validation="train=FALSE"
    )
    assert X.shape == (97, 8) and validation.sum() == 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "incme"}, "did you mean 'income'"),
        ({"target": "age", "weights": "age"}, "both name 'age'"),
        ({"target": "age", "validation": "region=south"}, "'south', but column 'region' holds 'west'"),
        ({"target": "age", "validation": "50"}, "between 0 and 1"),
        ({"target": "age", "validation": "region"}, "equals sign"),
    ],
)
def test_a_bad_name_or_value_is_explained(frame, options, message):
    with pytest.raises(ValueError, match=message):
        split_table(frame, **options)


def test_the_examples_are_in_their_own_units_and_labels():
    X, y, _, _ = split_table(*example("diabetes"))
    assert X.shape == (442, 10) and (X["age"][0], y[0]) == (59, 151)
    design = prepare(*split_table(*example("breast_cancer"))[:2])
    assert design.classes == ("benign", "malignant") and design.y.sum() == 212
    with pytest.raises(ValueError, match="'diabetes', 'breast_cancer', not 'iris'"):
        example("iris")
