"""Best-subset selection for linear, logistic and discriminant models.

The names in `__init__.pyi` load on first use, so that `jaxsel --help` and reading a result need no JAX.
"""

import lazy_loader

from jaxsel.machine import forks  # noqa: F401

__version__ = "0.3.0.dev0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
