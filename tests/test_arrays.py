import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxsel import arrays
from jaxsel.kernels import primitives
from jaxsel.search.draws import Draws

pytestmark = pytest.mark.usefixtures("x64")


def test_log_equals_numpys_over_the_whole_range():
    x = np.concatenate([10.0 ** np.linspace(-300, 300, 2001), 1 + np.linspace(-0.5, 1, 2001), [1 + 1e-12]])
    np.testing.assert_allclose(primitives.log(jnp.array(x)), np.log(x), rtol=2e-15, atol=0)


@pytest.mark.parametrize("length", [40, 256, 700, 20_480])
@pytest.mark.parametrize("count", [0, 10, 24, 30])
def test_positions_are_those_of_the_set_flags(length, count):
    chosen = np.sort(np.random.default_rng(count).choice(length, count, replace=False)).tolist()
    found = jax.jit(primitives.positions, static_argnums=1)(np.isin(np.arange(length), chosen), 24)
    assert found.tolist() == (chosen + [length - 1] * 24)[:24]


@pytest.mark.parametrize("batch_size", [1, 4, 5, 100])
def test_mapping_in_batches_keeps_the_order(batch_size):
    doubled = arrays.map_in_batches(
        lambda x, empty: 2 * x + empty.sum(), batch_size, jnp.arange(12.0), jnp.zeros((12, 0))
    )
    assert doubled.tolist() == list(range(0, 24, 2))


def test_draws_are_uniform_and_independent_between_calls_and_keys():
    draws = Draws(jax.random.key(0))
    samples = np.array(
        [draws.uniform(20_000), draws.uniform(20_000), Draws(jax.random.key(1)).uniform(20_000)]
    )
    assert min(stats.kstest(sample, "uniform").pvalue for sample in samples) > 1e-3
    assert np.abs(np.corrcoef([*samples, np.roll(samples[0], 1)]) - np.eye(4)).max() < 0.03
