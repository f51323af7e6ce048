"""Optima proven by R's leaps, lmSubsets and glm, where R's `step` ends, and the best values known."""

import numpy as np
import pandas as pd
import pytest

import jaxsel


@pytest.fixture(scope="module")
def hitters(read):
    return read("regression/hitters.csv", "Salary")


def test_jaya_reaches_the_optimum_of_crime30_in_98_of_100_seeds(read):
    X, y = read("crime/crime30.csv", "burglaries")
    held = X.pop("set") == "validation"
    runs = jaxsel.sweep(X, y, criterion="aic", validation=held, methods=["jaya", "auto"]).runs
    hits = np.isclose(runs["score"], 3700.226023, rtol=0, atol=1e-6).reshape(2, 100).sum(axis=1)
    assert hits[0] >= 98 and hits[1] == 100
    proven = jaxsel.select(X, y, criterion="bic")
    assert (proven.score, proven.size, proven.optimal) == (pytest.approx(7420.594103, abs=1e-6), 8, True)


def test_hitters_has_the_optima_of_leaps(hitters):
    best = jaxsel.select(*hitters, criterion="aic")
    assert (best.score, best.size, best.optimal) == (pytest.approx(3031.258107, abs=1e-6), 10, True)
    assert [best.intercept, best.coef["Division W"]] == pytest.approx([162.535442, -112.380057], abs=1e-6)
    table = jaxsel.select(*hitters, criterion="loss", size=(1, 19), method="exact").by_size.set_index("size")
    expected = [36179679.2550, 30646559.8904, 25906547.5006, 25136929.9390, 24200699.5517]
    assert table["score"][[1, 2, 7, 8, 19]].tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("method", "end"), [("forward", 3065.851409), ("stepwise", 3065.851409), ("backward", 3066.386322)]
)
def test_the_baselines_end_where_rs_step_does(hitters, method, end):
    assert jaxsel.select(*hitters, criterion="bic", method=method).score == pytest.approx(end, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "target", "options", "score", "selected"),
    [
        ("saheart", "chd", {"criterion": "aic"}, 487.685578, "tobacco ldl famhist typea age"),
        ("saheart", "chd", {"criterion": "bic"}, 512.498967, "tobacco ldl famhist typea age"),
        (
            "birthwt",
            "low",
            {"criterion": "aic", "categorical": "race", "exclude": "bwt"},
            217.985587,
            "lwt race smoke ptl ht ui",
        ),
        (
            "birthwt",
            "low",
            {"criterion": "bic", "categorical": "race", "exclude": "bwt"},
            236.867333,
            "lwt ht",
        ),
    ],
)
def test_the_logistic_optima_of_glm_are_found(read, name, target, options, score, selected):
    best = jaxsel.select(*read(f"classification/{name}.csv", target), **options)
    assert (best.score, best.selected, best.optimal) == (
        pytest.approx(score, abs=1e-6),
        selected.split(),
        True,
    )


def test_longley_has_nists_coefficients_to_nine_digits(read, data):
    best = jaxsel.select(*read("regression/longley.csv", "employed"), size=6)
    certified = pd.read_csv(data / "regression/longley_certified.csv")["estimate"]
    np.testing.assert_allclose([best.intercept, *best.coef], certified, rtol=1e-10)
    assert best.loss == pytest.approx(836424.055505915, rel=1e-10)


def test_branch_and_bound_proves_40_columns_of_diabetes64(read):
    X, y = read("regression/diabetes64.csv.gz", "y")
    best = jaxsel.select(X.iloc[:, :40], y, criterion="aic", method="exact")
    assert (best.score, best.size, best.optimal) == (pytest.approx(3503.219590, abs=1e-6), 14, True)


@pytest.mark.parametrize(
    ("name", "target", "options", "known"),
    [
        ("regression/diabetes64.csv.gz", "y", {"criterion": "aic"}, 3502.474124),
        ("wide/gasoline_nir.csv", "octane", {"criterion": "loss", "size": 8}, 0.659013),
        ("wide/riboflavin.csv.gz", "y", {"criterion": "loss", "size": 4}, 8.447908),
        ("classification/ionosphere.csv", "Class", {"criterion": "bic"}, 217.624205),
    ],
)
def test_the_default_reaches_the_best_known_value(read, name, target, options, known):
    assert jaxsel.select(*read(name, target), **options).score <= known + 1e-6


def test_tabu_classifies_spambase_as_well_as_is_known(read):
    X, y = read("classification/spambase.csv.gz", "class")
    best = jaxsel.select(X, y, model="lda", criterion="accuracy", size=8, method="tabu", stop_at=4166 / 4601)
    assert (best.predict(X) == y).sum() == best.hits >= 4166
    assert best.stopped == "stop_at"
