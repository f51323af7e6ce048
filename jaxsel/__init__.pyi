from .api import select as select
from .estimators import SubsetSelector as SubsetSelector
from .io.files import read_table as read_table
from .models.family import Family as Family
from .objective.criteria import Fit as Fit
from .objective.objective import Objective as Objective
from .problem.scoring import make_objective as make_objective
from .problem.scoring import score as score
from .results.selection import Selection as Selection
from .results.selection import load as load
from .results.sweep import Sweep as Sweep
from .search.anneal import Anneal as Anneal
from .search.automatic import Exact as Exact
from .search.base import Method as Method
from .search.base import Report as Report
from .search.genetic import GA as GA
from .search.jaya import Jaya as Jaya
from .search.local import LocalSearch as LocalSearch
from .search.stepwise import Stepwise as Stepwise
from .search.tabu import Tabu as Tabu
from .search.teaching import TBO as TBO
from .search.teaching import TLBO as TLBO
from .sweeps.folder import load_sweep as load_sweep
from .sweeps.running import sweep as sweep

__version__: str
