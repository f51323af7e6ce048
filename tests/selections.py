"""Selections made by trying every subset with statsmodels, so that no search is needed."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import statsmodels.api as sm

from jaxsel.data.encoding import Encoding
from jaxsel.data.tables import prepare
from jaxsel.results.fields import Improvement, Role, Subset
from jaxsel.results.selection import Selection

AWKWARD = ["=1+1", "[red]x", "$a^$", "<b>", "größe", "\x1b[2J\n"]


def table():
    """Price depends on area and district; rooms is a noisy copy of area, and age is noise."""
    rng = np.random.default_rng(0)
    area = rng.normal(80, 20, 120).round(1)
    X = pd.DataFrame(
        {
            "area": area,
            "age": rng.integers(0, 90, 120),
            "district": rng.choice(["east", "north", "west"], 120),
            "rooms": (area / 25 + rng.normal(0, 0.4, 120)).round(1),
        }
    )
    return X, (50 + 3 * X["area"] + 60 * (X["district"] == "west") + rng.normal(0, 30, 120)).rename("price")


def fit(design, variables):
    columns = np.flatnonzero(np.isin(design.group_index, variables))
    x = np.column_stack([np.ones(len(design.y)), design.x[:, columns]])
    return columns, sm.OLS(design.y, x).fit() if design.classes is None else sm.Logit(design.y, x).fit(disp=0)


def by_enumeration(X, y, largest=None):
    """The best subset by statsmodels' BIC."""
    design = prepare(X, y)
    everything = range(len(design.forced))
    sizes = range(len(everything) + 1 if largest is None else largest + 1)
    scores = {s: fit(design, s)[1].bic for size in sizes for s in combinations(everything, size)}
    order = sorted(scores, key=scores.get)
    best = order[0]

    def subset(variables):
        names = tuple(design.inputs[i] for i in design.support(list(variables)))
        return Subset(scores[variables], len(variables), names)

    def role(variable):
        rest = tuple(v for v in best if v != variable)
        swaps = {v: scores[tuple(sorted((*rest, v)))] - scores[best] for v in everything if v not in best}
        other = min(swaps, key=swaps.get, default=None)
        stand_in = (None, np.nan) if other is None else (design.variable_name(other), swaps[other])
        return Role(design.variable_name(variable), scores[rest] - scores[best], *stand_in)

    columns, winner = fit(design, best)
    linear = design.classes is None
    records = np.minimum.accumulate(list(scores.values()))
    return Selection(
        support=np.isin(np.arange(len(design.inputs)), design.support(list(best))),
        ranking=tuple(map(subset, order[:5])),
        sizes=tuple(subset(next(s for s in order if len(s) == size)) for size in sizes),
        improvements=tuple(
            Improvement(i + 1, i / 100, *subset(s)) for i, s in enumerate(scores) if scores[s] == records[i]
        ),
        roles=tuple(map(role, best)),
        criterion="bic",
        model="linear" if linear else "logistic",
        method="exact",
        coefficients=winner.params[1:],
        intercept=winner.params[0],
        encoding=Encoding.of(design, columns, design.x[:, columns].mean(axis=0)),
        target=design.target,
        classes=design.classes,
        loss=winner.ssr if linear else -2 * winner.llf,
        explained=winner.rsquared if linear else None,
        hits=None if linear else np.trace(winner.pred_table()),
        validation_hits=None,
        n=float(len(design.y)),
        n_validation=0.0,
        candidates=len(everything),
        optimal=True,
        stopped="proven",
        starts=0,
        agreed=0,
        evaluations=len(scores),
        seconds=0.25,
        seed=0,
        device="cpu",
        versions={"jaxsel": "0.1.0"},
        set_aside=design.set_aside,
        notes=design.notes,
    )


@cache
def linear():
    return by_enumeration(*table())


@cache
def logistic():
    X, y = table()
    return by_enumeration(X, pd.Series(np.where(y > 310, "high", "low"), name="band"))


@cache
def empty():
    X, y = table()
    return by_enumeration(X[["age"]], y)


@cache
def from_array():
    X, y = table()
    return by_enumeration(X[["age", "rooms", "area"]].to_numpy(), y.to_numpy())


def wide(names, size):
    """An invented result that holds the first `size` names; each runner-up exchanges one of them."""
    rng = np.random.default_rng(0)
    design = prepare(pd.DataFrame(rng.normal(size=(20, len(names))), columns=names), rng.normal(size=20))
    chosen, spare = tuple(names[:size]), names[size:]
    rivals = [Subset(101 + i, size, (*chosen[:-1], name)) for i, name in enumerate(spare[:9])]
    path = [Subset(100.0 + 9 * (size - k), k, chosen[:k]) for k in range(size + 1)]
    return replace(
        linear(),
        support=np.arange(len(names)) < size,
        ranking=(path[-1], *rivals),
        sizes=tuple(path),
        improvements=tuple(Improvement(1 + s.size * len(names), 0.0, *s) for s in path),
        roles=tuple(Role(name, 9.0, spare[0], 1.0) for name in chosen),
        coefficients=rng.normal(size=size),
        encoding=Encoding.of(design, np.arange(size), np.zeros(size)),
        candidates=len(names),
        evaluations=3 * (size + 1) * len(names),
    )
