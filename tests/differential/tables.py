"""Seeded ugly tables. A family fixes the shape and the options, so that its tables share a compilation."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

NUMERIC = ("normal", "flag", "flag", "wild", "cauchy", "skewed", "mostly zero", "near copy")
FACTORS = ("factor", "rare levels", "nested", "constant within", "gaps")
CRITERIA = ("auto", "auto", "aic", "aicc", "bic", "ebic", "loss", "accuracy", "own")
METHODS = ("tabu", "local", "anneal", "jaya", "tbo", "tlbo", "ga", "forward", "backward", "stepwise")


class Family(NamedTuple):
    seed: int
    model: str
    route: str
    """A method; "score"; "bounds" or "enumeration" for that proof; "tall" or "wide" for `auto` there."""
    criterion: str
    rows: int
    kinds: tuple[str, ...]
    validation: bool = False


def family(seed):
    rng = np.random.default_rng([seed, 0])
    model = str(rng.choice(["logistic", "linear", "lda"], p=[0.6, 0.25, 0.15]))
    routes = ["auto", "bounds", "enumeration", "score", "tall", "wide", METHODS[seed % len(METHODS)]]
    route = str(rng.choice(routes, p=[0.16, 0.16, 0.1, 0.1, 0.16, 0.08, 0.24]))
    rows, count = {"tall": (1000, 26), "wide": (300, 900)}.get(route, (int(rng.choice([60, 250, 1000])), 7))
    kinds = list(rng.choice(NUMERIC, count))
    if route == "wide":
        kinds[60:] = ["normal"] * (count - 60)
    if rng.random() < 0.5:
        kinds[3:7] = ["factor", *rng.choice(FACTORS, 3)]
    criterion = str(rng.choice(CRITERIA))
    plain = route in ("bounds", "tall", "wide")
    if (
        route == "wide"
        or (criterion == "accuracy" and model == "linear")
        or (plain and criterion in CRITERIA[-2:])
    ):
        criterion = "auto"
    return Family(
        seed, model, route, criterion, rows, tuple(map(str, kinds)), not plain and rng.random() < 0.2
    )


def own_criterion(fit):
    """One with no bound: an odd number of variables is favoured."""
    return fit.loss * (1 + 3 * (fit.k + 1 - 0.5 * (fit.size % 2)) / fit.n)


def draw(kin, number):
    """The arguments of `select`, but for the method."""
    rng, n = np.random.default_rng([kin.seed, 1, number]), kin.rows
    columns, effects, town = {}, [], rng.integers(0, 4, n)
    for at, kind in enumerate(kin.kinds):
        columns[f"{kind} {at}"], effect = _column(
            kind, rng, n, town if at == 3 or kind != "factor" else None, columns
        )
        effects.append(effect)
    active = rng.permutation(min(len(effects), 30))[: rng.integers(0, 6)]
    signal = sum((effects[at] * rng.choice([-1, 1, 1]) for at in active), np.zeros(n))
    signal *= rng.choice([0.4, 1, 1, 4])
    X = pd.DataFrame(columns).iloc[:, rng.permutation(len(columns))]
    if kin.model == "linear":
        y = signal + (rng.standard_t(2, n) if rng.random() < 0.3 else rng.normal(size=n))
    else:
        y = rng.random(n) < expit(signal + rng.choice([0, -2, -4.5]))
        y[:4] = True, True, False, False
    job = {"X": X, "y": y * 1.0, "model": kin.model}
    job["criterion"] = own_criterion if kin.criterion == "own" else kin.criterion
    if (chance := rng.random()) < 0.3:
        job["weights"] = (
            rng.integers(1, 6, n)
            if chance < 0.1
            else np.exp(rng.normal(size=n) * (1 if kin.validation else rng.choice([1, 3])))
        )
        if kin.route == "wide":
            # Those would make the noise of a few rows count many times, and hundreds of columns would fit it.
            job["weights"] = rng.uniform(0.5, 1.5, n)
    if kin.validation:
        job["validation"] = np.arange(n) % 2 == 1
    if kin.criterion in ("loss", "accuracy"):
        job["size"] = (int(rng.integers(1, 4)), 3)
    if rng.random() < 0.3:
        job["include"] = [
            name for name in X if name.endswith(" 4") and "flag" not in name and "zero" not in name
        ]
    return job


def _column(kind, rng, n, town, earlier):
    """The values, and their effect on the target."""
    z = rng.normal(size=n)
    levels = rng.integers(0, 3, n) if town is None else town
    match kind:
        case "flag":
            flag = (rng.random(n) < max(rng.choice([0.01, 0.03]), 3 / n)) * 1.0
            return flag, 5 * flag
        case "wild":
            wild = z.copy()
            wild[rng.integers(n)] = rng.choice([-1, 1]) * 10 ** rng.uniform(2, 9)
            return wild, z
        case "cauchy":
            return (heavy := rng.standard_cauchy(n)), heavy / 2
        case "skewed":
            return np.exp(2.5 * z), z if rng.random() < 0.5 else np.exp(2.5 * z) / 4
        case "mostly zero":
            return (amount := np.exp(z) * (rng.random(n) < 0.1)), 2 * amount
        case "near copy" if earlier and (last := list(earlier.values())[-1]).dtype == float:
            return np.nan_to_num(last) + z * 10 ** rng.uniform(-2, 0), z
        case "factor":
            return np.array(list("pqrs"))[levels], np.array([0, 1.5, -1, 0.5])[levels]
        case "rare levels":
            labels = rng.choice(list("ab"), n)
            labels[rng.integers(0, n, 7)] = rng.choice(list("xyz"), 7)
            return labels, (labels == "b") + 6.0 * (labels == "x")
        case "nested":
            return np.array(list("NNSS"))[levels], 1.0 * (levels > 1)
        case "constant within":
            return (values := rng.normal(size=4)[levels]), values
        case "gaps":
            gaps = rng.random(n) < rng.choice([2 / n, 0.2])
            return np.where(gaps, np.nan, z), np.where(gaps, 2.0, z)
    return z, z
