"""From the user's table and options to a design. All input is checked here, once."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from jaxsel.data.containers import Table
from jaxsel.data.design import Design
from jaxsel.data.gaps import check_policy, close_gaps, fill_gaps
from jaxsel.data.kinds import sort_columns
from jaxsel.data.layout import lay_out
from jaxsel.data.levels import pooling_notes, settle_levels
from jaxsel.data.limits import check_memory, uses_gram
from jaxsel.data.names import Caution, counted, quoted
from jaxsel.data.roles import Roles
from jaxsel.data.rows import bar_constants, constant_columns, read_validation, split_rows
from jaxsel.data.target import Target
from jaxsel.data.weights import Weights
from jaxsel.options import TableOptions

ONLY_RARE = "constant once its rare levels are pooled"
ADVICE = dict.fromkeys(("an identifier", "dates or times"), ", or name it in categorical= too")
ADVICE[ONLY_RARE] = ", or use pool=False"


def prepare(X: Any, y: Any, classify: bool | None = None, **given: Any) -> Design:
    """Fix the rows and encode the columns, under the `TableOptions` given. `validation` is a row mask.

    A finite numeric array is read once and not copied: its constant and excluded columns stay in
    `x`, barred. Bad input is a `ValueError` of one line.
    """
    options = TableOptions(**given)
    validation, positive, missing, pool = options.validation, options.positive, options.missing, options.pool
    check_policy(missing)
    if not isinstance(pool, bool | np.bool_):
        raise ValueError(f"pool= must be true or false, not {quoted(pool)}")
    table = Table.of(X)
    if not uses_gram(*table.numbers.shape):
        # Before the first pass over it, which for a mapped file this large would take minutes.
        check_memory(*table.numbers.shape)
    roles = Roles.of(table.names, options.include, options.exclude, options.categorical, options.groups)
    held_out = read_validation(validation, table)
    weighting = Weights.of(options.weights, options.weight_kind, table)
    counts = weighting.counts
    target = Target.of(y, table, counts, as_labels=positive is not None, respell=pool)
    counts, notes = _without_target(target, counts)

    kinds = sort_columns(table, roles, target.values, counts)
    table = kinds.table
    used = ~_among(table, roles.exclude | kinds.set_aside.keys() | kinds.factors.keys())[table.numeric]
    gaps = close_gaps(table, used, counts, missing)
    rows = gaps.rows
    used &= ~_among(table, gaps.set_aside)[table.numeric]
    response = target.response(rows, classify, positive)

    settled = {
        position: settle_levels(
            table.names[position], factor.on(rows).with_missing_level(), counts[rows], pool
        )
        for position, factor in kinds.factors.items()
    }
    constant = constant_columns(table.numbers, np.flatnonzero(rows))
    set_aside = kinds.set_aside | gaps.set_aside
    set_aside |= dict.fromkeys(table.numeric[constant[used[constant]]].tolist(), "constant")
    for position, levels in settled.items():
        if len(levels.factor.levels) == 1:
            set_aside[position] = ONLY_RARE if levels.pooled else "constant"
    settled = {position: levels for position, levels in settled.items() if position not in set_aside}
    factors = {position: levels.factor for position, levels in settled.items()}
    _check_candidates(table, roles, set_aside)

    unusable = roles.exclude | set_aside.keys()
    members = {name: [i for i in group if i not in unusable] for name, group in roles.groups.items()}
    # Carrying the unusable columns along, barred, is what saves the copy.
    carried = np.ones_like(used) if gaps.finite and not kinds.factors else used
    layout = lay_out(table, gaps, carried, factors, {name: group for name, group in members.items() if group})
    forced, barred = np.zeros((2, layout.group_index[-1] + 1), bool)
    forced[layout.group_index[_among(table, roles.include - unusable)[layout.source]]] = True
    barred[layout.group_index[_among(table, unusable)[layout.source]]] = True

    frequencies, weight_notes = weighting.on(rows, layout.x, ~barred[layout.group_index], response.y)
    notes += [*gaps.notes, *response.notes, *(note for levels in settled.values() for note in levels.notes)]
    notes += pooling_notes([table.names[position] for position, levels in settled.items() if levels.pooled])
    design = Design(
        x=layout.x,
        y=response.y,
        weights=frequencies,
        validation=np.zeros(len(response.y), bool),
        group_index=layout.group_index,
        source=layout.source,
        forced=forced,
        barred=barred,
        inputs=table.names,
        levels=layout.levels,
        groups=layout.groups,
        target=target.name,
        classes=response.classes,
        set_aside={table.names[position]: set_aside[position] for position in sorted(set_aside)},
        notes=(*notes, *weight_notes),
        categories={position: tuple(factor.levels) for position, factor in factors.items()},
        merged={position: levels.merged for position, levels in settled.items()},
        holes=layout.holes,
    )
    if design.holes:
        fill_gaps(design)
        design = bar_constants(design, "constant")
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
    reasons = (str, weightless, "with a weight of zero"), (Caution, absent, "without a target")
    return counts, [
        kind(f"Left out {counted(rows.sum(), 'row')} {why}.") for kind, rows, why in reasons if rows.any()
    ]


def _check_candidates(table: Table, roles: Roles, set_aside: Mapping[int, str]) -> None:
    if lost := [min(positions) for positions in roles.wanted if positions <= set_aside.keys()]:
        position = lost[0]
        reason = set_aside[position]
        raise ValueError(
            f"include= names {quoted(table.names[position])}, which is set aside ({reason}); "
            f"leave it out{ADVICE.get(reason, '')}"
        )
    if len(roles.exclude) == len(table.names):
        raise ValueError("exclude= names every column, which leaves none to choose from")
    if len(roles.exclude) + len(set_aside) == len(table.names):
        reasons = [f"{quoted(table.names[i])} ({reason})" for i, reason in sorted(set_aside.items())[:5]]
        raise ValueError(
            f"no column is left to choose from, after setting aside {', '.join(reasons)}"
            f"{' and others' if len(set_aside) > 5 else ''}"
        )
