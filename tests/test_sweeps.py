import json
import os
import signal
import subprocess
import sys
from concurrent.futures import Executor, Future
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxsel
from jaxsel.sweeps.folder import Folder
from jaxsel.sweeps.worker import Worker
from tests import oracles

X, Y = oracles.problem()
BARE = "jaya:population=4:local_search=false"


def outcomes(sweep):
    return [(r.method, r.seed, round(r.score, 8), r.selected, r.evaluations) for r in sweep.records]


def python(script, **variables):
    prelude = "import json, os, signal, jaxsel\nfrom tests import oracles\nX, y = oracles.problem()\n"
    return subprocess.run(
        [sys.executable, "-c", prelude + script],
        cwd=Path(__file__).parents[1],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(("batch", "validation"), [(None, None), (4, None), (4, 0.5)])
def test_each_run_equals_select_with_its_seed(batch, validation):
    sweep = jaxsel.sweep(
        X, Y, seeds=[0, 3, 4, 9, 11, 12], methods=[BARE, "tabu"], batch=batch, validation=validation
    )
    assert len(sweep.runs) == 12 and sweep.runs["score"].nunique() > 2
    for run in sweep.runs.itertuples():
        best = jaxsel.select(X, Y, method=run.method, seed=run.seed, validation=validation)
        assert (run.selected, run.score, run.evaluations) == (
            best.selected,
            pytest.approx(best.score),
            best.evaluations,
        )


def test_the_summary_counts_hits_and_the_frequency_counts_choices(tmp_path):
    sweep = jaxsel.sweep(X, Y, seeds=20, methods={"weak": BARE, "strong": "tabu"})
    weak, optimum = sweep.runs[sweep.runs["method"] == "weak"], jaxsel.select(X, Y).score
    assert sweep.summary()["hits"].to_dict() == {
        "weak": np.isclose(weak["score"], optimum).sum(),
        "strong": 20,
    }
    assert sweep.frequency["weak"].tolist() == [
        np.mean([j in chosen for chosen in weak["selected"]]) for j in range(8)
    ]
    assert "strong" in str(sweep)
    sweep.plot(tmp_path / "sweep.png")
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("resample", "n"), [("bootstrap", 120), ("subsample", 60), (0.75, 90)])
def test_resampling_draws_rows_for_each_seed(resample, n):
    sweep = jaxsel.sweep(X, Y, seeds=20, resample=resample)
    assert sweep.runs["score"].nunique() == 20
    assert sweep.frequency["auto"][1] == 1 and sweep.frequency["auto"][[0, 2, 5, 6, 7]].mean() < 0.3
    # The fit term n ln(RSS / n) is nearly proportional to the number of rows.
    assert sweep.runs["score"].mean() / jaxsel.select(X, Y).score == pytest.approx(n / 120, rel=0.1)


def test_a_killed_sweep_resumes_and_repeats_no_finished_run(monkeypatch, tmp_path):
    script = f"""
replace, writes = os.replace, iter(range(99))
def replace_or_die(draft, path):
    if path.parent.name == "runs" and next(writes) == 5:
        os.kill(os.getpid(), signal.SIGKILL)
    replace(draft, path)
os.replace = replace_or_die
jaxsel.sweep(X, y, seeds=12, methods=[{BARE!r}], out={str(tmp_path)!r})
"""
    expected = jaxsel.sweep(X, Y, seeds=12, methods=[BARE])
    assert python(script).returncode == -signal.SIGKILL
    finished, rerun, run = set(jaxsel.load_sweep(tmp_path).runs["seed"]), [], Worker.run
    monkeypatch.setattr(Worker, "run", lambda *a: rerun.extend(a[3]) or run(*a))
    assert outcomes(jaxsel.sweep(X, Y, seeds=12, methods=[BARE], out=tmp_path)) == outcomes(expected)
    assert len(finished) == 5 and sorted(rerun) == sorted(set(range(12)) - finished)
    assert outcomes(jaxsel.load_sweep(tmp_path)) == outcomes(expected)
    assert pd.read_csv(tmp_path / "runs.csv")["score"].tolist() == pytest.approx(expected.runs["score"])


def test_sigterm_keeps_the_finished_runs_and_exits(monkeypatch, tmp_path):
    save = Folder.save
    monkeypatch.setattr(Folder, "save", lambda *a: (save(*a), signal.raise_signal(signal.SIGTERM)))
    with pytest.raises(SystemExit, match="143"):
        jaxsel.sweep(X, Y, seeds=10_000, methods=[BARE], out=tmp_path)
    assert 1 <= len(jaxsel.load_sweep(tmp_path).runs) < 10_000


