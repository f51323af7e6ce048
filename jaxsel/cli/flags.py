"""The options that commands share, and their translation into the library's arguments."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, make_dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxsel.api import meaning
from jaxsel.options import RunOptions, Settings, TableOptions

SPELLINGS = {
    **dict.fromkeys(("include", "exclude", "categorical"), ("A,B", "")),
    "groups": ("NAME=A,B", " Repeatable."),
    "validation": ("ROWS", " As set=validation, or 0.5."),
    "weights": ("COLUMN", ""),
    "size": ("K", " As 5, or 3:8."),
    "checkpoint": ("FILE", ""),
    "time_limit": ("SECONDS", ""),
}
"""For the options that are typed otherwise than in Python: how, and what their help adds."""


def _flag(panel: str, text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


_file = partial(_flag, "Reading the file")


def flags_of(name: str, without: Sequence[str] = ()) -> Any:
    """A dataclass with a flag for each of the library's options. One that is not given is None."""
    flags = []
    for kind in (TableOptions, Settings, RunOptions):
        for option in (option for option in fields(kind) if option.name not in without):
            typed: Any = next((t for t in (bool, int, float) if option.type in (t, t | None)), str)
            metavar, more = SPELLINGS.get(option.name, ({str: "NAME", bool: None}.get(typed, "N"), ""))
            more += "" if option.default in (None, ()) else f" Default: {str(option.default).lower()}."
            flag = _flag(str(kind.__doc__), meaning(option) + more, metavar)
            typed = list[str] if "A,B" in str(metavar) else typed
            flags.append((option.name, Annotated[typed | None, flag], None))
    return make_dataclass(name, flags)


@dataclass
class Reading:
    na: Annotated[list[str] | None, _file("A further mark for a missing value. Repeatable.", "MARK")] = None
    separator: Annotated[str | None, _file("Between the cells, if it is not detected.", "CHAR")] = None
    decimal: Annotated[str | None, _file("The decimal mark: . or ,", "CHAR")] = None
    encoding: Annotated[str | None, _file("Of the text, such as cp1252.", "NAME")] = None
    sheet: Annotated[str | None, _file("Of a workbook: a name, or a number from 1.", "NAME")] = None
    header: Annotated[int | None, _file("The row of the names, from 1; 0 for none.", "ROW")] = None

    def read(self, path: Path, text: Sequence[Any] = ()) -> Any:
        from jaxsel.io.files import read_table

        return read_table(
            path, text=text, **{name: value for name, value in vars(self).items() if value is not None}
        )


@dataclass
class Source:
    file: Annotated[
        Path | None, Argument(help="CSV, TSV, Parquet, xlsx, npy or npz.", show_default=False)
    ] = None
    target: Annotated[str | None, Option(help="The column to model.", metavar="NAME")] = None
    example: Annotated[
        str | None, Option(help="Instead of a file: diabetes or breast_cancer.", metavar="NAME")
    ] = None

    def arguments(self, reading: Reading, flags: Any) -> dict[str, Any]:
        """X, y and the options that were given."""
        from jaxsel.data.names import listing
        from jaxsel.io.examples import example
        from jaxsel.io.splitting import split_table

        given = {name: value for name, value in vars(flags).items() if value is not None}
        if (self.file is None) == (self.example is None):
            raise ValueError('give one file, or example="diabetes"')
        size = None if flags.size is None else _size(flags.size)
        table, target = example(str(self.example)) if self.file is None else (reading.read(self.file), None)
        if (target := target if self.target is None else self.target) is None:
            columns = listing(list(table), 12)
            raise ValueError(f"give target= to name the column to model; there are {columns}")
        X, y, held, weights = split_table(table, target, validation=flags.validation, weights=flags.weights)
        for option in given.keys() & {"exclude", "include", "categorical"}:
            given[option] = [name for text in given[option] for name in _names(text, X)]
        if flags.groups:
            pairs = [text.partition("=") for text in flags.groups]
            if not all(members for _, _, members in pairs):
                raise ValueError("groups= takes a name and its columns, such as size=length,width")
            given["groups"] = {name: _names(members, X) for name, _, members in pairs}
        return given | {"X": X, "y": y, "validation": held, "weights": weights, "size": size}


def _names(text: str, table: Any) -> list[str]:
    return [text] if text in table.columns else [name.strip() for name in text.split(",") if name.strip()]


def _size(text: str) -> int | tuple[int, int]:
    limits = [part.strip() for part in text.split(":")]
    if len(limits) > 2 or not all(limit.isdecimal() for limit in limits):
        raise ValueError(f"size= must be a count such as 5 or a range such as 3:8, not {text!r}")
    return int(limits[0]) if len(limits) == 1 else (int(limits[0]), int(limits[1]))


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give Typer the fields of each parameter that is a dataclass as options of the command's own."""
    parameters = inspect.signature(command).parameters.values()
    shared: Any = {each.name: each.annotation for each in parameters if is_dataclass(each.annotation)}

    @wraps(command)
    def flattened(**values: Any) -> None:
        bundles = {
            name: kind(**{f.name: values.pop(f.name) for f in fields(kind)}) for name, kind in shared.items()
        }
        command(**bundles, **values)

    flat = [
        inner.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for outer in parameters
        for inner in (
            inspect.signature(outer.annotation).parameters.values() if outer.name in shared else [outer]
        )
    ]
    flattened.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return flattened
