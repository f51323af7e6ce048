"""From the user's table and options to a design. All input is checked here, once."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from jaxsel.data.containers import Table
from jaxsel.data.design import Design, Name
from jaxsel.data.factors import Factor
from jaxsel.data.gaps import check_policy, close_gaps
from jaxsel.data.kinds import classify
from jaxsel.data.layout import lay_out
from jaxsel.data.limits import check_memory, uses_gram
from jaxsel.data.names import counted, fold, listing, quoted
from jaxsel.data.roles import Roles
from jaxsel.data.rows import (
    constant_columns,
    read_validation,
    read_weights,
    row_counts,
    split_rows,
    weight_notes,
)
from jaxsel.data.target import Target, check_model


def prepare(
    X: Any,
    y: Any,
    *,
    model: str = "auto",
    positive: Any = None,
    validation: Any = None,
    include: Any = (),
    exclude: Any = (),
    categorical: Any = (),
    groups: Mapping[Any, Any] | None = None,
    weights: Any = None,
    missing: str | None = None,
) -> Design:
    """Fix the rows, encode the columns and resolve the model. `validation` is a row mask.

    A finite numeric array is read once and not copied: its constant and excluded columns stay in
    `x`, barred. Bad input is a `ValueError` of one line.
    """
    check_model(model)
    check_policy(missing)
    table = Table.of(X)
    if not uses_gram(*table.numbers.shape):
        # Before the first pass over it, which for a mapped file this large would take minutes.
        check_memory(*table.numbers.shape)
    roles = Roles.of(table.names, include, exclude, categorical, groups)
    held_out = read_validation(validation, table)
    frequencies = read_weights(weights, table)
    counts = frequencies if weights is None else row_counts(frequencies)
    target = Target.of(y, table, counts, as_labels=positive is not None)
    counts, notes = _without_target(target, counts)

    kinds = classify(table, roles, target.values, counts)
    table = kinds.table
    used = ~_among(table, roles.exclude | kinds.set_aside.keys() | kinds.factors.keys())[table.numeric]
    gaps = close_gaps(table, used, counts, missing)
    rows = gaps.rows
    used &= ~_among(table, gaps.set_aside)[table.numeric]
    response = target.response(rows, model, positive)

    factors = {position: factor.on(rows).with_missing_level() for position, factor in kinds.factors.items()}
    constant = constant_columns(table.numbers, np.flatnonzero(rows))
    set_aside = kinds.set_aside | gaps.set_aside
    set_aside |= dict.fromkeys(table.numeric[constant[used[constant]]].tolist(), "constant")
    set_aside |= {position: "constant" for position, factor in factors.items() if len(factor.levels) == 1}
    factors = {position: factor for position, factor in factors.items() if position not in set_aside}
    _check_candidates(table, roles, set_aside)

    unusable = roles.exclude | set_aside.keys()
    members = {name: [i for i in group if i not in unusable] for name, group in roles.groups.items()}
    # Carrying the unusable columns along, barred, is what saves the copy.
    carried = np.ones_like(used) if gaps.finite and not kinds.factors else used
    layout = lay_out(table, rows, carried, factors, {name: group for name, group in members.items() if group})
    forced, barred = np.zeros((2, layout.owner[-1] + 1), bool)
    forced[layout.owner[_among(table, roles.include - unusable)[layout.source]]] = True
    barred[layout.owner[_among(table, unusable)[layout.source]]] = True

    notes += [*gaps.notes, *response.notes]
    notes += [note for i, factor in factors.items() for note in _level_notes(table.names[i], factor)]
    if weights is not None:
        notes += weight_notes(frequencies[rows])
    design = Design(
        x=layout.x,
        y=response.y,
        weights=frequencies[rows],
        validation=np.zeros(len(response.y), bool),
        model=response.model,
        owner=layout.owner,
        source=layout.source,
        forced=forced,
        barred=barred,
        inputs=table.names,
        levels=layout.levels,
        groups=layout.groups,
        target=target.name,
        classes=response.classes,
        set_aside={table.names[position]: set_aside[position] for position in sorted(set_aside)},
        notes=tuple(notes),
        categories={position: tuple(factor.levels) for position, factor in factors.items()},
    )
    return design if validation is None else split_rows(design, held_out[rows])


def _among(table: Table, positions: Collection[int]) -> np.ndarray:
    mask = np.zeros(len(table.names), bool)
    if positions:
        mask[list(positions)] = True
    return mask


def _without_target(target: Target, counts: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The counts with zero for the rows that have no target, and notes on the rows left out so far."""
    weightless = counts == 0
    absent = np.isnan(target.values) & ~weightless
    counts = np.where(absent, 0.0, counts)
    if not counts.any():
        raise ValueError(f"the target {quoted(target.name)} is missing in every row")
    reasons = {"with a weight of zero": weightless, "without a target": absent}
    return counts, [
        f"Left out {counted(rows.sum(), 'row')} {why}." for why, rows in reasons.items() if rows.any()
    ]


def _check_candidates(table: Table, roles: Roles, set_aside: Mapping[int, str]) -> None:
    if lost := [min(positions) for positions in roles.wanted if positions <= set_aside.keys()]:
        position = lost[0]
        reason = set_aside[position]
        advice = ", or name it in categorical= too" if reason in ("an identifier", "dates or times") else ""
        raise ValueError(
            f"include= names {quoted(table.names[position])}, which is set aside ({reason}); "
            f"leave it out{advice}"
        )
    if len(roles.exclude) == len(table.names):
        raise ValueError("exclude= names every column, which leaves none to choose from")
    if len(roles.exclude) + len(set_aside) == len(table.names):
        reasons = [f"{quoted(table.names[i])} ({reason})" for i, reason in sorted(set_aside.items())[:5]]
        raise ValueError(
            f"no column is left to choose from, after setting aside {', '.join(reasons)}"
            f"{' and others' if len(set_aside) > 5 else ''}"
        )


def _level_notes(name: Name, factor: Factor) -> list[str]:
    notes = []
    if factor.levels[-1] is None:
        count = int((factor.codes == len(factor.levels) - 1).sum())
        notes.append(
            f"Column {quoted(name)} is missing in {counted(count, 'row')}, kept as a level of its own."
        )
    spellings: dict[str, list[str]] = {}
    for level in factor.levels:
        if isinstance(level, str):
            spellings.setdefault(fold(level), []).append(level)
    if alike := [level for same in spellings.values() if len(same) > 1 for level in same]:
        notes.append(
            f"Column {quoted(name)} has levels that differ only in case or spacing: {listing(alike)}."
        )
    return notes
