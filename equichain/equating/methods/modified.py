"""Modified frequency estimation (Wang and Brennan, 2009): the groups are alike at each true anchor score.

Kelley's estimate of that score, from its group's mean and reliability ρ, takes an anchor score v of the other group to

    v′ = √(ρ_other / ρ_own) v + ((1 − √ρ_other) μ_other − (1 − √ρ_own) μ_own) / √ρ_own

in a form's own group. The other group's distribution on the form's own items is the own group's at v′.
"""

import numpy as np

from equichain.equating.complex_step import positive, real, step_of, stepped
from equichain.equating.methods.curved import Continuize, match, mean_and_variance
from equichain.equating.methods.definition import Setting, Stages
from equichain.equating.methods.ranks import pick
from equichain.equating.samples.joints import Joint, TableSums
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
        return _mixture(items, group, (scores - anchor.min) / anchor.step, other.anchor)

    x = w * new.total + (1 - w) * untaken(0, new, reference, setting.new)
    y = (1 - w) * reference.total + w * untaken(1, reference, new, setting.reference)
    return match(continuize, x, y, setting)


def _mixture(items: OwnItems, group: Joint, positions: Array, weights: Array) -> Array:
    """The totals of a group with `weights` at each anchor score, whose own items are as in `group` at `positions`.

    The distribution at a position is on the line through those at two anchor scores, floored and scaled to sum to 1.
    """
    own = items.from_totals(real(group.table()))
    low, high = ends = _nearest_earned(own, real(positions))
    part, masses = (positions - low) / (high - low), own.sum(axis=1)
    first, second = (np.take_along_axis(own, end[:, None], axis=2) / pick(masses, end)[:, None] for end in ends)
    line = np.maximum(first + (second - first) * real(part)[:, None], FLOOR)
    sums, by_total = line.sum(axis=1), items.to_totals(line)
    shares = real(weights) / sums
    mixture: Array = (by_total @ shares[:, :, None])[:, :, 0]
    if (part_step := step_of(part)) is None:
        return mixture

    # Complex steps through the whole table would be slow. Above the floor, each line is a weighted sum of two of the
    # table's columns, so it moves with their weights and with their cells. The first axis is that of the two.
    def cells_step(columns: Array, slopes: Array | float, places: Array, size: int) -> tuple[float, Array | None]:
        return 1.0, group.step_of_sums(TableSums(items.totals_at(columns), columns, slopes, places, size))

    anchors, columns, above = np.arange(items.anchors), np.array(ends), line > FLOOR
    parts, pair = np.array([1 - real(part), real(part)]), above * np.vstack([first, second])
    slopes = above * (parts / masses[0, columns])
    masses = stepped(masses, cells_step(anchors, 1.0, anchors, items.anchors))
    steps = np.array([-part_step, part_step]) - parts * [pick(masses.imag / masses.real, end) for end in ends]
    sums = stepped(
        sums, *zip(pair.sum(axis=1), steps, strict=True), cells_step(columns, slopes, anchors, items.anchors)
    )
    return stepped(
        mixture,
        (1.0, (weights / sums).imag @ by_total[0].T + (steps * shares @ items.to_totals(pair).mT).sum(axis=0)),
        cells_step(columns, slopes * shares, items.totals_at(anchors), items.totals),
    )


def _nearest_earned(table: Array, positions: Array) -> tuple[Array, Array]:
    """For each position on the anchor, the nearest two scores that someone earned."""
    earned, size = table.sum(axis=1) > 1e-100, table.shape[2]
    scores = np.arange(size)
    below = np.maximum.accumulate(np.where(earned, scores, 0), axis=1)
    above = np.minimum.accumulate(np.where(earned, scores, size - 1)[:, ::-1], axis=1)[:, ::-1]
    floors = np.clip(np.floor(np.nan_to_num(positions)).astype(np.intp), above[:, :1], below[:, -1:] - 1)
    return np.take_along_axis(below, floors, axis=1), np.take_along_axis(above, floors + 1, axis=1)
