"""Running searches: chunks of steps, the archive of the best subsets, and checkpoints."""
