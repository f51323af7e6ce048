"""Which rows are held out, and what the rest then lack."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from jaxsel.data.containers import Table, vector
from jaxsel.data.design import Design
from jaxsel.data.factors import Factor
from jaxsel.data.gaps import fill_gaps
from jaxsel.data.names import counted, listing, quoted


def read_validation(validation: Any, table: Table) -> np.ndarray:
    if validation is None:
        return np.zeros(len(table), bool)
    column = vector(validation, "validation=", table)
    values = column if isinstance(column, np.ndarray) else Factor.of(column).numbers()
    if (bad := (values != 0) & (values != 1)).any():
        row = int(bad.argmax())
        raise ValueError(
            "validation= must be true for the rows to hold out and false for the rest, "
            f"but data row {row + 1:,} has {quoted(np.asarray(column)[row])}"
        )
    return values.astype(bool)


def hold_out(design: Design, fraction: float, seed: int) -> Design:
    """Draw this share of the rows, and of each class, as validation rows. A row keeps all its weight."""
    if not isinstance(fraction, Real) or not 0 < fraction < 1:
        raise ValueError(
            f"validation= must be a row mask or a fraction between 0 and 1, not {quoted(fraction)}"
        )
    n = len(design.y)
    total = round(fraction * n)
    if not 1 <= total <= n - 2:
        raise ValueError(
            f"a fraction of {fraction:g} holds out {total:,} of {counted(n, 'row')}; "
            "validation= must hold out at least one and leave at least two"
        )
    order = np.random.default_rng(seed).permutation(n)
    validation = np.zeros(n, bool)
    if design.classes is None:
        validation[order[:total]] = True
    else:
        # The class of the first row goes first, so that the spelling of the labels does not change the draw.
        first, second = order[design.y[order] == design.y[0]], order[design.y[order] != design.y[0]]
        share = min(round(fraction * len(first)), len(first) - 1)
        validation[first[:share]] = True
        validation[second[: min(total - share, len(second) - 1)]] = True
    return split_rows(design, validation)


def split_rows(design: Design, validation: np.ndarray) -> Design:
    """Hold out these rows, and check that the rest can still be fitted."""
    if not validation.any():
        raise ValueError("validation= holds out none of the rows used; mark some, or leave it out")
    if validation.all():
        raise ValueError("validation= holds out every row used; leave some to fit on")
    y = design.y[~validation]
    if y.min() == y.max():
        found = (
            "a constant target"
            if design.classes is None
            else f"one class, {quoted(design.classes[int(y[0])])}"
        )
        raise ValueError(f"the training rows have {found}; hold out other rows with validation=")
    design = replace(design, validation=validation, x=design.x.copy("K") if design.holes else design.x)
    fill_gaps(design)
    design = bar_constants(design, "constant in the training rows")
    notes = [
        f"Column {quoted(design.inputs[at])} has {listing([design.categories[at][code] for code in codes])} "
        "only in the validation rows, which there get the column's mean effect."
        for at, codes in _unfitted_levels(design).items()
    ]
    return replace(design, notes=(*design.notes, *notes))


def bar_constants(design: Design, reason: str) -> Design:
    """Bar the variables none of whose columns vary in the training rows."""
    constant = constant_columns(design.x, np.flatnonzero(~design.validation))
    if len(constant):
        size = len(design.barred)
        flat = np.bincount(design.group_index[constant], minlength=size) == np.bincount(
            design.group_index, minlength=size
        )
        if len(forced := np.flatnonzero(flat & design.forced)):
            names = listing([design.variable_name(variable) for variable in forced.tolist()])
            raise ValueError(f"include= names {names}, which is {reason} and cannot be fitted; leave it out")
        inputs = design.source[(flat & ~design.barred)[design.group_index]].tolist()
        set_aside = {**design.set_aside, **{design.inputs[i]: reason for i in inputs}}
        design = replace(design, barred=design.barred | flat, set_aside=set_aside)
    return design


def constant_columns(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The columns with one value in these rows. Most differ within a few rows and are read no further."""
    first = x[rows[0]]
    suspects = np.flatnonzero(first == x[rows[-1]])
    start, step = 1, 8
    while len(suspects) and start < len(rows):
        block = x[rows[start : start + step, None], suspects]
        suspects = suspects[(block == first[suspects]).all(axis=0)]
        start += step
        step = min(4 * step, 1 + 2**20 // max(len(suspects), 1))
    return suspects


def with_mean_effects(design: Design) -> Design:
    """Give a level that no training row has the indicators' means, as `predict` gives an unseen one."""
    weights = design.weights * ~design.validation
    if not (unfitted := _unfitted_levels(design) if design.validation.any() else {}):
        return design
    x = design.x.astype(np.float64)
    for position, codes in unfitted.items():
        columns = np.flatnonzero(design.source == position)
        rows = np.isin(_codes(x[:, columns]), codes)
        x[np.ix_(rows, columns)] = np.average(x[:, columns], axis=0, weights=weights)
    return replace(design, x=x, unfitted=unfitted)


def _unfitted_levels(design: Design) -> dict[int, tuple[int, ...]]:
    unfitted, training = {}, ~design.validation & (design.weights > 0)
    for position, levels in design.categories.items():
        seen = _codes(design.x[:, design.source == position][training])
        if codes := tuple(np.setdiff1d(np.arange(len(levels)), seen).tolist()):
            unfitted[position] = codes
    return unfitted


def _codes(indicators: np.ndarray) -> np.ndarray:
    return indicators @ np.arange(1, indicators.shape[1] + 1)
