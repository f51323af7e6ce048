"""The command line. JAX and pandas load only once a command runs."""

from jaxsel.cli.commands import main

__all__ = ["main"]
