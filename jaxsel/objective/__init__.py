"""All that a search sees: the criterion, the constraints, a subset's neighbours and bounds."""
