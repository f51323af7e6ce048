"""Best-subset selection for linear, logistic and discriminant models.

Names load on first use, so that `jaxsel --help` and reading a saved result need no JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jaxsel import forks

if TYPE_CHECKING:
    from jaxsel.api import select
    from jaxsel.criteria import Fit
    from jaxsel.data.files import read_table
    from jaxsel.estimator import SubsetSelector
    from jaxsel.methods import Exact
    from jaxsel.objective import Objective
    from jaxsel.result import Selection, load
    from jaxsel.scoring import make_objective, score
    from jaxsel.search.anneal import Anneal
    from jaxsel.search.base import Method, Report
    from jaxsel.search.genetic import GA
    from jaxsel.search.jaya import Jaya
    from jaxsel.search.local import LocalSearch
    from jaxsel.search.stepwise import Stepwise
    from jaxsel.search.tabu import Tabu
    from jaxsel.search.teaching import TBO, TLBO
    from jaxsel.sweeps.folder import load_sweep
    from jaxsel.sweeps.result import Sweep
    from jaxsel.sweeps.running import sweep

__version__ = "0.3.0.dev0"

_HOMES = {
    "select": "api",
    "score": "scoring",
    "make_objective": "scoring",
    "sweep": "sweeps.running",
    "Sweep": "sweeps.result",
    "load_sweep": "sweeps.folder",
    "Selection": "result",
    "load": "result",
    "read_table": "data.files",
    "SubsetSelector": "estimator",
    "Fit": "criteria",
    "Objective": "objective",
    "Method": "search.base",
    "Report": "search.base",
    "Anneal": "search.anneal",
    "Exact": "methods",
    "GA": "search.genetic",
    "Jaya": "search.jaya",
    "LocalSearch": "search.local",
    "Stepwise": "search.stepwise",
    "Tabu": "search.tabu",
    "TBO": "search.teaching",
    "TLBO": "search.teaching",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxsel' has no attribute {name!r}")
    return getattr(import_module(f"jaxsel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
