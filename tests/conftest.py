import os
from pathlib import Path

import jax
import pandas as pd
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """Compiling is most of the tests' time, so their processes share what they compile."""
    folder = tmp_path_factory.getbasetemp()
    folder = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "compiled"
    folder = os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@pytest.fixture
def compilations():
    """JAX's events of tracing and compiling, as they happen."""
    events = []

    def listen(event, duration, **_):
        events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("JAXSEL_DATA"):
        pytest.skip("JAXSEL_DATA is not set")
    return Path(os.environ["JAXSEL_DATA"])


@pytest.fixture(scope="session")
def read(data):
    def split(name, target, drop=()):
        frame = pd.read_csv(data / name)
        return frame.drop(columns=[target, *drop]), frame[target]

    return split
