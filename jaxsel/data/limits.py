"""What a table needs of memory, and the largest accepted, checked before anything large is allocated."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

MAX_ROWS = 100_000_000
MAX_COLUMNS = 2_000_000
MAX_LEVELS = 2_000

CONTROL_GROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def check_shape(rows: int, columns: int) -> None:
    if rows == 0:
        raise ValueError("the table has no rows")
    if columns == 0:
        raise ValueError("the table has no columns to choose from")
    if rows > MAX_ROWS:
        raise ValueError(f"the table has {rows:,} rows and the limit is {MAX_ROWS:,}; pass a sample of them")
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"the table has {columns:,} columns and the limit is {MAX_COLUMNS:,}; screen them first"
        )


def uses_gram(rows: int, columns: int) -> bool:
    """Whether the Gram matrix is small, in itself or beside the rows. Where not, the rows are copied."""
    return columns < 512 or columns <= min(rows // 2, 4096)


def check_memory(rows: int, columns: int, advice: str = "pass fewer rows or columns") -> None:
    """Refuse a float64 matrix that would leave no room for the model's centred copy of it."""
    needed, memory = 8 * rows * columns, memory_limit()
    if 2 * needed > memory:
        raise ValueError(
            f"{rows:,} rows by {columns:,} encoded columns need {needed / 1e9:,.1f} GB, "
            f"over half of the {memory / 1e9:,.1f} GB that this process may use; {advice}"
        )


@cache
def memory_limit() -> float:
    """The machine's memory, or less if a container or a batch system limits this process's control group."""
    limits = [
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else float("inf")
    ]
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):
            # Version 2 names no controller. In either version, a limit on any enclosing group binds.
            name, group = "memory.limit_in_bytes" if controllers else "memory.max", Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):
                    limits.append(int((CONTROL_GROUPS / controllers / folder / name).read_text()))
    return min(limits)
