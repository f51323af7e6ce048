"""Neighbourhoods against scoring each neighbour afresh, and the repair of masks."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsel
from tests import oracles

pytestmark = pytest.mark.usefixtures("x64")
HELD = np.arange(120) % 3 == 0


@jax.jit
def estimated_and_afresh(objective, mask):
    around = objective.neighbourhood(mask)
    exchange = jax.vmap(jax.vmap(objective.constraints.exchange, (None, None, 0)), (None, 0, None))
    masks = exchange(mask, around.leaving, jnp.arange(len(mask))).reshape(-1, len(mask))
    return around.scores.ravel(), objective.score(masks)


def mask_of(objective, chosen):
    return np.isin(np.arange(len(objective.free)), chosen)


def own_criterion(fit):
    return fit.loss / (fit.n - fit.k - 1) ** 2


@pytest.mark.parametrize(
    ("model", "criteria", "validation"),
    [
        ("linear", ["aic", "aicc", "bic", "ebic", "loss", own_criterion], None),
        ("linear", ["aic", "aicc", "bic", "ebic", "loss", own_criterion], HELD),
        ("lda", ["bic", "accuracy"], None),
        ("lda", ["bic", "accuracy"], HELD),
    ],
)
def test_every_closed_form_equals_the_neighbour_scored_afresh(model, criteria, validation):
    X, y = oracles.problem(model)
    for criterion in criteria:
        objective = jaxsel.make_objective(
            X, y, model=model, criterion=criterion, validation=validation, size=(0, 8)
        )
        for chosen in ([], [2], [0, 3, 4, 6], range(8)):
            estimated, afresh = map(np.asarray, estimated_and_afresh(objective, mask_of(objective, chosen)))
            scored = np.isfinite(estimated)
            assert scored.sum() == (len(chosen) + 1) * (8 - len(chosen) + 1) - 1
            np.testing.assert_allclose(estimated[scored], afresh[scored], rtol=1e-10)


def test_no_neighbour_brings_in_a_column_that_adds_nothing():
    X, y = oracles.problem()
    X[:, 7] = X[:, 1] - X[:, 2]
    objective = jaxsel.make_objective(X, y)
    scores = np.asarray(objective.neighbourhood(mask_of(objective, [1, 2, 4])).scores)
    # It can replace either of its two parts, but neither join them nor replace the third variable.
    assert np.isfinite(scores[[0, 1, 2, -1], 7]).tolist() == [True, True, False, False]


@pytest.mark.parametrize(("model", "maker"), [("logistic", oracles.problem), ("linear", oracles.table)])
def test_a_shortlist_finds_the_best_neighbour_and_scores_it_exactly(model, maker):
    X, y = maker(model)
    objective = jaxsel.make_objective(X, y, model=model, criterion="bic")
    best_move = jax.jit(lambda o, mask: o.best_move(o.neighbourhood(mask), True))
    for chosen in ([], [0, 2], [1, 3, 5, 6]):
        mask = mask_of(objective, chosen)
        move = best_move(objective, mask)
        others = [
            m
            for m in oracles.all_masks(X.shape[1])
            if (m & ~mask[: len(m)]).sum() <= 1 >= (~m & mask[: len(m)]).sum()
        ]
        exact = [oracles.score(X, y, m, model, "bic") for m in others if (m != mask[: len(m)]).any()]
        assert float(move.score) == pytest.approx(min(exact), rel=1e-10)


def test_repair_meets_the_constraints_and_leaves_feasible_masks_alone():
    objective = jaxsel.make_objective(*oracles.problem(), size=(3, 5), include=[2], exclude=[6])
    rng = np.random.default_rng(0)
    masks = rng.random((500, len(objective.free))) < rng.random((500, 1))
    repaired = np.asarray(objective.repair(masks, rng.random(500)))
    assert set(repaired.sum(axis=1)) == {3, 4, 5}
    assert repaired[:, 2].all() and not repaired[:, 6].any() and not repaired[:, 8:].any()
    assert (np.asarray(objective.repair(repaired, rng.random(500))) == repaired).all()
