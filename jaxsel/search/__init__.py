"""One file a method, each a pure `init` and `step`. Nothing here knows a model."""
