"""Modified frequency estimation (Wang and Brennan, 2009): the groups are alike at each true anchor score.

Kelley's estimate of that score, from its group's mean and reliability ρ, takes an anchor score v of the other group to

    v′ = √(ρ_other / ρ_own) v + ((1 − √ρ_other) μ_other − (1 − √ρ_own) μ_own) / √ρ_own

in a form's own group. The other group's distribution on the form's own items is the own group's at v′.
"""

import numpy as np

from equichain.equating.complex_step import STEP, positive, real, step_of, stepped
from equichain.equating.methods.curved import Continuize, match, mean_and_variance
from equichain.equating.methods.definition import Setting, Stages
from equichain.equating.samples.joints import Joint
from equichain.equating.samples.own_items import OwnItems
from equichain.equating.scales import Array, ScoreScale

FLOOR = 1e-10  # an extrapolated probability can be negative


def modified(continuize: Continuize, new: Joint, reference: Joint, setting: Setting) -> Stages:
    """Matches percentile ranks in the synthetic population."""
    assert setting.reliabilities
    anchor, w, roots, means = setting.anchor, setting.weight, [], []
    for group, reliability in zip((new, reference), setting.reliabilities, strict=True):
        mean, variance = mean_and_variance(group.anchor, anchor)
        means.append(mean)
        roots.append(np.sqrt(positive(reliability.at(variance))))

    def untaken(own: int, group: Joint, other: Joint, scale: ScoreScale) -> Array:
        true = roots[1 - own] * anchor.points + (1 - roots[1 - own]) * means[1 - own]
        scores = (true - (1 - roots[own]) * means[own]) / roots[own]
        items = OwnItems.of(scale, anchor, setting.internal)
        return _mixture(items, group.table(), (scores - anchor.min) / anchor.step, other.anchor)

    x = w * new.total + (1 - w) * untaken(0, new, reference, setting.new)
    y = (1 - w) * reference.total + w * untaken(1, reference, new, setting.reference)
    return match(continuize, x, y, setting)


def _mixture(items: OwnItems, table: Array, positions: Array, weights: Array) -> Array:
    """The totals of a group with `weights` at each anchor score, whose own items are as `table` is at `positions`.

    Each anchor score's term reads only its own position and weight, and two columns of the table. So complex steps
    are taken term by term, and not through a whole table for each direction.
    """
    own = items.from_totals(real(table))
    low, high = _nearest_earned(own, real(positions))
    first, second = (np.take_along_axis(own, each[:, None], axis=2) for each in (low, high))
    parts = (positions - low) / (high - low)
    conditionals = items.to_totals(_line(first, second, real(parts)[:, None]))
    steps = []
    if (step := step_of(weights)) is not None:
        steps.append(step @ conditionals[0].T)
    if (step := step_of(parts)) is not None:
        slopes = items.to_totals(_line(first, second, real(parts)[:, None] + 1j * STEP).imag / STEP)
        steps.append(step * real(weights) @ slopes[0].T)
    if (step := step_of(table)) is not None:
        moved = np.asarray(step.any(axis=1))
        row, score = (each[:, None] for each in np.nonzero(moved[:, low[0]] | moved[:, high[0]]))
        first, second = (table[row, items.totals_at(each[0, score]), each[0, score]] for each in (low, high))
        terms = _line(first, second, real(parts)[0, score]).imag * real(weights)[0, score]
        places = row * items.totals + items.totals_at(score)
        steps.append(np.bincount(places.ravel(), terms.ravel(), len(table) * items.totals).reshape(len(table), -1))
    return stepped((conditionals * real(weights)[:, None]).sum(axis=2), *((1.0, each) for each in steps))


def _nearest_earned(table: Array, positions: Array) -> tuple[Array, Array]:
    """For each position on the anchor, the nearest two scores that someone earned."""
    earned, size = table.sum(axis=1) > 1e-100, table.shape[2]
    scores = np.arange(size)
    below = np.maximum.accumulate(np.where(earned, scores, 0), axis=1)
    above = np.minimum.accumulate(np.where(earned, scores, size - 1)[:, ::-1], axis=1)[:, ::-1]
    floors = np.clip(np.floor(np.nan_to_num(positions)).astype(np.intp), above[:, :1], below[:, -1:] - 1)
    return np.take_along_axis(below, floors, axis=1), np.take_along_axis(above, floors + 1, axis=1)


def _line(first: Array, second: Array, part: Array) -> Array:
    """The distribution a `part` of the way from one to another. Their scores run along the second axis."""
    first, second = (each / each.sum(axis=1, keepdims=True) for each in (first, second))
    line = first + (second - first) * part
    line = np.where(line.real <= FLOOR, FLOOR, line)
    return np.asarray(line / line.sum(axis=1, keepdims=True))
