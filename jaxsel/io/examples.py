"""Small real tables that come with scikit-learn, so that a first run needs no download."""

import pandas as pd

from jaxsel.data.names import fold, listing, quoted

EXAMPLES = ("diabetes", "breast_cancer")


def example(name: str) -> tuple[pd.DataFrame, str]:
    """A table and the name of its target."""
    key = fold(name).replace("-", "_")
    if key not in EXAMPLES:
        raise ValueError(f"example= must be one of {listing(EXAMPLES)}, not {quoted(name)}")
    from sklearn import datasets

    if key == "diabetes":
        table = datasets.load_diabetes(as_frame=True, scaled=False).frame
        return table.rename(columns={"target": "progression"}), "progression"
    cancer = datasets.load_breast_cancer(as_frame=True)
    return cancer.data.assign(diagnosis=cancer.target_names[cancer.target]), "diagnosis"
