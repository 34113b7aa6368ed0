"""Modified frequency estimation (Wang and Brennan, 2009): the groups are alike at each true anchor score.

Kelley's estimate of that score, from its group's mean and reliability ρ, takes an anchor score v of the other group to

    v′ = √(ρ_other / ρ_own) v + ((1 − √ρ_other) μ_other − (1 − √ρ_own) μ_own) / √ρ_own

in a form's own group. The other group's distribution on the form's own items is the own group's at v′.
"""

import numpy as np

from equichain.equating.complex_step import positive, real
from equichain.equating.methods.curved import Continuize, match, mean_and_variance
from equichain.equating.methods.definition import Setting, Stages
from equichain.equating.samples.distributions import Joint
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
        conditional = _conditional(items.from_totals(group.table()), (scores - anchor.min) / anchor.step)
        return np.asarray(items.to_totals(conditional * other.anchor[:, None]).sum(axis=2))

    x = w * new.total + (1 - w) * untaken(0, new, reference, setting.new)
    y = (1 - w) * reference.total + w * untaken(1, reference, new, setting.reference)
    return match(continuize, x, y, setting)


def _conditional(table: Array, positions: Array) -> Array:
    """The distribution at each position on the anchor, along the line through the nearest two that someone earned."""
    shares, size = table.sum(axis=1), table.shape[2]
    earned, scores = real(shares) > 1e-100, np.arange(size)
    below = np.maximum.accumulate(np.where(earned, scores, 0), axis=1)
    above = np.minimum.accumulate(np.where(earned, scores, size - 1)[:, ::-1], axis=1)[:, ::-1]
    floors = np.clip(np.floor(np.nan_to_num(real(positions))).astype(np.intp), above[:, :1], below[:, -1:] - 1)
    low, high = np.take_along_axis(below, floors, axis=1), np.take_along_axis(above, floors + 1, axis=1)
    first, second = (np.take_along_axis(table / shares[:, None], each[:, None], axis=2) for each in (low, high))
    line = first + (second - first) * ((positions - low) / (high - low))[:, None]
    line = np.where(real(line) <= FLOOR, FLOOR, line)
    return np.asarray(line / line.sum(axis=1, keepdims=True))
