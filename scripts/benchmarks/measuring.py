"""Clocks, memory and tables."""

import multiprocessing
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class Timing(NamedTuple):
    result: Any
    first: float
    warm: float


def once(call: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return call(), time.perf_counter() - started


def timed(call: Callable[[], Any], repeats: int = 5) -> Timing:
    """The first call's seconds, and the median of the next few."""
    result, first = once(call)
    return Timing(result, first, statistics.median(once(call)[1] for _ in range(repeats)))


def apart(function: Callable, *arguments: Any, limit: float = 600) -> Any:
    """The function's result from a fresh process, or None if it is out of time or lacks a package."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(function, arguments).get(limit)
        except (multiprocessing.TimeoutError, ImportError):
            return None


def memory(field: str = "VmHWM") -> int:
    """This process's peak resident bytes, or with "VmRSS" its present ones. Linux only."""
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def peak_memory(call: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and by how many bytes the resident memory peaked above its start."""
    Path("/proc/self/clear_refs").write_text("5")
    before, result = memory("VmRSS"), call()
    return result, memory() - before


def heading(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: Any) -> None:
    def show(cell: Any) -> str:
        if cell is None:
            return "absent"
        if isinstance(cell, float):
            return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.3g}"
        return str(cell)

    print("|", " | ".join(map(show, cells)), "|", flush=True)


def ratio(slow: float | None, fast: float) -> float | None:
    return None if slow is None else slow / fast
