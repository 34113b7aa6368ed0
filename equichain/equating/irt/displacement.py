"""Displacement: how much harder an item is in a new calibration than in a reference one, on one scale of ability.

It is the shift δ that makes the item's two expected-score curves give a group the same mean score:

    Σ_q w_q E_new(θ_q + δ/2) = Σ_q w_q E_reference(θ_q − δ/2)

Where the curves differ only in difficulty, δ is exactly b_new − b_reference. Otherwise it is, to first order, the
horizontal gap between them, averaged with the group's density times the curves' slope as weights. Moving each curve
half of the way makes δ exist whatever the lower asymptotes are, and change only its sign when the two change places.
"""

import numpy as np

from equichain.equating.irt.item_curves import Derivatives, ItemCurves
from equichain.equating.irt.items import Grid, Items
from equichain.equating.irt.roots import LEAST_SLOPE, increasing_roots
from equichain.equating.scales import Array


def displacement(new: Items, reference: Items, grid: Grid) -> Array:
    """Each item's δ in the group `grid`. `new` and `reference` have the same items in the same order."""
    new.require_same_steps(reference)
    new.require_positive_slopes()
    reference.require_positive_slopes()

    def gaps(shifts: Array) -> tuple[Array, Array]:
        (x, x_slopes), (y, y_slopes) = (_log_odds(curves, grid) for curves in _shifted(new, reference, grid, shifts))
        return x - y, (x_slopes + y_slopes) / 2

    return increasing_roots(gaps, np.zeros(len(new.names)))


def displacement_derivatives(new: Items, reference: Items, grid: Grid) -> Derivatives:
    """`displacement` with its derivatives, by the implicit function theorem."""
    shifts = displacement(new, reference, grid)
    x, y = _shifted(new, reference, grid, shifts)
    by_shift = np.maximum((x.expected_score_slopes + y.expected_score_slopes) @ grid.weights / 2, LEAST_SLOPE)
    return Derivatives(shifts, *(each / by_shift for each in _falls(new, x, y, grid)[1:]))


def linear_displacement(new: Items, reference: Items, grid: Grid) -> Derivatives:
    """The fall in each item's mean score in the group `grid`, over the mean slope of its reference curve.

    For a small δ it is δ. For any δ it is in proportion to the points that the item gains or loses, as δ is not: the
    last few wrong answers to an easy item move δ without bound. The derivatives take the slope as fixed.
    """
    x, y = new.curves(grid.points), reference.curves(grid.points)
    slopes = np.maximum(y.expected_score_slopes @ grid.weights, LEAST_SLOPE)
    return Derivatives(*(each / slopes for each in _falls(new, x, y, grid)))


def _falls(items: Items, new: ItemCurves, reference: ItemCurves, grid: Grid) -> Derivatives:
    """How much lower each item's mean score is by its new curve than by its reference curve."""
    own = items.item_of_parameter[:, None] == np.arange(len(items.names))
    by_new, by_reference = (
        own * (each.by_parameter(each.weighted_scores) @ grid.weights)[:, None] for each in (new, reference)
    )
    by_points = ((reference.expected_score_slopes - new.expected_score_slopes) * grid.weights).T
    falls = (reference.expected_scores - new.expected_scores) @ grid.weights
    return Derivatives(falls, -by_new, by_reference, by_points)


def _shifted(new: Items, reference: Items, grid: Grid, shifts: Array) -> tuple[ItemCurves, ItemCurves]:
    return new.curves(grid.points + shifts[:, None] / 2), reference.curves(grid.points - shifts[:, None] / 2)


def _log_odds(curves: ItemCurves, grid: Grid) -> tuple[Array, Array]:
    """The log of the points that the group earns over those that it misses, and its derivative by ability.

    Unlike the mean score, it is nearly linear in ability, and keeps its precision for an item that everyone gets right.
    """
    scores, shares = curves.scores[:, 0], curves.probabilities @ grid.weights
    earned, missed = ((points * shares).sum(axis=0) + 1e-300 for points in (scores, curves.maxima - scores))
    slopes = curves.expected_score_slopes / curves.weights @ grid.weights
    return np.log(earned) - np.log(missed), slopes * (1 / earned + 1 / missed)
