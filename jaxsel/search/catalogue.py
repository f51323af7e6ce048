"""The methods by name."""

from dataclasses import fields
from typing import Any, ClassVar

from jaxsel.arrays import pytree
from jaxsel.options import one_of
from jaxsel.search.anneal import Anneal
from jaxsel.search.base import Method
from jaxsel.search.genetic import GA
from jaxsel.search.jaya import Jaya
from jaxsel.search.local import LocalSearch
from jaxsel.search.stepwise import Stepwise
from jaxsel.search.tabu import Tabu
from jaxsel.search.teaching import TBO, TLBO


@pytree
class Exact(Method):
    """A proof of optimality: branch and bound where a bound is valid, and enumeration elsewhere."""

    name: ClassVar[str] = "exact"


@pytree
class Auto(Method):
    """Tabu search for as long as its starts disagree, and a proof where that is cheap."""

    name: ClassVar[str] = "auto"
    climbs: ClassVar[bool] = True


METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        *(Auto(), Exact(), Tabu(), LocalSearch(), Anneal(), Jaya(), TBO(), TLBO(), GA()),
        *(Stepwise("forward"), Stepwise("backward"), Stepwise("both")),
    )
}


def resolve(method: Any) -> Method:
    """A method from an object, a name, or a name with settings such as "jaya:population=50"."""
    if isinstance(method, type) and issubclass(method, Method):
        method = method()
    if not isinstance(method, Method):
        name, *pairs = method.split(":") if isinstance(method, str) else [method]
        method = METHODS[one_of("method", name, METHODS)]
        settings = {field.name: getattr(method, field.name) for field in fields(method)}
        for key, _, text in (pair.partition("=") for pair in pairs):
            if (key := key.strip().replace("-", "_")) not in settings:
                raise ValueError(
                    f"{method.name} has no setting {key!r}; it has {', '.join(settings) or 'none'}"
                )
            text = text.strip().lower()
            settings[key] = int(text) if text.isdecimal() else {"true": True, "false": False}.get(text, text)
        method = type(method)(**settings)
    method.check()
    return method


def label(method: Method) -> str:
    """The name, with the settings that are not the defaults, in the form that `resolve` reads."""
    usual = METHODS.get(method.name)
    values = [(field.name, getattr(method, field.name), field.default) for field in fields(method)]  # type: ignore[arg-type]
    changed = [(key, value) for key, value, default in values if value != getattr(usual, key, default)]
    return ":".join([method.name, *(f"{key}={str(value).lower()}" for key, value in changed)])
