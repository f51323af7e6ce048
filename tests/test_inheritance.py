"""Checkpoints that version 0.1.0 wrote, in format 1."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import jaxsel
from jaxsel import driver

LONG = jaxsel.Tabu(agreement=10**6, patience=300)


def numbers(n, p):
    """Whole numbers, which are the same on every platform."""
    return (np.arange(1, n * p + 1).reshape(n, p) ** 3 % 1_000_003 % 101).astype(float)


def proof():
    """Stopped in its branch and bound."""
    X = numbers(900, 15)
    return {"X": X[:, :14], "y": X[:, 1] - X[:, 4] + 2 * X[:, 14] > 100, "method": "exact"}


def probe():
    """Stopped in the search past the cap, whose scores are of another criterion."""
    X = numbers(330, 171)
    return {"X": X[:, :170], "y": X[:, :20].sum(axis=1) + X[:, 170]}


@pytest.fixture
def stored(tmp_path):
    return lambda name: shutil.copy(Path(__file__).parent / "stored" / f"{name}.npz", tmp_path)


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
    file, expected = stored("checkpoint-1-proof"), jaxsel.select(**proof(), device="cpu")
    subset = legs(file)[-1]["scores"][0][0]
    # Out of time before it comes to the proof, it still returns the best that was saved.
    early = jaxsel.select(**proof(), device="cpu", checkpoint=file, time_limit=1e-9)
    assert (early.selected, early.optimal) == (subset, False)
    assert early.history["selected"].iloc[-1] == subset
    steps, take = {}, driver.Run.take
    monkeypatch.setattr(
        driver.Run, "take", lambda run, *a: (steps.setdefault(run.leg.method.name, run.step), take(run, *a))
    )
    best = jaxsel.select(**proof(), device="cpu", checkpoint=file)
    assert best.optimal and steps["exact"] > 0
    assert best.top["selected"].tolist() == expected.top["selected"].tolist()


def test_the_scores_of_a_probe_are_not_taken_for_the_criterions(stored):
    file, expected = stored("checkpoint-1-probe"), jaxsel.select(**probe(), device="cpu")
    assert min(score for _, score in legs(file)[-1]["scores"]) < expected.score
    best = jaxsel.select(**probe(), device="cpu", checkpoint=file)
    assert best.selected == expected.selected
    masks = [np.isin(np.arange(170), subset) for subset in best.top["selected"]]
    np.testing.assert_allclose(best.top["score"], jaxsel.score(**probe(), masks=masks, criterion="ebic"))
