"""The options that commands share, and their translation into the library's arguments."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def _in(panel: str) -> Callable[..., Any]:
    return lambda text, metavar=None: Option(
        help=text, metavar=metavar, rich_help_panel=panel, show_default=False
    )


_file, _table, _goal, _run = map(_in, ("Reading the file", "Columns and rows", "What is best", "Running"))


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
class Task:
    file: Annotated[
        Path | None, Argument(help="CSV, TSV, Parquet, xlsx, npy or npz.", show_default=False)
    ] = None
    target: Annotated[str | None, _table("The column to model.", "NAME")] = None
    example: Annotated[
        str | None, _table("Bundled data instead of a file: diabetes or breast_cancer.", "NAME")
    ] = None
    exclude: Annotated[list[str] | None, _table("Columns to leave out.", "A,B")] = None
    include: Annotated[list[str] | None, _table("Columns that every subset holds.", "A,B")] = None
    categorical: Annotated[list[str] | None, _table("Numeric columns that are codes.", "A,B")] = None
    groups: Annotated[list[str] | None, _table("Columns that go together. Repeatable.", "NAME=A,B")] = None
    weights: Annotated[str | None, _table("A column of weights.", "NAME")] = None
    weight_kind: Annotated[str | None, _table("auto (default), frequency or relative.", "KIND")] = None
    positive: Annotated[str | None, _table("The class to set against the rest.", "LABEL")] = None
    missing: Annotated[str | None, _table("fill (default), drop-rows or drop-columns.", "POLICY")] = None
    pool: Annotated[bool | None, _table("Pool a factor's rare levels (the default).")] = None
    model: Annotated[str | None, _goal("auto (default), linear, logistic or lda.", "NAME")] = None
    criterion: Annotated[
        str | None, _goal("auto (default), aic, aicc, bic, ebic, loss or accuracy.", "NAME")
    ] = None
    size: Annotated[str | None, _goal("How many variables: 5, or 3:8.", "K")] = None
    validation: Annotated[str | None, _goal("Rows to score but not fit: set=validation, or 0.5.", "ROWS")] = (
        None
    )
    validation_weight: Annotated[float | None, _goal("Their share of the score.", "SHARE")] = None
    priors: Annotated[str | None, _goal("For lda: equal (default) or empirical.", "NAME")] = None
    top: Annotated[int | None, _goal("How many of the best subsets to keep (10).", "N")] = None
    time_limit: Annotated[float | None, _run("Stop a search after this long.", "SECONDS")] = None
    stop_at: Annotated[float | None, _run("Stop a search at this score.", "SCORE")] = None
    device: Annotated[str | None, _run("cpu, cuda or cuda:1.", "NAME")] = None
    progress: Annotated[bool | None, _run("By default shown on a terminal.")] = None

    def arguments(self, reading: Reading) -> dict[str, Any]:
        """X, y and the options that were given."""
        from jaxsel.io.examples import example
        from jaxsel.io.splitting import split_table

        given = {name: value for name, value in vars(self).items() if value is not None}
        if (self.file is None) == (self.example is None):
            raise ValueError('give one file, or example="diabetes"')
        size = _size(given.pop("size")) if self.size is not None else None
        table, target = (
            example(given.pop("example")) if self.example else (reading.read(given.pop("file")), None)
        )
        if (target := given.pop("target", target)) is None:
            from jaxsel.data.names import listing

            raise ValueError(
                f"give target= to name the column to model; there are {listing(list(table), 12)}"
            )
        X, y, validation, weights = split_table(
            table, target, validation=self.validation, weights=self.weights
        )
        for option in given.keys() & {"exclude", "include", "categorical"}:
            given[option] = [name for text in given[option] for name in _names(text, X)]
        if self.groups:
            pairs = [text.partition("=") for text in self.groups]
            if not all(members for _, _, members in pairs):
                raise ValueError("groups= takes a name and its columns, such as size=length,width")
            given["groups"] = {name: _names(members, X) for name, _, members in pairs}
        return given | {"X": X, "y": y, "validation": validation, "weights": weights, "size": size}


def _names(text: str, table: Any) -> list[str]:
    return [text] if text in table.columns else [name.strip() for name in text.split(",") if name.strip()]


def _size(text: str) -> int | tuple[int, int]:
    limits = [part.strip() for part in text.split(":")]
    if len(limits) > 2 or not all(limit.isdecimal() for limit in limits):
        raise ValueError(f"size= must be a count such as 5 or a range such as 3:8, not {text!r}")
    return int(limits[0]) if len(limits) == 1 else (int(limits[0]), int(limits[1]))


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give Typer the fields of each `Task` or `Reading` parameter as options of the command's own."""
    parameters = inspect.signature(command).parameters.values()
    shared = {
        parameter.name: parameter.annotation
        for parameter in parameters
        if parameter.annotation in (Task, Reading)
    }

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
