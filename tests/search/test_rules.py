"""Each update rule on a worked example, with the random draws given."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsel
from jaxsel.search import genetic, jaya, tabu, teaching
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


def test_a_bare_rule_keeps_a_child_only_if_it_is_better():
    objective, method = jaxsel.make_objective(*oracles.problem()), jaxsel.Jaya(20, local_search=False)
    step, keys = jax.jit(method.step), jax.random.split(jax.random.key(0), 3)
    parents = step(objective, method.init(objective, keys[0], objective.forced), keys[1])[0]
    children = jaya.propose(Draws(keys[2]), parents.masks, parents.scores)
    better = objective.score(children) < parents.scores - 1e-6
    assert 0 < better.sum() < 20
    assert (
        step(objective, parents, keys[2])[0].masks == jnp.where(better[:, None], children, parents.masks)
    ).all()


def test_a_tabu_move_is_taken_only_when_it_beats_the_best():
    objective = jaxsel.make_objective(*oracles.problem(), criterion="loss", size=2)
    advance, mask = jax.jit(tabu.advance), np.isin(np.arange(16), [1, 7])
    free = advance(objective, mask, objective.cold, np.zeros(16, int), -1e9)[1]
    tenure = (np.arange(16) == free.entering).astype(int)
    assert advance(objective, mask, objective.cold, tenure, free.score - 1)[1].entering != free.entering
    assert advance(objective, mask, objective.cold, tenure, free.score + 1)[1].entering == free.entering
