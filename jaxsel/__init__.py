"""Best-subset selection for linear, logistic and discriminant models.

Names load on first use, so that `jaxsel --help` and reading a saved result need no JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jaxsel.machine import forks

if TYPE_CHECKING:
    from jaxsel.api import select
    from jaxsel.estimators import SubsetSelector
    from jaxsel.io.files import read_table
    from jaxsel.objective.criteria import Fit
    from jaxsel.objective.objective import Objective
    from jaxsel.problem.scoring import make_objective, score
    from jaxsel.results.selection import Selection, load
    from jaxsel.results.sweep import Sweep
    from jaxsel.search.anneal import Anneal
    from jaxsel.search.base import Method, Report
    from jaxsel.search.catalogue import Exact
    from jaxsel.search.genetic import GA
    from jaxsel.search.jaya import Jaya
    from jaxsel.search.local import LocalSearch
    from jaxsel.search.stepwise import Stepwise
    from jaxsel.search.tabu import Tabu
    from jaxsel.search.teaching import TBO, TLBO
    from jaxsel.sweeps.folder import load_sweep
    from jaxsel.sweeps.running import sweep

__version__ = "0.3.0.dev0"

_HOMES = {
    "select": "api",
    "score": "problem.scoring",
    "make_objective": "problem.scoring",
    "sweep": "sweeps.running",
    "Sweep": "results.sweep",
    "load_sweep": "sweeps.folder",
    "Selection": "results.selection",
    "load": "results.selection",
    "read_table": "io.files",
    "SubsetSelector": "estimators",
    "Fit": "objective.criteria",
    "Objective": "objective.objective",
    "Method": "search.base",
    "Report": "search.base",
    "Anneal": "search.anneal",
    "Exact": "search.catalogue",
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
