"""Differential item functioning: whether equally able members of two groups score differently on an item.

Mantel and Haenszel's statistics (Holland and Thayer, 1988) serve an item with two scores. Mantel's test and the
standardized mean difference (Zwick, Donoghue and Grima, 1993) serve any item.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from equichain.equating.scales import Array

DELTA = -2.35
"""Turns a log odds ratio into a difference on the ETS delta scale."""
LEVEL, ONE_SIDED_Z = 0.05, 1.645
DELTA_LIMITS, EFFECT_LIMITS = (1.0, 1.5), (0.17, 0.25)
"""The sizes at which classes B and C start."""


@dataclass(frozen=True, eq=False)
class MatchedGroup:
    """One group's results on an item. Each array has an entry for each matching score."""

    examinees: Array
    weight: Array
    sums: Array
    """The weighted sum of the item scores."""
    squares: Array
    """The weighted sum of their squares."""
    effective_n: float
    """Kish's effective sample size of the whole group: (Σw)² / Σw²."""

    def at(self, levels: Array) -> "MatchedGroup":
        arrays = (self.examinees, self.weight, self.sums, self.squares)
        examinees, weight, sums, squares = (values[levels] for values in arrays)
        return MatchedGroup(examinees, weight, sums, squares, self.effective_n)

    def at_effective_size(self) -> "MatchedGroup":
        """With weights that add up to the effective sample size, so that they can stand for counts in a test."""
        factor = self.effective_n / self.weight.sum()
        return replace(self, weight=factor * self.weight, sums=factor * self.sums, squares=factor * self.squares)


@dataclass(frozen=True)
class Dif:
    """One item, for a focal group against a reference group. A negative `delta` or `smd` disfavours the focal group."""

    odds_ratio: float = math.nan
    delta: float = math.nan
    delta_se: float = math.nan
    chi_square: float = math.nan
    p_value: float = math.nan
    smd: float = math.nan
    """The focal group's mean minus the reference group's, both at the focal group's matching scores."""
    effect_size: float = math.nan
    """`smd` over the item's standard deviation in the two groups together."""

    @property
    def ets_class(self) -> str:
        """A for negligible, B for moderate and C for large. It is empty if no test can be made."""
        if math.isnan(self.p_value):
            return ""
        if self.p_value >= LEVEL:
            return "A"
        if math.isnan(self.delta):
            return "ABC"[sum(abs(self.effect_size) > limit for limit in EFFECT_LIMITS)]
        size, (moderate, large) = abs(self.delta), DELTA_LIMITS
        if math.isinf(size) or (size >= large and size - moderate > ONE_SIDED_Z * self.delta_se):
            return "C"
        return "B" if size >= moderate else "A"


def matched_groups(
    scores: Array, matching: Array, group: Array, groups: int, counts: Array, weights: Array
) -> list[MatchedGroup]:
    """Tally an item. `matching` and `group` number from 0. `weights` is that of all a record's `counts` examinees."""
    levels = int(matching.max(initial=0)) + 1
    cell, weighted = group * levels + matching, weights * scores
    examinees, weight, sums, squares = (
        np.bincount(cell, values, groups * levels).reshape(groups, levels)
        for values in (counts, weights, weighted, weighted * scores)
    )
    squared_weights = np.bincount(group, weights**2 / counts, groups)
    effective = weight.sum(axis=1) ** 2 / np.where(squared_weights > 0, squared_weights, 1)
    return [MatchedGroup(*tallies) for tallies in zip(examinees, weight, sums, squares, effective, strict=True)]


def compare_groups(reference: MatchedGroup, focal: MatchedGroup, right: float | None) -> Dif:
    """`right` is the score of a right answer if the item's only other score is 0, or else None."""
    if not (shared := (reference.weight > 0) & (focal.weight > 0)).any():
        return Dif()
    weighted = reference.at(shared), focal.at(shared)
    counted = reference.at_effective_size().at(shared), focal.at_effective_size().at(shared)
    reference_means, focal_means = (group.sums / group.weight for group in weighted)
    smd = float(np.average(focal_means - reference_means, weights=weighted[1].weight))
    chi_square = _mantel_test(*counted, continuity=(right or 0) / 2)
    if math.isnan(chi_square):
        return Dif(smd=smd)
    spread = float(_pooled_variance(reference, focal, by_level=False))
    p_value = math.erfc(math.sqrt(chi_square / 2))
    found = Dif(chi_square=chi_square, p_value=p_value, smd=smd, effect_size=smd / math.sqrt(spread))
    if right is None:
        return found
    odds_ratio, log_se = _odds_ratio(*weighted, right)[0], _odds_ratio(*counted, right)[1]
    delta = DELTA * math.log(odds_ratio) if odds_ratio else math.inf
    return replace(found, odds_ratio=odds_ratio, delta=delta, delta_se=abs(DELTA) * log_se)


def _pooled_variance(reference: MatchedGroup, focal: MatchedGroup, by_level: bool) -> Array:
    tallies = np.array(
        [reference.weight + focal.weight, reference.sums + focal.sums, reference.squares + focal.squares]
    )
    weight, sums, squares = tallies if by_level else tallies.sum(axis=1)
    return np.asarray(squares / weight - (sums / weight) ** 2)


def _mantel_test(reference: MatchedGroup, focal: MatchedGroup, continuity: float) -> float:
    """The focal group's sum of scores against its expectation, as a chi-square on one degree of freedom."""
    weight, n = reference.weight + focal.weight, reference.examinees + focal.examinees
    spread = _pooled_variance(reference, focal, by_level=True)
    if spread.max() < 1e-12:
        return math.nan
    excess = (focal.sums - focal.weight * (reference.sums + focal.sums) / weight).sum()
    variance = (reference.weight * focal.weight / weight * spread * n / (n - 1)).sum()
    return float(max(abs(excess) - continuity, 0) ** 2 / variance)


def _odds_ratio(reference: MatchedGroup, focal: MatchedGroup, right: float) -> tuple[float, float]:
    """The common odds ratio, and the standard error of its logarithm by Robins, Breslow and Greenland (1986)."""
    weight = reference.weight + focal.weight
    reference_right, focal_right = reference.sums / right, focal.sums / right
    reference_wrong, focal_wrong = (
        np.where(group.sums < (1 - 1e-12) * right * group.weight, group.weight - group.sums / right, 0)
        for group in (reference, focal)
    )
    r, s = reference_right * focal_wrong / weight, reference_wrong * focal_right / weight
    if not (r.any() and s.any()):
        return math.inf if r.any() else 0.0, math.nan
    p, q = (reference_right + focal_wrong) / weight, (reference_wrong + focal_right) / weight
    variance = (p @ r / r.sum() ** 2 + (p @ s + q @ r) / (r.sum() * s.sum()) + q @ s / s.sum() ** 2) / 2
    return float(r.sum() / s.sum()), math.sqrt(variance)
