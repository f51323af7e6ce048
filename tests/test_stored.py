"""Results, checkpoints and sweeps that earlier releases wrote."""

import json
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import jaxsel
from jaxsel.data.tables import prepare
from jaxsel.models.linear import Linear
from jaxsel.options import Settings
from jaxsel.problem.fingerprint import fingerprint
from jaxsel.runtime.run import Run
from tests import oracles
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
    steps, take = {}, Run.take
    monkeypatch.setattr(
        Run, "take", lambda run, *a: (steps.setdefault(run.stage.method.name, run.step), take(run, *a))
    )
    return steps


def stages(file):
    return json.loads(np.load(file)["header"].tobytes())["legs"]


def test_one_search_goes_on_where_it_stopped(stored, monkeypatch):
    X = (np.arange(1, 481).reshape(60, 8) ** 3 % 101).astype(float)
    job = {"X": X, "y": X[:, 1] - X[:, 4] + np.arange(60) ** 2 % 37, "method": LONG, "device": "cpu"}
    expected, steps, take = jaxsel.select(**job), [], Run.take
    monkeypatch.setattr(Run, "take", lambda run, *a: (steps.append(run.step), take(run, *a)))
    best = jaxsel.select(**job, checkpoint=stored("checkpoint-1"))
    assert (best.selected, best.evaluations, best.starts) == ([1, 4], expected.evaluations, expected.starts)
    assert (best.agreed, best.stopped) == (expected.agreed, expected.stopped)
    assert steps[0] > 0


def test_a_logistic_proof_is_redone_and_its_subsets_are_not_lost(stored, first_steps):
    job = jobs.logistic_proof() | {"device": "cpu", "checkpoint": stored("checkpoint-1-proof")}
    subset = stages(job["checkpoint"])[-1]["scores"][0][0]
    early = jaxsel.select(**job, time_limit=1e-9)
    assert (early.selected, early.optimal) == (subset, False)
    assert early.history["selected"].iloc[-1] == subset
    best = jaxsel.select(**job)
    assert best.optimal and first_steps["exact"] == 0
    assert (
        best.top["selected"].tolist() == jaxsel.select(**job | {"checkpoint": None}).top["selected"].tolist()
    )


def test_the_scores_of_a_probe_are_not_taken_for_the_criterions(stored):
    file, expected = stored("checkpoint-1-probe"), jaxsel.select(**jobs.probe(), device="cpu")
    assert min(score for _, score in stages(file)[-1]["scores"]) < expected.score
    best = jaxsel.select(**jobs.probe(), device="cpu", checkpoint=file)
    assert best.selected == expected.selected
    masks = [np.isin(np.arange(170), subset) for subset in best.top["selected"]]
    np.testing.assert_allclose(best.top["score"], jaxsel.score(**jobs.probe(), masks=masks, criterion="ebic"))


def test_a_new_option_changes_a_fingerprint_only_when_it_is_used():
    @dataclass(frozen=True)
    class Later(Settings):
        ridge: float = 0.0

    design = prepare(**jobs.linear())
    assert fingerprint(design, Linear(), Later()) == fingerprint(design, Linear(), Settings())
    assert fingerprint(design, Linear(), Later(ridge=0.1)) != fingerprint(design, Linear(), Settings())


@pytest.mark.parametrize(
    ("name", "job", "method"),
    [
        ("checkpoint-2", jobs.linear() | {"method": LONG}, "tabu"),
        ("checkpoint-2-proof", jobs.linear_proof(), "exact"),
        ("checkpoint-2-enumeration", jobs.enumeration(), "exact"),
        ("checkpoint-3", jobs.linear() | {"method": LONG}, "tabu"),
        ("checkpoint-3-proof", jobs.linear_proof(), "exact"),
    ],
)
def test_a_stored_checkpoint_goes_on_where_it_stopped(stored, first_steps, name, job, method):
    best = jaxsel.select(**job, device="cpu", checkpoint=stored(name))
    assert first_steps[method] > 0
    expected = jaxsel.select(**job, device="cpu")
    assert (best.evaluations, best.stopped) == (expected.evaluations, expected.stopped)
    assert best.top["selected"].tolist() == expected.top["selected"].tolist()


def test_a_finished_checkpoint_of_format_2_takes_no_further_step(stored, first_steps):
    file = stored("checkpoint-2-finished")
    best = jaxsel.select(**jobs.linear(), method="tabu", device="cpu", checkpoint=file)
    assert (best.selected, best.evaluations, first_steps) == ([1, 4], stages(file)[-1]["evaluations"], {})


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


def test_a_stored_result_without_mean_effects_says_so():
    with pytest.raises(ValueError, match=r"'income' has a gap.*row 1.*run select again"):
        jaxsel.load(STORED / "selection-1-untidy.json").predict(jobs.untidy()["X"])


def test_a_checkpoint_with_wrong_scores_is_redone_and_says_so(stored):
    file, job = stored("checkpoint-2-wrong"), jobs.rare_flags()
    wrong = stages(file)[-1]["scores"][0][1]
    best = jaxsel.select(**job, method="exact", device="cpu", checkpoint=file)
    assert best.score == pytest.approx(oracles.score(job["X"], job["y"] * 1, best.support, "logistic", "bic"))
    assert best.optimal and best.score > wrong + 100
    assert "the search was redone" in " ".join(best.notes)


def test_a_sweep_with_wrong_scores_opens_whole_and_a_rerun_redoes_them(stored):
    folder, job = stored("sweep-1-wrong"), jobs.rare_flags()
    old = jaxsel.load_sweep(folder)
    assert old.runs["score"].tolist() == pytest.approx([27.631021] * 2)
    assert "could be wrong, made 2 of these runs" in str(old)
    sweep = jaxsel.sweep(**job, seeds=3, out=folder)
    assert sweep.runs["score"].tolist() == pytest.approx([jaxsel.select(**job).score] * 3)
    assert "2 had to be redone" in str(sweep)
    assert jaxsel.load_sweep(folder).notes == jaxsel.sweep(**job, seeds=3, out=folder).notes == ()


def test_an_old_run_is_kept_only_if_its_score_is_right(stored):
    folder = stored("sweep-1-linear")
    file = next(folder.glob("runs/*-0.json"))
    saved = json.loads(file.read_text())
    file.write_text(json.dumps(saved | {"score": saved["score"] - 5}))
    sweep = jaxsel.sweep(**jobs.linear(), seeds=2, out=folder)
    assert sweep.runs["score"].tolist() == pytest.approx([saved["score"]] * 2)
    assert "1 passed a check, and 1 had to be redone" in sweep.notes[0]


@pytest.mark.parametrize("kind", ["checkpoint", "sweep"])
def test_work_begun_under_the_earlier_defaults_names_the_options_that_resume_it(stored, kind):
    if kind == "sweep":
        resume = partial(jaxsel.sweep, **jobs.untidy(), seeds=2, out=stored("sweep-1-untidy"))
    else:
        file = stored("checkpoint-2-untidy")
        resume = partial(jaxsel.select, **jobs.untidy(), method=LONG, device="cpu", checkpoint=file)
    with pytest.raises(
        ValueError, match='with missing="drop-rows" and pool=False and weight_kind="frequency",'
    ):
        resume()
    with pytest.raises(ValueError, match="other data or settings"):
        resume(criterion="aic")
    result = resume(missing="drop-rows", pool=False, weight_kind="frequency")
    assert (result.runs["score"][0] if kind == "sweep" else result.score) == pytest.approx(479.240692)
