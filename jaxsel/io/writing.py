"""Writing files: whole or not at all, and with text that stays text."""

import contextlib
import errno
import json
import os
import re
import secrets
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

PathLike = str | os.PathLike[str]

FORMULA = re.compile(r"\t|\s*[=+\-@]")
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def write_atomically(path: PathLike, data: bytes) -> None:
    """Write `data` to `path`. A failure leaves any earlier file as it was, and names `path`."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():
            # A pipe or a device, such as /dev/stdout, must not be replaced by a file.
            target.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(target)), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error


def _replace(target: Path, data: bytes) -> None:
    # Renaming asks only the folder's permission, so it would overwrite a read-only file.
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    # Not `tempfile`, whose files only their owner can read.
    draft = target.with_name(f".jaxsel-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            with contextlib.suppress(OSError):
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except BaseException:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise


def write_csv(frame: pd.DataFrame, path: PathLike | None = None) -> str:
    """Return `frame` as CSV, and write it to `path` in UTF-8 if there is one.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, control characters are
    spelt out, and a list becomes a JSON array. The index is written unless it is unnamed integers.
    """
    if frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    columns = {
        position: column if column.dtype.kind in "biufmM" else _inert_column(column)
        for position, (_, column) in enumerate(frame.reset_index(drop=True).items())
    }
    header = [_inert(name) for name in frame.columns]
    text = pd.DataFrame(columns).to_csv(header=header, index=False, lineterminator="\n")
    if path is not None:
        write_atomically(path, text.encode())
    return text


def _inert_column(column: pd.Series) -> pd.Series:
    return pd.Series([_inert(cell) for cell in column], dtype=object)


def _inert(cell: Any) -> Any:
    if isinstance(cell, list | tuple | np.ndarray):
        items = [item.item() if isinstance(item, np.generic) else item for item in cell]
        cell = json.dumps(items, ensure_ascii=False, default=str)
    if not isinstance(cell, str):
        return cell
    text = CONTROL.sub(lambda match: ascii(match[0])[1:-1], cell)
    return f"'{text}" if FORMULA.match(text) else text
