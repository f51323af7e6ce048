import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("JAXSEL_DATA"):
        pytest.skip("JAXSEL_DATA is not set")
    return Path(os.environ["JAXSEL_DATA"])
