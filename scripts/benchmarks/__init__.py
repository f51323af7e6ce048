"""The sections of `scripts/benchmark.py`. Each module's `run` prints Markdown tables."""
