"""Where subset selectors go wrong, and what must not matter."""

import pickle

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxsel
from tests import oracles

MODELS = ["linear", "logistic", "lda"]
seeded = settings(derandomize=True, deadline=None, max_examples=6, database=None)


@pytest.mark.parametrize("model", MODELS)
@seeded
@given(seed=st.integers(0, 10**6))
def test_order_units_and_offsets_do_not_matter(model, seed):
    X, y = oracles.problem(model, seed)
    # On a grid of 2^-10, so that an offset of 4e9 loses no digit.
    X, rng = np.round(X * 1024) / 1024, np.random.default_rng(seed)
    rows, columns = rng.permutation(120), rng.permutation(8)
    changed = (X + rng.choice([0, 4e9], 8)) * rng.choice([2.0**-27, 1, -(2.0**40)], 8)
    plain, other = (
        jaxsel.select(*data, model=model) for data in ((X, y), (changed[rows][:, columns], y[rows]))
    )
    assert sorted(columns[other.selected]) == plain.selected
    np.testing.assert_allclose(other.top["score"], plain.top["score"], rtol=1e-10)


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_a_narrow_dtype_scores_as_its_float64_copy(dtype):
    X, y = oracles.problem()
    X = (100 * X).astype(dtype)
    best = jaxsel.select(X, y)
    assert best.score == pytest.approx(
        oracles.score(X.astype(float), y, best.support, criterion="bic"), abs=1e-9
    )


@pytest.mark.parametrize("labels", [("ham", "spam"), (False, True), (-1, 1), ("zebra", "ant")])
def test_labels_are_the_users_own_and_their_spelling_does_not_matter(labels):
    X, y = oracles.problem("logistic")
    plain, spelt = jaxsel.select(X, y), jaxsel.select(X, np.array(labels)[y])
    assert (spelt.selected, spelt.score) == (plain.selected, pytest.approx(plain.score))
    assert spelt.predict(X).tolist() == np.array(labels)[plain.predict(X)].tolist()


def test_positive_sets_one_class_against_the_rest():
    X, y = oracles.problem("logistic")
    labels = np.where(y == 1, "cat", np.resize(["dog", "fish"], 120))
    assert jaxsel.select(X, labels, positive="cat").score == pytest.approx(jaxsel.select(X, y).score)


@pytest.mark.parametrize("model", MODELS)
def test_integer_weights_are_repeated_rows(model):
    X, y = oracles.problem(model)
    weights = np.resize([0, 1, 2], 120)
    weighted = jaxsel.select(X, y, model=model, weights=weights)
    repeated = jaxsel.select(X.repeat(weights, axis=0), y.repeat(weights), model=model)
    assert weighted.selected == repeated.selected
    np.testing.assert_allclose([weighted.score, *weighted.coef], [repeated.score, *repeated.coef], rtol=1e-7)


@pytest.mark.parametrize("method", ["auto", "tabu", "jaya"])
@pytest.mark.parametrize("model", MODELS)
def test_redundant_columns_are_never_chosen_and_the_earlier_twin_wins(model, method):
    X, y = oracles.problem(model)
    padded = np.column_stack([X, np.full(120, 0.3), np.zeros(120), X[:, 1], -3 * X[:, 3]])
    best = jaxsel.select(padded, y, model=model, criterion="bic", method=method)
    assert best.selected == jaxsel.select(X, y, model=model, criterion="bic").selected
    assert all(
        np.linalg.matrix_rank(padded[:, chosen]) == len(chosen) for chosen in best.top["selected"] if chosen
    )


def test_the_empty_and_the_full_model_are_candidates():
    X, y = oracles.problem()
    noise = np.random.default_rng(5).normal(size=120)
    empty = jaxsel.select(X, noise)
    assert empty.selected == []
    np.testing.assert_allclose(empty.predict(X), noise.mean())
    assert jaxsel.select(X, (X / X.std(axis=0)).sum(axis=1) + 0.1 * noise).selected == list(range(8))
    assert jaxsel.select(X[:, [1]], y).selected == [0]
    assert jaxsel.select(X[:, [1]], noise).selected == []
    assert jaxsel.select(X, y, size=0).selected == []


@pytest.mark.parametrize("model", MODELS)
def test_a_column_that_equals_the_target_is_chosen_alone_with_a_word_on_leakage(model):
    X, y = oracles.problem(model)
    X[:, 6] = y
    best = jaxsel.select(X, y, model=model)
    assert best.selected == [6]
    assert np.isfinite([best.score, best.intercept, *best.coef]).all()
    assert "leakage" in " ".join(best.notes)
    np.testing.assert_allclose(best.predict(X), y, atol=1e-9)


def test_partly_separated_classes_give_usable_coefficients_and_say_so():
    X, y = oracles.problem("logistic")
    X[:, 6] = (y == 1) & (np.arange(120) < 60)
    best = jaxsel.select(X, y)
    assert 6 in best.selected and 3 < best.coef[6] < 30
    assert "separate the classes" in " ".join(best.notes)


def test_included_variables_are_in_every_row():
    X, y = oracles.table()
    best = jaxsel.select(X, y, include=["shape", "c"], size=(3, 4))
    for chosen in (*best.top["selected"], *best.by_size["selected"]):
        assert {"shape", "c"} <= set(chosen) and 3 <= len(chosen) <= 4


