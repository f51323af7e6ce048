"""Where a search runs, and under which JAX settings."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import jax
from threadpoolctl import ThreadpoolController

from jaxsel.machine.forks import refuse_if_forked

Device = Any

_blas_lock, _blas_limits = threading.Lock(), list[Any]()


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


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep NumPy's BLAS from waking its threads, which spin for a while after each product and so take the
    cores from XLA's. The limit is the process's, so of several calls at once the last to end lifts it."""
    with _blas_lock:
        _blas_limits.append(_blas_limits[0] if _blas_limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spare_memory(device: Device) -> float:
    """Bytes that an accelerator can still allocate; infinite where it does not say."""
    statistics = device.memory_stats() or {}
    return statistics.get("bytes_limit", float("inf")) - statistics.get("bytes_in_use", 0)
