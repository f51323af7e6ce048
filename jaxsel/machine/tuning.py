"""Batch sizes and thresholds of cost, in one table for each kind of device.

Seconds here are estimates for one CPU core, worked out from a table's shape, so that the clock never changes
a result. The CPU's entries were measured. The accelerator's are guesses.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

Steps = tuple[tuple[float, int], ...]
"""Pairs of a cost in seconds and the count to use for anything cheaper, in rising order of cost."""


def by_cost(steps: Steps, seconds: float) -> int:
    return next(count for limit, count in steps if seconds < limit)


class ByFit(NamedTuple):
    """One value where scores come in closed form, and one where they take iterative fits."""

    closed_form: Any
    iterative: Any

    def of(self, closed_form: bool) -> Any:
        return self.closed_form if closed_form else self.iterative


@dataclass(frozen=True)
class Tuning:
    """The defaults are the CPU's."""

    speed: float = 1
    """How many times as fast as one core it enumerates subsets."""
    skips_work: bool = True
    """Whether a `lax.cond` saves time. Where it does not, everything runs under `vmap`, both branches
    included; so float32 Hessians, narrower fits and shortened chunks are of no use there."""
    vmap_seconds: float = 2.5e-4
    """The work to put under one `vmap`: a CPU's cache holds little, and a GPU wants much."""
    chunk_steps: ByFit = ByFit(32, 32)
    wide_chunk_steps: ByFit = ByFit(4, 4)
    """Past 1,024 variables, where the reports that a chunk stacks up are large."""
    scoring_seconds: float = 2e-3
    """The work in one batch of `score`."""
    seeds: int = 1
    """The most runs of a sweep under one `vmap`."""

    cheap_move: float = 3e-4
    dear_move: float = 3e-3
    """Between these costs of a move, a search goes from its most thorough settings to its least."""
    working_set_move: float = 5e-4
    """Under this, a move among all the variables is too cheap for a working set to pay."""
    chains: Steps = ((9e-4, 8), (3e-3, 4), (math.inf, 2))
    brief_chains: ByFit = ByFit(4, 2)
    climbers: Steps = ((3e-4, 8), (math.inf, 4))
    """The walks beside a population."""
    annealers: Steps = ((2e-5, 32), (math.inf, 8))
    """Chosen by the cost of a fit, where `chains` and `climbers` go by that of a move."""
    patience: ByFit = ByFit(1.5, 4.0)
    hits_patience: ByFit = ByFit(4.0, 25.0)
    """Seconds that a walk goes on without a better score."""
    every_exchange: float = 1.0
    """Seconds that the last check will spend to refit all exchanges, where hits rank them only roughly."""

    nodes: ByFit = ByFit(16, 2)
    """In one step of branch and bound."""
    block_bits: int = 16
    """One step of enumeration by elimination scores two to this power of subsets."""
    block_cost: float = 1.3e-8
    """For each of those subsets."""
    enumeration_seconds: float = 2e-3
    """The work in one step of enumeration by fitting."""
    cheap_proof: float = 0.2
    cheap_hits_proof: ByFit = ByFit(1.0, 5.0)
    """What `auto` will spend on a proof."""
    bounded_fits: tuple[float, float] = (0.05, 1.0)
    """Where enumeration by iterative fits would take between these, branch and bound is the cheap proof."""
    longest_proof: float = 3600.0


CPU = Tuning()
ACCELERATOR = Tuning(
    speed=100,
    skips_work=False,
    vmap_seconds=2.0,
    chunk_steps=ByFit(8, 2),
    wide_chunk_steps=ByFit(8, 2),
    scoring_seconds=20.0,
    seeds=256,
    chains=((3e-4, 256), (math.inf, 32)),
    brief_chains=ByFit(None, None),
    climbers=((math.inf, 64),),
    annealers=((math.inf, 512),),
    nodes=ByFit(1024, 1024),
    block_bits=24,
    enumeration_seconds=1.0,
)


def tuning_for(platform: str) -> Tuning:
    return CPU if platform == "cpu" else ACCELERATOR
