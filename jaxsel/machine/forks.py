"""Noticing a forked child of a process that has used JAX. It lacks JAX's threads, and would wait for ever."""

import os
import sys

_stranded = False


def _note_fork() -> None:
    global _stranded
    # JAX has no public way to ask whether it has started that does not start it.
    started = getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None)
    _stranded = bool(started)


def refuse_if_forked() -> None:
    if _stranded:
        raise RuntimeError(
            "this process was forked from one that had used JAX, which cannot run here; start processes "
            'with multiprocessing.get_context("spawn"), or use jaxsel.sweep'
        )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
