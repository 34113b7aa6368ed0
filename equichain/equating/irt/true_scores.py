"""True-score equating (Kolen and Brennan, 2014, section 6.5).

A raw score x on the new form goes to T_reference(θ), where T is a test characteristic curve and T_new(θ) = x. No
ability has a true score at or below Σc, the sum of the guessing parameters, so there it follows Kolen's (1981) line,
x Σc_reference / Σc_new. A perfect score goes to a perfect score. Scores are in steps from 0, and each c
counts with its item's weight.
"""

import numpy as np

from equichain.equating.irt.item_curves import Derivatives
from equichain.equating.irt.items import Items
from equichain.equating.irt.roots import LEAST_SLOPE, increasing_roots
from equichain.equating.scales import Array


def true_score_abilities(items: Items) -> Array:
    """The ability whose true score is each raw score from 0: −∞ up to Σc, and ∞ for a perfect score."""
    items.require_positive_slopes()
    raw = np.arange(items.highest_scores.sum() + 1)
    inner = raw[:-1][raw[:-1] > items.chance_score + 1e-9]

    def gaps(abilities: Array) -> tuple[Array, Array]:
        curves = items.curves(abilities)
        return curves.expected_scores.sum(axis=0) - inner, curves.expected_score_slopes.sum(axis=0)

    coarse = np.median(items.difficulties) + np.linspace(-8, 8, 65) / np.median(items.slopes)
    start = np.interp(inner, items.curves(coarse).expected_scores.sum(axis=0), coarse)
    abilities = np.where(raw == raw[-1], np.inf, -np.inf)
    abilities[inner] = increasing_roots(gaps, start)
    return abilities


def true_scores(new: Items, reference: Items) -> Array:
    """The reference form's true score for each raw score on the new form. Both are on one scale of ability."""
    return _table(new, reference, true_score_abilities(new))


def true_score_derivatives(new: Items, reference: Items) -> Derivatives:
    """`true_scores` with its derivatives. A change in T_new moves θ by −dT_new / T′_new. There is no grid."""
    abilities = true_score_abilities(new)
    table = _table(new, reference, abilities)
    by_new, by_reference = (np.zeros((len(items.vector), len(table))) for items in (new, reference))

    inner = np.isfinite(abilities)
    x, y = new.curves(abilities[inner]), reference.curves(abilities[inner])
    ratio = y.expected_score_slopes.sum(axis=0) / np.maximum(x.expected_score_slopes.sum(axis=0), LEAST_SLOPE)
    by_new[:, inner] = -ratio * x.by_parameter(x.weighted_scores)
    by_reference[:, inner] = y.by_parameter(y.weighted_scores)

    line = _on_line(abilities)
    by_new[-len(new.names) :, line] = -np.outer(new.weights, table[line]) / new.chance_score
    by_reference[-len(reference.names) :, line] = np.outer(reference.weights, line) / new.chance_score
    return Derivatives(table, by_new, by_reference, np.zeros((0, len(table))))


def _table(new: Items, reference: Items, abilities: Array) -> Array:
    table = np.zeros(len(abilities))
    inner, line = np.isfinite(abilities), _on_line(abilities)
    table[line] = line * reference.chance_score / new.chance_score
    table[inner] = reference.curves(abilities[inner]).expected_scores.sum(axis=0)
    table[-1] = reference.highest_scores.sum()
    return table


def _on_line(abilities: Array) -> Array:
    """The raw scores above 0 that follow Kolen's line."""
    return np.flatnonzero(abilities == -np.inf)[1:]
