import numpy as np
import pandas as pd
import pytest

from jaxsel.data.tables import prepare


def design_of(rows, **options):
    """Of a column with so many rows of each level, beside a numeric one."""
    column = pd.Series(list(rows), dtype=object).repeat(list(rows.values())).reset_index(drop=True)
    x, y = np.random.default_rng(0).normal(size=(2, len(column)))
    return prepare(pd.DataFrame({"roof": column, "x": x}), y, **options)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ({"clay": 4, "slate": 300, "tile": 600}, {"slate": 300, "tile": 604}),
        ({"clay": 5, "slate": 300, "tile": 600}, {"clay": 5, "slate": 300, "tile": 600}),
        ({"clay": 1, "slate": 39, "tile": 60}, {"clay": 1, "slate": 39, "tile": 60}),
        ({"clay": 3, "slate": 900, "tin": 2, None: 9}, {"slate": 900, "(other)": 5, None: 9}),
        ({"clay": 4, "slate": 900, None: 1}, {"slate": 900, "(other)": 5}),
        ({"(other)": 20, "clay": 4, "slate": 900, "tin": 4}, {"slate": 900, "(other)": 28}),
        ({"No": 1, "no": 30, "YES": 40, "Yes": 2}, {"no": 31, "YES": 42}),
        ({"New  York": 2, "New York": 30, "Rome": 30}, {"New York": 32, "Rome": 30}),
        ({"aa": 20, "Aa": 30, "AA": 40}, {"aa": 20, "Aa": 30, "AA": 40}),
        ({"a": 20, "A": 30}, {"a": 20, "A": 30}),
    ],
)
def test_rare_levels_are_pooled_and_spellings_merged(rows, expected):
    design = design_of(rows)
    others = design.x[:, :-1].sum(axis=0)
    assert list(zip(design.categories[0], [len(design.y) - others.sum(), *others], strict=True)) == list(
        expected.items()
    )
    assert set(design_of(rows, pool=False).categories[0]) == set(rows)


def test_a_level_is_as_common_as_its_frequencies_say():
    rows, weights = {"clay": 1, "slate": 300, "tile": 600}, [5] + [1] * 900
    assert "clay" in design_of(rows, weights=weights).categories[0]
    assert "clay" not in design_of(rows, weights=weights, weight_kind="relative").categories[0]


def test_a_column_with_one_level_left_is_set_aside_and_the_way_back_is_named():
    rows = {"clay": 2, "tile": 600}
    assert design_of(rows).set_aside == {"roof": "constant once its rare levels are pooled"}
    with pytest.raises(ValueError, match="pool=False"):
        design_of(rows, include="roof")


def test_spellings_of_a_class_are_one_class(frame):
    design = prepare(frame, ["yes", "no", "Yes", "no", "yes", "NO"] * 10, positive="yes")
    assert (design.classes, design.y.tolist()) == (("no", "yes"), [1, 0] * 30)
