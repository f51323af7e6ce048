"""The surrogate that stands in for the deviance, and the search through it."""

import numpy as np
import pytest
import statsmodels.api as sm

import jaxsel
from jaxsel.machine.devices import computing_on, find_devices
from jaxsel.models.surrogate import Surrogate
from jaxsel.problem.job import Job
from jaxsel.problem.subsets import evaluate
from jaxsel.runtime.run import Run
from tests import oracles

ROWS = np.arange(1000)


@pytest.fixture
def searched(monkeypatch):
    """The class of the model in each chunk."""
    models, take = [], Run.take
    monkeypatch.setattr(
        Run, "take", lambda run, *a: (models.append(type(run.stage.objective.model)), take(run, *a))
    )
    return models


def test_it_has_the_deviance_at_its_fit_and_rises_by_walds_statistic():
    (X, y), weights, held = oracles.problem("logistic", n=1000), 1 + ROWS % 3, ROWS % 4 == 0
    full = sm.add_constant(X[:, [1, 3, 4]])
    fit = sm.GLM(y[~held], full[~held], sm.families.Binomial(), freq_weights=weights[~held]).fit(tol=1e-13)
    log_odds = full @ fit.params
    with computing_on(device := find_devices(None)[0]):
        problem = Job.of(X, y, criterion="loss", weights=weights, validation=held).problem(0, device)
        objective = problem.assemble(problem.model.surrogate(problem.design, log_odds), np.arange(8), 12)
        own, dropped = (each.fitted.statistics.loss for each in evaluate(objective, [(1, 3, 4), (1, 3)]))
    deviances = 2 * weights * np.logaddexp(0, np.where(y == 1, -log_odds, log_odds))
    assert own == pytest.approx((fit.deviance, deviances[held].sum()))
    assert dropped[0] - own[0] == pytest.approx(fit.tvalues[-1] ** 2)


def test_many_rows_are_searched_through_it_alone_and_scored_exactly(searched):
    X, y = oracles.problem("logistic", n=1000, p=40)
    best = jaxsel.select(X, y)
    assert (best.selected, set(searched)) == ([1, 3, 4], {Surrogate})
    for subset, score in zip(best.top["selected"], best.top["score"], strict=True):
        assert score == pytest.approx(oracles.score(X, y, np.isin(np.arange(40), subset), "logistic", "bic"))
    assert jaxsel.select(X, y, stop_at=best.score + 1).stopped == "stop_at"


def test_the_best_single_variable_is_among_the_best_of_each_size():
    X, y = oracles.problem("logistic", n=1000, p=40)
    alone = [oracles.score(X, y, mask, "logistic", "bic") for mask in np.eye(40, dtype=bool)]
    assert jaxsel.select(X, y).by_size.set_index("size")["score"][1] == pytest.approx(min(alone))


def test_seeds_in_a_batch_give_what_each_gives_alone():
    X, y = oracles.problem("logistic", n=1000, p=40)
    alone, batched = (jaxsel.sweep(X, y, seeds=2, resample=0.9, batch=batch).runs for batch in (1, 2))
    assert batched["score"].tolist() == pytest.approx(alone["score"].tolist())


def test_a_rare_strong_predictor_that_it_underrates_is_found(searched):
    X, y = oracles.problem("logistic", n=1000, p=40)
    X[:, 20] = (ROWS % 25 == 0) & (y == 0)
    assert jaxsel.select(X, y).selected == [1, 3, 4, 20]
    assert set(searched) > {Surrogate}
