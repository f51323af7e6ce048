import json
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from jaxsel.results.fields import Role, Subset
from jaxsel.results.selection import Selection, load
from tests.selections import AWKWARD, empty, from_array, linear, logistic, table, wide

STORED = Path(__file__).parent / "stored" / "selection-1.json"


def test_the_answer_and_its_predictions_match_statsmodels():
    X, y = table()
    oracle = smf.ols("price ~ area + district", X.assign(price=y)).fit()
    best = linear()
    assert (best.selected, best.size, best.score) == (["area", "district"], 2, pytest.approx(oracle.bic))
    assert best.coef["area"] == pytest.approx(oracle.params["area"])
    np.testing.assert_allclose(best.predict(X), oracle.fittedvalues)
    np.testing.assert_allclose(best.predict(X[["district", "area"]]), oracle.fittedvalues)


def test_the_empty_model_predicts_the_mean():
    X, y = table()
    assert empty().selected == []
    assert empty().coef.empty
    assert list(empty().variables.columns) == ["variable", "drop_cost", "stand_in", "stand_in_cost"]
    np.testing.assert_allclose(empty().predict(X[["age"]]), np.full(len(y), y.mean()))


def test_a_classifier_gives_the_probabilities_and_labels_of_statsmodels():
    X, y = table()
    low = smf.logit("low ~ area + district", X.assign(low=1 * (y <= 310))).fit(disp=0).predict()
    assert logistic().classes == ("high", "low")
    np.testing.assert_allclose(logistic().predict_proba(X), np.column_stack([1 - low, low]), atol=1e-9)
    assert list(logistic().predict(X)) == list(np.where(low > 0.5, "low", "high"))


@pytest.mark.parametrize("classes", [(False, True), (-1, 1), ("other", 3), (np.int64(2), np.int64(4))])
def test_labels_keep_their_type_through_json(classes):
    X, _ = table()
    labels = Selection.from_json(replace(logistic(), classes=classes).to_json()).predict(X).tolist()
    assert {(label, type(label)) for label in labels} == {(c, type(c)) for c in map(plain, classes)}


def plain(value):
    return value.item() if isinstance(value, np.generic) else value


@pytest.mark.filterwarnings("error")
def test_extreme_log_odds_do_not_overflow():
    X, _ = table()
    assert replace(logistic(), intercept=-1e4).predict_proba(X[:1]).tolist() == [[1, 0]]


def test_a_linear_model_refuses_probabilities():
    with pytest.raises(ValueError, match="linear model has no probabilities"):
        linear().predict_proba(table()[0])


def test_akaike_weights_halve_with_each_two_ln_two():
    ranking = tuple(Subset(5000 + 2 * np.log(2) * i, 1, (name,)) for i, name in enumerate("abc"))
    top = replace(linear(), ranking=ranking).top
    np.testing.assert_allclose(top["weight"], [4 / 7, 2 / 7, 1 / 7])
    assert top["selected"].tolist() == [["a"], ["b"], ["c"]]


def test_accuracy_has_positive_distances_and_no_weights():
    ranking = (Subset(0.9, 1, ("a",)), Subset(0.75, 1, ("b",)))
    top = replace(logistic(), criterion="accuracy", ranking=ranking).top
    assert list(top.columns) == ["score", "size", "selected", "delta"]
    np.testing.assert_allclose(top["delta"], [0, 0.15])


def test_tables_agree_on_the_best_subset():
    best = linear()
    assert best.by_size["size"].tolist() == [0, 1, 2, 3, 4]
    assert best.by_size["selected"][2] == best.history["selected"].iloc[-1] == best.selected
    assert best.variables["stand_in"][0] == "rooms"


def test_editing_a_table_does_not_change_predictions_or_json():
    best = replace(linear())
    best.coef["area"] = 0
    best.top["delta"] = 0
    del best.variables["stand_in"]
    assert best.to_json() == linear().to_json()
    assert str(best) == str(linear())


@pytest.mark.parametrize("make", [linear, logistic, empty, from_array, lambda: wide([*AWKWARD, "z"], 6)])
def test_json_and_pickles_give_back_an_equal_result(make, tmp_path):
    best = make()
    best.to_json(tmp_path / "best.json")
    for copy in (load(tmp_path / "best.json"), pickle.loads(pickle.dumps(best))):
        assert copy == best != replace(best, seed=1)
        assert (copy.ranking, copy.improvements, str(copy)) == (best.ranking, best.improvements, str(best))
        pd.testing.assert_series_equal(copy.coef, best.coef, check_exact=True)


def test_column_positions_stay_integers():
    X = table()[0][["age", "rooms", "area"]].to_numpy()
    roles = (Role(2, 1.0, 1, 0.5), Role(0, 1.0, None, np.nan))
    copy = Selection.from_json(
        replace(from_array(), roles=roles, set_aside={np.int64(3): "constant"}).to_json()
    )
    assert repr((copy.selected, copy.set_aside)) == "([2], {3: 'constant'})"
    assert repr(copy.variables["stand_in"].tolist()) == "[1, None]"
    np.testing.assert_array_equal(copy.predict(X), from_array().predict(X))


def test_json_is_strict_and_keeps_infinity_apart_from_nan():
    text = replace(linear(), roles=(Role("area", np.inf, None, np.nan),)).to_json()
    record = json.loads(text, parse_constant=pytest.fail)
    assert (record["format"], record["selected"], record["score"]) == (
        1,
        ["area", "district"],
        linear().score,
    )
    assert record["support"] == [True, False, True, False]
    assert record["coef"] == linear().coef.to_dict()
    np.testing.assert_equal(tuple(Selection.from_json(text).roles[0]), ("area", np.inf, None, np.nan))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "cut short"),
        (lambda text: b"\x89PNG\xff", "not JSON"),
        (lambda text: "[1, 2]", "no format version"),
        (lambda text: '{"format": 1}', "'criterion' is missing"),
        (lambda text: json.dumps(json.loads(text) | {"format": 2}), "format 2.*upgrade"),
        (lambda text: json.dumps(json.loads(text) | {"top": 3}), "not a whole"),
        (lambda text: json.dumps(json.loads(text) | {"encoding": None}), "not a whole"),
        (lambda text: json.dumps(json.loads(text) | {"coefficients": [1]}), "do not match"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_in_one_line(damage, message, tmp_path):
    content = damage(linear().to_json())
    (tmp_path / "bad.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ValueError, match=rf"bad\.json: .*{message}") as caught:
        load(tmp_path / "bad.json")
    assert "\n" not in str(caught.value)


def test_a_stored_format_1_file_still_opens_and_predicts():
    best = load(STORED)
    stored = json.loads(STORED.read_text())
    area, _, west = stored["coef"].values()
    X = pd.DataFrame({"area": [60.0, 110.0], "district": ["east", "west"]})
    log_odds = stored["intercept"] + np.array([60 * area, 110 * area + west])
    np.testing.assert_allclose(best.predict_proba(X)[:, 1], 1 / (1 + np.exp(-log_odds)))
    assert best.predict(X).tolist() == ["low", "high"]
    assert "proven optimal" in str(best)


def test_printing_a_stored_result_needs_no_matplotlib():
    code = f"import sys, jaxsel as r; str(r.load({str(STORED)!r})); sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
