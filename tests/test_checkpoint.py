"""Stopping a search, by the clock or by a signal, and going on with it."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import jaxsel
from jaxsel.kernels import standardise
from jaxsel.machine.tuning import ByFit, Tuning
from jaxsel.plans import auto, checking, proving, single, whole
from jaxsel.problem import posing
from jaxsel.runtime import checkpoint, driver, run
from tests import oracles
from tests.stored import jobs

LONG = jaxsel.Tabu(agreement=10**6, patience=300)
ENDLESS = jaxsel.Tabu(agreement=10**6, patience=10**9)
X, Y = oracles.problem()


def outcome(best):
    return best.ranking, best.sizes, best.evaluations, best.starts, best.agreed, best.stopped


def signal_at(monkeypatch, chunk, number):
    """Send this process a signal during that chunk."""
    advance, chunks = driver._advance, iter(range(10**9))

    def signalling(*arguments):
        if next(chunks) == chunk:
            signal.raise_signal(number)
        advance(*arguments)

    monkeypatch.setattr(driver, "_advance", signalling)


def first_steps(monkeypatch):
    """By method, the step at which its first chunk began."""
    steps, take = {}, run.Run.take
    monkeypatch.setattr(
        run.Run, "take", lambda r, *a: (steps.setdefault(r.stage.method.name, r.step), take(r, *a))
    )
    return steps


def test_the_result_does_not_depend_on_chunks_or_progress(monkeypatch, capsys):
    expected = jaxsel.select(X, Y, method=LONG)
    monkeypatch.setattr(run, "CHUNK_SECONDS", 0)
    assert outcome(jaxsel.select(X, Y, method=LONG, progress=True)) == outcome(expected)
    assert "tabu: best bic" in capsys.readouterr().err


def test_a_time_limit_and_a_good_enough_score_end_a_search():
    optimum = jaxsel.select(X, Y).score
    assert jaxsel.select(X, Y, method=ENDLESS, time_limit=0.05).stopped == "time_limit"
    reached = jaxsel.select(X, Y, method=ENDLESS, stop_at=round(optimum, 6))
    assert (reached.stopped, reached.score) == ("stop_at", pytest.approx(optimum))


def test_ctrl_c_keeps_the_best_so_far(monkeypatch):
    optimum, handler = jaxsel.select(X, Y).score, signal.getsignal(signal.SIGINT)
    signal_at(monkeypatch, 2, signal.SIGINT)
    best = jaxsel.select(X, Y, method=ENDLESS)
    assert (best.stopped, best.score) == ("interrupted", pytest.approx(optimum))
    assert signal.getsignal(signal.SIGINT) is handler


def test_sigterm_saves_and_exits_and_a_rerun_resumes(monkeypatch, tmp_path):
    expected, file = jaxsel.select(X, Y, method=LONG), tmp_path / "search"
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="143"):
        signal_at(patch, 2, signal.SIGTERM)
        jaxsel.select(X, Y, method=LONG, checkpoint=file)
    saved = json.loads(np.load(file)["header"].tobytes())
    assert 0 < next(iter(saved["live"].values()))["evaluations"] < expected.evaluations
    assert outcome(jaxsel.select(X, Y, method=LONG, checkpoint=file)) == outcome(expected)
    monkeypatch.setattr(driver, "_advance", None)
    assert outcome(jaxsel.select(X, Y, method=LONG, checkpoint=file)) == outcome(expected)


def test_a_search_of_several_stages_resumes_from_any_chunk(monkeypatch, tmp_path):
    wide, y = oracles.problem(n=300, p=3000)
    snapshots, save = [], checkpoint.save

    def keep(path, *arguments):
        save(path, *arguments)
        snapshots.append(path.read_bytes())

    with monkeypatch.context() as patch:
        patch.setattr(single, "SAVE_SECONDS", 0)
        patch.setattr(checkpoint, "save", keep)
        expected = jaxsel.select(wide, y, checkpoint=tmp_path / "whole")
    assert len(json.loads(np.load(tmp_path / "whole")["header"].tobytes())["finished"]) > 1
    for snapshot in snapshots:
        (tmp_path / "part").write_bytes(snapshot)
        assert outcome(jaxsel.select(wide, y, checkpoint=tmp_path / "part")) == outcome(expected)


def test_instalments_through_a_surrogate_add_nothing_to_the_uninterrupted_result(monkeypatch, tmp_path):
    rng = np.random.default_rng(2)
    tall = rng.normal(size=(1000, 40))
    y = 2 * tall[:, :10].sum(axis=1) + rng.logistic(size=1000) > 0
    calls = (jaxsel.select(tall, y, checkpoint=tmp_path / "search", time_limit=1e-3) for _ in range(3))
    with monkeypatch.context() as patch:
        # With whole chunks, a warm call can finish within the clock's grace.
        controls = run.Run.controls
        patch.setattr(run.Run, "controls", lambda self: controls(self)._replace(steps=np.int32(2)))
        assert {best.stopped for best in calls} == {"time_limit"}
    resumed, expected = (jaxsel.select(tall, y, checkpoint=file) for file in (tmp_path / "search", None))
    assert [s.selected for s in resumed.sizes] == [s.selected for s in expected.sizes]


def test_a_resumed_search_does_not_repeat_its_last_check(monkeypatch, tmp_path):
    expected = jaxsel.select(*oracles.table(), method="tabu", checkpoint=tmp_path / "search")
    monkeypatch.setattr(checking, "try_moves", lambda *a: pytest.fail("checked again"))
    assert outcome(jaxsel.select(*oracles.table(), method="tabu", checkpoint=tmp_path / "search")) == outcome(
        expected
    )


def test_a_proof_that_ran_out_of_time_resumes_without_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(posing, "tuning_for", lambda platform: Tuning(cheap_proof=0))
    job = {"X": X, "y": Y, "validation": 0.5, "method": "exact"}
    assert not jaxsel.select(**job, checkpoint=tmp_path / "proof", time_limit=1e-6).optimal
    assert outcome(jaxsel.select(**job, checkpoint=tmp_path / "proof")) == outcome(jaxsel.select(**job))


def test_a_plan_with_another_stage_takes_up_what_it_shares_with_the_old_one(monkeypatch, tmp_path):
    expected, job = jaxsel.select(X, Y, method=LONG), {"method": LONG, "checkpoint": tmp_path / "search"}
    with monkeypatch.context() as patch:
        signal_at(patch, 2, signal.SIGINT)
        jaxsel.select(X, Y, **job)

    def forward_first(method, problem, start, found):
        found = yield from auto.search(jaxsel.Stepwise("forward"), problem, start, found)
        return (yield from auto.search(method, problem, found.best, found))

    steps = first_steps(monkeypatch)
    monkeypatch.setattr(whole, "search", forward_first)
    assert jaxsel.select(X, Y, **job).ranking == expected.ranking
    assert steps["forward"] == 0 < steps["tabu"]


@pytest.mark.parametrize("options", [{}, {"validation": 0.5, "size": (0, 6)}], ids=["bounds", "enumeration"])
def test_a_proof_goes_on_under_other_padding_and_batches(monkeypatch, tmp_path, options):
    job = {"X": (table := jobs.linear_proof())["X"], "y": table["y"], "method": "exact", **options}
    expected, take, controls = jaxsel.select(**job, criterion="aic"), run.Run.take, run.Run.controls

    def interrupt_the_proof(self, *arguments):
        take(self, *arguments)
        if self.stage.method.name == "exact":
            self.search_until = 0

    with monkeypatch.context() as patch:
        patch.setattr(run.Run, "take", interrupt_the_proof)
        patch.setattr(run.Run, "controls", lambda self: controls(self)._replace(steps=np.int32(3)))
        assert not jaxsel.select(**job, criterion="aic", checkpoint=tmp_path / "proof").optimal
    steps = first_steps(monkeypatch)
    monkeypatch.setattr(standardise, "padded_shape", lambda rows, columns: (80, 128))
    monkeypatch.setattr(proving, "bucket", lambda *a, **k: 48)
    monkeypatch.setattr(proving, "slots_holding", lambda columns: 12)
    monkeypatch.setattr(posing, "tuning_for", lambda _: Tuning(nodes=ByFit(1, 1), enumeration_seconds=5e-4))
    best = jaxsel.select(**job, criterion="aic", checkpoint=tmp_path / "proof")
    assert best.optimal and steps["exact"] > 0
    assert best.top["selected"].tolist() == expected.top["selected"].tolist()


def edit(file, change):
    arrays = dict(np.load(file))
    change(header := json.loads(arrays.pop("header").tobytes()), arrays)
    np.savez(file, **arrays, header=np.frombuffer(json.dumps(header).encode(), np.uint8))


def test_a_stage_whose_state_has_other_names_begins_again(monkeypatch, tmp_path):
    expected, file = jaxsel.select(X, Y, method=LONG), tmp_path / "search.npz"
    with monkeypatch.context() as patch:
        signal_at(patch, 2, signal.SIGINT)
        jaxsel.select(X, Y, method=LONG, checkpoint=file)
    edit(file, lambda header, arrays: arrays.pop("0/state.chains.tenure"))
    steps = first_steps(monkeypatch)
    assert outcome(jaxsel.select(X, Y, method=LONG, checkpoint=file)) == outcome(expected)
    assert steps == {"tabu": 0}


def test_the_pool_is_scored_again_and_competes(tmp_path):
    job = {
        "method": "ga:population=2:local_search=false:mutation=false",
        "checkpoint": tmp_path / "search.npz",
    }
    optimum = jaxsel.select(X, Y)
    assert jaxsel.select(X, Y, **job).score > optimum.score + 1
    edit(job["checkpoint"], lambda header, arrays: header["pool"].append(optimum.selected))
    best = jaxsel.select(X, Y, **job)
    assert (best.selected, best.score) == (optimum.selected, pytest.approx(optimum.score))


def test_after_sigkill_a_rerun_gives_the_uninterrupted_result(tmp_path):
    script = f"""
