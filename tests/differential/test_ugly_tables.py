"""The quick form of scripts/differential.py."""

import pytest

from tests.differential.comparison import MISSED, REFUSED, compare
from tests.differential.tables import Family

NUMBERS = ("flag", "flag", "wild", "cauchy", "skewed", "mostly zero", "near copy")
MIXED = ("flag", "wild", "gaps", "factor", "constant within", "nested", "rare levels")

FAMILIES = [
    Family(0, "logistic", "bounds", "auto", 1000, NUMBERS),
    Family(1, "logistic", "score", "aicc", 60, MIXED),
    Family(2, "logistic", "enumeration", "own", 250, NUMBERS, validation=True),
    Family(3, "logistic", "tall", "bic", 1000, NUMBERS * 4),
    Family(4, "logistic", "forward", "aic", 1000, NUMBERS),
    Family(5, "linear", "bounds", "ebic", 250, MIXED),
    Family(6, "linear", "backward", "bic", 250, MIXED),
    Family(7, "linear", "wide", "auto", 300, NUMBERS * 4 + ("normal",) * 872),
    Family(8, "lda", "auto", "accuracy", 250, NUMBERS),
    Family(9, "lda", "tabu", "loss", 60, MIXED, validation=True),
]


@pytest.mark.parametrize("kin", FAMILIES, ids=lambda kin: "-".join(kin[1:4]))
def test_scores_proofs_and_coefficients_agree_with_the_reference(kin):
    found = [(number, *finding) for number in range(5) for finding in compare(kin, number)]
    assert [finding for finding in found if finding[1] not in (MISSED, REFUSED)] == []
