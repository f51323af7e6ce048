"""What holds for every method with every model."""

import functools

import chex
import jax
import numpy as np
import pytest

import jaxsel
from jaxsel.search.catalogue import METHODS
from tests import oracles

BASELINES = ("forward", "backward", "stepwise")
MODELS = ("linear", "logistic", "lda")


@functools.cache
def brute_force(model, seed, criterion):
    X, y = oracles.problem(model, seed)
    return {
        tuple(np.flatnonzero(m).tolist()): oracles.score(X, y, m, model, criterion)
        for m in oracles.all_masks(8)
    }


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("model", MODELS)
def test_a_method_keeps_the_constraints_and_finds_the_optimum(model, method):
    X, y = oracles.problem(model)
    for size, include, exclude in ((None, [], []), (7, [], []), ((3, 8), [0, 7], [3])):
        low, high = (0, 8) if size is None else np.broadcast_to(size, 2)
        scores = {
            subset: score
            for subset, score in brute_force(model, 0, "aic").items()
            if low <= len(subset) <= high and set(include) <= set(subset) and not set(exclude) & set(subset)
        }
        best = jaxsel.select(
            X, y, model=model, criterion="aic", method=method, size=size, include=include, exclude=exclude
        )
        for subset in (*best.ranking, *best.sizes):
            assert subset.score == pytest.approx(scores[subset.selected], abs=1e-8)
        assert best.top["score"].is_monotonic_increasing
        assert best.optimal == (best.method == "exact")
        if method not in BASELINES:
            assert tuple(best.selected) == min(scores, key=scores.get)


@pytest.mark.parametrize("method", ["tabu", "jaya", "stepwise", "exact"])
def test_a_method_moves_whole_categoricals_and_groups(method):
    X, y = oracles.table()
    best = jaxsel.select(X, y, criterion="bic", method=method, groups={"pair": ["a", "b"]}, include="shape")
    masks = [mask for mask in oracles.all_masks(7) if mask[0] == mask[1] and mask[6]]
    expected = min(masks, key=lambda mask: oracles.score(X, y, mask, criterion="bic"))
    assert best.support.tolist() == expected.tolist()
    assert best.size == expected.sum() - expected[0]
    assert best.score == pytest.approx(oracles.score(X, y, expected, criterion="bic"), abs=1e-8)


@pytest.mark.parametrize("method", ["tabu", "exact"])
@pytest.mark.parametrize("model", ["logistic", "lda"])
def test_the_most_hits_are_found_and_a_tie_goes_to_the_smaller_loss(model, method):
    X, y = oracles.problem(model)
    hits, losses = brute_force(model, 0, "accuracy"), brute_force(model, 0, "aic")
    ranked = sorted((s for s in hits if len(s) in (2, 3)), key=lambda s: (-hits[s], len(s), losses[s]))
    best = jaxsel.select(X, y, model=model, criterion="accuracy", size=(2, 3), method=method)
    assert [subset.selected for subset in best.ranking[:3]] == ranked[:3]
    assert best.top["score"][:3].tolist() == [hits[subset] for subset in ranked[:3]]


def test_under_accuracy_forward_moves_by_wilks_lambda_and_then_counts_hits():
    X, y = oracles.problem("lda")
    lambdas, chosen = brute_force("lda", 0, "aic"), ()
    for _ in range(4):
        chosen = min((tuple(sorted({*chosen, j})) for j in range(8) if j not in chosen), key=lambdas.get)
    best = jaxsel.select(X, y, model="lda", criterion="accuracy", size=4, method="forward")
    assert (tuple(best.selected), best.score) == (chosen, brute_force("lda", 0, "accuracy")[chosen])


def test_at_a_fixed_size_stepwise_drops_what_forward_is_stuck_with():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 8))
    X[:, 0] = X[:, 1] + X[:, 2] + 0.7 * X[:, 0]
    y = X[:, 1] + X[:, 2] + 0.15 * (X[:, 3] + X[:, 4]) + 0.01 * rng.normal(size=120)
    forward, both = (
        jaxsel.select(X, y, criterion="loss", size=4, method=m).selected for m in ("forward", "stepwise")
    )
    assert 0 in forward
    assert both == [1, 2, 3, 4]


@pytest.mark.parametrize("method", ["auto", "jaya", "tabu"])
def test_new_data_of_nearly_the_same_shape_and_a_new_seed_compile_nothing(method, compilations):
    jaxsel.select(*oracles.problem(seed=1), criterion="aic", method=method, seed=1)
    compilations.clear()
    jaxsel.select(*oracles.problem(seed=2, n=111, p=9), criterion="bic", method=method, seed=2)
    assert not compilations
    jax.jit(lambda x: x + 1)(1)
    assert compilations


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    "method", [jaxsel.Tabu(), jaxsel.Anneal(), jaxsel.TBO(20, local_search=False)], ids=lambda m: m.name
)
def test_a_step_is_pure_and_keeps_its_states_shapes(method):
    objective, key = jaxsel.make_objective(*oracles.problem()), jax.random.key(0)
    state, step = jax.jit(method.init)(objective, key, objective.forced), jax.jit(method.step)
    chex.assert_trees_all_equal(step(objective, state, key), step(objective, state, key))
    chex.assert_trees_all_equal_shapes_and_dtypes(step(objective, state, key)[0], state)
