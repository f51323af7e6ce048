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
from jaxsel.plans import auto, single
from jaxsel.runtime import driver
from tests import oracles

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


def test_the_result_does_not_depend_on_chunks_or_progress(monkeypatch, capsys):
    expected = jaxsel.select(X, Y, method=LONG)
    monkeypatch.setattr(driver, "CHUNK_SECONDS", 0)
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
    assert 0 < saved["legs"][0]["evaluations"] < expected.evaluations
    assert outcome(jaxsel.select(X, Y, method=LONG, checkpoint=file)) == outcome(expected)
    monkeypatch.setattr(driver, "_advance", None)
    assert outcome(jaxsel.select(X, Y, method=LONG, checkpoint=file)) == outcome(expected)


def test_a_search_of_several_legs_resumes_from_any_chunk(monkeypatch, tmp_path):
    wide, y = oracles.problem(n=300, p=3000)
    snapshots, save = [], single.checkpoints.save

    def keep(path, *arguments):
        save(path, *arguments)
        snapshots.append(path.read_bytes())

    with monkeypatch.context() as patch:
        patch.setattr(single, "SAVE_SECONDS", 0)
        patch.setattr(single.checkpoints, "save", keep)
        expected = jaxsel.select(wide, y, checkpoint=tmp_path / "whole")
    assert len(json.loads(np.load(tmp_path / "whole")["header"].tobytes())["legs"]) > 1
    for snapshot in snapshots:
        (tmp_path / "part").write_bytes(snapshot)
        assert outcome(jaxsel.select(wide, y, checkpoint=tmp_path / "part")) == outcome(expected)


def test_a_resumed_search_does_not_repeat_its_last_check(monkeypatch, tmp_path):
    expected = jaxsel.select(*oracles.table(), method="tabu", checkpoint=tmp_path / "search")
    monkeypatch.setattr(auto, "descend", lambda *a: pytest.fail("checked again"))
    assert outcome(jaxsel.select(*oracles.table(), method="tabu", checkpoint=tmp_path / "search")) == outcome(
        expected
    )


def test_a_proof_that_ran_out_of_time_resumes_without_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(auto, "CHEAP_PROOF", 0)
    job = {"X": X, "y": Y, "validation": 0.5, "method": "exact"}
    assert not jaxsel.select(**job, checkpoint=tmp_path / "proof", time_limit=1e-6).optimal
    assert outcome(jaxsel.select(**job, checkpoint=tmp_path / "proof")) == outcome(jaxsel.select(**job))


def test_after_sigkill_a_rerun_gives_the_uninterrupted_result(tmp_path):
    script = f"""
import os, signal, jaxsel
from jaxsel.plans import single
from jaxsel.runtime import driver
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
