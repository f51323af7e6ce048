import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import jaxsel
from tests import oracles


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_passes_scikit_learns_checks():
    outcomes = check_estimator(jaxsel.SubsetSelector(), on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


def test_a_grid_search_over_the_size_finds_the_planted_columns():
    X, y = oracles.problem(n=400)
    pipeline = make_pipeline(jaxsel.SubsetSelector(criterion="loss"), LinearRegression())
    search = GridSearchCV(pipeline, {"subsetselector__size": [1, 2, 3]}, cv=3).fit(X, y)
    assert search.best_estimator_[0].get_support(indices=True).tolist() == [1, 3, 4]


def test_a_table_keeps_its_names_and_its_text():
    X, y = oracles.table()
    expected = jaxsel.select(X, y).selected
    selector = pickle.loads(pickle.dumps(jaxsel.SubsetSelector().fit(X, y)))
    assert "colour" in expected
    assert selector.get_feature_names_out().tolist() == expected
    pd.testing.assert_frame_equal(selector.transform(X), X[expected])


def test_sample_weights_count_rows_and_a_second_fit_starts_afresh():
    X, y = oracles.problem()
    weights = np.resize([0, 1, 5], 120)
    selector = jaxsel.SubsetSelector().fit(X[:, ::-1], -y).fit(X, y, sample_weight=weights)
    assert selector.selection_.ranking == jaxsel.select(X, y, weights=weights).ranking


@pytest.mark.parametrize(("model", "n", "p"), [("linear", 123, 8), ("logistic", 1253, 40)])
def test_the_folds_of_a_cross_validation_share_one_compilation(model, n, p, compilations):
    X, y = oracles.problem(model, n=n, p=p)
    counts = []
    for train, _ in KFold(5).split(X):
        assert jaxsel.SubsetSelector().fit(X[train], y[train]).support_[[1, 3]].all()
        counts.append(len(compilations))
    assert counts[0] == counts[-1]


def test_an_array_may_hold_gaps_and_text_as_it_may_for_select():
    X, y = oracles.table()
    X.loc[::9, "b"], y[5] = np.nan, np.nan
    for array in (X.to_numpy(), X.iloc[:, :5].to_numpy()):
        expected = jaxsel.select(array, y).support
        with pytest.warns(UserWarning, match="1 row without a target"):
            chosen = jaxsel.SubsetSelector().fit_transform(array, y)
        assert pd.DataFrame(chosen).equals(pd.DataFrame(array[:, expected]))


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_the_chosen_columns_keep_their_dtypes_and_gaps(library, output):
    polars = pytest.importorskip("polars")
    X, y = oracles.table()
    X = X.astype({"b": "int16", "d": "float32"})
    X.loc[3, ["a", "d"]] = np.nan
    given = X if library == "pandas" else polars.from_pandas(X)
    selector = jaxsel.SubsetSelector(include=["b", "d", "colour"], size=3).set_output(transform=output)
    chosen = selector.fit_transform(given, y)
    assert type(chosen).__module__.startswith(library if output == "default" else output)
    chosen = chosen if isinstance(chosen, pd.DataFrame) else chosen.to_pandas()
    pd.testing.assert_frame_equal(chosen, X[["b", "d", "colour"]])
    numbers = jaxsel.SubsetSelector(include=["b", "d"], size=2).fit_transform(given, y)
    np.testing.assert_array_equal(numbers, X[["b", "d"]].to_numpy(), strict=True)


def test_an_empty_selection_and_class_codes_are_warned_of():
    X, y = oracles.table()
    with pytest.warns(UserWarning, match="No features were selected"):
        assert jaxsel.SubsetSelector(size=0).fit_transform(X, y).shape == (120, 0)
    with pytest.warns(UserWarning, match="only 3 distinct values"):
        jaxsel.SubsetSelector().fit(X, np.arange(120) % 3)
