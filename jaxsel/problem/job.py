"""The user's data and options, checked once; each seed draws its own rows from them."""

from dataclasses import dataclass, fields, replace
from inspect import signature
from typing import Any

import numpy as np

from jaxsel.data.design import Design
from jaxsel.data.rows import hold_out, with_mean_effects
from jaxsel.data.tables import prepare
from jaxsel.data.weights import are_counts
from jaxsel.machine.devices import Device
from jaxsel.options import Settings, one_of
from jaxsel.problem.problem import Problem

SETTINGS = {field.name for field in fields(Settings)}
OPTIONS = sorted(SETTINGS | set(signature(prepare).parameters) - {"X", "y"})
RESAMPLING: dict[str, str | float] = {"bootstrap": "bootstrap", "subsample": 0.5}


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
        options = {one_of("each option", name, OPTIONS): value for name, value in options.items()}
        settings = Settings(**{name: options.pop(name) for name in SETTINGS & options.keys()})
        fraction = options.pop("validation") if np.isscalar(options.get("validation")) else None
        if isinstance(resample, str):
            resample = RESAMPLING[one_of("resample", resample, RESAMPLING)]
        elif resample is not None and not (isinstance(resample, float) and 0 < resample < 1):
            raise ValueError(
                f'resample= must be "bootstrap", "subsample" or a fraction of the rows, not {resample!r}'
            )
        return cls(prepare(X, y, **options), settings, fraction, resample)

    @property
    def varies(self) -> bool:
        """Whether each seed has a problem of its own."""
        return self.fraction is not None or self.resample is not None

    def problem(self, seed: int, device: Device, searching: bool = True) -> Problem:
        return Problem(with_mean_effects(self.rows(seed)), self.settings, device, searching)

    def rows(self, seed: int) -> Design:
        """The design with this seed's validation rows and weights."""
        design = self.design if self.fraction is None else hold_out(self.design, self.fraction, seed)
        if self.resample is not None:
            design = replace(design, weights=self._resampled_weights(design, seed))
        return design

    def _resampled_weights(self, design: Design, seed: int) -> np.ndarray:
        """Draw within each class and part, so none comes out empty. Counts are drawn as repeated rows."""
        rng, weights = np.random.default_rng([seed, 1]), design.weights.copy()
        units = weights.astype(np.int64) if are_counts(weights) else np.ones(len(weights), np.int64)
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
