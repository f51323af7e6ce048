"""Saving a search so that a rerun resumes it."""

import hashlib
import io
import json
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from jaxsel.data.design import Design
from jaxsel.io.writing import PathLike, write_atomically
from jaxsel.kernels.splits import row_blocks
from jaxsel.objective.criteria import Fit
from jaxsel.options import Settings
from jaxsel.runtime import formats
from jaxsel.runtime.driver import Snapshot

ALWAYS_HASHED = ("criterion", "size", "validation_weight", "priors", "top", "time_limit", "stop_at")
"""Any other setting enters a fingerprint only where it is not at its default, so that a new option leaves
stored fingerprints as they were. Its default must then stay what it was when the option was added."""


def fingerprint(design: Design, settings: Settings, *others: Any) -> str:
    """A digest of all that decides a result. A time limit does not: a rerun may have another."""
    digest = hashlib.sha256()
    for rows, _ in row_blocks(np.arange(len(design.y)), design.x.shape[1]):
        for at in range(0, design.x.shape[1], 4096):
            digest.update(np.ascontiguousarray(design.x[rows, at : at + 4096], "<f8").data)
    for vector in (
        design.y,
        design.weights,
        design.validation,
        design.group_index,
        design.forced,
        design.barred,
    ):
        digest.update(np.ascontiguousarray(vector, "<f8").data)
    criterion: Any = settings.criterion
    if callable(criterion):
        # A function has no stable name or text, so it is known by its values.
        k = np.array([1.0, 2.0, 5.0, 13.0, 40.0])
        values = criterion(
            Fit._make((np.array([0.3, 0.9, 7.0, 400.0, 3e6]), np.float64(len(design.y)), k + 1, k))
        )
        criterion = [f"{value:.9g}" for value in np.ravel(values)]
    options = {
        field.name: getattr(settings, field.name)
        for field in fields(settings)
        if field.name in ALWAYS_HASHED or getattr(settings, field.name) != field.default
    }
    options |= {"criterion": criterion, "time_limit": None}
    words = [design.model, list(design.inputs), design.classes, options, *others]
    digest.update(json.dumps(words, sort_keys=True, default=str).encode())
    return digest.hexdigest()


def save(path: PathLike, snapshot: Snapshot, identity: str, about: dict[str, Any]) -> None:
    header = formats.header("checkpoint", identity) | about
    header |= {"legs": snapshot.stages, "seconds": snapshot.seconds}
    arrays: dict[str, Any] = {f"arr_{at}": array for at, array in enumerate(snapshot.arrays)}
    if snapshot.inherited:
        header["inherited"] = snapshot.inherited.stages
        arrays |= {f"inherited_{at}": array for at, array in enumerate(snapshot.inherited.arrays)}
    buffer = io.BytesIO()
    np.savez(buffer, **arrays, header=np.frombuffer(json.dumps(header).encode(), np.uint8))
    write_atomically(path, buffer.getvalue())


def load(path: PathLike, identity: str) -> Snapshot | None:
    """The saved search, or None if there is none yet."""
    file, where = Path(path).expanduser(), repr(str(path))
    if not file.parent.is_dir():
        raise ValueError(f"the folder of the checkpoint {where} does not exist")
    if not file.exists():
        return None
    try:
        with file.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
            arrays, inherited = _numbered(archive, "arr"), _numbered(archive, "inherited")
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{where} is cut short or is not a checkpoint; remove it to start afresh") from error
    formats.check_header(header, "checkpoint", identity, where)
    earlier = header.get("inherited", [])
    if formats.is_outdated(header):
        return Snapshot([], [], header["seconds"], Snapshot(earlier + header["legs"], arrays, 0))
    return Snapshot(
        header["legs"], arrays, header["seconds"], Snapshot(earlier, inherited, 0) if earlier else None
    )


def _numbered(archive: Any, stem: str) -> list[np.ndarray]:
    return [archive[f"{stem}_{at}"] for at in range(sum(name.startswith(stem) for name in archive.files))]
