"""A selection as one JSON object, and back."""

import json
import math
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from jaxsel.data.encoding import Encoding
from jaxsel.models.link import Link
from jaxsel.results.fields import NUMBERS, Fields, Improvement, Role, Subset
from jaxsel.results.printout import visible

FORMAT = 1
T = TypeVar("T", bound=Fields)

_TABLES: dict[str, tuple[str, Any]] = {
    "top": ("ranking", Subset),
    "by_size": ("sizes", Subset),
    "history": ("improvements", Improvement),
    "variables": ("roles", Role),
}
_SCALARS = {
    **dict.fromkeys(("criterion", "model", "method", "target", "stopped", "device"), str),
    **dict.fromkeys(("intercept", "loss", "n", "n_validation", "seconds"), float),
    **dict.fromkeys(("candidates", "starts", "agreed", "evaluations", "seed"), int),
    "optimal": bool,
}
_OPTIONAL = [
    "explained",
    *(split + name for name in ("hits", "auc", "baseline") for split in ("", "validation_")),
]


def to_record(result: Fields) -> dict[str, Any]:
    record = {
        "format": FORMAT,
        **{key: getattr(result, key) for key in ("selected", "score", "size")},
        "coef": dict(zip(result.encoding.names, result.coefficients, strict=True)),
        **{
            key: getattr(result, key)
            for key in (*_SCALARS, *_OPTIONAL, "classes", "separating", "notes", "versions")
        },
        **{key: getattr(result, key).to_dict("records") for key in _TABLES},
        "set_aside": [{"name": name, "reason": reason} for name, reason in result.set_aside.items()],
        "support": result.support,
        **({} if result.link is None else {"link": result.link}),
        # `coef` is for readers: a JSON object keeps neither its order nor two equal names.
        "coefficients": result.coefficients,
    }
    return _plain(record) | {"encoding": result.encoding.to_dict()}


def _plain(value: Any) -> Any:
    """The same value in the types of strict JSON, which has no NaN or infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    return value if isinstance(value, str | int | float | None) else str(value)


def _typed(value: Any, kind: Any) -> Any:
    if kind is None:
        return tuple(value) if isinstance(value, list) else value
    return math.nan if value is None and kind is float else kind(value)


def _restore(kind_of_result: type[T], record: dict[str, Any]) -> T:
    values = {key: _typed(record[key], kind) for key, kind in _SCALARS.items()}
    values |= {key: None if record.get(key) is None else float(record[key]) for key in _OPTIONAL}
    for key, (field, kind) in _TABLES.items():
        cells = ([_typed(row[name], NUMBERS.get(name)) for name in kind._fields] for row in record[key])
        values[field] = tuple(kind(*row) for row in cells)
    result = kind_of_result(
        support=np.array(record["support"], bool),
        coefficients=np.array(record["coefficients"], float),
        encoding=Encoding.from_dict(record["encoding"]),
        classes=None if record["classes"] is None else (record["classes"][0], record["classes"][1]),
        versions=dict(record["versions"]),
        set_aside={entry["name"]: entry["reason"] for entry in record["set_aside"]},
        notes=tuple(record["notes"]),
        separating=tuple(record.get("separating", ())),
        link=(link := record.get("link")) and Link(link[0], link[1], tuple(link[2])),
        **values,
    )
    if not result.ranking or result.coefficients.shape != (len(result.encoding.names),):
        raise ValueError("its subsets, coefficients and columns do not match")
    return result


def from_text(kind: type[T], text: str | bytes) -> T:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("not a jaxsel result: it is not JSON, or it is cut short") from None
    version = record.get("format") if isinstance(record, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError("not a jaxsel result: it has no format version")
    if version > FORMAT:
        raise ValueError(f"the result has format {version}, and this jaxsel reads {FORMAT}: upgrade it")
    try:
        return _restore(kind, record)
    except KeyError as error:
        raise ValueError(f"not a whole jaxsel result: {error} is missing") from error
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"not a whole jaxsel result: {visible(error)}") from error
