"""The compiled part of the driver: a chunk of any method's steps under `lax.scan`."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxsel.arrays import by_name, from_names, under
from jaxsel.machine.programs import compiled
from jaxsel.objective.constraints import Mask
from jaxsel.objective.objective import Objective
from jaxsel.search.base import Method
from jaxsel.search.catalogue import Stop
from jaxsel.search.stopping import Limits, Progress


class Carry(NamedTuple):
    state: Any
    progress: Progress
    stop: Int[Array, ""]
    cutoff: Float[Array, " slots"]


class Controls(NamedTuple):
    """What the host tells a chunk."""

    words: Any
    """Two 32-bit words that seed the stage."""
    steps: Any
    limits: Limits


class Reports(NamedTuple):
    masks: Bool[Array, "steps members P"]
    scores: Float[Array, "steps members"]
    evaluations: Int[Array, " steps"]
    unconverged: Int[Array, " steps"]


def chunk_length(objective: Objective) -> int:
    """Short where the stacked reports are large, or where steps after the last cannot be skipped."""
    tuning = objective.tuning
    return (tuning.chunk_steps if len(objective.free) <= 1024 else tuning.wide_chunk_steps).of(
        objective.closed_form
    )


def _key(words: Array, step: Array | int) -> PRNGKeyArray:
    """One key for each step of a stage, so that a result does not depend on where chunks end."""
    return jax.random.wrap_key_data(words + jnp.array([0, step]).astype(jnp.uint32), impl="threefry2x32")


@compiled
def begin(method: Method, objective: Objective, words: Array, start: Mask) -> Carry:
    carry = Carry(
        method.init(objective, _key(words, 0), start), Progress.first(), jnp.int32(0), objective.cutoff
    )
    # A weak type would turn strong in the first chunk, and the second would compile again.
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), carry)


def arrays_of(method: Method, carry: Carry) -> dict[str, np.ndarray]:
    """For a checkpoint."""
    carry = jax.device_get(carry)
    return named_arrays(method.save(carry.state), carry.progress._asdict(), carry.cutoff)


def named_arrays(state: dict[str, Any], progress: dict[str, Any], cutoff: Any) -> dict[str, np.ndarray]:
    return by_name({"state": state, "progress": progress, "cutoff": cutoff})


def resumed(method: Method, fresh: Carry, arrays: dict[str, Any]) -> Carry | None:
    """None if the saved state does not fit. Anything else that is lacking keeps its first value."""
    if (state := method.restore(fresh.state, under("state.", arrays))) is None:
        return None
    progress = from_names(fresh.progress, by_name(fresh.progress) | under("progress.", arrays))
    cutoff: Any = np.append(arrays["cutoff"], fresh.cutoff)[: len(fresh.cutoff)]
    return progress and Carry(state, progress, arrays.get("stop", fresh.stop), cutoff)


@jax.jit
def _step(method: Method, objective: Objective, controls: Controls, carry: Carry) -> tuple[Carry, Reports]:
    old, objective = carry.progress, replace(objective, cutoff=carry.cutoff)
    state, report = method.step(objective, carry.state, _key(controls.words, old.step + 1))
    progress = old.after(objective, report)
    stop = controls.limits.reached(progress, method.stop(objective, state, progress)).astype(jnp.int32)
    counts = (jnp.asarray(count, int) for count in (report.evaluations, report.unconverged))
    reports = Reports(report.masks, report.scores, *counts)
    return Carry(state, progress, stop, carry.cutoff), reports


def _chunk(method: Method, objective: Objective, controls: Controls, carry: Carry) -> tuple[Carry, Reports]:
    """Up to `controls.steps` steps, and each one's report. Steps after the method has stopped do nothing."""
    shapes = jax.eval_shape(_step, method, objective, controls, carry)[1]
    blank = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)

    def step(carry: Carry, index: Array) -> tuple[Carry, Reports]:
        going = (index < controls.steps) & (carry.stop == Stop.NOT_YET)
        return lax.cond(going, lambda c: _step(method, objective, controls, c), lambda c: (c, blank), carry)

    return lax.scan(step, carry, jnp.arange(chunk_length(objective)))


run_chunk = compiled(_chunk)


@cache
def run_chunks(shared_objective: bool) -> Any:
    """`run_chunk` for a batch of seeds. Under `vmap` its `cond` is a select, and waits for no host."""
    return compiled(jax.vmap(_chunk, (None, None if shared_objective else 0, 0, 0)))
