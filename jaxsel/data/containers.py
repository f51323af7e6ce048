"""Arrays, lists and data frames in one form: a numeric block, and the other columns beside it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxsel.data.design import Name
from jaxsel.data.limits import check_shape
from jaxsel.data.names import as_name, listing


@dataclass(frozen=True, eq=False)
class Table:
    names: Sequence[Name]
    """A range for an array."""
    numbers: np.ndarray
    """The numeric columns, with NaN for a missing cell."""
    numeric: np.ndarray
    """The position in `names` of each column of `numbers`."""
    others: Mapping[int, pd.Series]
    """The remaining columns, by position."""
    index: pd.Index | None = None
    """A pandas frame's row labels."""

    @classmethod
    def of(cls, X: Any) -> "Table":
        table = unpack(X)
        if isinstance(table, np.ndarray):
            check_shape(*table.shape)
            names = range(table.shape[1])
            if table.dtype.kind in "fiu":
                return cls(names, table, np.arange(len(names)), {})
            return cls(names, *_split(pd.DataFrame(table).infer_objects()))
        check_shape(*table.shape)
        labels = frame_names(table)
        if len(set(labels)) < len(labels):
            repeated = [name for name, count in Counter(labels).items() if count > 1]
            raise ValueError(f"more than one column is named {listing(repeated)}; give each its own name")
        index = table.index if isinstance(X, pd.DataFrame | pd.Series) else None
        return cls(labels, *_split(table), index)

    def __len__(self) -> int:
        return len(self.numbers)

    def column(self, position: int) -> pd.Series:
        if position in self.others:
            return self.others[position]
        return pd.Series(self.numbers[:, np.flatnonzero(self.numeric == position)[0]])


def unpack(X: Any) -> pd.DataFrame | np.ndarray:
    """Any supported table as a pandas frame or a two-dimensional array, without copying either."""
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(type(X), "nnz") or hasattr(type(X), "nse"):
        raise ValueError("sparse matrices are not supported, as centring fills them in; pass a dense array")
    X = _from_arrow(X)
    if isinstance(X, pd.DataFrame | pd.Series | Mapping) or getattr(getattr(X, "dtype", None), "names", None):
        return pd.DataFrame(X)
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        return pd.DataFrame(X)
    array = _array(X, "X")
    if array.shape == (0,):
        raise ValueError("the table has no rows")
    if array.ndim == 0:
        raise ValueError(f"X must be an array or a data frame, not {type(X).__name__}")
    if array.ndim != 2:
        advice = "; reshape it to (-1, 1) for one column or (1, -1) for one row" if array.ndim == 1 else ""
        raise ValueError(f"X must be rows by columns, but its shape is {array.shape}{advice}")
    if array.dtype.kind == "O":
        with suppress(TypeError, ValueError):
            return array.astype(np.float64)
    return array.view(np.uint8) if array.dtype.kind == "b" else array


def frame_names(frame: pd.DataFrame) -> list[Name]:
    names = frame.columns.tolist()
    return names if set(map(type, names)) <= {str, int} else [as_name(name) for name in names]


def vector(values: Any, what: str, table: Table) -> pd.Series | np.ndarray:
    """One value for each row of the table: an array if plainly numeric or boolean, else a Series."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    index = values.index if isinstance(values, pd.Series) else None
    values = (
        pd.Series(values) if isinstance(values, pd.api.extensions.ExtensionArray) else _from_arrow(values)
    )
    if not isinstance(values, pd.Series):
        given = values
        values = _array(values, what)
        if values.ndim == 0:
            raise ValueError(f"{what} must hold one value for each row, not a single {type(given).__name__}")
        if values.shape[1:] not in ((), (1,)):
            raise ValueError(f"{what} must be one column, but its shape is {values.shape}")
        values = values.reshape(-1)
    if len(values) != len(table):
        raise ValueError(f"X has {len(table):,} rows but {what} has {len(values):,}")
    if index is not None and table.index is not None and not index.equals(table.index):
        raise ValueError(
            f"X and {what} have different pandas indexes, so their rows may not match; "
            "align them with .loc[X.index], or pair them by position with .to_numpy()"
        )
    if values.dtype.kind == "c":
        raise ValueError(f"{what} holds complex numbers; pass real ones")
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
        return values.to_numpy() if isinstance(values, pd.Series) else values
    return pd.Series(values)


def _from_arrow(values: Any) -> Any:
    """Polars and Arrow objects as pandas ones; anything else as it is."""
    if isinstance(values, np.ndarray | pd.DataFrame | pd.Series):
        return values
    if hasattr(values, "collect_schema"):
        values = values.lazy().collect()
        # Unlike an Enum's, a Polars Categorical's order is an accident of which row came first.
        unordered = [name for name, dtype in values.schema.items() if str(dtype).startswith("Categorical")]
        values = values.cast(dict.fromkeys(unordered, str))
    return values.to_pandas() if hasattr(values, "to_pandas") else values


def _array(values: Any, what: str) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, values.data)
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"the rows of {what} differ in length") from None
    if array.dtype.kind == "U":
        # NumPy would turn the numbers in a mixed list into text.
        return np.asarray(values, dtype=object)
    if array.dtype.kind == "S":
        return np.char.decode(array, errors="replace").astype(object)
    if array.dtype.kind in "fV" and not array.dtype.names and array.dtype not in (np.float32, np.float64):
        return array.astype(np.float32 if array.dtype.itemsize < 4 else np.float64)
    return array


def _split(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, dict[int, pd.Series]]:
    dtypes = frame.dtypes.tolist()
    distinct = set(dtypes)
    real = {dtype for dtype in distinct if dtype.kind in "fiub"}
    numeric, others = np.arange(len(dtypes)), {}
    if real != distinct:
        others = {i: frame.iloc[:, i] for i, dtype in enumerate(dtypes) if dtype not in real}
        if complex_columns := [column.name for column in others.values() if column.dtype.kind == "c"]:
            raise ValueError(f"complex numbers are not supported, and are in {listing(complex_columns)}")
        numeric = np.delete(numeric, list(others))
        frame = frame.iloc[:, numeric]
    if not all(isinstance(dtype, np.dtype) for dtype in real):
        return frame.astype(np.float64).to_numpy(), numeric, others
    as_it_is = len(real) == 1 and next(iter(real)).name not in ("bool", "float16", "float128")
    return frame.to_numpy(None if as_it_is else np.float64), numeric, others
