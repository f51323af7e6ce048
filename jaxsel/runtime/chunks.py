"""The compiled part of the driver: a chunk of any method's steps under `lax.scan`."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxsel.machine.programs import compiled
from jaxsel.objective.constraints import Mask
from jaxsel.objective.objective import Objective
from jaxsel.search.base import Method, Progress, Stop


class Carry(NamedTuple):
    state: Any
    progress: Progress
    best_columns: Int[Array, ""]
    stop: Int[Array, ""]
    cutoff: Float[Array, " slots"]


class Controls(NamedTuple):
    """What the host tells a chunk."""

    words: Any
    """Two 32-bit words that seed the leg."""
    steps: Any
    target: Any
    """A score that is good enough."""
    column_limit: Any
    """A count of columns past which the best subset needs more slots."""


class Reports(NamedTuple):
    masks: Bool[Array, "steps members P"]
    scores: Float[Array, "steps members"]
    evaluations: Int[Array, " steps"]
    unconverged: Int[Array, " steps"]


def chunk_length(objective: Objective) -> int:
    """Short where the stacked reports are large, or where steps after the last cannot be skipped."""
    if objective.accelerated:
        return 8 if objective.closed_form else 2
    return 32 if len(objective.free) <= 1024 else 4


def _key(words: Array, step: Array | int) -> PRNGKeyArray:
    """One key for each step of a leg, so that a result does not depend on where chunks end."""
    return jax.random.wrap_key_data(words + jnp.array([0, step]).astype(jnp.uint32), impl="threefry2x32")


@compiled
def begin(method: Method, objective: Objective, words: Array, start: Mask) -> Carry:
    zero = jnp.zeros((), jnp.int32)
    progress = Progress(zero, jnp.full((), jnp.inf, jnp.float64), zero, zero, zero)
    carry = Carry(method.init(objective, _key(words, 0), start), progress, zero, zero, objective.cutoff)
    # A weak type would turn strong in the first chunk, and the second would compile again.
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), carry)


@jax.jit
def _step(method: Method, objective: Objective, controls: Controls, carry: Carry) -> tuple[Carry, Reports]:
    old, objective = carry.progress, replace(objective, cutoff=carry.cutoff)
    state, report = method.step(objective, carry.state, _key(controls.words, old.step + 1))
    lowest = report.scores.min()
    improved, best = objective.better(lowest, old.best), jnp.minimum(lowest, old.best)
    ended = jnp.full(1, jnp.inf) if report.ended is None else report.ended
    agreeing = (jnp.isfinite(ended) & ~objective.better(best, ended)).sum(dtype=jnp.int32)
    progress = Progress(
        step=old.step + 1,
        best=best,
        stall=jnp.where(improved, 0, old.stall + 1),
        starts=old.starts + jnp.isfinite(ended).sum(dtype=jnp.int32),
        agreed=jnp.where(improved, 0, old.agreed) + agreeing,
    )
    columns = jnp.where(improved, objective.columns(report.masks[report.scores.argmin()]), carry.best_columns)
    stop = method.stop(objective, state, progress)
    # A random start may be large too, but it does not stay the best for two steps.
    stop = jnp.where((columns > controls.column_limit) & (progress.stall >= 2), Stop.OUT_OF_SLOTS, stop)
    stop = jnp.where(best <= controls.target, Stop.STOP_AT, stop).astype(jnp.int32)
    counts = (jnp.asarray(count, int) for count in (report.evaluations, report.unconverged))
    reports = Reports(report.masks, report.scores, *counts)
    return Carry(state, progress, columns, stop, carry.cutoff), reports


def _chunk(method: Method, objective: Objective, controls: Controls, carry: Carry) -> tuple[Carry, Reports]:
    """Up to `orders.steps` steps, and each one's report. Steps after the method has stopped do nothing."""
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
