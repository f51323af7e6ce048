"""The numerical methods that the models share. Nothing here knows a model."""
