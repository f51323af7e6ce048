import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import statsmodels.api as sm

import jaxsel
from tests import oracles


def full_fit(X, y):
    return jaxsel.select(X, y, include=range(X.shape[1] - 1), size=X.shape[1])


def test_coefficients_and_probabilities_equal_statsmodels():
    X, y = oracles.problem("logistic")
    best, expected = full_fit(X, y), sm.Logit(y, sm.add_constant(X)).fit(disp=0)
    np.testing.assert_allclose([best.intercept, *best.coef], expected.params, rtol=1e-7)
    np.testing.assert_allclose(best.predict_proba(X)[:, 1], expected.predict(), atol=1e-8)
    assert best.loss == pytest.approx(-2 * expected.llf, abs=1e-8)


@pytest.mark.usefixtures("x64")
def test_newton_reaches_the_optimum_of_lbfgs():
    X, y = oracles.problem("logistic")
    Z = sm.add_constant((X - X.mean(axis=0)) / X.std(axis=0))

    def deviance(coef):
        return 2 * optax.sigmoid_binary_cross_entropy(Z @ coef, y).sum()

    def step(carry, _):
        coef, state = carry
        value, gradient = jax.value_and_grad(deviance)(coef)
        update, state = solver.update(gradient, state, coef, value=value, grad=gradient, value_fn=deviance)
        return (optax.apply_updates(coef, update), state), value

    solver = optax.lbfgs()
    values = jax.lax.scan(step, (jnp.zeros(9), solver.init(jnp.zeros(9))), length=40)[1]
    assert full_fit(X, y).loss == pytest.approx(float(jnp.nanmin(values)), abs=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_skewed_and_nearly_collinear_columns_converge(seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(sigma=2.5, size=(120, 8)) * (rng.random((120, 8)) < 0.6)
    X[:, 7] = X[:, 6] + 1e-3 * rng.normal(size=120)
    y = (np.log1p(X[:, 0]) - np.log1p(X[:, 1]) + 1.5 * rng.logistic(size=120) > 0).astype(int)
    expected = oracles.score(X, y, np.ones(8, bool), "logistic", "loss")
    assert jaxsel.score(X, y, np.ones(8, bool), criterion="loss") == pytest.approx(expected, abs=1e-7)


def test_separated_classes_score_the_limit_of_the_deviance():
    X, y = oracles.problem("logistic")
    X[:, 0] = y + 0.1 * np.random.default_rng(0).random(120)
    X[:, 2] = (y == 1) & (np.arange(120) < 40)
    rest = X[:, 2] == 0
    wholly, partly = jaxsel.score(X, y, np.eye(8, dtype=bool)[[0, 2]], criterion="loss")
    assert wholly == 0
    assert partly == pytest.approx(oracles.score(X[rest], y[rest], [0] * 8, "logistic", "loss"), abs=1e-8)
