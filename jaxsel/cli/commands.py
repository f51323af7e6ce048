"""`jaxsel select`, `jaxsel sweep` and `jaxsel predict`."""

import atexit
import gc
import json
import os
import re
import sys
import warnings
from contextlib import ExitStack, suppress
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import jaxsel
from jaxsel.cli.flags import Reading, Source, flags_of, with_shared_options
from jaxsel.machine.clock import left_running
from jaxsel.options import Options
from jaxsel.search.catalogue import METHODS

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

SelectFlags: Any = flags_of("SelectFlags")
SweepFlags: Any = flags_of("SweepFlags", without=("method", "seed", "checkpoint"))
AsJson = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Plot = Annotated[Path | None, Option(help="Draw the result in a PNG, SVG or PDF.", metavar="FILE")]


@app.callback(invoke_without_command=True)
def about(
    context: typer.Context, version: Annotated[bool, Option("--version", help="Print the version.")] = False
) -> None:
    """Find which columns belong in a linear, logistic or discriminant model."""
    if version or context.invoked_subcommand is None:
        print(f"jaxsel {jaxsel.__version__}" if version else context.get_help())
        raise typer.Exit


@app.command()
@with_shared_options
def select(
    source: Source,
    reading: Reading,
    flags: SelectFlags,
    out: Annotated[Path | None, Option(help="Save the result as JSON, for predict.", metavar="FILE")] = None,
    plot: Plot = None,
    whole: Annotated[bool, Option("--all", help="Print every level and every runner-up.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the best subset of a table's columns."""
    _check_outputs([source.file, flags.checkpoint and Path(flags.checkpoint)], out, plot)
    arguments = source.arguments(reading, flags)
    _keep_compilations()
    best = jaxsel.select(**arguments)
    print(best.to_json() if as_json else best.summary(all=whole), flush=True)
    if out is not None:
        best.to_json(out)
    if plot is not None:
        best.plot(plot)


@app.command()
@with_shared_options
def sweep(
    source: Source,
    reading: Reading,
    flags: SweepFlags,
    methods: Annotated[str, Option(help=f"Some of {', '.join(METHODS)}.", metavar="A,B")] = "auto",
    seeds: Annotated[
        str, Option(help="How many, or a range such as 100:200 that leaves out its end.", metavar="N")
    ] = "100",
    resample: Annotated[str | None, Option(help="bootstrap, subsample or a fraction.", metavar="HOW")] = None,
    out: Annotated[Path | None, Option(help="Save each run here; a rerun resumes.", metavar="DIR")] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler to run on.", metavar="ADDRESS")] = None,
    batch: Annotated[int | None, Option(help="Seeds to run together on a device.", metavar="N")] = None,
    plot: Plot = None,
    as_json: AsJson = False,
) -> None:
    """Run methods over many seeds, or over resampled rows."""
    if not re.fullmatch(r"\d+(:\d+)?", seeds):
        raise ValueError(f"seeds= must be a count such as 100 or a range such as 100:200, not {seeds!r}")
    if out is None or plot is None or plot.parent != out:
        _check_outputs([source.file], None, plot)
    arguments: dict[str, Any] = source.arguments(reading, flags) | {
        "seeds": range(*map(int, seeds.split(":"))),
        "methods": methods.split(","),
    }
    arguments["resample"] = float(resample) if resample and re.fullmatch(r"\d*\.\d+", resample) else resample
    _keep_compilations()
    with ExitStack() as stack:
        if scheduler is not None:
            try:
                from distributed import Client
            except ImportError:
                raise ValueError("--scheduler needs Dask: install jaxsel with its cluster extra") from None
            arguments["executor"] = stack.enter_context(Client(scheduler, timeout=10)).get_executor()
        result = jaxsel.sweep(**arguments, out=out, batch=batch)
    if as_json:
        tables = {
            "summary": result.summary().reset_index(),
            "frequency": result.frequency.reset_index(),
            "runs": result.runs,
        }
        rows = {
            name: table.astype(object).where(table.notna(), None).to_dict("records")
            for name, table in tables.items()
        }
        print(json.dumps({"complete": result.complete, "notes": result.notes, **rows}))
    else:
        print(result)
    if not result.complete:
        raise typer.Exit(130)
    if plot is not None:
        result.plot(plot)


@app.command()
@with_shared_options
def predict(
    result: Annotated[Path, Argument(help="What select saved with --out, or printed with --json.")],
    file: Annotated[Path, Argument(help="A table with the chosen columns.")],
    reading: Reading,
    out: Annotated[
        Path | None, Option(help="Write the CSV here instead of printing it.", metavar="FILE")
    ] = None,
) -> None:
    """Apply a saved result to new rows. A classifier also gives the chance of its second class."""
    import pandas as pd

    from jaxsel.io.writing import write_csv

    _check_outputs([result, file], out, None)
    best = jaxsel.load(result)
    # In a few new rows, a level such as 1.10 or 10% would pass for a number.
    inputs = best.encoding.inputs
    table = reading.read(
        file, [i.name for i in inputs if any(isinstance(level, str) for level in i.levels or ())]
    )
    predictions = pd.DataFrame({"prediction": best.predict(table)})
    if best.classes is not None:
        predictions[f"probability of {best.classes[1]}"] = best.predict_proba(table)[:, 1]
    text = write_csv(predictions, out)
    if out is None:
        print(text, end="")


def _check_outputs(inputs: list[Path | None], out: Path | None, plot: Path | None) -> None:
    """Find a bad path before the search, not after it."""
    taken = {path.resolve() for path in inputs if path is not None}
    for path in filter(None, (out, plot)):
        if path.resolve() in taken:
            raise ValueError(
                f"{str(path)!r} is named twice, and writing it would lose the other; choose another name"
            )
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"cannot write {str(path)!r}: it is a folder, or its folder does not exist")
        taken.add(path.resolve())
    if plot is not None:
        from jaxsel.results.plots import check_path

        check_path(plot)


def _keep_compilations() -> None:
    """Compiling is most of a small job's time, so keep the programs in the user's own cache folder."""
    import jax
    import platformdirs

    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(platformdirs.user_cache_path("jaxsel")))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    warnings.filterwarnings("always", "Error reading persistent compilation cache")
    # A cache that is full or read-only only costs time.
    warnings.filterwarnings("ignore", "Error writing persistent compilation cache")


def _show_warning(message: Warning | str, *where: Any) -> None:
    """One line, without Python's source. JAX warns of a damaged entry in its cache, but never replaces it."""
    if damaged := re.match(r"Error reading persistent compilation cache entry for '(\w+)'", str(message)):
        import jax

        # The warning names the program and not the entry, so the program's other shapes go too.
        for entry in Path(jax.config.values["jax_compilation_cache_dir"]).glob(f"{damaged[1]}-*-cache"):
            with suppress(OSError):
                entry.unlink()
    else:
        print("jaxsel: warning:", " ".join(_as_flags(str(message)).split()), file=sys.stderr)


def _as_flags(message: str) -> str:
    """The library's `time_limit=` and `missing="drop-rows"`, as they are typed here. Quoted names stay."""
    names = [field.name for kind in (Source, Reading, Options) for field in fields(kind)]
    names += ["methods", "seeds", "resample", "batch"]
    pattern = rf"""(?<!\w)'[^']*'|\b({"|".join(names)})=(?:"([^"]*)"|(\d+|False))?"""

    def flag(match: re.Match[str]) -> str:
        if match[3] == "False":
            return f"--no-{match[1]}"
        return (
            f"--{match[1].replace('_', '-')} {match[2] or match[3] or ''}".strip() if match[1] else match[0]
        )

    return re.sub(pattern, flag, message)


def main() -> None:
    """Bad input ends in one line on standard error and status 2."""
    # Importing and tracing make millions of lasting objects. Collecting among them, on the way and at exit,
    # would be a fifth of a small job's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning  # type: ignore[assignment]
            sys.exit(app(prog_name="jaxsel", standalone_mode=False))
    except ValueError as error:
        message = _as_flags(str(error))
    except OSError as error:
        message = f"{error.filename!r}: {error.strerror}" if error.filename else str(error)
    except MemoryError as error:
        message = f"the job does not fit in memory. {error}"
    except typer.Abort:
        sys.exit(130)
    except Exception as error:
        # Typer does not export the class of its usage errors.
        if not hasattr(error, "format_message"):
            raise
        message = error.format_message()
    print("jaxsel:", " ".join(message.split()), file=sys.stderr)
    sys.exit(2)


def run() -> None:
    """`main` as a process, which ends without waiting for a computation that ran out of time."""
    try:
        main()
    except SystemExit as end:
        if left_running():
            sys.stdout.flush()
            os._exit(int(end.code or 0))
        raise
