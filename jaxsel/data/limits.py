"""What a table needs of memory, and the largest accepted, checked before anything large is allocated."""

import os

MAX_ROWS = 100_000_000
MAX_COLUMNS = 2_000_000
MAX_LEVELS = 2_000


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
    needed, memory = 8 * rows * columns, physical_memory()
    if 2 * needed > memory:
        raise ValueError(
            f"{rows:,} rows by {columns:,} encoded columns need {needed / 1e9:,.1f} GB, "
            f"over half of this machine's {memory / 1e9:,.1f} GB; {advice}"
        )


def physical_memory() -> float:
    if not hasattr(os, "sysconf"):
        return float("inf")
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
