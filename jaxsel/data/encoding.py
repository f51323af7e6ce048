"""How a result's chosen columns come from a user's table, so that it can predict on a new one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxsel.data.containers import frame_names, unpack
from jaxsel.data.design import Design, Name
from jaxsel.data.factors import Factor, match_levels
from jaxsel.data.names import Directory, counted, listing, quoted


@dataclass(frozen=True)
class Input:
    """A column of the user's table that the result needs."""

    name: Name
    position: int
    levels: tuple[Any, ...] | None
    """None for a numeric input; otherwise the reference level and then the others."""


@dataclass(frozen=True)
class Encoding:
    inputs: tuple[Input, ...]
    """In the table's order."""
    columns: tuple[tuple[int, int], ...]
    """For each chosen column, its place in `inputs` and, for an indicator, its level's place in `levels`."""
    width: int
    """How many columns the table had."""
    named: bool
    """False if the table was an array."""

    @classmethod
    def of(cls, design: Design, columns: Sequence[int] | np.ndarray) -> "Encoding":
        chosen = np.asarray(columns, int)
        positions, places = np.unique(design.source[chosen], return_inverse=True)
        inputs = tuple(Input(design.inputs[i], i, design.categories.get(i)) for i in positions.tolist())
        codes = [
            levels.index(design.levels[column]) if (levels := inputs[place].levels) else 0
            for column, place in zip(chosen.tolist(), places, strict=True)
        ]
        pairs = tuple(zip(places.tolist(), codes, strict=True))
        return cls(inputs, pairs, len(design.inputs), not isinstance(design.inputs, range))

    @property
    def names(self) -> list[Name]:
        """A label for each column: the input's name, followed by the level for an indicator."""
        names: list[Name] = []
        for place, code in self.columns:
            name, levels = self.inputs[place].name, self.inputs[place].levels
            names.append(f"{name} {_level_name(levels[code])}" if levels else name)
        return names

    def matrix(self, X: Any) -> np.ndarray:
        """The chosen columns of new data: a frame by name, or an array of all or the chosen inputs."""
        table = unpack(X)
        values = []
        for needed, position in zip(self.inputs, self._positions(table), strict=True):
            column = table.iloc[:, position] if isinstance(table, pd.DataFrame) else table[:, position]
            values.append(
                _codes(column, needed.name, needed.levels) if needed.levels else _numbers(column, needed.name)
            )
        x = np.empty((len(table), len(self.columns)))
        for j, (place, code) in enumerate(self.columns):
            x[:, j] = values[place] == code if self.inputs[place].levels else values[place]
        return x

    def to_dict(self) -> dict[str, Any]:
        inputs = [
            {"name": i.name, "position": i.position, "levels": list(i.levels) if i.levels else None}
            for i in self.inputs
        ]
        columns = [list(pair) for pair in self.columns]
        return {"inputs": inputs, "columns": columns, "width": self.width, "named": self.named}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Encoding":
        try:
            inputs = tuple(
                Input(i["name"], int(i["position"]), tuple(i["levels"]) if i["levels"] else None)
                for i in saved["inputs"]
            )
            columns = tuple((int(place), int(code)) for place, code in saved["columns"])
            encoding = cls(inputs, columns, int(saved["width"]), bool(saved["named"]))
            sound = all(0 <= i.position < encoding.width for i in inputs) and all(
                place >= 0 and 0 <= code < len(inputs[place].levels or [0]) for place, code in columns
            )
        except (LookupError, TypeError, ValueError):
            sound = False
        if not sound:
            raise ValueError("the saved result's description of its columns is damaged; save it again")
        return encoding

    def _positions(self, table: pd.DataFrame | np.ndarray) -> list[int]:
        if isinstance(table, pd.DataFrame):
            labels = frame_names(table)
            numbered = all(isinstance(label, int) for label in labels)
            if self.named or (numbered and all(needed.name in labels for needed in self.inputs)):
                directory = Directory(labels)
                return [_locate(needed.name, directory) for needed in self.inputs]
        if table.shape[1] == self.width:
            return [needed.position for needed in self.inputs]
        if table.shape[1] == len(self.inputs):
            return list(range(len(self.inputs)))
        raise ValueError(
            f"X has {counted(table.shape[1], 'column')}; pass all {self.width:,} that the search saw, "
            f"or the {len(self.inputs):,} that it selected"
        )


def _level_name(level: Any) -> str:
    return "(missing)" if level is None else str(level)


def _locate(name: Name, directory: Directory) -> int:
    position = directory.find(name)
    if position is None:
        raise ValueError(
            f"the new data lacks the selected column {quoted(name)}; {directory.suggestion(name)}"
        )
    if directory.names.count(directory.names[position]) > 1:
        raise ValueError(f"more than one column is named {quoted(name)}; give each its own name")
    return position


def _numbers(column: pd.Series | np.ndarray, name: Name) -> np.ndarray:
    plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub"
    numbers = np.asarray(column, np.float64) if plain else Factor.of(column).numbers()
    if (bad := ~np.isfinite(numbers)).any():
        row = int(bad.argmax())
        cell = np.asarray(column)[row]
        found = "no value" if pd.isna(cell) is True else quoted(cell)
        raise ValueError(
            f"column {quoted(name)} has {found} in data row {row + 1:,}, where a prediction needs a finite "
            "number; fill it in, or leave the row out"
        )
    return numbers


def _codes(column: pd.Series | np.ndarray, name: Name, levels: tuple[Any, ...]) -> np.ndarray:
    factor = Factor.of(column)
    found = [*factor.levels, None]
    codes = np.array([-1 if code is None else code for code in match_levels(found, levels)])[factor.codes]
    if (unseen := codes < 0).any():
        row = int(unseen.argmax())
        level = found[factor.codes[row]]
        raise ValueError(
            f"column {quoted(name)} has {'no value' if level is None else quoted(level)} in data row "
            f"{row + 1:,}, a level that the search never saw; "
            f"use one of {listing(levels)}, or leave the row out"
        )
    return codes
