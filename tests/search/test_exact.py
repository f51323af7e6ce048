"""Exact search against brute force."""

from unittest import mock

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxsel
from jaxsel.plans import proving
from jaxsel.search.enumeration import Enumeration
from tests import oracles

P = 12
MASKS = oracles.all_masks(P)
seeded = settings(derandomize=True, deadline=None, max_examples=12, database=None)


def awkward(seed, collinear):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, P)) @ (np.eye(P) + rng.normal(size=(P, P)) * rng.uniform(0, 1))
    if collinear:
        a, b, c, d, e = rng.permutation(P)[:5]
        X[:, a], X[:, d] = X[:, b] - 2 * X[:, c], X[:, e]
    return X, X @ (rng.normal(size=P) * (rng.random(P) < 0.4)) + rng.normal(size=40) * rng.uniform(0.3, 4)


ENGINES = {"bounds": (None, np.inf), "blocks": (Enumeration(10, 9), 0), "plain": (Enumeration(10, 0), 0)}


def exact(engine, X, y, **options):
    """One kind of exact search, whichever a problem of this size would get."""
    with mock.patch.object(proving, "enumeration", return_value=ENGINES[engine]):
        return jaxsel.select(X, y, method="exact", **options)


@pytest.mark.parametrize("engine", ENGINES)
@seeded
@given(seed=st.integers(0, 10**6), collinear=st.booleans(), least=st.integers(0, 5), forced=st.booleans())
def test_the_top_list_is_the_true_one(engine, seed, collinear, least, forced):
    X, y = awkward(seed, collinear)
    sizes = MASKS.sum(axis=1)
    scores = 40 * np.log(oracles.least_squares_losses(X, y, MASKS) / 40) + 2 * (sizes + 1)
    scores[(sizes < least) | (forced & ~MASKS[:, 2])] = np.inf
    best = exact(engine, X, y, criterion="aic", size=(least, P), include=[2] * forced)
    assert best.optimal
    np.testing.assert_allclose(best.top["score"], np.sort(scores)[:10], atol=1e-7)
    tied = [tuple(np.flatnonzero(mask)) for mask in MASKS[scores < scores.min() + 1e-9]]
    assert tuple(best.selected) == min(tied)


@pytest.mark.parametrize("engine", ENGINES)
@seeded
@given(seed=st.integers(0, 10**6), collinear=st.booleans())
def test_by_size_is_the_table_of_best_losses(engine, seed, collinear):
    X, y = awkward(seed, collinear)
    losses = oracles.least_squares_losses(X, y, MASKS)
    expected = [losses[MASKS.sum(axis=1) == size].min() for size in range(1, P + 1 - 2 * collinear)]
    best = exact(engine, X, y, criterion="loss", size=(1, P))
    np.testing.assert_allclose(best.by_size["score"], expected, rtol=1e-9)


def test_blocks_score_validation_rows_and_a_criterion_with_no_bound(monkeypatch):
    monkeypatch.setattr(proving, "enumeration", lambda problem: (Enumeration(10, 5), 0))
    X, y = oracles.problem()
    held, masks = np.arange(120) % 2 == 0, oracles.all_masks(8)
    expected = [
        oracles.score(X, y, m, criterion="loss", validation=held) + 60 * np.cos(m.sum()) for m in masks
    ]
    best = jaxsel.select(
        X,
        y,
        criterion=lambda f: f.loss + 60 * jnp.cos(f.k),
        validation=held,
        validation_weight=1,
        method="exact",
    )
    np.testing.assert_allclose(best.top["score"], np.sort(expected)[:10], rtol=1e-10)


@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_bounds_hold_for_categoricals_with_aliased_levels(model, monkeypatch):
    monkeypatch.setattr(proving, "enumeration", lambda problem: (None, np.inf))
    X, y = oracles.table(model)
    X["mixed"] = np.where(X["colour"] == "green", "green", np.resize(["odd", "even"], 120))
    expected = sorted(oracles.score(X, y, mask, model, "bic") for mask in oracles.all_masks(8))
    best = jaxsel.select(X, y, criterion="bic", method="exact")
    assert best.optimal
    np.testing.assert_allclose(best.top["score"], expected[:10], atol=1e-7)


def test_a_problem_that_is_plainly_too_large_is_refused():
    X, y = oracles.problem(n=100, p=300)
    with pytest.raises(ValueError, match=r"too large to finish.*time_limit="):
        jaxsel.select(X, y, size=10, method="exact")


def test_out_of_time_it_gives_the_best_found_and_claims_no_proof():
    X, y = oracles.problem(n=100, p=300)
    best = jaxsel.select(X, y, size=10, method="exact", time_limit=0.5)
    assert (best.optimal, best.stopped, best.size) == (False, "time_limit", 10)
