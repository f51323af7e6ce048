from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

from jaxsel.results.fields import Role, Subset
from jaxsel.search.catalogue import REASONS
from tests.selections import AWKWARD, by_enumeration, empty, from_array, linear, logistic, wide


def row(result, first):
    """The words of the line that starts with `first`."""
    return next(words for words in map(str.split, str(result).splitlines()) if words[:1] == [first])


def test_the_printout_leads_with_the_model_and_its_score():
    best = linear()
    assert repr(best) == str(best)
    assert str(best).splitlines()[:2] == [
        "Linear model for price: 2 of 4 variables",
        f"BIC {best.score:.6f} (proven optimal)",
    ]


def test_a_variable_shows_its_coefficient_costs_and_stand_in():
    _, drop, _, swap = linear().roles[0]
    assert row(linear(), "area") == [
        "area",
        f"{linear().coef['area']:.6g}",
        f"{drop:.2f}",
        "rooms",
        f"{swap:.2f}",
    ]


def test_a_categorical_variable_has_one_cost_above_its_levels():
    lines = [line.split() for line in str(linear()).splitlines()]
    at = lines.index(row(linear(), "district"))
    assert lines[at][1] == f"{linear().roles[1].drop_cost:.2f}"
    assert lines[at + 1] == ["district", "east", "reference"]
    assert lines[at + 2 : at + 4] == [
        [*name.split(), f"{value:.6g}"] for name, value in linear().coef[1:].items()
    ]


def test_many_levels_are_summarised():
    level = np.arange(200) % 40
    y = level + np.random.default_rng(0).normal(size=200)
    best = by_enumeration(pd.DataFrame({"shop": [f"s{i}" for i in level]}), y)
    assert "and 29 more levels" in str(best)
    assert best.summary(all=True).count("  shop s") == 40


def test_a_group_has_one_cost_and_a_forced_variable_none():
    best = replace(
        wide(list("abcd"), 3), roles=(Role("a", np.nan, None, np.nan), Role("bc", 4.0, "d", np.inf))
    )
    assert row(best, "a") == ["a", f"{best.coef['a']:.6g}"]
    assert row(best, "bc") == ["bc", "(group)", "4.00", "d", "inf"]


def test_runners_up_are_changes_from_the_best():
    ranking = (Subset(10, 2, ("area", "district")), Subset(12, 2, ("district", "floor space")))
    assert (
        " ".join(row(replace(linear(), ranking=ranking), "2"))
        == '2 12.000000 2.00 0.269 2 +"floor space" -area'
    )


def test_an_array_is_described_by_positions():
    assert row(from_array(), "#2")[:2] == ["#2", f"{from_array().coef[2]:.6g}"]
    assert row(from_array(), "5")[-2:] == ["+#1", "-#2"]


def test_the_empty_model_says_that_it_is_the_intercept():
    assert str(empty()).startswith("Linear model for price: the intercept alone, out of 1 variable\n")
    assert row(empty(), "variable") == ["variable", "coefficient"]
    assert row(empty(), "2")[-1] == "+age"


def test_a_classifier_shows_its_hits_and_warns_of_validation_rows():
    best = replace(logistic(), n_validation=40.0, hits=60.0, validation_hits=28.0, auc=0.81, baseline=0.6)
    text = str(replace(best, validation_auc=0.7, validation_baseline=0.55))
    assert "Logistic model for band (low against high)" in text
    assert "n = 120 (80 training, 40 validation)" in text
    assert "60 of 80 training rows (75.0%); commonest class 60.0%; AUC 0.810" in text
    assert "28 of 40 validation rows (70.0%); commonest class 55.0%; AUC 0.700" in text
    assert "optimistic" in text
    assert "optimistic" not in str(logistic())


@pytest.mark.parametrize(
    ("coefficient", "ratio"), [(np.log(2), "2.000"), (-3, "0.04979"), (2.7e-5, "1.000027"), (900, "inf")]
)
def test_a_classifier_shows_odds_ratios(coefficient, ratio):
    assert row(replace(logistic(), coefficients=np.array([coefficient, 1, 1])), "area")[2] == ratio
    assert "odds" not in str(linear())


@pytest.mark.parametrize("stopped", sorted(dict(REASONS.values()).keys() - {"proven"}))
def test_an_unproven_result_says_so_and_why_it_stopped(stopped):
    text = str(replace(linear(), optimal=False, stopped=stopped, starts=8, agreed=3))
    assert "not proven optimal" in text
    assert f"Stopped because {dict(REASONS.values())[stopped]}. 3 of 8 starts" in text


def test_thousands_of_columns_set_aside_take_a_few_lines():
    set_aside = {"id": "identifier"} | {f"g{i}": "constant" for i in range(5000)}
    assert str(replace(linear(), set_aside=set_aside, notes=("2 rows have no target.",))).splitlines()[
        -3:
    ] == [
        "Set aside (constant): g0, g1, g2, g3, g4, g5, g6, g7, g8, g9, g10 and 4,989 more",
        "Set aside (identifier): id",
        "Note: 2 rows have no target.",
    ]
    assert "other reasons: 994 columns" in str(
        replace(linear(), set_aside={i: f"as {i}" for i in range(1000)})
    )


def test_long_and_wide_names_keep_the_table_aligned_and_narrow():
    names = ["身長", "e\u0301", "体重" * 60, *(f"{'a long question ' * 9}{i}" for i in range(5))]
    lines = str(wide(names, 4)).splitlines()
    assert max(map(cell_len, lines)) <= 100
    assert len({cell_len(line) for line in lines if line.endswith("  1.00")}) == 1


def test_awkward_names_stay_text_in_a_terminal_and_a_notebook():
    hostile = "\x1b[2J<script>"
    best = wide([*AWKWARD, hostile], 6)
    best = replace(best, target=hostile, criterion=hostile, notes=(hostile,), set_aside={hostile: hostile})
    shown = [*AWKWARD[:5], r"\x1b[2J\n"]
    assert all(row(best, name) for name in shown)
    assert str(best).replace("\n", "").isprintable()

    page = ElementTree.fromstring(best._repr_html_())
    assert not {element.tag for element in page.iter()} & {"b", "script"}
    assert ["".join(line[0].itertext()) for line in page.find("table/tbody")] == ["(intercept)", *shown]
