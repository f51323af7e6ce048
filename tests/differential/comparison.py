"""One ugly table through jaxsel, held against the reference and brute force."""

import itertools
import re
import warnings
from contextlib import nullcontext
from unittest import mock

import numpy as np

import jaxsel
from jaxsel.plans import proving
from jaxsel.search.enumeration import Enumeration
from tests.differential.reference import Reference
from tests.differential.tables import draw

PROOFS = {"bounds": (None, np.inf), "enumeration": (Enumeration(10, 0), 0)}
FLIPS_LEFT = {"forward": "add", "backward": "drop"}
"""Every other route must leave neither kind of move."""

REFUSED = "refused"
"""Not a fault: a column and its near copy share a wild value, and the error says so."""
MISSED = "missed optimum"
"""Not a fault: without a proof, a search may end at a local optimum."""


def compare(kin, number):
    """Yield the kind and an account of each disagreement."""
    job = draw(kin, number)
    if kin.route == "score":
        yield from _scores(job)
        return
    method = "exact" if kin.route in PROOFS else "auto" if kin.route in ("tall", "wide") else kin.route
    forcing = mock.patch.object(proving, "enumeration", return_value=PROOFS.get(kin.route))
    with forcing if kin.route in PROOFS else nullcontext():
        try:
            best = jaxsel.select(**job, method=method)
        except ValueError as error:
            if "cannot be told apart" not in str(error):
                raise
            yield REFUSED, error
            return
    reference = Reference(**job | ({"criterion": best.criterion} if kin.criterion == "auto" else {}))
    sign, chosen = -1 if kin.criterion == "accuracy" else 1, frozenset(best.selected)
    for subset in (*best.ranking, *best.sizes):
        if reference.differs(sign * subset.score, names := frozenset(subset.selected)):
            yield "wrong score", f"{subset.selected}: {subset.score} for {sign * reference.score(names)}"
    yield from _predictions(best, job["X"], reference)

    cap = re.search(r"cap(?: of|ped at) (\d+)", " ".join(best.notes))

    def better(subsets):
        within = (s for s in subsets if cap is None or reference.matrix(s).shape[1] <= int(cap[1]) + 1)
        scores = {s: reference.score(s) for s in within}
        own = reference.score(chosen)
        return [
            (sorted(s ^ chosen), own - score)
            for s, score in scores.items()
            if score < own and reference.differs(own, s)
        ]

    flips = [
        name for name in reference.blocks if FLIPS_LEFT.get(method) != ("add" if name in chosen else "drop")
    ]
    by_another_guide = kin.criterion == "accuracy" and method in ("forward", "backward", "stepwise")
    named = "too nearly collinear" in " ".join(best.notes)
    moves = (chosen ^ {name} for name in flips if not (named and reference.too_collinear(chosen ^ {name})))
    if not by_another_guide and (left := better(moves)):
        yield "improving move", left[:3]
    if len(reference.blocks) <= 8 and (left := better(_all_subsets(reference.blocks))):
        yield "false proof" if best.optimal else MISSED, left[:3]


def _all_subsets(names):
    return [frozenset(some) for size in range(len(names) + 1) for some in itertools.combinations(names, size)]


def _scores(job):
    job["criterion"] = "bic" if job["criterion"] == "auto" else job["criterion"]
    reference, sign = Reference(**job), -1 if job["criterion"] == "accuracy" else 1
    subsets = _all_subsets(reference.blocks)
    scores = sign * jaxsel.score(**job, masks=[job["X"].columns.isin(subset) for subset in subsets])
    for subset, score in zip(subsets, scores, strict=True):
        if reference.differs(score, subset) and not (score == np.inf and reference.too_collinear(subset)):
            yield "wrong score", f"{sorted(subset)}: {score} for {reference.score(subset)}"


def _predictions(best, X, reference):
    """The coefficients must give the loss that is reported, or nearly where a ridge keeps them finite."""
    with warnings.catch_warnings(action="ignore"):
        fitted = best.intercept + best.encoding.combine(X, best.coefficients)
    loss = reference.loss(reference.train, fitted)
    if best.separating:
        right = loss < (best.loss + 1.001 if best.loss else reference.loss(reference.train, 0 * fitted) / 2)
    else:
        right = np.isclose(loss, best.loss, rtol=1e-7, atol=1e-5)
    if not (right and np.isfinite(fitted).all()):
        yield "wrong coefficients", f"{best.selected}: a loss of {loss} for {best.loss}"
