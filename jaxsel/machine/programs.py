"""Compiling the functions that the host calls, and keeping no more of them than a process can hold."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial, wraps
from typing import Any, TypeVar

import jax

from jaxsel.machine import clock
from jaxsel.machine.devices import computing_on

T = TypeVar("T")

MOST_PROGRAMS = 48
"""A program takes up to 1,500 of the 65,530 memory maps that Linux allows a process. JAX itself would keep
them all, and crash after a few dozen shapes."""

BRIEF, SMALL = 0.1, 2**18
"""A program that last took fewer seconds, on arrays of no more elements, is not worth a second thread."""

CPU_OPTIONS = {
    # A search's loops take microseconds each, so handing parts of them to other threads doubles its time.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
    # A fifth less compile time, and no slower.
    "xla_backend_optimization_level": 1,
}


def compiled(function: Callable[..., T]) -> Callable[..., T]:
    """`jit`, for use inside `devices.computing_on`. The least recently used programs are dropped.

    A call waits for its result, or raises `OutOfTime` if a clock is running and has run out.
    """

    @wraps(function)
    def call(*arguments: Any) -> T:
        leaves, structure = jax.tree.flatten(arguments)
        shapes = tuple(getattr(leaf, "shape", ()) for leaf in leaves)
        device = jax.config.values["jax_default_device"]
        program = _program(function, device, structure, shapes)
        brief = program.seconds < BRIEF and max(map(math.prod, shapes), default=0) <= SMALL
        return clock.current().call(partial(program.run, arguments), brief)

    return call


@dataclass
class _Program:
    function: Callable
    device: Any
    seconds: float = math.inf
    """What its last call took, compilation included."""

    def run(self, arguments: tuple) -> Any:
        started = time.perf_counter()
        with computing_on(self.device):
            result = jax.block_until_ready(self.function(*arguments))
        self.seconds = time.perf_counter() - started
        return result


@lru_cache(maxsize=MOST_PROGRAMS)
def _program(function: Callable, device: Any, *signature: Any) -> _Program:
    # JAX's caches hang on the function object, so each program gets one of its own, and goes with it.
    own = wraps(function)(lambda *arguments: function(*arguments))
    return _Program(jax.jit(own, compiler_options=CPU_OPTIONS if device.platform == "cpu" else None), device)
