"""Observed-score equating (Kolen and Brennan, 2014, section 6.6).

The model gives each form's distribution of total scores in one population, and the table matches their percentile
ranks. Scores are in steps from 0, so the table lies between −0.5 and half a step above the reference form's highest.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from equichain.equating.complex_step import jacobian
from equichain.equating.irt.item_curves import Derivatives
from equichain.equating.irt.items import Grid, Items
from equichain.equating.methods.ranks import Uniform
from equichain.equating.scales import Array, ScoreScale

LEAST_PROBABILITY = 1e-250
"""Added to every total's probability, so that ranks still rise, and have derivatives, where a tail underflows."""


def score_distribution(items: Items, abilities: Array) -> Array:
    """The probability of each total score, by ability and score from 0.

    The recursion is Lord and Wingersky's (1984), as Thissen, Pommerich, Billeaud and Williams (1995) extend it to items
    with more steps: adding an item gives f(x) = Σ_k P_k f_before(x − k).
    """
    each_item = split_by_item(items, items.curves(abilities).probabilities)
    return _add_items(np.ones((1, len(abilities))), each_item).T


def observed_scores(new: Items, reference: Items, grid: Grid) -> Array:
    """The reference score with the percentile rank of each raw score on the new form, in the population `grid`."""
    return np.asarray(_equipercentile(_marginal(new, grid)[None], _marginal(reference, grid)[None])[0])


def observed_score_derivatives(new: Items, reference: Items, grid: Grid) -> Derivatives:
    """`observed_scores` with its derivatives, which pass through the logarithms of the totals' probabilities.

    A complex step must be small beside the value that it changes, and a tail's probability can be 1e-200.
    """
    x, y = _marginal(new, grid), _marginal(reference, grid)

    def table(factors: Array) -> Array:
        return _equipercentile(x * factors[:, : len(x)], y * factors[:, len(x) :])

    ones = np.ones(len(x) + len(y))
    by_log_x, by_log_y = np.split(jacobian(table, ones, 128), [len(x)])
    by_new, through_x = (part / x @ by_log_x for part in _marginal_derivatives(new, grid))
    by_reference, through_y = (part / y @ by_log_y for part in _marginal_derivatives(reference, grid))
    return Derivatives(table(ones[None])[0], by_new, by_reference, through_x + through_y)


def _equipercentile(new: Array, reference: Array) -> Array:
    x, y = (Uniform(rows, ScoreScale(0, rows.shape[1] - 1)) for rows in (new, reference))
    return y.quantile(x.rank(x.scale.points[None]))


def _marginal(items: Items, grid: Grid) -> Array:
    return np.asarray(grid.weights @ score_distribution(items, grid.points) + LEAST_PROBABILITY)


def _marginal_derivatives(items: Items, grid: Grid) -> tuple[Array, Array]:
    """The derivatives of the totals' probabilities by the items' parameters, and by the grid's points.

    The distribution is linear in an item's probabilities: df(x) = Σ_k dP_k f_others(x − k).
    """
    curves = items.curves(grid.points)
    changes = np.stack([curves.by_parameter(curves.scores == score) for score in curves.scores]) * grid.weights
    slopes = split_by_item(items, curves.first_derivatives * grid.weights)
    owners, size = items.item_of_parameter, items.highest_scores.sum() + 1
    by_parameter, by_point = np.zeros((len(owners), size)), np.zeros((size, len(grid.points)))
    each_item = split_by_item(items, curves.probabilities)
    for item, others in enumerate(without_each_item(np.ones((1, len(grid.points))), each_item)):
        rows = np.flatnonzero(owners == item)
        scores = range(0, len(each_item[item]), items.weights[item])
        for score, terms in zip(scores, changes[: len(scores), rows] @ others.T, strict=True):
            by_parameter[rows, score : score + len(others)] += terms
        by_point += _add_items(others, [slopes[item]])
    return by_parameter, by_point.T


def split_by_item(items: Items, values: Array) -> list[Array]:
    """Each item's values by weighted score and ability, up to its own highest. They are 0 at a score that it skips."""
    each_item = [np.zeros((highest + 1, values.shape[2]), values.dtype) for highest in items.highest_scores]
    for item, (steps, weight) in enumerate(zip(items.maxima, items.weights, strict=True)):
        each_item[item][::weight] = values[: steps + 1, item]
    return each_item


def _add_items(distribution: Array, each_item: Sequence[Array]) -> Array:
    """A distribution by score and ability, with those items' scores added to the total."""
    for probabilities in each_item:
        before, size = distribution, len(distribution)
        distribution = np.empty((size + len(probabilities) - 1, before.shape[1]))
        distribution[size:] = 0
        np.multiply(before, probabilities[0], out=distribution[:size])
        for score in range(1, len(probabilities)):
            distribution[score : score + size] += before * probabilities[score]
    return distribution


def without_each_item(distribution: Array, each_item: Sequence[Array]) -> Iterator[Array]:
    """For each item in turn, `distribution` with all the other items added.

    Halving takes n log n additions. Dividing an item out of the whole would be quicker, but loses the tails' precision.
    """
    if len(each_item) == 1:
        yield distribution
        return
    first, second = each_item[: len(each_item) // 2], each_item[len(each_item) // 2 :]
    yield from without_each_item(_add_items(distribution, second), first)
    yield from without_each_item(_add_items(distribution, first), second)
