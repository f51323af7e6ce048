"""The user's job as a checked problem, and single subsets seen from the host."""
