"""Saving a search so that a rerun resumes it, even under a release whose plans have other stages."""

import io
import json
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from jaxsel.arrays import under
from jaxsel.data.design import Variables
from jaxsel.io.writing import PathLike, write_atomically
from jaxsel.runtime import formats


class Live(NamedTuple):
    """A stage that has not finished."""

    archive: dict[str, Any]
    arrays: dict[str, np.ndarray]


@dataclass(frozen=True)
class Checkpoint:
    """A rerun goes through its own plan, and takes from here whatever has a key that it asks for."""

    pool: frozenset[Variables] = frozenset()
    """The best subsets so far. They are scored again, so they serve whatever else has changed."""
    finished: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each finished stage's archive, by key."""
    live: dict[str, Live] = field(default_factory=dict)
    """By topic."""
    seconds: float = 0.0
    notes: tuple[str, ...] = ()

    def pooling(self, subsets: Iterable[Variables]) -> Self:
        return replace(self, pool=self.pool.union(subsets))

    def finishing(self, key: str, archive: dict[str, Any], topic: str = "") -> Self:
        live = {other: stage for other, stage in self.live.items() if other != topic}
        return replace(self, finished=self.finished | {key: archive}, live=live)


def save(path: PathLike, saved: Checkpoint, identity: str, about: dict[str, Any]) -> None:
    header = formats.header("checkpoint", identity) | about | vars(saved)
    header["pool"], header["live"] = sorted(saved.pool), {t: stage.archive for t, stage in saved.live.items()}
    arrays: dict[str, Any] = {
        f"{at}/{name}": array
        for at, stage in enumerate(saved.live.values())
        for name, array in stage.arrays.items()
    }
    buffer = io.BytesIO()
    np.savez(buffer, **arrays, header=np.frombuffer(json.dumps(header).encode(), np.uint8))
    write_atomically(path, buffer.getvalue())


def load(path: PathLike, identity: str, convert: Callable[[Any, Any], Checkpoint]) -> Checkpoint:
    """An empty one if there is no file yet. `convert` is given the header and arrays of an earlier format."""
    file, where = Path(path).expanduser(), repr(str(path))
    if not file.parent.is_dir():
        raise ValueError(f"the folder of the checkpoint {where} does not exist")
    if not file.exists():
        return Checkpoint()
    try:
        with file.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as members:
            arrays = dict(members)
        header = json.loads(arrays.pop("header").tobytes())
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{where} is cut short or is not a checkpoint; remove it to start afresh") from error
    formats.check_header(header, "checkpoint", identity, where)
    if header["format"] < formats.FORMATS["checkpoint"]:
        return convert(header, arrays)
    saved = Checkpoint(seconds=header["seconds"], notes=tuple(header["notes"])).pooling(
        map(tuple, header["pool"])
    )
    if formats.is_outdated(header):
        return saved
    live = {
        t: Live(archive, under(f"{at}/", arrays)) for at, (t, archive) in enumerate(header["live"].items())
    }
    return replace(saved, finished=header["finished"], live=live)
