"""Take the target, the weights and the validation marks out of a table that holds them all."""

from contextlib import suppress

import numpy as np
import pandas as pd

from jaxsel.data.containers import frame_names
from jaxsel.data.design import Name
from jaxsel.data.factors import Factor, find_level
from jaxsel.data.names import Directory, listing, quoted


def split_table(
    table: pd.DataFrame, target: Name, *, validation: str | None = None, weights: Name | None = None
) -> tuple[pd.DataFrame, pd.Series, np.ndarray | float | None, pd.Series | None]:
    """X, y, validation and weights. `validation` is a fraction, or "column=value" for rows to hold out."""
    directory = Directory(frame_names(table))
    taken = {"target=": directory.position(target, "target=")}
    if weights is not None:
        taken["weights="] = directory.position(weights, "weights=")
    held_out: np.ndarray | float | None = None
    if validation is not None and "=" in validation:
        taken["validation="], held_out = _marked_rows(table, directory, validation)
    elif validation is not None:
        held_out = _fraction(validation)

    for option, position in taken.items():
        name = directory.names[position]
        if directory.names.count(name) > 1:
            raise ValueError(f"more than one column is named {quoted(name)}; give each its own name")
        if others := [other for other in taken if other != option and taken[other] == position]:
            raise ValueError(f"{option} and {others[0]} both name {quoted(name)}; each needs its own column")
    rest = np.delete(np.arange(table.shape[1]), list(taken.values()))
    # A slice shares the table's memory, which matters for a large array.
    adjacent = len(rest) > 0 and rest[-1] - rest[0] + 1 == len(rest)
    X = table.iloc[:, rest[0] : rest[-1] + 1] if adjacent else table.iloc[:, rest]
    frequencies = None if weights is None else table.iloc[:, taken["weights="]]
    return X, table.iloc[:, taken["target="]], held_out, frequencies


def _fraction(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise ValueError(
        "validation= must be a fraction between 0 and 1, or a column and its value joined by an equals sign, "
        f"not {quoted(text)}"
    )


def _marked_rows(table: pd.DataFrame, directory: Directory, text: str) -> tuple[int, np.ndarray]:
    # The name and the value may each hold an equals sign of their own.
    cuts = [i for i, character in enumerate(text) if character == "="]
    cut = next((i for i in cuts if directory.find(text[:i]) is not None), cuts[0])
    position, value = directory.position(text[:cut], "validation="), text[cut + 1 :].strip()
    factor = Factor.of(table.iloc[:, position])
    if (code := find_level(value, factor.levels)) is None:
        raise ValueError(
            f"validation= asks for {quoted(value)}, but column {quoted(directory.names[position])} "
            f"holds {listing(factor.levels, 8)}"
        )
    return position, factor.codes == code
