"""The path that a GPU takes, as far as a CPU can check it."""

import jax
import numpy as np
import pytest

import jaxsel
from jaxsel.machine.devices import computing_on
from jaxsel.machine.tuning import ACCELERATOR
from jaxsel.problem import posing
from jaxsel.runtime import chunks
from jaxsel.search.stopping import Limits
from tests import oracles


@pytest.mark.parametrize(("model", "method"), [("linear", "tabu"), ("logistic", "tabu:chains=4")])
def test_an_accelerators_batches_give_the_same_answer(monkeypatch, model, method):
    X, y = oracles.problem(model)
    expected = jaxsel.select(X, y)
    monkeypatch.setattr(posing, "tuning_for", lambda platform: ACCELERATOR)
    best = jaxsel.select(X, y, method=method)
    assert (best.selected, best.score) == (expected.selected, pytest.approx(expected.score, abs=1e-8))


def test_a_chunk_lowers_for_cuda_without_a_callback(monkeypatch):
    monkeypatch.setattr(posing, "tuning_for", lambda platform: ACCELERATOR)
    objective, method = jaxsel.make_objective(*oracles.problem()), jaxsel.Jaya()
    with computing_on(jax.devices()[0]):
        controls = chunks.Controls(np.zeros(2, np.uint32), np.int32(8), Limits(np.float64(0), np.int32(99)))
        carry = jax.eval_shape(chunks.begin.__wrapped__, method, objective, controls.words, objective.forced)
        batch = jax.tree.map(
            lambda leaf: jax.ShapeDtypeStruct((4, *leaf.shape), leaf.dtype), (controls, carry)
        )
        traced = jax.jit(chunks.run_chunks(True).__wrapped__).trace(method, objective, *batch)
        text = traced.lower(lowering_platforms=("cuda",)).as_text()
    assert "stablehlo.while" in text
    assert "callback" not in text
