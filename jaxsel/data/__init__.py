"""Files and tables to a numeric design. Nothing here imports JAX."""
