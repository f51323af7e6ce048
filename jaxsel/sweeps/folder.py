"""A sweep on disk: a header, one file for each finished run, and tables for other programs."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jaxsel.io.writing import PathLike, write_atomically, write_csv
from jaxsel.results.sweep import Record, Sweep
from jaxsel.runtime import formats


class Folder:
    def __init__(self, path: PathLike, fingerprint: str | None = None) -> None:
        """Open a folder without changing it. With a fingerprint it may be new, but not another job's."""
        self.path, self.header = Path(path).expanduser(), None
        self.outdated: set[Path] = set()
        """The files read so far that an earlier release wrote."""
        where = repr(str(path))
        if (self.path / "sweep.json").exists():
            self.header = _read(self.path / "sweep.json", "choose another folder")
            formats.check_header(self.header, "sweep", fingerprint, where)
        elif fingerprint is None:
            raise ValueError(f"{where} is not a sweep's folder: it has no sweep.json")
        elif self.path.is_file() or any(not file.name.startswith(".") for file in self.path.glob("*")):
            raise ValueError(f"{where} holds other files and no sweep; choose a new or empty folder")
        self.fingerprint = fingerprint or self.header["fingerprint"]  # type: ignore[index]

    def begin(self, about: dict[str, Any]) -> None:
        if self.header is None:
            self.path.mkdir(parents=True, exist_ok=True)
            self.header = formats.header("sweep", self.fingerprint) | about
            write_atomically(self.path / "sweep.json", json.dumps(self.header).encode())
        (self.path / "runs").mkdir(exist_ok=True)

    def save(self, method: str, record: Record) -> None:
        saved = (
            formats.header("run", self.fingerprint) | record._asdict() | {"history": record.history.tolist()}
        )
        write_atomically(self._file(method, record.seed), json.dumps(saved).encode())

    def find(self, method: str, seed: int) -> Record | None:
        file = self._file(method, seed)
        return self._record(file) if file.exists() else None

    def is_outdated(self, method: str, seed: int) -> bool:
        """Of a run that has been found."""
        return self._file(method, seed) in self.outdated

    def records(self) -> Iterator[Record]:
        return (self._record(file) for file in self.path.glob("runs/*.json"))

    def write_tables(self, sweep: Sweep) -> None:
        for name, table in (
            ("runs", sweep.runs),
            ("summary", sweep.summary()),
            ("frequency", sweep.frequency),
        ):
            write_csv(table, self.path / f"{name}.csv")

    def _file(self, method: str, seed: int) -> Path:
        return self.path / "runs" / f"{hashlib.sha256(method.encode()).hexdigest()[:12]}-{seed}.json"

    def _record(self, file: Path) -> Record:
        saved = _read(file, "remove it to run that seed again")
        formats.check_header(saved, "run", self.fingerprint, repr(str(file)))
        self.outdated |= {file} if formats.is_outdated(saved) else set()
        record = Record(*(saved[name] for name in Record._fields))
        return record._replace(selected=tuple(record.selected), history=np.array(record.history))


def load_sweep(path: PathLike) -> Sweep:
    """Every run in a folder that `sweep(..., out=path)` wrote, whether or not it finished."""
    folder: Any = Folder(path)
    records = tuple(sorted(folder.records(), key=lambda record: record[:2]))
    note = (
        f"An earlier release, whose answers could be wrong, made {len(folder.outdated):,} of these runs. "
        "Repeat the sweep with this folder to check them."
    )
    notes = (note,) if folder.outdated else ()
    return Sweep(records, folder.header["inputs"], folder.header["same_rows"], len(records), notes)


def _read(file: Path, advice: str) -> Any:
    try:
        return json.loads(file.read_bytes())
    except ValueError:
        raise ValueError(f"{str(file)!r} is cut short or damaged; {advice}") from None
