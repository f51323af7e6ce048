import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import jaxsel
from tests import oracles


def test_predictions_equal_scikit_learns_with_equal_priors():
    X, y = oracles.problem("lda")
    fresh = oracles.problem("lda", n=2000)[0]
    best = jaxsel.select(X, np.array(["no", "yes"])[y], model="lda", criterion="accuracy", size=3)
    expected = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(
        X[:, best.support], np.array(["no", "yes"])[y]
    )
    assert (best.predict(fresh) == expected.predict(fresh[:, best.support])).all()
    # Older scikit-learn divides the pooled variance by n - 2.
    np.testing.assert_allclose(
        best.predict_proba(fresh), expected.predict_proba(fresh[:, best.support]), atol=5e-3
    )
    assert best.score == best.hits / 120 == expected.score(X[:, best.support], np.array(["no", "yes"])[y])
