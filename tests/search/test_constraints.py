"""`Constraints` is the one authority on which subsets are allowed."""

import numpy as np
import pytest

import jaxsel
from jaxsel.arrays import pytree
from jaxsel.objective.constraints import Constraints
from jaxsel.problem import posing
from jaxsel.search.catalogue import METHODS
from tests import oracles
from tests.search.test_contract import BASELINES, brute_force
from tests.search.test_exact import ENGINES, exact


@pytree
class NotBoth(Constraints):
    """A new kind of constraint, which bars the two strongest from meeting."""

    def feasible(self, masks):
        return super().feasible(masks) & ~(masks[..., 1] & masks[..., 3])

    def allowed_moves(self, mask, leaving):
        index = np.arange(len(mask))
        holds = [(mask[v] & (leaving != v))[:, None] | (index == v) for v in (1, 3)]
        return super().allowed_moves(mask, leaving) & ~(holds[0] & holds[1] & (index < self.nothing))


@pytest.fixture
def not_both(monkeypatch):
    monkeypatch.setattr(posing, "Constraints", NotBoth)


@pytest.mark.usefixtures("not_both")
@pytest.mark.parametrize("method", METHODS)
def test_every_method_obeys_a_new_constraint(method):
    scores = {
        subset: score for subset, score in brute_force("linear", 0, "aic").items() if not {1, 3} <= {*subset}
    }
    best = jaxsel.select(*oracles.problem(), criterion="aic", method=method)
    for subset in (*best.ranking, *best.sizes):
        assert subset.score == pytest.approx(scores[subset.selected], abs=1e-8)
    assert method in BASELINES or tuple(best.selected) == min(scores, key=scores.get)


@pytest.mark.usefixtures("not_both")
@pytest.mark.parametrize("engine", ENGINES)
def test_every_kind_of_exact_search_finds_the_true_top_list_under_it(engine):
    (X, y), masks = oracles.problem(p=12), oracles.all_masks(12)
    masks = masks[~(masks[:, 1] & masks[:, 3])]
    scores = 120 * np.log(oracles.least_squares_losses(X, y, masks) / 120) + 2 * (masks.sum(axis=1) + 1)
    best = exact(engine, X, y, criterion="aic")
    assert best.optimal
    np.testing.assert_allclose(best.top["score"], np.sort(scores)[:10])


@pytest.mark.parametrize("grouped", [False, True])
def test_from_a_feasible_subset_the_allowed_moves_are_those_that_stay_feasible(grouped):
    rng, index, tried = np.random.default_rng(0), np.arange(9), 0
    for _ in range(300):
        role, (least, most) = (
            np.append(rng.choice(3, 8, p=[0.1, 0.8, 0.1]), 2),
            np.sort(rng.integers(0, 8, 2)),
        )
        widths = np.append(rng.integers(1, 4, 8), 0) if grouped else None
        limits = Constraints(role == 0, role == 1, least, most, rng.integers(3, 12), widths)
        if limits.feasible(mask := (role == 0) | (role == 1) & (rng.random(9) < 0.4)):
            leaving, tried = np.append(np.flatnonzero(mask), 8), tried + 1
            moved = (mask & (index != leaving[:, None, None]) | (index == index[:, None])) & (index < 8)
            expected = limits.feasible(moved) & ~mask & (moved != mask).any(axis=-1)
            assert (limits.allowed_moves(mask, leaving) == expected).all()
    assert tried > 50
