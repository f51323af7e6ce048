import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    """Sixty rows: three numeric columns and a text one."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 3)), columns=["age", "height", "income"])
    table.insert(1, "region", ["west", "east", "north"] * 20)
    return table


@pytest.fixture
def y():
    return np.random.default_rng(1).normal(size=60)
