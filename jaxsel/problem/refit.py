"""The winner's fit again from the rows, with its score and how well it classifies."""

from typing import Any, NamedTuple

import numpy as np

from jaxsel.data.design import Variables
from jaxsel.kernels.least_squares import TIE
from jaxsel.machine.devices import one_blas_thread
from jaxsel.models.base import FinalFit
from jaxsel.problem.problem import Problem, remembered


class Refit(NamedTuple):
    final: FinalFit
    columns: np.ndarray
    rank: int
    score: float
    value: float
    hits: list[float]
    """For a classifier, each split's weight of rows classified rightly."""
    auc: list[float | None]
    """The same for the area under the ROC curve; None for a split of one class."""


@remembered
def refit(problem: Problem, subset: Variables, start: Any = None) -> Refit:
    """All on the host, so that a result needs no compilation once time has run out."""
    design, data, columns = problem.design, problem.data, problem.data.columns_of(subset)
    # A computation that ran out of time may still hold a core, and BLAS's threads would wait for it.
    with one_blas_thread():
        final = problem.model.final_fit(
            data, subset, design.forced | (problem.settings.size is not None), start
        )
        rank, hits, auc = (data.whitening(columns).diagonal() > 0).sum(), [], []
    for held in (False, True)[: len(data.splits) * (design.classes is not None)]:
        rows = design.validation == held
        odds, positive, weights = final.predictor[rows], design.y[rows] > 0, design.weights[rows]
        hits.append(float(weights[(odds > TIE) == positive].sum()))
        auc.append(_auc(odds, positive, weights))
    criterion, statistics = problem.criterion_up_to(len(subset)), final.statistics
    statistics = statistics._replace(hits=statistics.hits or tuple(hits / data.n[: len(hits)]))
    score, value = (
        float(f(statistics, rank, np.int32(len(subset)))) for f in (criterion.score, criterion.value)
    )
    return Refit(final, columns, int(rank), score, value, hits, auc)


def _auc(odds: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> float | None:
    """The chance that a row of the second class has higher odds than one of the first; a tie counts half."""
    ranks = np.unique(odds, return_inverse=True)[1]
    first, second = (np.bincount(ranks, weights * (positive == side)) for side in (False, True))
    pairs = first.sum() * second.sum()
    return float(second @ (first.cumsum() - first / 2) / pairs) if pairs else None