def test_every_subset_is_scored_on_the_same_rows():
    X, y = oracles.table()
    holed = X.copy()
    holed.loc[3, "a"], holed.loc[9, "c"] = np.nan, np.nan
    expected = jaxsel.select(X.drop(index=[3, 9]), np.delete(y, [3, 9]))
    np.testing.assert_allclose(
        jaxsel.select(holed, y, missing="drop-rows").top["score"], expected.top["score"]
    )


@pytest.mark.filterwarnings("ignore:A gap")
@pytest.mark.parametrize("level", ["amber", "violet"], ids=["reference", "other"])
def test_a_level_only_in_the_validation_rows_gets_the_mean_effect(level):
    X, y = oracles.table()
    held = np.arange(120) % 3 == 0
    X.loc[0, "colour"] = level
    best = jaxsel.select(X, y, validation=held, include="colour", criterion="loss", pool=False)
    assert best.score == pytest.approx(((best.predict(X) - y)[held] ** 2).sum())
    assert level in " ".join(best.notes)
    effects = best.predict(X[~held].assign(**X.iloc[0, :5], shape=X["shape"][0]))
    assert best.predict(X[:1])[0] == pytest.approx(effects.mean())


def test_coefficients_costs_and_stand_ins_are_those_of_refitting():
    X, y = oracles.table()
    best = jaxsel.select(X, y)
    A = np.column_stack([np.ones(120), oracles.matrix(X, best.support)])
    fitted = A @ np.linalg.lstsq(A, y)[0]
    for new in (X, X[X.columns[::-1]], X[best.selected]):
        np.testing.assert_allclose(best.predict(new), fitted)
    for role in best.roles:
        without = best.support & (X.columns != role.variable)
        swapped = without | (X.columns == role.stand_in)
        costs = [oracles.score(X, y, mask, criterion="bic") - best.score for mask in (without, swapped)]
        assert [role.drop_cost, role.stand_in_cost] == pytest.approx(costs)


def test_a_seed_gives_one_result_and_a_pickle_predicts():
    X, y = oracles.problem()
    first, again = (jaxsel.select(X, y, method="tabu", validation=0.5, seed=0) for _ in range(2))
    assert (first.ranking, first.evaluations) == (again.ranking, again.evaluations)
    assert first.score != jaxsel.select(X, y, method="tabu", validation=0.5, seed=1).score
    assert (pickle.loads(pickle.dumps(first)).predict(X) == first.predict(X)).all()


def test_the_callers_jax_settings_neither_change_nor_matter():
    X, y = oracles.problem()
    expected = jaxsel.select(X, y).score
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"), jax.debug_nans(True):
        assert jaxsel.select(X, y).score == expected
    assert jax.numpy.ones(1).dtype == np.float32


X8, Y8 = oracles.problem()
FRAME = pd.DataFrame(X8, columns=["alpha", "beta", "gamma", "delta", *"efgh"])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"include": ["alpha", "beta"], "size": 1}, "more than size="),
        ({"include": "alpha", "exclude": "alpha"}, "alpha"),
        ({"include": "gamam"}, "gamma"),
        ({"size": 9}, "8 to choose from"),
        ({"size": (4, 2)}, "size="),
        ({"size": 2.5}, "size="),
        ({"criterion": "bicc"}, "did you mean 'bic'"),
        ({"criterion": "loss"}, "size= or validation="),
        ({"criterion": "accuracy", "size": 2}, "two classes"),
        ({"criterion": lambda fit: np.log(fit.loss)}, "JAX function"),
        ({"method": "tabuu"}, "did you mean 'tabu'"),
        ({"method": jaxsel.Jaya(population=1)}, "population"),
        ({"method": "jaya:speed=3"}, "no setting 'speed'"),
        ({"validation_weight": 0.5}, "validation="),
        ({"validation": 1.5}, "validation="),
        ({"time_limit": 0}, "time_limit="),
        ({"seed": -1}, "seed="),
        ({"weights": np.full(120, 1 / 120), "weight_kind": "frequency"}, "mean of one"),
        ({"weights": np.full(120, 50)}, "weight_kind="),
        ({"weight_kind": "survey"}, "weight_kind="),
        ({"pool": "no"}, "pool="),
        ({"top": 0}, "top="),
        ({"device": "cuda:99"}, "cuda:99"),
        ({"X": FRAME.assign(e=FRAME["alpha"] * 2), "include": ["alpha", "e"]}, "'e', which adds nothing"),
        ({"X": np.tile(X8[:, :2], 4), "size": 3}, "depend on each other"),
        ({"X": oracles.problem(n=120, p=150)[0], "criterion": "aic"}, 'criterion="ebic"'),
        ({"X": FRAME.assign(e=np.inf)}, "inf"),
        ({"X": FRAME * 1e200}, "too large"),
        ({"X": np.broadcast_to(1.0, (10**6, 10**6))}, "8,000.0 GB"),
        ({"X": X8[:100]}, "100"),
        ({"X": X8[:0], "y": Y8[:0]}, "no rows"),
        ({"y": np.ones(120)}, "constant|one class"),
        ({"y": np.resize(["a", "b", "c"], 120)}, "positive="),
    ],
)
def test_bad_input_names_its_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        jaxsel.select(**{"X": FRAME, "y": Y8} | changes)
