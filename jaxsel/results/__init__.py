"""What users get back, print, plot and store. No JAX."""
