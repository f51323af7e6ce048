"""The user's data and options, checked once; each seed draws its own rows from them."""

import copy
from dataclasses import dataclass, fields, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from jaxsel.data.design import Design
from jaxsel.data.rows import hold_out, with_mean_effects
from jaxsel.data.tables import prepare
from jaxsel.data.weights import are_counts
from jaxsel.machine.devices import Device
from jaxsel.models.base import Model
from jaxsel.models.catalogue import MODELS, automatic, describe
from jaxsel.models.family import Family
from jaxsel.models.glm import GLM
from jaxsel.objective.catalogue import CRITERIA
from jaxsel.options import Settings, TableOptions, one_of, taken
from jaxsel.problem.posing import pose
from jaxsel.problem.problem import Problem

OPTIONS = sorted(option.name for kind in (Settings, TableOptions) for option in fields(kind))
RESAMPLING: dict[str, str | float] = {"bootstrap": "bootstrap", "subsample": 0.5}


@dataclass(frozen=True, eq=False)
class Job:
    design: Design
    model: Model
    settings: Settings
    fraction: Any = None
    """The share of the rows that each seed holds out."""
    resample: str | float | None = None
    """"bootstrap", or the share of the rows that each seed keeps."""

    @classmethod
    def of(cls, X: Any, y: Any, resample: str | float | None = None, **options: Any) -> "Job":
        options = {one_of("each option", name, OPTIONS): value for name, value in options.items()}
        settings = taken(Settings, options)
        if not callable(settings.criterion):
            settings = replace(
                settings, criterion=one_of("criterion", settings.criterion, ("auto", *CRITERIA))
            )
        model = _model(settings.model)
        fraction = options.pop("validation") if np.isscalar(options.get("validation")) else None
        if isinstance(resample, str):
            resample = RESAMPLING[one_of("resample", resample, RESAMPLING)]
        elif resample is not None and not (isinstance(resample, float) and 0 < resample < 1):
            raise ValueError(
                f'resample= must be "bootstrap", "subsample" or a fraction of the rows, not {resample!r}'
            )
        design = prepare(X, y, model and describe(model.name).classifies, **options)
        return cls(
            design, model or _model(automatic(design.classes is not None)), settings, fraction, resample
        )

    @property
    def varies(self) -> bool:
        """Whether each seed has a problem of its own."""
        return self.fraction is not None or self.resample is not None

    def problem(self, seed: int, device: Device, searching: bool = True) -> Problem:
        return pose(with_mean_effects(self.rows(seed)), self.model, self.settings, device, searching)

    def rows(self, seed: int) -> Design:
        """The design with this seed's validation rows and weights."""
        design = self.design if self.fraction is None else hold_out(self.design, self.fraction, seed)
        if self.resample is not None:
            design = replace(design, weights=self._resampled_weights(design, seed))
        return design

    def _resampled_weights(self, design: Design, seed: int) -> np.ndarray:
        """Draw within each class and split, so none comes out empty. Counts are drawn as repeated rows."""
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


def _model(model: Any) -> Any:
    """An empty model from a name, a family or a family's class; None for "auto"."""
    if isinstance(model, Family) or (isinstance(model, type) and issubclass(model, Family)):
        # A copy, since a family is compiled in, and what the user later does to it must change nothing.
        return GLM(family=(model() if isinstance(model, type) else copy.deepcopy(model)).checked())
    if (name := one_of("model", model, ("auto", *MODELS))) == "auto":
        return None
    built = resolve_name(MODELS[name].source)()
    return GLM(family=built) if isinstance(built, Family) else built
