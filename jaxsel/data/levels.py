"""Which levels of a factor get a coefficient: spellings of one word are merged, and rare levels pooled."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from jaxsel.data.design import Name
from jaxsel.data.factors import Factor, match_levels
from jaxsel.data.limits import MAX_LEVELS
from jaxsel.data.names import counted, fold, listing, quoted

OTHER = "(other)"
FEW_ROWS, SMALL_SHARE = 5, 0.01
"""A level under both is rare. Its coefficient would fit those rows' noise, and flatter the whole column."""

# Letter case is the meaning in codes such as "a" and "A", and in genotypes such as "Aa" and "aa".
_CASE_MATTERS = re.compile(r".|(?:(\w)\W?\1\W?)+")


class Levels(NamedTuple):
    factor: Factor
    merged: dict[Any, Any]
    """For each level that has no coefficient of its own, the one that it counts as."""
    pooled: bool
    notes: list[str]


def settle_levels(name: Name, found: Factor, counts: np.ndarray, pool: bool) -> Levels:
    """`found` holds the rows in use, and `counts` says how many rows each of them stands for."""
    column, notes = f"Column {quoted(name)}", []
    factor, respelt = merge_spellings(found, counts) if pool else (found, {})
    if respelt:
        notes.append(f"{column} also has {listing(list(respelt))}, merged with the commonest spelling.")
    if alike := [level for spellings in _spellings(factor) for level in spellings]:
        notes.append(
            f"{column} has levels that differ only in case or spacing, kept apart: {listing(alike)}."
        )
    factor, pooled = _pool(factor, counts) if pool else (factor, {})
    if len(factor.levels) > MAX_LEVELS:
        raise ValueError(
            f"column {quoted(name)} has {len(factor.levels):,} levels and the limit is {MAX_LEVELS:,}; "
            "merge some, or name it in exclude="
        )
    if factor.levels[-1] is None:
        gaps = int((factor.codes == len(factor.levels) - 1).sum())
        notes.append(f"{column} is missing in {counted(gaps, 'row')}, kept as a level of its own.")
    merged = {level: pooled.get(kept, kept) for level, kept in respelt.items()} | pooled
    return Levels(factor, merged, bool(pooled), notes)


def pooling_notes(names: list[Name]) -> list[str]:
    note = (
        f"Levels with under {FEW_ROWS} rows were pooled as {OTHER}, or if still that few with the commonest "
        f"level, in {listing(names)}."
    )
    return [note] if names else []


def merge_spellings(factor: Factor, counts: np.ndarray) -> tuple[Factor, dict[Any, Any]]:
    """Count "yes", "Yes" and "YES" as the commonest of them, unless the column's type declares its levels."""
    merged: dict[Any, Any] = {}
    groups = [] if factor.declared else _spellings(factor)
    rows = dict(zip(factor.levels, factor.counts(counts), strict=True)) if groups else {}
    for spellings in groups:
        word = fold(spellings[0])
        if len({" ".join(s.split()) for s in spellings}) == 1 or not _CASE_MATTERS.fullmatch(word):
            commonest = max(spellings, key=rows.__getitem__)
            merged |= {spelling: commonest for spelling in spellings if spelling != commonest}
    return _recoded(factor, merged), merged


def match_spellings(values: list[Any], levels: list[Any]) -> list[int | None]:
    """Each value's position in `levels`, also where it is a new spelling of one of them."""
    words = {fold(level): at for at, level in enumerate(levels) if isinstance(level, str)}
    return [
        words.get(fold(value))
        if at is None and isinstance(value, str) and not _CASE_MATTERS.fullmatch(fold(value))
        else at
        for value, at in zip(values, match_levels(values, levels), strict=True)
    ]


def _spellings(factor: Factor) -> list[list[str]]:
    """The sets of levels that differ only in letter case or spacing."""
    spellings = defaultdict(list)
    for level in factor.levels:
        if isinstance(level, str):
            spellings[fold(level)].append(level)
    return [same for same in spellings.values() if len(same) > 1]


def _pool(factor: Factor, counts: np.ndarray) -> tuple[Factor, dict[Any, Any]]:
    rows = factor.counts(counts)
    least = min(FEW_ROWS, SMALL_SHARE * rows.sum())
    rare = rows < least
    into = OTHER if rows[rare].sum() >= least else factor.levels[rows.argmax()]
    pooled = {factor.levels[code]: into for code in np.flatnonzero(rare) if factor.levels[code] != into}
    return _recoded(factor, pooled), pooled


def _recoded(factor: Factor, merged: dict[Any, Any]) -> Factor:
    """The pool and the level for gaps come last, so that neither is the reference."""
    if not merged:
        return factor
    targets = [merged.get(level, level) for level in factor.levels]
    kept = [level for level in factor.levels if level not in merged and level not in (OTHER, None)]
    kept += [level for level in (OTHER, None) if level in targets]
    codes = {level: code for code, level in enumerate(kept)}
    return Factor(np.array([*(codes[level] for level in targets), -1])[factor.codes], kept, factor.declared)
