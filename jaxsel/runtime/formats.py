"""The header of a checkpoint or a sweep's folder, which says what it is and whose."""

import platform
from functools import cache
from importlib import import_module
from typing import Any

FORMATS = {"checkpoint": 3, "sweep": 1, "run": 1}

REVISION = 1
"""Raise it when scores that a release gave turn out wrong. A checkpoint from a lower one keeps only its pool
of subsets, and a sweep's runs are checked again.

Releases up to 0.2.0 wrote none. Their logistic fits could be wrong, their working sets missed pairs, and
they barred a factor from joining an included variable that it is nested in.
"""


@cache
def versions() -> dict[str, str]:
    packages = {name: import_module(name).__version__ for name in ("jaxsel", "jax", "numpy")}
    return packages | {"python": platform.python_version()}


def header(kind: str, fingerprint: str) -> dict[str, Any]:
    about = {"revision": REVISION, "fingerprint": fingerprint, "versions": versions()}
    return {"kind": kind, "format": FORMATS[kind], **about}


def is_outdated(saved: dict[str, Any]) -> bool:
    return saved.get("revision", 0) < REVISION


class OtherJob(ValueError):
    def __init__(self, what: str, outdated_fingerprint: str | None = None) -> None:
        self.what, self.outdated_fingerprint = what, outdated_fingerprint

    def __str__(self) -> str:
        return f"{self.what} of other data or settings; choose another path or remove it"


def check_header(saved: Any, kind: str, fingerprint: str | None, where: str) -> None:
    """Refuse what is not this program's, is from a later release, or is from another job."""
    if not isinstance(saved, dict) or saved.get("kind") != kind or not isinstance(saved.get("format"), int):
        raise ValueError(f"{where} is not a jaxsel {kind}; choose another path")
    if saved["format"] > (latest := FORMATS[kind]):
        raise ValueError(f"{where} has format {saved['format']}, and this jaxsel reads {latest}: upgrade it")
    if fingerprint is not None and saved.get("fingerprint") != fingerprint:
        raise OtherJob(f"{where} holds a {kind}", saved.get("fingerprint") if is_outdated(saved) else None)
