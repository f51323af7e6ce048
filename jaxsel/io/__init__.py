"""Files to tables, and results to files. No JAX."""
