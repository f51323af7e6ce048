"""Which stages a call consists of, and its result. A plan is a generator that runs on the host."""
