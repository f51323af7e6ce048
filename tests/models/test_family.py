"""A family that a user defines, against statsmodels and brute force."""

import functools
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
import statsmodels.api as sm
from jax.scipy.stats import norm

import jaxsel
from jaxsel.models.base import Parameters, Statistics
from jaxsel.models.lda import Discriminant
from jaxsel.objective.catalogue import CRITERIA
from jaxsel.objective.criteria import Information
from jaxsel.search.catalogue import METHODS
from tests import oracles

MANUAL = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
exec(re.search(r"class Probit.*?\n\n\n", MANUAL, re.S)[0], names := {"jaxsel": jaxsel, "norm": norm})
Probit = names["Probit"]
X, Y = oracles.problem("logistic")


class CLogLog(jaxsel.Family):
    name = "cloglog"

    def log_likelihood(self, y, eta):
        return jnp.where(y, jnp.log(-jnp.expm1(-jnp.exp(eta))), -jnp.exp(eta))


@dataclass
class Stretched(jaxsel.Family):
    """The logistic family on another scale, which changes the coefficients and nothing else."""

    scale: float
    name = "stretched"

    def log_likelihood(self, y, eta):
        return -jnp.logaddexp(0, (1 - 2 * y) * self.scale * eta)


def fitted(x, y, link=sm.families.links.Probit, **options):
    with warnings.catch_warnings(action="ignore"):
        return sm.GLM(y, np.column_stack([np.ones(len(y)), x]), sm.families.Binomial(link()), **options).fit(
            tol=1e-13
        )


@functools.cache
def probit_aic():
    return {tuple(np.flatnonzero(mask).tolist()): fitted(X[:, mask], Y).aic for mask in oracles.all_masks(8)}


@pytest.mark.parametrize("method", METHODS)
def test_the_manuals_probit_works_with_every_method_under_constraints(method):
    scores = {s: aic for s, aic in probit_aic().items() if 3 <= len(s) <= 8 and 0 in s and 4 not in s}
    best = jaxsel.select(
        X, Y, model=Probit(), criterion="aic", method=method, size=(3, 8), include=0, exclude=4
    )
    for subset in (*best.ranking, *best.sizes):
        assert subset.score == pytest.approx(scores[subset.selected], abs=1e-7)
    assert tuple(best.selected) == min(scores, key=scores.get)


def test_it_sweeps_and_resumes_and_no_other_family_takes_its_folder(tmp_path):
    job = {"criterion": "aic", "methods": "tabu", "out": tmp_path}
    jaxsel.sweep(X, Y, model=Probit(), seeds=2, **job)
    runs = jaxsel.sweep(X, Y, model=Probit, seeds=3, **job).runs
    assert runs["score"].tolist() == pytest.approx([min(probit_aic().values())] * 3)
    with pytest.raises(ValueError, match="other data or settings"):
        jaxsel.sweep(X, Y, model=type("Impostor", (CLogLog,), {"name": "probit"})(), seeds=3, **job)


@pytest.mark.parametrize(("family", "link"), [(Probit, "Probit"), (CLogLog, "CLogLog")])
def test_a_saved_result_has_statsmodels_coefficients_probabilities_and_hits(family, link):
    weights = np.resize([1, 2, 3], 120)
    best = jaxsel.select(
        X, Y, model=family(), weights=weights, criterion="accuracy", size=3, method="forward"
    )
    expected = fitted(X[:, best.support], Y, getattr(sm.families.links, link), freq_weights=weights)
    best = jaxsel.Selection.from_json(best.to_json())
    np.testing.assert_allclose([best.intercept, *best.coef], expected.params, rtol=1e-6)
    np.testing.assert_allclose(best.predict_proba(X)[:, 1], expected.predict(), atol=1e-7)
    assert (best.predict(X) == (expected.predict() > 0.5)).all()
    assert best.hits == weights @ (best.predict(X) == Y) == pytest.approx(best.score * weights.sum())
    assert str(best).startswith(f"{family.name.title()} model for") and "odds ratio" not in str(best)


