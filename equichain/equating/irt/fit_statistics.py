"""Item fit: each item's mean score against the model's, among examinees with the same total score.

The statistic is Orlando and Thissen's (2000) S-X², in bands g of neighbouring totals s:

    X² = Σ_g (Σ (x − E[x | s]))² / Σ Var[x | s]

The inner sums are over a band's examinees. For an item with several steps it tests the mean score, which is what a
test characteristic curve adds up. Under weights or clusters it is divided by its design effect (Rao and Scott, 1981).
"""

from typing import NamedTuple

import numpy as np

from equichain.equating.irt.calibration import Calibration
from equichain.equating.irt.items import Grid, Items
from equichain.equating.irt.observed_scores import LEAST_PROBABILITY, split_by_item, without_each_item
from equichain.equating.samples.response_groups import ResponseGroup
from equichain.equating.scales import Array

BANDS = 12
"""Misfit is smooth in ability, so a few bands of like size show it better than a band for each total."""
LEAST_VARIANCE = 4.0
"""Of an item's points in a band, before its weight. It is about five expected answers of the rarer kind."""


class FitStatistics(NamedTuple):
    """A value for each item. `p_value` is NaN where too few bands are left for a test."""

    mean: Array
    """The group's mean score, as a share of the item's points."""
    misfit: Array
    """The root mean square of observed less expected mean score, without its sampling noise, as such a share."""
    statistic: Array
    freedom: Array
    p_value: Array


def fit_statistics(group: ResponseGroup, calibration: Calibration, bands: int = BANDS) -> FitStatistics:
    """Everyone in `group` must have been given every item.

    The degrees of freedom are the bands, less one for the item's difficulty and one for a slope that was estimated.
    None is taken for guessing, which its prior holds nearly still in all but large groups.
    """
    from scipy.special import chdtrc  # slow to import

    parameters, scores, weights = calibration.parameters, group.responses.scores, group.weights
    items, grid = parameters.items.only(group.responses.names), calibration.grid
    means, variances = moments_given_total(items, Grid(parameters.mean + parameters.sd * grid.points, grid.weights))
    totals = scores.sum(axis=1, dtype=np.intp)
    sizes = np.bincount(totals, weights, means.shape[1])
    band_of_total = np.minimum((sizes.cumsum() - sizes / 2) / sizes.sum() * bands, bands - 1).astype(np.intp)
    simple, rows = all(part.sample.simple for part in group.parts), []
    for item, (name, points, weight) in enumerate(zip(items.names, items.highest_scores, items.weights, strict=True)):
        band = _joined(np.bincount(band_of_total, sizes * variances[item]) / weight**2)[band_of_total]
        earned = np.bincount(totals, weights * scores[:, item], len(sizes))
        size, variance = np.bincount(band, sizes), np.maximum(np.bincount(band, sizes * variances[item]), 1e-12)
        gap = np.bincount(band, earned - sizes * means[item])
        effect = 1.0
        if not simple:
            residuals = scores[:, item] - (means[item] + (gap / size)[band])[totals]
            effect = _design_effect(group, residuals / np.sqrt(variance)[band[totals]], band[totals])
        estimated = 0 if name in calibration.fixed_names else 1 if calibration.model == "rasch" else 2
        freedom = max(len(size) - estimated, 0)
        square = (gap**2 - effect * variance * freedom / len(size)) @ (1 / size) / size.sum()
        misfit = np.sqrt(max(square, 0)) / points if freedom else np.nan
        rows.append((earned.sum() / size.sum() / points, misfit, gap**2 @ (1 / variance) / effect, freedom))
    mean, misfits, statistic, freedoms = np.array(rows).T
    p_value = np.where(freedoms > 0, chdtrc(np.maximum(freedoms, 1), statistic), np.nan)
    return FitStatistics(mean, misfits, statistic, freedoms.astype(int), p_value)


def moments_given_total(items: Items, grid: Grid) -> tuple[Array, Array]:
    """The mean and the variance of each item's score in the population `grid`, by item and total score."""
    each_item = split_by_item(items, items.curves(grid.points).probabilities)
    moments = np.zeros((2, len(each_item), items.highest_scores.sum() + 1))
    for item, others in enumerate(without_each_item(np.ones((1, len(grid.points))), each_item)):
        scores = np.arange(len(each_item[item]))
        joint = np.zeros((len(scores), moments.shape[2]))
        for score, probabilities in enumerate(each_item[item] * grid.weights @ others.T):
            joint[score, score : score + len(others)] = probabilities + LEAST_PROBABILITY
        joint /= joint.sum(axis=0)
        moments[0, item] = scores @ joint
        moments[1, item] = (joint * (scores[:, None] - moments[0, item]) ** 2).sum(axis=0)
    return moments[0], moments[1]


def _joined(variances: Array) -> Array:
    """New numbers for the bands, so that neighbours share one until they have `LEAST_VARIANCE` between them."""
    numbers, number, gathered = np.zeros(len(variances), np.intp), 0, 0.0
    for band, variance in enumerate(variances):
        numbers[band], gathered = number, gathered + variance
        if gathered >= LEAST_VARIANCE:
            number, gathered = number + 1, 0.0
    return np.minimum(numbers, max(number - 1, 0))


def _design_effect(group: ResponseGroup, residuals: Array, bands: Array) -> float:
    """The variance of the bands' sums of residuals over that in a simple random sample. It is at least 1."""
    from scipy.sparse import csr_array  # slow to import

    by_band, actual = csr_array((residuals, bands, np.arange(len(bands) + 1))), 0.0
    for part in group.parts:
        if part.units:
            units, sums = part.units.counts.sum(), part.units.weights @ by_band[part.rows]
            actual += (part.units.counts @ sums.multiply(sums)).sum() * units / max(units - 1, 1)
    return max(float(actual / max(group.weights @ residuals**2, 1e-12)), 1.0)
