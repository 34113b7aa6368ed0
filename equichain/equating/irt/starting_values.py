"""Classical item statistics, and the values that they suggest for the start of a calibration."""

from dataclasses import dataclass

import numpy as np

from equichain.equating.irt.free_parameters import FreeParameters
from equichain.equating.irt.indicators import Indicators, step_numbers
from equichain.equating.scales import Array


@dataclass(frozen=True, eq=False)
class ItemStatistics:
    """Each is by item, among the examinees who were given it, but for `log_odds`, which is by step."""

    examinees: Array
    variances: Array
    correlations: Array
    """With the total of the other items, and 0 where either does not vary."""
    log_odds: Array
    """Of the numbers with the step's score and with the score below."""


def item_statistics(data: Indicators) -> ItemStatistics:
    steps, items, numbers = data.steps, data.item_of_step, step_numbers(data.maxima)
    counts = sum((data.weights[places] @ rows for places, rows in data.chunks()), np.zeros(data.table.shape[1]))
    examinees, reached = counts[data.presented], counts[:steps]
    divisors = np.where(examinees > 0, examinees, 1)
    means = np.bincount(items, reached) / divisors
    variances = np.maximum(np.bincount(items, reached * (2 * numbers - 1)) / divisors - means**2, 0)

    # The total is of deviations from the items' means, so that it does not depend on which items were presented. Each
    # is a share of the item's highest score, so that one long item that is reversed cannot make the others seem so.
    to_total = -np.bincount(data.presented, means / data.maxima, minlength=len(counts))
    to_total[:steps] = 1 / data.maxima[items]
    sums = np.zeros((2, len(counts)))
    for places, rows in data.chunks():
        totals = rows @ to_total
        sums += (np.array([totals, totals**2]) * data.weights[places]) @ rows
    mean_total, mean_square = sums[:, data.presented] / divisors
    own = variances / data.maxima**2
    with_rest = (np.bincount(items, sums[0, :steps]) / divisors - means * mean_total) / data.maxima - own
    of_rest = mean_square - mean_total**2 - 2 * with_rest - own
    varies = (variances > 1e-10) & (of_rest > 1e-10)
    correlations = varies * with_rest / np.sqrt(np.where(varies, own * of_rest, 1))

    at = reached - np.where(numbers == data.maxima[items], 0, np.roll(reached, -1))
    below = np.where(numbers == 1, examinees[items], np.roll(reached, 1)) - reached
    return ItemStatistics(examinees, variances, correlations, np.log((at + 0.1) / (below + 0.1)))


def starting_values(statistics: ItemStatistics, free: FreeParameters) -> Array:
    """Slopes as in a discriminant analysis, r / (sd (1 − r²)), and intercepts that give about the observed log odds.

    A logistic curve's mean over a standard normal ability has a logit near intercept / √(1 + 0.35 slope²).
    """
    items, variances = free.given, statistics.variances + 1e-3
    correlations = np.clip(1.05 * statistics.correlations, 0, 0.85)
    slopes = correlations / np.sqrt(variances) / (1 - correlations**2)
    typical = np.average(slopes, weights=variances)
    trust = statistics.examinees * variances / (statistics.examinees * variances + 5)
    slopes = np.clip(typical + free.has_own_slope * trust * (slopes - typical), 0.2, 3)[items.item_of_step]
    guessing = items.guessing.copy()
    guessing[free.owners[free.guessing]] = 0.2
    guessing = guessing[items.item_of_step]
    odds = np.exp(statistics.log_odds)
    unguessed = np.maximum(odds * (1 - guessing) - guessing, odds / 4)
    slopes = slopes * np.minimum(np.sqrt(odds / unguessed), 1.6)
    intercepts = np.log(unguessed) + np.clip(np.log(unguessed), -3, 3) * (np.sqrt(1 + 0.35 * slopes**2) - 1)
    return free.nearest(np.array([slopes, intercepts, np.full(len(slopes), -1.4)]))
