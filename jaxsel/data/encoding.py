"""How a result's chosen columns come from a user's table, so that it can predict on a new one."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from jaxsel.data.containers import frame_names, unpack
from jaxsel.data.design import Design, Name
from jaxsel.data.factors import Factor
from jaxsel.data.levels import match_spellings
from jaxsel.data.names import Directory, counted, listing, quoted


@dataclass(frozen=True)
class Input:
    """A column of the user's table that the result needs."""

    name: Name
    position: int
    levels: tuple[Any, ...] | None
    """None for a numeric input; otherwise the reference level and then the others."""
    merged: tuple[tuple[Any, int], ...] = ()
    """Further levels that the search saw, each with the place in `levels` of the one that it counts as."""
    fill: float | None = None
    """What stood in this numeric input's gaps, if it had any."""
    unfitted: tuple[int, ...] = ()
    """The places in `levels` of those that only validation rows had."""

    @classmethod
    def of(cls, design: Design, position: int, first_column: int) -> "Input":
        levels, holes = design.categories.get(position), design.holes.get(first_column)
        codes = {level: code for code, level in enumerate(levels or ())}
        merged = tuple((level, codes[kept]) for level, kept in design.merged.get(position, {}).items())
        fill = None if holes is None else float(design.x[holes.argmax(), first_column])
        return cls(design.inputs[position], position, levels, merged, fill, design.unfitted.get(position, ()))

    @property
    def terms(self) -> int:
        """How many codes it has in `Encoding.columns`."""
        return len(self.levels) if self.levels else 2

    def label(self, code: int) -> str:
        level = self.levels[code] if self.levels else None
        return f"{self.name} {'(missing)' if level is None else level}"


