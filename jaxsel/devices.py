"""Where a search runs, and under which JAX settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax

from jaxsel.forks import refuse_if_forked

Device = Any


def find_devices(device: str | Device | None) -> list[Device]:
    """The local devices that `device=` means: all of one kind, or the one that "cuda:1" names."""
    refuse_if_forked()
    if isinstance(device, jax.Device):
        return [device]
    if device is None or device == "auto":
        chosen = jax.config.values["jax_default_device"]
        return jax.local_devices() if chosen is None else find_devices(chosen)
    kind, _, number = str(device).lower().partition(":")
    if kind not in ("cpu", "cuda", "gpu") or not (number == "" or number.isdecimal()):
        raise ValueError(f"device= must be cpu, cuda or one device such as cuda:0, not {device!r}")
    try:
        devices = jax.local_devices(backend=kind)
    except RuntimeError:
        advice = "" if kind == "cpu" else "; install the cuda extra on a machine with an NVIDIA GPU"
        raise ValueError(f'device="{device}" was asked for, but JAX finds no such device{advice}') from None
    if number and int(number) >= len(devices):
        raise ValueError(f'device="{device}" was asked for, but the last is {kind}:{len(devices) - 1}')
    return [devices[int(number)]] if number else devices


@contextmanager
def computing_on(device: Device) -> Iterator[None]:
    """Float64 and JAX's standard rules, for this thread alone and whatever the caller has set."""
    with (
        jax.enable_x64(True),
        jax.default_device(device),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.debug_nans(False),
        jax.debug_infs(False),
    ):
        yield


def is_accelerator(device: Device) -> bool:
    return device.platform != "cpu"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spare_memory(device: Device) -> float:
    """Bytes that an accelerator can still allocate; infinite where it does not say."""
    statistics = device.memory_stats() or {}
    return statistics.get("bytes_limit", float("inf")) - statistics.get("bytes_in_use", 0)
