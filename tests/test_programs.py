import gc

import jax
import numpy as np

from jaxsel.machine import programs
from jaxsel.machine.devices import computing_on


def test_a_dropped_program_is_freed(monkeypatch):
    monkeypatch.setattr(programs, "_program", programs.lru_cache(2)(programs._program.__wrapped__))
    device, doubled = jax.devices()[0], programs.compiled(lambda x: 2 * x)
    gc.collect()
    before = len(device.client.live_executables())
    with computing_on(device):
        assert [doubled(np.ones(length)).sum() for length in (3, 3)] == [6, 6]
        for length in range(4, 34):
            doubled(np.ones(length))
    gc.collect()
    # Of 31 programs two are kept, and JAX holds a few of its own.
    assert len(device.client.live_executables()) < before + 8
