"""Tables on which a shortcut would give a wrong answer."""

import jax
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import jaxsel
from jaxsel.kernels import newton
from jaxsel.machine import programs
from jaxsel.machine.devices import computing_on, find_devices
from jaxsel.models.gains import DevianceGain, squares_gain
from jaxsel.problem.job import Job
from jaxsel.problem.subsets import neighbourhood_of
from tests import oracles
from tests.differential.reference import Reference
from tests.differential.tables import Family, draw


def with_a_wild_cell(seed, value, n=1000, p=30):
    """Column 8 is the strongest, and its wild cell is in a row that it classifies rightly."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    y = (rng.random(n) < expit(0.6 * X[:, :3].sum(axis=1) + 1.2 * X[:, 8])) * 1
    X[0, 8], y[0] = value, 1
    return X, y


@pytest.mark.parametrize("value", [1e4, 1e8, 1e12])
def test_a_wild_cell_on_its_own_side_costs_the_fit_nothing(value):
    X, y = with_a_wild_cell(0, value)
    mask = np.isin(np.arange(30), [0, 1, 2, 8])
    expected = oracles.score(X[1:], y[1:], mask, "logistic", "loss")
    assert jaxsel.score(X, y, mask, criterion="loss") == pytest.approx(expected, abs=1e-3)
    best = jaxsel.select(X, y)
    assert best.support[mask].all() and best.separating == ()


@pytest.mark.parametrize(
    "options", [{"method": "tabu"}, {"method": "forward"}, {"criterion": "loss", "size": 2}]
)
def test_a_wild_cell_hides_its_column_from_no_route(options):
    for seed in range(3):
        assert jaxsel.select(*with_a_wild_cell(seed, 99_999), **options).support[8]


def test_a_value_that_drowns_the_rest_of_its_column_is_named():
    with pytest.raises(ValueError, match=r"column 8 holds 9.97e\+36.*missing"):
        jaxsel.select(*with_a_wild_cell(0, 9.97e36))


def test_a_fit_that_does_not_converge_is_not_ranked_and_leaves_a_proof_open(monkeypatch):
    monkeypatch.setattr(programs, "_program", programs.lru_cache(8)(programs._program.__wrapped__))
    monkeypatch.setattr(newton, "MOST_STEPS", 9)
    jax.clear_caches()
    X, y = with_a_wild_cell(0, 1e9, n=120, p=9)
    assert np.isnan(jaxsel.score(X, y, np.arange(9) == 8))
    best = jaxsel.select(X, y, method="exact")
    jax.clear_caches()
    assert not best.optimal and "did not converge" in " ".join(best.notes)
    assert not any(8 in subset for subset in best.top["selected"])


@pytest.mark.parametrize("model", ["logistic", "linear"])
def test_no_add_gains_more_than_its_bound(model):
    kinds = ("wild", "flag", "normal", "factor", "gaps", "cauchy", "skewed", "near copy", *["normal"] * 12)
    bounded = 0
    for number in range(6):
        job = draw(Family(0, model, "auto", "bic", 250, kinds), number) | {"criterion": "loss", "include": []}
        reference = Reference(**job)
        with computing_on(device := find_devices(None)[0]):
            problem = Job.of(**job).problem(0, device, searching=False)
            neighbourhood, train = neighbourhood_of(problem, subset := (0, 1, 2, 3)), problem.data.splits[0]
        names = [problem.design.variable_name(v) for v in range(len(problem.data.widths))]
        if model == "linear":
            shares = squares_gain(problem.data, neighbourhood.slopes)
            bounds = {v: [shares[v] * problem.data.y_deviation**2] for v in range(4, 20)}
        else:
            gain = DevianceGain.of(
                problem.model.likelihood(train),
                problem.data,
                subset,
                neighbourhood.own.fitted.coef,
                neighbourhood.slopes,
            )
            bounds = {v: [*gain.close(problem.data.columns_of([v])[None])] for v in range(4, 20)}
            for v in (v for v in bounds if problem.data.widths[v] == 1):
                bounds[v] += [*gain.rough(problem.data.extents)[problem.data.columns_of([v])]]
        for v, own in bounds.items():
            gained = neighbourhood.own.loss - reference.score(frozenset([*names[:4], names[v]]))
            assert gained <= problem.data.n[0] * min(own) + 1e-7
            bounded += problem.data.n[0] * min(own) < 3 * gained + 1
    assert bounded > 60


@pytest.mark.parametrize(
    ("n", "p", "correlation", "model", "options"),
    [
        (300, 20_000, 0.95, "linear", {}),
        (300, 3000, -0.9999, "linear", {"criterion": "loss", "size": 5}),
        (300, 3000, 0.98, "logistic", {}),
        (2000, 900, 0.999, "lda", {}),
    ],
)
def test_a_pair_that_helps_only_together_is_found(n, p, correlation, model, options):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, p))
        X[:, 800] = correlation * X[:, 70] + np.sqrt(1 - correlation**2) * X[:, 800]
        gap = X[:, 70] - np.sign(correlation) * X[:, 800]
        signal = X[:, :3].sum(axis=1) + 1.2 * gap / gap.std()
        y = signal + rng.normal(size=n) if model == "linear" else 1.5 * signal + rng.logistic(size=n) > 0
        assert {0, 1, 2, 70, 800} <= set(jaxsel.select(X, y, model=model, **options).selected)


@pytest.mark.parametrize("p", [9, 25])
def test_noise_that_completes_a_separation_is_passed_over_and_a_real_separation_is_named(p):
    lucky = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(60, p))
        y = rng.random(60) < expit(3 * (X[:, 0] + X[:, 1]))
        best = jaxsel.select(X, y)
        assert best.support[:2].all() and (best.loss > 1 or best.size == 2)
        lucky += "noise could do as much" in " ".join(best.notes)
    assert lucky >= 2
    best = jaxsel.select(X, X[:, 3] > X[:, 5], include=0)
    assert (best.selected, best.separating, best.loss) == ([0, 3, 5], (3, 5), 0)


def test_only_the_variable_that_separates_is_named_and_shrunk():
    X, y = with_a_wild_cell(0, 1e6)
    X[:, 20] = (y == 1) & (np.arange(1000) % 20 == 3)
    best, rest = jaxsel.select(X, y, include=20), (X[:, 20] == 0) & (np.arange(1000) > 0)
    assert best.separating == (20,) and "20 separate the classes in part" in " ".join(best.notes)
    others = [column for column in best.selected if column != 20]
    expected = oracles.sm.Logit(y[rest], oracles.sm.add_constant(X[rest][:, others])).fit(disp=0).params[1:]
    np.testing.assert_allclose(best.coef[others], expected, rtol=1e-3)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("outer", ["region", "altitude"])
def test_a_nested_factor_joins_an_included_variable_with_the_rank_that_r_counts(outer, order):
    rng = np.random.default_rng(0)
    town = np.arange(240) % 12
    X = pd.DataFrame({"region": np.array(list("NES"))[town % 3], "town": [f"t{i:02}" for i in town]})
    # The last town's altitude is all but the first's, which leaves the dependency at the edge of rounding.
    X["altitude"], X["x"] = np.array([0, *rng.normal(size=10), 1e-3])[town], rng.normal(size=240)
    y = 3 * rng.normal(size=12)[town] + X["x"] + rng.normal(size=240)
    fit = smf.ols("y ~ town + x", X.assign(y=y)).fit()
    X, expected = X[[outer, "town", "x"][::order]], 240 * np.log(fit.ssr / 240) + 13 * np.log(240)
    for options in (
        {"include": outer},
        {"include": [outer, "town"]},
        {"include": outer, "method": "backward"},
    ):
        best = jaxsel.select(X, y, **options)
        assert (best.size, best.score) == (3, pytest.approx(expected))
        np.testing.assert_allclose(best.predict(X), fit.fittedvalues, atol=1e-6)
    best = jaxsel.select(X, y, method="backward")
    assert (sorted(best.selected), best.score) == (["town", "x"], pytest.approx(expected))


def test_columns_too_collinear_to_fit_are_named_and_cost_the_proof_only_if_they_matter():
    year, rng = np.arange(2000.0, 2021.0).repeat(4), np.random.default_rng(0)
    X, u = (
        pd.DataFrame({"t": year, "x": rng.normal(size=84), "t2": year**2, "t3": year**3}),
        (year - 2010) / 10,
    )
    noise = 0.05 * rng.normal(size=84)
    cubic, straight = jaxsel.select(X, u**3 + noise), jaxsel.select(X, u + noise)
    assert "'t', 't2', 't3' are too nearly collinear" in cubic.notes[0] == straight.notes[0]
    assert (cubic.optimal, straight.optimal) == (False, True)
    assert jaxsel.select(X.assign(t3=X["t"] - 3 * X["x"]), u + noise).notes == ()


@pytest.mark.parametrize("model", ["logistic", "lda"])
def test_auc_and_the_baseline_are_those_of_each_part(model):
    X, y = oracles.table(model)
    weights, held = np.resize([1, 2, 5], 120), np.arange(120) % 4 == 0
    best = jaxsel.select(X.round(-1), y, model=model, weights=weights, validation=held)
    chance = best.predict_proba(X.round(-1))[:, 1]
    for rows, auc, baseline in (
        (~held, best.auc, best.baseline),
        (held, best.validation_auc, best.validation_baseline),
    ):
        assert auc == pytest.approx(roc_auc_score(y[rows], chance[rows], sample_weight=weights[rows]))
        assert baseline == pytest.approx(np.bincount(y[rows], weights[rows]).max() / weights[rows].sum())
    assert jaxsel.Selection.from_json(best.to_json()).summary() == best.summary()


def test_powers_in_a_group_are_named_too():
    year = np.arange(2000.0, 2021.0).repeat(4)
    X, y = pd.DataFrame({f"t{k}": year**k for k in (1, 2, 3)}), (year - 2010) ** 3 + np.resize([1, -1], 84)
    best = jaxsel.select(X, y, groups={"time": list(X)})
    assert not best.optimal and "'t1', 't2', 't3' are too nearly collinear" in " ".join(best.notes)


def test_a_row_of_codes_for_missing_is_named():
    X, y = oracles.problem("logistic")
    X[7] = 999_999_999
    with pytest.raises(ValueError, match=r"one row has values such as 999999999 in columns 0, 1"):
        jaxsel.select(X, y)


@pytest.mark.parametrize("background", ["flags", "cauchy"])
def test_columns_that_sketches_overrate_do_not_crowd_out_a_pair(background):
    rng, shape = np.random.default_rng(0), (300, 20_000)
    X = (rng.random(shape) < 0.02) * 1.0 if background == "flags" else rng.standard_cauchy(shape)
    X[:, 70], gap = rng.normal(size=(2, 300))
    X[:, 800] = X[:, 70] + 0.2 * gap
    assert {70, 800} <= set(jaxsel.select(X, gap + rng.normal(size=300)).selected)