def test_a_family_that_is_changed_between_calls_is_fitted_as_it_then_is():
    family, expected = Stretched(1.0), jaxsel.select(X, Y, method="forward")
    for family.scale in (1.0, 4.0):
        best = jaxsel.select(X, Y, model=family, method="forward")
        assert best.score == pytest.approx(expected.score)
        np.testing.assert_allclose(best.coef * family.scale, expected.coef, rtol=1e-6)


@pytest.mark.parametrize("family", [Probit, CLogLog])
def test_a_wild_cell_and_separated_classes_score_their_limits(family):
    x, link = X.copy(), getattr(sm.families.links, family.__name__)
    x[Y.argmax(), 1], x[:, 0], x[:, 2] = 1e9, Y + 0.1 * np.cos(np.arange(120)), Y & (np.arange(120) < 40)
    wholly, wild, partly = jaxsel.score(x, Y, np.eye(8, dtype=bool)[:3], model=family(), criterion="loss")
    tame, rest = np.arange(120) != Y.argmax(), x[:, 2] == 0
    assert wholly == 0 and wild == pytest.approx(fitted(x[tame, 1], Y[tame], link).deviance, abs=1e-5)
    assert partly == pytest.approx(fitted(x[rest, :0], Y[rest], link).deviance, abs=1e-7)


def test_a_tall_table_is_searched_through_the_familys_own_surrogate():
    x, y = oracles.problem("logistic", n=1000, p=40)
    best = jaxsel.select(x, y, model=Probit())
    assert best.selected == [1, 3, 4]
    assert best.score == pytest.approx(fitted(x[:, best.support], y).deviance + 4 * np.log(1000))


@pytest.mark.parametrize(
    ("name", "formula", "cause"),
    [
        ("cauchit", lambda y, eta: jnp.log(0.5 + jnp.arctan((2 * y - 1) * eta) / jnp.pi), "concave"),
        ("reversed", lambda y, eta: norm.logcdf((1 - 2 * y) * eta), "rise with it"),
        ("doubled", lambda y, eta: 2 * norm.logcdf((2 * y - 1) * eta), "sum to one"),
        ("clipped", lambda y, eta: jnp.log(jnp.clip(norm.cdf((2 * y - 1) * eta), 1e-15)), "do not clip"),
        ("rounded", lambda y, eta: jnp.log(jnp.where(y, norm.cdf(eta), 1 - norm.cdf(eta))), "use logcdf"),
        ("numpy", lambda y, eta: np.log(np.asarray(eta)), "a JAX function"),
        ("logistic", lambda y, eta: norm.logcdf((2 * y - 1) * eta), "a name of its own"),
    ],
)
def test_a_faulty_family_is_refused_with_the_cause(name, formula, cause):
    family = type("Mine", (jaxsel.Family,), {"name": name, "log_likelihood": staticmethod(formula)})
    with pytest.raises(ValueError, match=cause):
        jaxsel.select(X, Y, model=family())


def test_a_family_that_hides_a_member_is_told_to_rename_it():
    family = Probit()
    family.link = norm.logcdf
    with pytest.raises(ValueError, match="defines 'link'"):
        jaxsel.select(X, Y, model=family)


def test_the_penalty_counts_several_responses_and_an_extra_parameter():
    class Three(Discriminant):
        parameters = Parameters(per_column=2, always=3)

    criterion = Information.of(Three(), np.array([50.0]), None, CRITERIA["aicc"]).up_to(4, 0, 8)
    m = 2 * 4 + 3
    expected = 50 * np.log(0.3) + 2 * m + 2 * m * (m + 1) / (50 - m - 1)
    assert criterion.value(Statistics((np.float64(0.3),)), 4, 4) == pytest.approx(expected)
