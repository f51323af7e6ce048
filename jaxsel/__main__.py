from jaxsel.cli import run

run()
