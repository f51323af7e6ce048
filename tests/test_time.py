"""A time limit or Ctrl-C ends the whole call, even while a program compiles or runs."""

import signal
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import jaxsel
from jaxsel.machine import clock, programs
from jaxsel.machine.devices import one_blas_thread
from jaxsel.plans import review
from tests import oracles


@pytest.fixture
def stall(monkeypatch):
    """Make the programs with these names never return, until the test is over."""
    over, run = threading.Event(), programs._Program.run
    monkeypatch.setattr(programs, "BRIEF", 0)
    monkeypatch.setattr(clock, "GRACE", 0.05)

    def stall(*names, then=lambda: None):
        def stalled(program, arguments):
            if program.function.__name__ not in names:
                return run(program, arguments)
            then()
            over.wait()

        monkeypatch.setattr(programs._Program, "run", stalled)

    yield stall
    over.set()


def interrupt():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.mark.parametrize("program", ["begin", "_chunk"])
@pytest.mark.parametrize("model", ["linear", "logistic", "lda"])
def test_before_any_step_forward_selection_stands_in(stall, model, program):
    X, y = oracles.table(model)
    stall(program, "_evaluate", "_neighbourhood")
    best = jaxsel.select(
        X, y, model=model, criterion="bic", method="tabu", size=(3, 5), include="e", time_limit=0.2
    )
    assert (best.stopped, best.optimal) == ("time_limit", False)
    assert {"b", "e"} <= set(best.selected) and 3 <= best.size <= 5
    assert best.score == pytest.approx(oracles.score(X, y, best.support, model, "bic"))
    assert "forward selection" in " ".join(best.notes)


@pytest.mark.parametrize("criterion", ["bic", "accuracy"])
def test_ctrl_c_in_the_review_keeps_the_answer_and_leaves_the_stand_ins_blank(stall, criterion):
    X, y = oracles.problem("logistic")
    job = {"model": "lda", "criterion": criterion, "size": 3}
    expected = jaxsel.select(X, y, **job)
    stall("_evaluate", "_neighbourhood", then=interrupt)
    best = jaxsel.select(X, y, **job)
    assert (best.selected, best.stopped) == (expected.selected, "interrupted")
    np.testing.assert_allclose([best.score, *best.coef], [expected.score, *expected.coef], rtol=1e-8)
    assert best.variables["stand_in"].isna().all() and "Time ran out" in best.notes[-1]


def test_a_check_that_is_cut_short_is_not_reported_as_agreement(stall):
    X, y = oracles.problem("logistic")
    stall("_neighbourhood", then=interrupt)
    best = jaxsel.select(X, y, method="tabu")
    assert best.stopped == "interrupted"
    assert best.score == pytest.approx(oracles.score(X, y, best.support, "logistic", "bic"))


def test_an_interruption_before_the_first_step_leaves_the_checkpoint_as_it_was(stall, tmp_path):
    job = {"method": jaxsel.Tabu(agreement=10**6, patience=10**9), "checkpoint": tmp_path / "search"}
    jaxsel.select(*oracles.problem(), **job, time_limit=0.01)
    before = job["checkpoint"].read_bytes()
    stall("begin", then=interrupt)
    assert jaxsel.select(*oracles.problem(), **job).stopped == "interrupted"
    assert job["checkpoint"].read_bytes() == before


def test_seconds_count_the_review(monkeypatch):
    now, skipped, refit = time.perf_counter, [], review.refit
    monkeypatch.setattr(time, "perf_counter", lambda: now() + sum(skipped))
    monkeypatch.setattr(review, "refit", lambda *a: skipped.append(1000) or refit(*a))
    assert jaxsel.select(*oracles.problem()).seconds > 1000


def test_overlapping_calls_give_blas_its_threads_back():
    before, first, second = threadpool_info(), one_blas_thread(), one_blas_thread()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert 1 in {pool["num_threads"] for pool in threadpool_info()}
    second.__exit__(None, None, None)
    assert threadpool_info() == before
