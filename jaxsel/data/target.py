"""The target as numbers, or as two classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxsel.data.containers import Table, vector
from jaxsel.data.factors import Factor, find_level
from jaxsel.data.kinds import holds_numbers
from jaxsel.data.levels import merge_spellings
from jaxsel.data.names import Caution, listing, quoted

_FEW_VALUES = 10


@dataclass(frozen=True, eq=False)
class Response:
    y: np.ndarray
    classes: tuple[Any, Any] | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    values: np.ndarray
    """Float64 numbers, or codes for labels; NaN where there is none."""
    labels: Factor | np.ndarray
    """What the user passed, in the user's own type."""
    numeric: bool

    @classmethod
    def of(cls, y: Any, table: Table, counts: np.ndarray, as_labels: bool, respell: bool) -> "Target":
        """With `as_labels`, words among numbers are labels like any other and not mistakes."""
        column = vector(y, "y", table)
        name = _name(y)
        what = f"the target {quoted(name)}"
        if column.dtype.kind in "mM":
            raise ValueError(f"{what} holds dates or times; convert them to numbers")
        if isinstance(column, np.ndarray):
            target = cls(name, column.astype(np.float64), column, True)
        else:
            factor = Factor.of(column)
            if respell and len(factor.levels) > 2:
                factor = merge_spellings(factor, counts)[0]
            if as_labels or factor.declared or len(factor.levels) <= 2:
                numeric = not factor.declared and not np.isnan(factor.values).any()
            else:
                numeric = holds_numbers(
                    factor, counts, factor.counts(counts), what, "positive= to treat the values as labels"
                )
            codes = np.where(factor.codes < 0, np.nan, factor.codes)
            target = cls(name, factor.numbers() if numeric else codes, factor, numeric)
        if (infinite := np.isinf(target.values) & (counts > 0)).any():
            row = infinite.argmax() + 1
            raise ValueError(f"{what} is infinite in data row {row:,}; correct it, or mark it as missing")
        return target

    def response(self, rows: np.ndarray, classify: bool | None, positive: Any) -> Response:
        """Unless `classify` says, a target is two classes if it has two values or is not numeric."""
        y = self.values[rows]
        what = f"the target {quoted(self.name)}"
        if y.min() == y.max():
            raise ValueError(
                f"{what} is constant: one class or value, {quoted(self._factor(rows).levels[0])}, "
                "in every row used, so there is nothing to predict"
            )
        if self.numeric and positive is None:
            # The first rows nearly always settle it, and save sorting them all.
            distinct = len(set(y[:64].tolist()))
            distinct = distinct if distinct > _FEW_VALUES else len(np.unique(y))
            if classify is False or (classify is None and distinct > 2):
                few = classify is None and distinct <= _FEW_VALUES and 2 * distinct < len(y)
                note = Caution(
                    f"The target has only {distinct} distinct values and is fitted as a number; "
                    "if they are classes, name one in positive=."
                )
                return Response(y, notes=(note,) if few else ())

        factor = self._factor(rows)
        levels = factor.levels
        if positive is None and len(levels) > 2:
            if classify is False and not factor.words.any() and not np.isnan(factor.numbers()).any():
                return Response(factor.numbers())
            advice = ', or use model="linear"' if self.numeric else ""
            raise ValueError(
                f"{what} has {len(levels):,} values ({listing(levels)}) and not two classes; "
                f"name the one to set against the rest in positive={advice}"
            )
        code = 1 if positive is None else _find_label(positive, levels, what)
        y = (factor.codes == code).astype(np.float64)
        if classify is False:
            return Response(y, notes=(f"The target is 1 for {quoted(levels[code])} and 0 otherwise.",))
        other = levels[1 - code] if len(levels) == 2 else f"not {levels[code]}"
        return Response(y, (other, levels[code]))

    def _factor(self, rows: np.ndarray) -> Factor:
        return (self.labels if isinstance(self.labels, Factor) else Factor.of(self.labels)).on(rows)


def _name(y: Any) -> str:
    name = y.columns[0] if isinstance(y, pd.DataFrame) else getattr(y, "name", None)
    return "y" if name is None or name == "" else str(name)


def _find_label(positive: Any, levels: list[Any], what: str) -> int:
    if np.ndim(positive) != 0:
        raise ValueError(f"positive= must be one label of {what}, such as {quoted(levels[-1])}")
    code = find_level(np.asarray(positive).item(), levels)
    if code is None:
        raise ValueError(f"positive= names {quoted(positive)}, but {what} holds {listing(levels, 8)}")
    return code
