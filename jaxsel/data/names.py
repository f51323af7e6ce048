"""Find columns by the names that people type, and write names into messages."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from jaxsel.data.design import Name


class Caution(str):
    """A note that bears on trust in the result. An estimator, which prints nothing, warns of it."""


class Directory:
    """A table's column names, searched exactly and then whatever the letter case or spacing."""

    def __init__(self, names: Sequence[Name]) -> None:
        self.names = names

    @cached_property
    def _exact(self) -> dict[Name, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names):
            positions[fold(name)].append(position)
        return positions

    def find(self, name: Any) -> int | None:
        """The position of the one column with this name, if there is one."""
        if isinstance(name, bool | np.bool_):
            return None
        if isinstance(name, int | np.integer) and isinstance(self.names, range):
            return int(name) if 0 <= name < len(self.names) else None
        if (name := as_name(name)) in self._exact:
            return self._exact[name]
        matches = self._folded.get(fold(name), [])
        return matches[0] if len(matches) == 1 else None

    def position(self, name: Any, option: str) -> int:
        """Like `find`, but a name that is not there is an error. Among text names, an int is a position."""
        if (found := self.find(name)) is not None:
            return found
        name = as_name(name)
        if type(name) is int and 0 <= name < len(self.names) and isinstance(self.names[name], str):
            return name
        raise ValueError(f"{option} names {quoted(name)}, which is not a column; {self.suggestion(name)}")

    def suggestion(self, name: Name) -> str:
        if isinstance(self.names, range):
            return f"an array's columns are numbered 0 to {len(self.names) - 1}"
        for nearest in difflib.get_close_matches(fold(name), self._folded, n=1):
            return f"did you mean {' or '.join(quoted(self.names[i]) for i in self._folded[nearest])}?"
        return f"the columns are {listing(self.names, 8)}"


def as_name(label: Any) -> Name:
    if isinstance(label, int | np.integer) and not isinstance(label, bool):
        return int(label)
    return str(label)


def as_list(names: Any) -> list[Any]:
    """One name or several, as a list."""
    if names is None:
        return []
    if hasattr(names, "tolist"):
        names = names.tolist()
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def fold(name: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def quoted(value: Any) -> str:
    """A name or a cell for a one-line message."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1]}"


def listing(values: Sequence[Any], most: int = 5) -> str:
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
