"""The command line. JAX and pandas load only once a command runs."""

from jaxsel.cli.commands import main, run

__all__ = ["main", "run"]
