"""`score` against statsmodels and scikit-learn."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import jaxsel
from tests import oracles

MASKS = np.vstack([np.zeros(8, bool), np.ones(8, bool), np.random.default_rng(1).random((6, 8)) < 0.5])
HELD = np.arange(120) % 3 == 0
CASES = [
    (m, c) for m in ("linear", "logistic", "lda") for c in ("aic", "aicc", "bic", "ebic", "loss", "accuracy")
]
CASES.remove(("linear", "accuracy"))


@pytest.mark.parametrize("validation", [None, HELD], ids=["all", "validation"])
@pytest.mark.parametrize(("model", "criterion"), CASES)
def test_scores_follow_their_definitions(model, criterion, validation):
    X, y = oracles.problem(model)
    scores = jaxsel.score(X, y, MASKS, model=model, criterion=criterion, validation=validation)
    expected = [oracles.score(X, y, mask, model, criterion, validation) for mask in MASKS]
    np.testing.assert_allclose(scores, expected, rtol=1e-9, atol=1e-9)


def test_aic_is_statsmodels_less_a_constant():
    X, y = oracles.problem()
    expected = [sm.OLS(y, np.column_stack([np.ones(120), X[:, mask]])).fit().aic for mask in MASKS]
    scores = jaxsel.score(X, y, MASKS, criterion="aic")
    np.testing.assert_allclose(scores + 120 * (1 + np.log(2 * np.pi)), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("model", ["linear", "logistic", "lda"])
def test_a_categorical_is_one_variable_and_several_columns(model):
    X, y = oracles.table(model)
    expected = [oracles.score(X, y, mask, model, "ebic") for mask in MASKS[:, :7]]
    np.testing.assert_allclose(
        jaxsel.score(X, y, MASKS[:, :7], model=model, criterion="ebic"), expected, rtol=1e-9
    )


def test_aliased_levels_count_by_rank_and_a_nested_variable_adds_nothing():
    X, y = oracles.table()
    X = X[["a", "colour"]].assign(
        warm=np.where(X["colour"] == "red", "yes", "no"),
        mixed=np.where(X["colour"] == "green", "green", X["shape"]),
    )
    for order in (["a", "warm", "colour", "mixed"], ["mixed", "colour", "warm", "a"]):
        partly, nested = (X[order].columns.isin(["a", "colour", other]) for other in ("mixed", "warm"))
        scores = jaxsel.score(X[order], y, [partly, nested], criterion="bic")
        assert scores == pytest.approx(
            [oracles.score(X[order], y, partly, criterion="bic"), np.inf], rel=1e-10
        )


def test_a_users_criterion_is_averaged_over_the_parts_like_aic():
    X, y = oracles.problem()
    own = jaxsel.score(
        X, y, MASKS, validation=HELD, criterion=lambda f: f.n * jnp.log(f.loss / f.n) + 2 * f.k + 2
    )
    np.testing.assert_allclose(
        own, [oracles.score(X, y, mask, validation=HELD) for mask in MASKS], rtol=1e-10
    )


def test_validation_weight_zero_leaves_the_training_score():
    X, y = oracles.problem()
    scores = jaxsel.score(X, y, MASKS, criterion="aic", validation=HELD, validation_weight=0)
    np.testing.assert_allclose(
        scores, [oracles.score(X[~HELD], y[~HELD], mask) for mask in MASKS], rtol=1e-10
    )


def test_empirical_priors_move_the_cut_as_in_scikit_learn():
    X, y = oracles.problem("lda")
    rows = np.ones(120, bool)
    expected = [oracles.losses_and_hits("lda", X[:, mask], y, rows, [rows], None)[0][1] for mask in MASKS[1:]]
    scores = jaxsel.score(X, y, MASKS[1:], model="lda", criterion="accuracy", priors="empirical")
    np.testing.assert_allclose(scores, expected, atol=1 / 119)
    assert (scores != jaxsel.score(X, y, MASKS[1:], model="lda", criterion="accuracy")).any()


@pytest.mark.parametrize(
    ("model", "criterion", "worst"), [("linear", "bic", np.inf), ("lda", "accuracy", -np.inf)]
)
def test_a_column_that_adds_nothing_scores_worst(model, criterion, worst):
    X, y = oracles.problem(model)
    X[:, 5], X[:, 6], X[:, 7] = 3.0, X[:, 0], X[:, 1] + 2 * X[:, 2]
    masks = [np.isin(np.arange(8), chosen) for chosen in ([5], [0, 6], [1, 2, 7], [1, 6, 7])]
    scores = jaxsel.score(X, y, masks, model=model, criterion=criterion)
    assert scores.tolist() == pytest.approx([worst] * 3 + [oracles.score(X, y, masks[3], model, criterion)])


def test_a_wide_table_scores_from_its_rows():
    X, y = oracles.problem(n=60, p=700)
    masks = np.random.default_rng(0).random((5, 700)) < 0.01
    held = np.arange(60) % 4 == 0
    expected = [oracles.score(X, y, mask, "linear", "ebic", held) for mask in masks]
    np.testing.assert_allclose(
        jaxsel.score(X, y, masks, criterion="ebic", validation=held), expected, rtol=1e-10
    )


def test_many_masks_keep_their_order_across_batches():
    X, y = oracles.problem(p=12)
    masks = np.random.default_rng(0).permutation(oracles.all_masks(12))
    expected = oracles.least_squares_losses(X, y, masks)
    np.testing.assert_allclose(jaxsel.score(X, y, masks, criterion="loss"), expected, rtol=1e-10)


def test_masks_follow_the_tables_columns_past_those_set_aside():
    X, y = oracles.table()
    wider = pd.concat([pd.Series([f"row {i}" for i in range(120)], name="id"), X], axis=1)
    scores = jaxsel.score(wider, y, [[0, 1, 0, 0, 0, 0, 1, 0], [1, 1, 0, 0, 0, 0, 1, 0]], criterion="aic")
    assert scores == pytest.approx([oracles.score(X, y, [1, 0, 0, 0, 0, 1, 0]), np.inf])


@pytest.mark.parametrize(
    ("masks", "cause"), [(np.ones((2, 7), bool), "8 columns"), (np.full((2, 8), 2), "only true")]
)
def test_bad_masks_are_named(masks, cause):
    with pytest.raises(ValueError, match=cause):
        jaxsel.score(*oracles.problem(), masks)
