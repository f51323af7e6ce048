"""The header of a checkpoint or a sweep's folder, which says what it is and whose."""

import platform
from functools import cache
from importlib import import_module
from typing import Any

FORMATS = {"checkpoint": 2, "sweep": 1, "run": 1}


@cache
def versions() -> dict[str, str]:
    packages = {name: import_module(name).__version__ for name in ("jaxsel", "jax", "numpy")}
    return packages | {"python": platform.python_version()}


def header(kind: str, fingerprint: str) -> dict[str, Any]:
    return {"kind": kind, "format": FORMATS[kind], "fingerprint": fingerprint, "versions": versions()}


def check_header(saved: Any, kind: str, fingerprint: str | None, where: str) -> None:
    """Refuse what is not this program's, is from a later release, or is from another job."""
    if not isinstance(saved, dict) or saved.get("kind") != kind or not isinstance(saved.get("format"), int):
        raise ValueError(f"{where} is not a jaxsel {kind}; choose another path")
    if saved["format"] > (latest := FORMATS[kind]):
        raise ValueError(f"{where} has format {saved['format']}, and this jaxsel reads {latest}: upgrade it")
    if fingerprint is not None and saved.get("fingerprint") != fingerprint:
        raise ValueError(
            f"{where} holds a {kind} of other data or settings; choose another path or remove it"
        )
