"""Two variables that help only together, which no walk by single moves is drawn towards."""

import numpy as np

from jaxsel.data.design import Variables
from jaxsel.kernels.elimination import REDUNDANT
from jaxsel.kernels.pairs import best_pairs
from jaxsel.models.base import Statistics
from jaxsel.objective.bounds import has_bound
from jaxsel.problem.problem import Problem
from jaxsel.problem.subsets import HostNeighbourhood, objective_for


def with_a_pair(problem: Problem, neighbourhood: HostNeighbourhood) -> dict[Variables, float]:
    """The scores of the subset with each promising pair, less its cheapest variables if there is no room."""
    subset, own, slopes = neighbourhood.subset, neighbourhood.own, neighbourhood.slopes
    data, group_index = problem.data, problem.design.group_index
    outside = data.free.copy()
    outside[list(subset)] = False
    columns = np.flatnonzero(outside[group_index] & (slopes.variance[: len(group_index)] > REDUNDANT))
    if len(columns) < 2 or own.fitted.degenerate:
        return {}
    deviance, n = not problem.model.logarithmic, data.n[0]
    noise = 1.0 if deviance else own.fitted.factor.pivots[-1]
    z = slopes.gradient[columns] * np.sqrt(n / noise / slopes.variance[columns])
    pairs = best_pairs(data.splits[0], data.sketches, data.columns_of(subset), columns, z)

    costs = {
        v: neighbourhood.scores[row, -1] - own.score for v, row in neighbourhood.drop_rows(problem).items()
    }
    cheapest, criterion = sorted(costs, key=costs.__getitem__), problem.criterion_up_to(len(subset) + 2)
    # A score statistic can understate the fall in a deviance.
    losses = own.loss - 1.2 * pairs.gains if deviance else own.loss * (1 - pairs.gains / n)
    hopes = np.full(len(losses), -np.inf)
    if has_bound(objective_for(problem, [subset])):
        statistics = Statistics((np.maximum(losses, 1e-300),))
        hopes = criterion.score(statistics, own.rank + 2, np.int32(len(subset) + 2))
    trials = []
    for pair, hope in zip(group_index[np.column_stack(pairs[:2])].tolist(), hopes.tolist(), strict=True):
        choices = [tuple(sorted({*subset, *pair} - set(cheapest[:count]))) for count in range(3)]
        count = next((count for count, choice in enumerate(choices) if problem.allows(choice)), None)
        if count is not None and hope + sum(costs[v] for v in cheapest[:count]) < own.score:
            trials.append(choices[count])
    return {trial: outcome.score for trial, outcome in neighbourhood.refit(problem, trials).items()}