import os, signal, jaxsel
from jaxsel.plans import single
from jaxsel.runtime import checkpoint, driver, run
from tests import oracles
single.SAVE_SECONDS, advance, chunks = 0, driver._advance, iter(range(99))
driver._advance = lambda *a: os.kill(os.getpid(), signal.SIGKILL) if next(chunks) == 3 else advance(*a)
jaxsel.select(*oracles.problem(), method=jaxsel.{LONG!r}, checkpoint={str(tmp_path / "search")!r})
"""
    expected = jaxsel.select(X, Y, method=LONG)
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1]).returncode
        == -signal.SIGKILL
    )
    assert (tmp_path / "search").exists()
    assert outcome(jaxsel.select(X, Y, method=LONG, checkpoint=tmp_path / "search")) == outcome(expected)


@pytest.mark.parametrize(
    "changes", [{"seed": 1}, {"criterion": "aic"}, {"y": Y + np.eye(120)[0]}, {"method": "local"}]
)
def test_another_jobs_checkpoint_is_refused_and_left_alone(tmp_path, changes):
    job = {"X": X, "y": Y, "method": "tabu", "checkpoint": tmp_path / "search"}
    jaxsel.select(**job)
    before = job["checkpoint"].read_bytes()
    with pytest.raises(ValueError, match="other data or settings"):
        jaxsel.select(**job | changes)
    assert job["checkpoint"].read_bytes() == before


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_truncated_checkpoint_is_named(tmp_path, share):
    file = tmp_path / "search"
    jaxsel.select(X, Y, method="tabu", checkpoint=file)
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(ValueError, match="cut short"):
        jaxsel.select(X, Y, method="tabu", checkpoint=file)


def test_a_full_disk_harms_no_earlier_checkpoint(monkeypatch, tmp_path):
    file = tmp_path / "search"
    jaxsel.select(X, Y, method=ENDLESS, time_limit=0.01, checkpoint=file)
    before = file.read_bytes()

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*search"):
        jaxsel.select(X, Y, method=ENDLESS, time_limit=0.01, checkpoint=file)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
