"""The methods, and the reasons that a search stops, by name. JAX loads only when a method is asked for."""

from dataclasses import fields
from enum import IntEnum
from pkgutil import resolve_name
from typing import Any

from jaxsel.options import one_of

METHODS = {
    "auto": "automatic:Auto",
    "exact": "automatic:Exact",
    "tabu": "tabu:Tabu",
    "local": "local:LocalSearch",
    "anneal": "anneal:Anneal",
    "jaya": "jaya:Jaya",
    "tbo": "teaching:TBO",
    "tlbo": "teaching:TLBO",
    "ga": "genetic:GA",
    "forward": "stepwise:FORWARD",
    "backward": "stepwise:BACKWARD",
    "stepwise": "stepwise:Stepwise",
}


class Stop(IntEnum):
    """Checkpoints store these numbers, so none may change."""

    NOT_YET = 0
    NO_IMPROVEMENT = 1
    STARTS_AGREED = 2
    FINISHED = 3
    PROVEN = 4
    STOP_AT = 5
    TIME_LIMIT = 6
    INTERRUPTED = 7
    OUT_OF_SLOTS = 8
    """The best subset nearly fills the objective's slots, so the search goes on with more."""


CUT_SHORT = Stop.STOP_AT, Stop.TIME_LIMIT, Stop.INTERRUPTED
"""These end the whole call, and not just one stage of it."""
REASONS = {
    Stop.NO_IMPROVEMENT: ("no improvement", "the best score no longer improved"),
    Stop.STARTS_AGREED: ("starts agreed", "independent starts agreed"),
    Stop.FINISHED: ("finished", "the method had taken all its steps"),
    Stop.PROVEN: ("proven", "no better subset exists"),
    Stop.STOP_AT: ("stop_at", "the score asked for was reached"),
    Stop.TIME_LIMIT: ("time_limit", "the time limit was reached"),
    Stop.INTERRUPTED: ("interrupted", "it was interrupted"),
}
"""A result's `stopped`, and the words of its printout."""


def _instance(method: Any) -> Any:
    return method() if isinstance(method, type) else method


def _named(name: str) -> Any:
    return _instance(resolve_name(f"jaxsel.search.{METHODS[name]}"))


def resolve(method: Any) -> Any:
    """A method from an object, a name, or a name with settings such as "jaya:population=50"."""
    base = resolve_name("jaxsel.search.base:Method")
    if isinstance(method, base) or (isinstance(method, type) and issubclass(method, base)):
        method = _instance(method)
    else:
        name, *pairs = method.split(":") if isinstance(method, str) else [method]
        method = _named(one_of("method", name, METHODS))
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


def label(method: Any) -> str:
    """The name, with the settings that are not the defaults, in the form that `resolve` reads."""
    usual = _named(method.name) if method.name in METHODS else None
    values = [(field.name, getattr(method, field.name), field.default) for field in fields(method)]
    changed = [(key, value) for key, value, default in values if value != getattr(usual, key, default)]
    return ":".join([method.name, *(f"{key}={str(value).lower()}" for key, value in changed)])
