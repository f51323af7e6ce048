"""Time jaxsel beside its peers. A peer that is not installed is reported as absent.

    python scripts/benchmark.py --data DIR [SECTION ...]

DIR holds the public data sets that docs/benchmarks.md lists. Each section runs in a process of its own,
with no compilation cache, so that a first call is a first call.
"""

import argparse
import importlib
import os
import platform
import subprocess
import sys

SECTIONS = [
    *("scoring", "jaya", "classification", "wide", "exact", "known", "methods", "criterion"),
    *("ugly", "scale", "sweeps", "reading", "startup", "matrix", "race"),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"some of {', '.join(SECTIONS)}")
    parser.add_argument("--data", default=os.environ.get("JAXSEL_DATA"), help="by default $JAXSEL_DATA")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}")
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
    os.environ["JAXSEL_DATA"] = options.data or ""
    if len(options.sections) != 1:
        runs = [
            subprocess.run([sys.executable, __file__, section]) for section in options.sections or SECTIONS
        ]
        sys.exit(max(run.returncode for run in runs))
    from importlib.metadata import version

    # `select` would load it on its first call, which is to show compilation alone.
    importlib.import_module("jaxsel.plans.single")
    machine = f"Python {platform.python_version()}, JAX {version('jax')}, {os.cpu_count()} cores"
    print(f"\n## {options.sections[0]} ({machine})")
    importlib.import_module(f"benchmarks.{options.sections[0]}").run()
