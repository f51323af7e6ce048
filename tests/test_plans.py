"""Wide tables, large subsets and the automatic criterion, on planted signals."""

import numpy as np
import pandas as pd
import pytest

import jaxsel
from tests import oracles


def planted(n, p, k, seed, noise=1.0):
    rng = np.random.default_rng(seed)
    X, true = rng.normal(size=(n, p)), np.sort(rng.choice(p, k, replace=False))
    return X, X[:, true] @ rng.choice([-1.0, 1.0], k) + noise * rng.normal(size=n), true.tolist()


@pytest.mark.parametrize(
    ("n", "p", "name"), [(120, 8, "bic"), (120, 40, "ebic"), (120, 200, "ebic"), (100, 5000, "ebic")]
)
def test_pure_noise_selects_next_to_nothing(n, p, name):
    results = [jaxsel.select(*planted(n, p, 0, seed)[:2]) for seed in range(4)]
    assert {result.criterion for result in results} == {name}
    assert sum(result.size for result in results) <= 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("p", [40, 200])
def test_twenty_strong_variables_on_120_rows_are_all_kept(p, seed):
    X, y, true = planted(120, p, 20, seed, noise=0.5)
    best = jaxsel.select(X, y)
    assert set(true) <= set(best.selected)
    assert best.size <= (20 if p == 200 else 25)
    assert any("cap of 20" in note for note in best.notes) == (p == 200)


def test_a_subset_outgrows_the_first_slots():
    X, y, true = planted(400, 70, 45, 0)
    assert set(true) <= set(jaxsel.select(X, y).selected)
    assert set(true) <= set(jaxsel.select(X, y, criterion="bic", method="forward").selected)


@pytest.mark.parametrize("model", ["linear", "logistic", "lda"])
def test_working_sets_find_a_variable_that_shows_only_beside_another(model):
    X, _, _ = planted(300, 3000, 0, 0)
    signal = X[:, 2900].copy()
    X[:, 2900] = 0.5 * signal + X[:, 17]
    y = 2 * signal + X[:, 500] + 0.5 * np.random.default_rng(1).normal(size=300)
    best = jaxsel.select(X, y if model == "linear" else y > 0, model=model)
    assert best.selected == [17, 500, 2900]
    assert best.agreed >= 2
    expected = oracles.score(X, y if model == "linear" else (y > 0).astype(int), best.support, model, "ebic")
    assert best.score == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("method", ["jaya", "ga:local_search=false"])
def test_a_population_starts_feasible_among_500_columns(method):
    X, y, true = planted(120, 500, 2, 0)
    best = jaxsel.select(X, y, size=(2, 3), method=method)
    assert set(best.top["size"]) <= {2, 3}
    assert set(true) & set(best.selected)


def test_backward_starts_without_the_aliased_columns_and_refuses_a_wide_table():
    X, y = oracles.problem()
    X[:, 7] = X[:, 0] + X[:, 2]
    expected = jaxsel.select(X[:, :7], y, method="backward", criterion="aic")
    assert jaxsel.select(X, y, method="backward", criterion="aic").selected == expected.selected
    with pytest.raises(ValueError, match="starts from the full model"):
        jaxsel.select(*oracles.problem(n=30, p=40), method="backward")


@pytest.mark.parametrize("seed", range(4))
def test_backward_to_a_small_size_weighs_every_drop(seed):
    X, y = oracles.problem(seed=seed, n=200, p=30)
    kept = np.ones(30, bool)
    while kept.sum() > 6:
        drops = kept & ~np.eye(30, dtype=bool)[kept]
        kept = drops[oracles.least_squares_losses(X, y, drops).argmin()]
    assert jaxsel.select(X, y, method="backward", size=6).support.tolist() == kept.tolist()


def test_a_categorical_wider_than_the_cap_is_found():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 13, 100)
    X = pd.DataFrame(rng.normal(size=(100, 60))).rename(columns=str).assign(state=levels)
    y = 5 * rng.normal(size=13)[levels] + rng.normal(size=100)
    assert jaxsel.select(X, y, categorical="state").selected == ["state"]


def test_a_size_of_wide_categoricals_gets_enough_slots():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 30, (1000, 8))
    y = rng.normal(size=30)[X[:, :5]].sum(axis=1) + rng.normal(size=1000)
    assert jaxsel.select(X, y, categorical=range(8), size=5, method="forward").selected == [0, 1, 2, 3, 4]


def test_a_proof_under_the_first_cap_does_not_stand_once_it_gives_way():
    X, y, true = planted(30, 36, 7, 0, noise=0.05)
    best = jaxsel.select(X, y)
    assert (best.selected, best.optimal, best.method) == (true, False, "tabu")


def test_noise_that_separates_the_classes_by_luck_is_not_chosen():
    rng = np.random.default_rng([1, 300, 1000])
    X = rng.standard_normal((300, 1000))
    y = 2 * X[:, :5] @ rng.choice([-1.0, 1.0], 5) + rng.logistic(size=300) > 0
    assert jaxsel.select(X, y).selected == [0, 1, 2, 3, 4]
    assert jaxsel.select(X, X[:, :3].sum(axis=1) > 0).selected == [0, 1, 2]


def test_a_lucky_separation_does_not_cost_the_variables_that_pay_their_penalty():
    rng = np.random.default_rng(8)
    X = rng.standard_normal((100, 2000))
    y = (1.7 * X[:, :3].sum(axis=1) + rng.logistic(size=100) > 0).astype(int)
    true = oracles.score(X, y, np.arange(2000) < 3, "logistic", "ebic")
    best = jaxsel.select(X, y)
    assert (best.selected, best.score, best.optimal) == ([0, 1, 2], pytest.approx(true), False)
    assert "at the cap of 3" in best.notes[-1]
