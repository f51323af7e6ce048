"""Each update rule on a worked example, with the random draws given."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsel
from jaxsel.search import genetic, jaya, tabu, teaching
from jaxsel.search.catalogue import resolve
from jaxsel.search.draws import Draws
from tests import oracles

pytestmark = pytest.mark.usefixtures("x64")

MASKS = jnp.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 1, 1, 0], [0, 0, 1, 1]], bool)
SCORES = jnp.array([1.0, 2.0, 3.0, 4.0])


class Given:
    def __init__(self, *draws):
        self.draws = iter(draws)

    def uniform(self, *_):
        return jnp.array(next(self.draws))

    bits = below = uniform


def test_jaya_moves_to_the_best_and_from_the_worst():
    r1 = [[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0]]
    r2 = [[1, 1, 1, 1], [0, 1, 1, 1], [1, 1, 1, 1], [0, 1, 1, 1]]
    # best = 1100 and worst = 0011. For the second row: 1010 + (0, 1, 0, 0) - (0, 0, 0, 1).
    expected = [[1, 1, 0, 0], [1, 1, 1, 0], [0, 1, 0, 0], [1, 0, 0, 1]]
    assert jaya.propose(Given(r1, r2), MASKS, SCORES).astype(int).tolist() == expected


def test_the_teacher_moves_learners_by_the_gap_to_the_median():
    # The first two variables are tied and draw 1 and 0, so the median is 1010.
    # best - median = (0, 1, -1, 0), and best - 2 median = (-1, 1, -2, 0).
    draws = Given(
        [True, False, False, True],
        [[1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 0, 1], [0, 1, 1, 1]],
        [[1], [0], [0], [1]],
    )
    expected = [[0, 1, 0, 0], [1, 1, 0, 0], [0, 1, 1, 0], [0, 1, 0, 1]]
    assert teaching.teach(draws, MASKS, SCORES).astype(int).tolist() == expected


def test_a_learner_moves_to_a_better_one_and_from_a_worse():
    # The others are rows 1, 0, 0 and 2.
    draws = Given([0, 2, 1, 2], [[1, 1, 1, 1], [1, 1, 0, 0], [1, 0, 1, 0], [1, 1, 1, 1]])
    expected = [[1, 1, 0, 0], [1, 1, 1, 0], [1, 1, 0, 0], [0, 1, 1, 0]]
    assert teaching.learn(draws, MASKS, SCORES).astype(int).tolist() == expected


def test_crossover_joins_two_parents_at_a_cut():
    draws = Given([[0, 0, 3, 1], [3, 3, 0, 2]], [[0], [2], [1], [0]])
    expected = [[1, 0, 1, 1], [1, 1, 0, 1], [0, 0, 0, 0], [1, 1, 1, 0]]
    assert genetic.cross(draws, MASKS, jnp.ones(4, bool)).astype(int).tolist() == expected


def test_without_crossover_a_bit_is_drawn_from_the_parents_mean():
    # Every child has all four rows as parents, whose mean is (0.5, 0.5, 0.75, 0.25).
    draws = Given([[row] * 4 for row in range(4)], [[chance] * 4 for chance in (0.1, 0.3, 0.6, 0.8)])
    assert genetic.blend(draws, MASKS).astype(int).tolist() == [
        [1, 1, 1, 1],
        [1, 1, 1, 0],
        [0, 0, 1, 0],
        [0, 0, 0, 0],
    ]


def test_mutation_flips_the_bits_that_draw_under_the_chance():
    draws = Given([[0.1, 0.9, 0.2, 0.3]] * 4)
    assert (genetic.mutate(draws, MASKS, 0.25) ^ MASKS).astype(int).tolist() == [[1, 0, 1, 0]] * 4


def by_formula(method, draws, x, scores, free):
    """Each phase's children by the formulas of docs/methods.md, one bit at a time."""
    count, width = x.shape
    best, worst, cells = x[scores.argmin()], x[scores.argmax()], list(np.ndindex(x.shape))
    if method == "jaya":
        r1, r2 = np.array(draws.bits(count, width)), np.array(draws.bits(count, width))
        new = [x[i, j] + r1[i, j] * (best[j] - x[i, j]) - r2[i, j] * (worst[j] - x[i, j]) for i, j in cells]
    elif method == "teach":
        tie, r, doubled = (np.array(draws.bits(*shape)) for shape in ([width], x.shape, [count]))
        median = np.where(np.median(x, axis=0) == 0.5, tie, np.median(x, axis=0))
        new = [x[i, j] + r[i, j] * (best[j] - (2 if doubled[i] else 1) * median[j]) for i, j in cells]
    elif method == "learn":
        z, r = (
            (np.arange(count) + 1 + np.array(draws.below(count - 1, count))) % count,
            np.array(draws.bits(*x.shape)),
        )
        sign = np.where(scores < scores[z], 1, -1)
        new = [x[i, j] + r[i, j] * sign[i] * (x[i, j] - x[z[i], j]) for i, j in cells]
    else:
        parents = np.array(draws.below(count, 2 if "cross" in method else 4, count))
        if "cross" in method:
            cut = 1 + np.array(draws.below(free - 1, count))
            new = [x[parents[0 if j < cut[i] else 1, i], j] for i, j in cells]
        else:
            chance = np.array(draws.uniform(count, width))
            new = [chance[i, j] < x[parents[:, i], j].mean() for i, j in cells]
        if "mutate" in method:
            new = np.not_equal(new, np.ravel(draws.uniform(count, width) < 1 / free))
    return (np.reshape(new, x.shape) > 0) & (np.arange(width) < free)


