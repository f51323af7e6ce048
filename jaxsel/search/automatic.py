"""The methods that take no steps of their own. `plans/auto.py` says what each one runs."""

from typing import ClassVar

from jaxsel.arrays import pytree
from jaxsel.search.base import Method
from jaxsel.search.tabu import Tabu


@pytree
class Exact(Method):
    """A proof of optimality: branch and bound where a bound is valid, and enumeration elsewhere."""

    name: ClassVar[str] = "exact"


@pytree
class Auto(Method):
    """Tabu search for as long as its starts disagree, and a proof where that is cheap."""

    name: ClassVar[str] = "auto"
    climbs: ClassVar[bool] = True
    always_checked: ClassVar[bool] = True

    def without_proof(self) -> Method:
        return Tabu()

    def reported(self, proven: bool) -> str:
        return Exact.name if proven else Tabu.name