@dataclass(frozen=True)
class Encoding:
    inputs: tuple[Input, ...]
    """In the table's order."""
    columns: tuple[tuple[int, int], ...]
    """For each chosen column, its place in `inputs` and a code: an indicator's place in `levels`, or for a
    numeric input 0 for its values and 1 for the mark of its gaps."""
    width: int
    """How many columns the table had."""
    named: bool
    """False if the table was an array."""
    means: tuple[float, ...] | None = None
    """Of each column on the training rows. Results from before version 0.3 have none."""

    @classmethod
    def of(cls, design: Design, columns: Sequence[int] | np.ndarray, means: np.ndarray) -> "Encoding":
        chosen = np.asarray(columns, int)
        positions, firsts, places = np.unique(design.source[chosen], return_index=True, return_inverse=True)
        inputs = tuple(map(partial(Input.of, design), positions.tolist(), chosen[firsts].tolist()))
        codes = [
            levels.index(design.levels[column])
            if (levels := inputs[place].levels)
            else column in design.levels
            for column, place in zip(chosen.tolist(), places, strict=True)
        ]
        pairs = tuple(zip(places.tolist(), map(int, codes), strict=True))
        return cls(
            inputs, pairs, len(design.inputs), not isinstance(design.inputs, range), (*means.tolist(),)
        )

    @cached_property
    def names(self) -> list[Name]:
        """A distinct label for each column: the input's name, followed by the level for an indicator."""
        names: list[Name] = []
        taken = {str(needed.name) for needed in self.inputs}
        for place, code in self.columns:
            needed = self.inputs[place]
            label = needed.name
            if code:
                label = needed.label(code)
                while label in taken:
                    label += " (level)"
                taken.add(label)
            names.append(label)
        return names

    def combine(self, X: Any, coefficients: np.ndarray) -> np.ndarray:
        """New rows' columns times the coefficients. X is a frame, or an array of all or the chosen inputs.

        An unseen level, or a gap where the training rows had none, gets the input's mean effect.
        """
        table = unpack(X)
        total, doubtful, names = np.zeros(len(table)), np.zeros(len(table), bool), []
        places, codes = np.array(self.columns, int).reshape(-1, 2).T
        for place, (needed, position) in enumerate(zip(self.inputs, self._positions(table), strict=True)):
            column = table.iloc[:, position] if isinstance(table, pd.DataFrame) else table[:, position]
            own, effects = places == place, np.zeros(needed.terms)
            effects[codes[own]] = coefficients[own]
            effects[np.isin(np.arange(needed.terms), needed.unfitted)] = np.nan
            effect, gaps = (_level_effects if needed.levels else _number_effects)(column, needed, effects)
            if (unknown := np.isnan(effect)).any():
                effect[unknown] = self._mean_effect(own, coefficients, needed, int(unknown.argmax()))
            if (gaps | unknown).any():
                doubtful |= gaps | unknown
                names.append(needed.name)
            total += effect
        if names and self.means is not None:
            warnings.warn(
                f"A gap or an unseen level in {listing(names)} affects {doubtful.sum():,} of "
                f"{counted(len(table), 'row')}. There the prediction uses the effect that was fitted "
                "for gaps, or else the variable's mean effect.",
                stacklevel=4,
            )
        return total

    def _mean_effect(self, own: np.ndarray, coefficients: np.ndarray, needed: Input, row: int) -> float:
        if self.means is None:
            raise ValueError(
                f"column {quoted(needed.name)} has a gap or an unseen level in data row {row + 1:,}, and a "
                "result from before version 0.3 holds no mean effect to use there; run select again"
            )
        return np.array(self.means)[own] @ coefficients[own]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Encoding":
        try:
            inputs = tuple(
                Input(
                    i["name"],
                    int(i["position"]),
                    tuple(i["levels"]) if i["levels"] else None,
                    tuple((level, int(code)) for level, code in i.get("merged", ())),
                    None if i.get("fill") is None else float(i["fill"]),
                    tuple(map(int, i.get("unfitted", ()))),
                )
                for i in saved["inputs"]
            )
            columns = tuple((int(place), int(code)) for place, code in saved["columns"])
            means = None if saved.get("means") is None else tuple(map(float, saved["means"]))
            encoding = cls(inputs, columns, int(saved["width"]), bool(saved["named"]), means)
            codes = [*columns, *((at, code) for at, i in enumerate(inputs) for _, code in i.merged)]
            sound = (
                all(0 <= i.position < encoding.width for i in inputs)
                and all(place >= 0 and 0 <= code < inputs[place].terms for place, code in codes)
                and len(means or columns) == len(columns)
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


def _locate(name: Name, directory: Directory) -> int:
    position = directory.find(name)
    if position is None:
        raise ValueError(
            f"the new data lacks the selected column {quoted(name)}; {directory.suggestion(name)}"
        )
    if directory.names.count(directory.names[position]) > 1:
        raise ValueError(f"more than one column is named {quoted(name)}; give each its own name")
    return position


def _number_effects(column: Any, needed: Input, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's effect, NaN where none was fitted; and which rows have a gap."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        numbers = np.asarray(column, np.float64)
        bad = np.isinf(numbers)
    else:
        factor = Factor.of(column)
        numbers = factor.numbers()
        bad = np.isinf(numbers) | np.append(factor.words, False)[factor.codes]
    if bad.any():
        row = int(bad.argmax())
        raise ValueError(
            f"column {quoted(needed.name)} has {quoted(np.asarray(column)[row])} in data row {row + 1:,}, "
            "where a prediction needs a finite number; correct it, or mark it as missing (na= for a file)"
        )
    gaps, (slope, marked) = np.isnan(numbers), effects
    return np.where(
        gaps, np.nan if needed.fill is None else slope * needed.fill + marked, slope * numbers
    ), gaps


def _level_effects(column: Any, needed: Input, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for a categorical input."""
    known = {level: code for code, level in enumerate(needed.levels or ())} | dict(needed.merged)
    factor = Factor.of(column)
    found = [*factor.levels, None]
    by_place = effects[list(known.values())]
    by_level = np.array(
        [np.nan if at is None else by_place[at] for at in match_spellings(found, list(known))]
    )
    return by_level[factor.codes], factor.codes < 0