@pytest.mark.parametrize(
    ("method", "phases"),
    [
        ("jaya", ["jaya"]),
        ("tbo", ["teach"]),
        ("tlbo", ["teach", "learn"]),
        ("ga", ["cross and mutate"]),
        ("ga:mutation=false", ["cross"]),
        ("ga:crossover=false", ["blend and mutate"]),
        ("ga:crossover=false:mutation=false", ["blend"]),
    ],
)
def test_a_generation_is_its_formula_and_keeps_a_child_only_if_it_is_better(method, phases):
    (X, y), method = oracles.problem(), resolve(f"{method}:population=20:local_search=false")
    objective, step = jaxsel.make_objective(X, y, criterion="aic"), jax.jit(method.step)
    keys = jax.random.split(jax.random.key(0), 3)
    state = step(objective, method.init(objective, keys[0], objective.forced), keys[1])[0]
    masks, draws = np.array(state.masks), Draws(keys[2])
    for phase in phases:
        scores = np.array([oracles.score(X, y, mask[:8]) for mask in masks])
        children = by_formula(phase, draws, masks.astype(int), scores, 8)
        better = np.array([oracles.score(X, y, mask[:8]) for mask in children]) < scores - 1e-6
        assert 0 < better.sum() < 20
        masks = np.where(better[:, None], children, masks)
        draws.uniform(20)  # Those of the repair, which has nothing to mend here.
    assert (step(objective, state, keys[2])[0].masks == masks).all()


def test_annealing_takes_a_rise_with_the_chance_that_its_temperature_gives():
    objective, method = jaxsel.make_objective(*oracles.problem(), criterion="aic"), jaxsel.Anneal(4000, 100)
    step, keys = jax.jit(method.step), jax.random.split(jax.random.key(0), 3)
    state = step(objective, method.init(objective, keys[0], objective.forced), keys[1])[0]
    after, report = step(objective, state, keys[2])
    rise, moved = np.array(report.scores - state.scores), np.array((after.masks != state.masks).any(axis=1))
    temperature = 0.5 * np.exp(np.log(rise[rise > 1e-6]).mean()) * 0.01 ** (1 / 100)
    chances = np.exp(-rise[rise > 1e-6] / temperature)
    assert moved[rise < -1e-6].all()
    assert moved[rise > 1e-6].sum() == pytest.approx(chances.sum(), abs=3 * np.sqrt(chances @ (1 - chances)))


def test_a_variable_that_tabu_search_has_moved_stays_for_its_tenure():
    objective = jaxsel.make_objective(*oracles.problem(), criterion="aic")
    state = tabu.begin(objective, jnp.array([np.isin(np.arange(16), [1, 3, 4])]))
    walk = jax.jit(lambda state, key: tabu.walk(objective, state, Draws(key), 99)[0])
    state = state._replace(best=jnp.array([-1e9]))
    for key in jax.random.split(jax.random.key(0), 12):
        before, state = state, walk(state, key)
        moved = np.array(before.masks != state.masks)
        assert moved.any() and (before.tenure[moved] == 0).all() and (state.tenure[moved] >= 1).all()
        assert (state.tenure[~moved] == np.maximum(before.tenure[~moved] - 1, 0)).all()


def test_a_tabu_move_is_taken_only_when_it_beats_the_best():
    objective = jaxsel.make_objective(*oracles.problem(), criterion="loss", size=2)
    advance, mask = jax.jit(tabu.advance), np.isin(np.arange(16), [1, 7])
    free = advance(objective, mask, objective.cold, np.zeros(16, int), -1e9)[1]
    tenure = (np.arange(16) == free.entering).astype(int)
    assert advance(objective, mask, objective.cold, tenure, free.score - 1)[1].entering != free.entering
    assert advance(objective, mask, objective.cold, tenure, free.score + 1)[1].entering == free.entering