def test_a_folder_of_other_data_settings_or_files_is_refused_and_left_alone(tmp_path):
    jaxsel.sweep(X, Y, seeds=2, methods=[BARE], out=tmp_path / "sweep")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for changes in ({"y": -Y}, {"criterion": "aic"}, {"resample": "bootstrap"}, {"out": tmp_path}):
        with pytest.raises(ValueError, match=r"other data or settings|other files"):
            jaxsel.sweep(
                **{"X": X, "y": Y, "seeds": 3, "methods": [BARE], "out": tmp_path / "sweep"} | changes
            )
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
    next(tmp_path.glob("sweep/runs/*")).write_text('{"kind": "ru')
    with pytest.raises(ValueError, match="cut short"):
        jaxsel.sweep(X, Y, seeds=2, methods=[BARE], out=tmp_path / "sweep")


def test_a_sweep_of_format_1_opens():
    sweep = jaxsel.load_sweep(Path(__file__).parent / "stored" / "sweep-1")
    assert sweep.runs[["method", "seed", "selected"]].to_numpy().tolist() == [
        ["tabu", s, [1, 4]] for s in (0, 1)
    ]
    assert sweep.summary().loc["tabu", "hits"] == 2


def test_four_devices_give_the_results_of_one():
    script = f"""
from jaxsel.sweeps.worker import Worker
used, problem = set(), Worker.problem
Worker.problem = lambda self, seed, device: used.add(device.id) or problem(self, seed, device)
runs = jaxsel.sweep(X, y, seeds=40, methods=[{BARE!r}], device="cpu").runs
print(json.dumps([sorted(used), runs["score"].tolist(), runs["evaluations"].tolist()]))
"""
    runs = jaxsel.sweep(X, Y, seeds=40, methods=[BARE], device="cpu").runs
    reply = python(script, JAX_NUM_CPU_DEVICES="4")
    assert json.loads(reply.stdout) == [[0, 1, 2, 3], runs["score"].tolist(), runs["evaluations"].tolist()], (
        reply.stderr
    )


def test_a_killed_dask_worker_loses_nothing(monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options |= {"worker_dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        save, killed = Folder.save, []

        def save_and_kill(*arguments):
            save(*arguments)
            if not killed:
                holders = next(
                    holders for key, holders in client.who_has().items() if key.startswith("Worker")
                )
                killed.append(client.run(os.getpid)[holders[0]])
                os.kill(killed[0], signal.SIGKILL)

        monkeypatch.setattr(Folder, "save", save_and_kill)
        sweep = jaxsel.sweep(
            X, Y, seeds=200, methods=[BARE], executor=client.get_executor(), out=tmp_path, device="cpu"
        )
    assert killed
    assert outcomes(sweep) == outcomes(jaxsel.sweep(X, Y, seeds=200, methods=[BARE], device="cpu"))


def test_the_executor_of_a_client_that_is_not_current_works_and_changes_no_default():
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 1,
        "processes": False,
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    options |= {"scheduler_kwargs": {"dashboard": False}}
    with (
        distributed.Client(**options, set_as_default=False) as other,
        distributed.Client(**options) as current,
    ):
        sweep = jaxsel.sweep(X, Y, seeds=8, methods=[BARE], executor=other.get_executor(), device="cpu")
        assert distributed.Client.current() is current
    assert outcomes(sweep) == outcomes(jaxsel.sweep(X, Y, seeds=8, methods=[BARE], device="cpu"))


@pytest.mark.parametrize(
    "changes", [{"seeds": 0}, {"seeds": [1, 1]}, {"methods": []}, {"resample": 2}, {"batch": 0}]
)
def test_a_bad_option_is_named(changes):
    with pytest.raises(ValueError, match=f"{next(iter(changes))}="):
        jaxsel.sweep(X, Y, **changes)


def test_an_executor_that_cancels_its_work_gives_an_error_and_loses_no_finished_run(tmp_path):
    class Failing(Executor):
        """As Dask's does when its scheduler has gone."""

        def submit(self, function, *arguments):
            future = Future()
            if 0 in arguments[3]:
                future.set_result(function(*arguments))
            else:
                future.cancel()
                future.set_running_or_notify_cancel()
            return future

    with pytest.raises(ConnectionError, match="scheduler"):
        jaxsel.sweep(X, Y, seeds=12, methods=[BARE], executor=Failing(), out=tmp_path, device="cpu")
    assert jaxsel.load_sweep(tmp_path).runs["seed"].tolist() == [0, 1, 2, 3]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_is_refused_only_if_its_parent_has_used_jax():
    script = """
def in_a_child():
    if (child := os.fork()) == 0:
        signal.alarm(100)
        try:
            print(jaxsel.select(X, y).selected, flush=True)
        except RuntimeError as error:
            print(error, flush=True)
        os._exit(0)
    os.waitpid(child, 0)
import jax
in_a_child()
jax.numpy.ones(1)
in_a_child()
"""
    before, after = python(script).stdout.splitlines()
    assert before == str(jaxsel.select(X, Y).selected)
    assert 'get_context("spawn")' in after
