"""The user's data and options, checked once; each seed draws its own rows from them."""

from dataclasses import dataclass, fields, replace
from inspect import signature
from typing import Any

import numpy as np

from jaxsel.data.design import Design
from jaxsel.data.limits import check_memory, check_shape
from jaxsel.data.rows import hold_out
from jaxsel.data.tables import prepare
from jaxsel.devices import Device
from jaxsel.models.standardise import uses_gram
from jaxsel.problem import Problem
from jaxsel.settings import Settings, one_of

SETTINGS = {field.name for field in fields(Settings)}
TABLE_OPTIONS = set(signature(prepare).parameters) - {"X", "y"}


@dataclass(frozen=True, eq=False)
class Job:
    design: Design
    settings: Settings
    fraction: Any = None
    """The share of the rows that each seed holds out."""
    resample: str | float | None = None
    """"bootstrap", or the share of the rows that each seed keeps."""

    @classmethod
    def of(cls, X: Any, y: Any, resample: str | float | None = None, **options: Any) -> "Job":
        for name in options:
            one_of("each option", name, sorted(SETTINGS | TABLE_OPTIONS))
        settings = Settings(**{name: options.pop(name) for name in SETTINGS & options.keys()})
        fraction = options.pop("validation") if np.isscalar(options.get("validation")) else None
        if isinstance(resample, str):
            resample = {"bootstrap": "bootstrap", "subsample": 0.5}[
                one_of("resample", resample, ("bootstrap", "subsample"))
            ]  # type: ignore[assignment]
        elif resample is not None and not (isinstance(resample, float) and 0 < resample < 1):
            raise ValueError(
                f'resample= must be "bootstrap", "subsample" or a fraction of the rows, not {resample!r}'
            )
        if isinstance(X, np.ndarray) and X.ndim == 2 and not uses_gram(*X.shape):
            # Before the first pass over it, which for a mapped file this large would take minutes.
            check_shape(*X.shape)
            check_memory(X.shape[0], X.shape[1], "pass fewer rows or columns")
        return cls(prepare(X, y, **options), settings, fraction, resample)

    @property
    def varies(self) -> bool:
        """Whether each seed has a problem of its own."""
        return self.fraction is not None or self.resample is not None

    def problem(self, seed: int, device: Device, searching: bool = True) -> Problem:
        design = self.design if self.fraction is None else hold_out(self.design, self.fraction, seed)
        if self.resample is not None:
            design = replace(design, weights=self._resampled_weights(design, seed))
        return Problem(design, self.settings, device, searching)

    def _resampled_weights(self, design: Design, seed: int) -> np.ndarray:
        """Draw within each class and part, so none comes out empty. Counts are drawn as repeated rows."""
        rng, weights = np.random.default_rng([seed, 1]), design.weights.copy()
        counted = (weights == np.rint(weights)).all()
        units = weights.astype(np.int64) if counted else np.ones(len(weights), np.int64)
        strata = 2 * design.validation + (design.y > 0) * (design.classes is not None)
        for stratum in np.unique(strata):
            rows = strata == stratum
            total = units[rows].sum()
            if isinstance(self.resample, float):
                drawn = rng.multivariate_hypergeometric(units[rows], max(1, round(self.resample * total)))
            else:
                drawn = rng.multinomial(total, units[rows] / total)
            weights[rows] *= drawn / units[rows]
        return weights
