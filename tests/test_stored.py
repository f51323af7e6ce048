"""Results, checkpoints and sweeps that earlier releases wrote."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import jaxsel
from jaxsel import driver
from jaxsel.checkpoint import fingerprint
from jaxsel.data.tables import prepare
from jaxsel.settings import Settings
from tests.stored import jobs
from tests.stored.jobs import LONG

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def stored(tmp_path):
    def copy(name):
        if (STORED / name).is_dir():
            return shutil.copytree(STORED / name, tmp_path / name)
        return Path(shutil.copy(STORED / f"{name}.npz", tmp_path))

    return copy


@pytest.fixture
def first_steps(monkeypatch):
    """By method, the step at which its first chunk began."""
    steps, take = {}, driver.Run.take
    monkeypatch.setattr(
        driver.Run, "take", lambda run, *a: (steps.setdefault(run.leg.method.name, run.step), take(run, *a))
    )
    return steps


def legs(file):
    return json.loads(np.load(file)["header"].tobytes())["legs"]


def test_one_search_goes_on_where_it_stopped(stored, monkeypatch):
    X = (np.arange(1, 481).reshape(60, 8) ** 3 % 101).astype(float)
    job = {"X": X, "y": X[:, 1] - X[:, 4] + np.arange(60) ** 2 % 37, "method": LONG, "device": "cpu"}
    expected, steps, take = jaxsel.select(**job), [], driver.Run.take
    monkeypatch.setattr(driver.Run, "take", lambda run, *a: (steps.append(run.step), take(run, *a)))
    best = jaxsel.select(**job, checkpoint=stored("checkpoint-1"))
    assert (best.selected, best.evaluations, best.starts) == ([1, 4], expected.evaluations, expected.starts)
    assert (best.agreed, best.stopped) == (expected.agreed, expected.stopped)
    assert steps[0] > 0


def test_a_proof_keeps_its_work_through_further_instalments(stored, monkeypatch):
    file, expected = stored("checkpoint-1-proof"), jaxsel.select(**jobs.logistic_proof(), device="cpu")
    subset = legs(file)[-1]["scores"][0][0]
    # Out of time before it comes to the proof, it still returns the best that was saved.
    early = jaxsel.select(**jobs.logistic_proof(), device="cpu", checkpoint=file, time_limit=1e-9)
    assert (early.selected, early.optimal) == (subset, False)
    assert early.history["selected"].iloc[-1] == subset
    steps, take = {}, driver.Run.take
    monkeypatch.setattr(
        driver.Run, "take", lambda run, *a: (steps.setdefault(run.leg.method.name, run.step), take(run, *a))
    )
    best = jaxsel.select(**jobs.logistic_proof(), device="cpu", checkpoint=file)
    assert best.optimal and steps["exact"] > 0
    assert best.top["selected"].tolist() == expected.top["selected"].tolist()


def test_the_scores_of_a_probe_are_not_taken_for_the_criterions(stored):
    file, expected = stored("checkpoint-1-probe"), jaxsel.select(**jobs.probe(), device="cpu")
    assert min(score for _, score in legs(file)[-1]["scores"]) < expected.score
    best = jaxsel.select(**jobs.probe(), device="cpu", checkpoint=file)
    assert best.selected == expected.selected
    masks = [np.isin(np.arange(170), subset) for subset in best.top["selected"]]
    np.testing.assert_allclose(best.top["score"], jaxsel.score(**jobs.probe(), masks=masks, criterion="ebic"))


def test_a_new_option_changes_a_fingerprint_only_when_it_is_used():
    @dataclass(frozen=True)
    class Later(Settings):
        ridge: float = 0.0

    design = prepare(**jobs.linear())
    assert fingerprint(design, Later()) == fingerprint(design, Settings())
    assert fingerprint(design, Later(ridge=0.1)) != fingerprint(design, Settings())


@pytest.mark.parametrize(
    ("name", "job", "method"),
    [
        ("checkpoint-2", jobs.linear() | {"method": LONG}, "tabu"),
        ("checkpoint-2-proof", jobs.linear_proof(), "exact"),
    ],
)
def test_a_checkpoint_of_format_2_goes_on_where_it_stopped(stored, first_steps, name, job, method):
    best = jaxsel.select(**job, device="cpu", checkpoint=stored(name))
    assert first_steps[method] > 0
    expected = jaxsel.select(**job, device="cpu")
    assert (best.evaluations, best.stopped) == (expected.evaluations, expected.stopped)
    assert best.top["selected"].tolist() == expected.top["selected"].tolist()


def test_a_half_finished_sweep_keeps_its_runs_and_adds_the_rest(stored):
    folder = stored("sweep-1-linear")
    before = jaxsel.load_sweep(folder).runs
    sweep = jaxsel.sweep(**jobs.linear(), seeds=4, out=folder)
    assert sweep.runs[:2].equals(before)
    assert sweep.runs["selected"].tolist() == [[1, 4]] * 4


def test_a_stored_result_predicts_what_it_did():
    best = jaxsel.load(STORED / "selection-1-untidy.json")
    expected = [0.64534901, 0.48409678, 0.47489825, 0.68842057, 0.1019381, 0.87004131, 0.54144655, 0.18342138]
    np.testing.assert_allclose(best.predict_proba(jobs.untidy()["X"][1:9])[:, 1], expected, atol=1e-8)
    assert "region isles" in str(best)
