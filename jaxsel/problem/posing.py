"""From a design and the settings to a problem, or to the reason that it cannot be searched."""

import math
from dataclasses import replace
from functools import cache, partial
from pkgutil import resolve_name

import jax
import numpy as np

from jaxsel.data.design import Design
from jaxsel.data.limits import check_memory, uses_gram
from jaxsel.data.names import listing
from jaxsel.kernels.standardise import standardise
from jaxsel.machine.devices import Device, spare_memory
from jaxsel.machine.tuning import tuning_for
from jaxsel.models.base import Model
from jaxsel.objective.catalogue import CRITERIA, criterion_name, entry, is_information
from jaxsel.objective.constraints import MOST_FITTED, Constraints
from jaxsel.objective.criteria import Custom
from jaxsel.options import Settings
from jaxsel.problem.problem import Problem


def pose(design: Design, model: Model, settings: Settings, device: Device, searching: bool) -> Problem:
    chosen, weight, tuning = settings.criterion, settings.validation_weight, tuning_for(device.platform)
    counts_hits = (
        not callable(chosen) and chosen in CRITERIA and resolve_name(entry(chosen).source).counts_hits
    )
    if counts_hits and design.classes is None:
        raise ValueError(f'criterion="{chosen}" needs two classes and model="logistic" or model="lda"')
    model = replace(model, counts_hits=counts_hits)
    _check_memory(design, model.keeps_rows, device)
    data = standardise(design, model.keeps_rows)
    model, limits = model.on(data, settings, tuning), Constraints.of(data, settings)
    if weight is not None and len(data.n) == 1:
        raise ValueError("validation_weight= needs validation rows: give validation= too")
    name = criterion_name(chosen, data.n[0], int(data.free.sum()), data.usable_columns)
    kind, definition = (
        (Custom, chosen) if callable(chosen) else (resolve_name(entry(name).source), entry(name))
    )
    criterion = kind.of(model, data.n, weight, definition)
    # No device is named, since arrays committed to one would compile a second program.
    placed = cache(partial(jax.device_put, model))
    problem = Problem(data, settings, model, criterion, name, limits, device, tuning, placed)
    return replace(problem, cap=_first_cap(_searchable(problem))) if searching else problem


def _first_cap(problem: Problem) -> int | None:
    n, columns = problem.data.n[0], problem.data.usable_columns
    if problem.criterion.extended and problem.settings.size is None and columns > n / 2:
        return problem.data.width(problem.data.included) + max(1, int(n / math.log(max(n * columns, 3))))
    return None


def _searchable(problem: Problem) -> Problem:
    data, name, smallest = problem.data, problem.criterion_name, problem.limits.smallest
    n, columns, sized = data.n[0], data.usable_columns, problem.settings.size is not None
    if n < 2:
        raise ValueError(
            f"weights= are frequencies, and these sum to {n:.3g}: scale them to a mean of one, "
            'or use weight_kind="relative"'
        )
    if not problem.criterion.penalises_size and not sized and len(data.n) == 1:
        raise ValueError(
            f'criterion="{name}" never gets worse with more variables: give size= or validation='
        )
    if smallest > min(n - 1, MOST_FITTED):
        limit = f"{n:,.0f} training rows can fit" if n - 1 < MOST_FITTED else f"the limit of {MOST_FITTED:,}"
        raise ValueError(f"size= or include= asks for {smallest:,} variables, more than {limit}")
    if (
        is_information(name)
        and not problem.criterion.extended
        and not sized
        and columns >= min(0.9 * n, n - 2)
    ):
        raise ValueError(
            f"{name} has no meaningful minimum with {columns:,} columns on {n:,.0f} training "
            'rows, since large subsets fit exactly: give size=, or use criterion="ebic"'
        )
    # A factor may overlap with the other included variables: the penalty then counts their rank.
    single = np.flatnonzero(data.design.forced & (data.widths == 1))
    if idle := single[data.whitening(data.columns_of(single)).diagonal() == 0].tolist():
        names = listing([data.design.variable_name(variable) for variable in idle])
        raise ValueError(
            f"include= names {names}, which adds nothing to the other included variables, or too "
            "little to fit"
        )
    return problem


def _check_memory(design: Design, keeps_rows: bool, device: Device) -> None:
    rows, columns = design.x.shape
    if keeps_rows or not uses_gram(rows, columns):
        check_memory(rows, columns)
        if (needed := 2 * 8 * rows * columns) > (spare := spare_memory(device)):
            raise ValueError(
                f"{rows:,} rows by {columns:,} columns need {needed / 1e9:,.1f} GB; the device has "
                f'{spare / 1e9:,.1f} GB free; use device="cpu"'
            )
