"""What tells a stored checkpoint or sweep of this job from one of another."""

import hashlib
import json
from dataclasses import fields
from typing import Any

import numpy as np

from jaxsel.data.design import Design
from jaxsel.kernels.splits import row_blocks
from jaxsel.models.base import Model
from jaxsel.objective.criteria import Fit
from jaxsel.options import Settings

ALWAYS_HASHED = ("criterion", "size", "validation_weight", "priors", "top", "time_limit", "stop_at")
"""Any other setting enters a fingerprint only where it is not at its default, so that a new option leaves
stored fingerprints as they were. Its default must then stay what it was when the option was added."""


def fingerprint(design: Design, model: Model, settings: Settings, *others: Any) -> str:
    """A digest of all that decides a result."""
    digest = hashlib.sha256()
    for rows, _ in row_blocks(np.arange(len(design.y)), design.x.shape[1]):
        for at in range(0, design.x.shape[1], 4096):
            digest.update(np.ascontiguousarray(design.x[rows, at : at + 4096], "<f8").data)
    by_row = design.y, design.weights, design.validation
    for vector in (*by_row, design.group_index, design.forced, design.barred):
        digest.update(np.ascontiguousarray(vector, "<f8").data)
    criterion: Any = settings.criterion
    if callable(criterion):
        # A function has no stable name or text, so it is known by its values.
        k = np.array([1.0, 2.0, 5.0, 13.0, 40.0])
        values = criterion(
            Fit._make((np.array([0.3, 0.9, 7.0, 400.0, 3e6]), np.float64(len(design.y)), k + 1, k))
        )
        criterion = [f"{value:.9g}" for value in np.ravel(values)]
    options = {
        field.name: getattr(settings, field.name)
        for field in fields(settings)
        if field.name in ALWAYS_HASHED or getattr(settings, field.name) != field.default
    }
    # A rerun may have another time limit, so it is always hashed as None.
    options |= {"criterion": criterion, "time_limit": None}
    options.pop("model", None)
    name = (
        model.name if model.link is None else [model.name, *(f"{x:.6f}" for x in model.link.log_odds[::64])]
    )
    words = [name, list(design.inputs), design.classes, options, *others]
    digest.update(json.dumps(words, sort_keys=True, default=str).encode())
    return digest.hexdigest()
