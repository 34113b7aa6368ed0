"""Whether a link's anchor can carry it: its length, its tie to the total, and how the groups differ on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import atanh, log, sqrt

import numpy as np

from equichain.equating.samples.design_effects import design_effect
from equichain.equating.samples.groups import Group
from equichain.equating.scales import Array
from equichain.program.checks.findings import Finding
from equichain.program.checks.noise import NOISE, critical, graded
from equichain.schemas.limits import Limits


@dataclass(frozen=True)
class AnchorGroup:
    """One group's anchor scores. `share` is the anchor's range over the total's."""

    name: str
    n: int
    mean: float
    sd: float
    correlation: float
    share: float
    mean_effect: float = field(default=1.0, kw_only=True)
    """The design effect of the mean. The next two are those of the variance and the correlation."""
    variance_effect: float = field(default=1.0, kw_only=True)
    correlation_effect: float = field(default=1.0, kw_only=True)


@dataclass(frozen=True)
class AnchorStatistics:
    anchor: str
    new: AnchorGroup
    reference: AnchorGroup

    @property
    def difference(self) -> float:
        """New minus reference, in pooled standard deviations."""
        groups = self.new, self.reference
        pooled = sum((group.n - 1) * group.sd**2 for group in groups) / max(sum(group.n for group in groups) - 2, 1)
        return (self.new.mean - self.reference.mean) / sqrt(pooled) if pooled else 0.0

    @property
    def variance_ratio(self) -> float | None:
        """New over reference. None if either group's anchor scores are all the same."""
        return (self.new.sd / self.reference.sd) ** 2 if self.new.sd and self.reference.sd else None


def anchor_statistics(anchors: Sequence[str], new: Group, reference: Group) -> AnchorStatistics:
    """Several anchors are judged as one: by their sum, weighted by the mean of the two totals' regressions on them."""
    slopes = (_slopes(new) + _slopes(reference)) / 2 if anchors[1:] else None
    return AnchorStatistics(" + ".join(anchors), anchor_group(new, slopes), anchor_group(reference, slopes))


def _anchor_scores(group: Group) -> Array:
    return np.array([scale.points[at] for scale, at in zip(group.anchor_scales, group.anchor_positions, strict=True)])


def _slopes(group: Group) -> Array:
    scores = np.vstack([group.scale.points[group.total], _anchor_scores(group)])
    covariances = np.cov(scores, aweights=group.weights, ddof=0)
    return np.asarray(np.linalg.lstsq(covariances[1:, 1:], covariances[1:, 0], rcond=1e-10)[0])


def anchor_group(group: Group, slopes: Array | None = None) -> AnchorGroup:
    """`slopes` weight several anchors."""
    anchors = _anchor_scores(group)
    scores = np.array([group.scale.points[group.total], anchors[0] if slopes is None else slopes @ anchors])
    means = scores @ group.weights / group.n
    centred = scores - means[:, None]
    (total, cross), (_, anchor) = np.round((centred * group.weights) @ centred.T / max(group.n - 1, 1), 14).tolist()
    correlation = cross / sqrt(total * anchor) if total * anchor else 0.0
    share = sum(scale.span for scale in group.anchor_scales) / group.scale.span
    x, v = centred / np.sqrt([[total or 1], [anchor or 1]])
    return AnchorGroup(
        *(group.name, group.n, float(means[1]), sqrt(anchor), correlation, share),
        mean_effect=design_effect(group, v),
        variance_effect=design_effect(group, v**2),
        correlation_effect=design_effect(group, x * v - correlation * (x**2 + v**2) / 2),
    )


def anchor_findings(link: str, statistics: AnchorStatistics, limits: Limits) -> Iterator[Finding]:
    groups = statistics.new, statistics.reference
    if (share := min(group.share for group in groups)) < limits.anchor_share - 1e-12:
        limit = f"at least {limits.anchor_share:.0%}"
        message = f"Anchor {statistics.anchor} is {share:.1%} of the form (limit: {limit}). Share more items."
        yield Finding("anchor share", "warning", link, message, share, limit)
    for group in groups:
        yield from _correlation(link, statistics.anchor, group, limits)
    yield from _difference(link, statistics, limits)
    yield from _variance_ratio(link, statistics, limits)


def _correlation(link: str, anchor: str, group: AnchorGroup, limits: Limits) -> Iterator[Finding]:
    """Fisher's z has variance 1 / (n − 3)."""
    if (r := group.correlation) >= limits.anchor_correlation:
        return
    shortfall = (atanh(limits.anchor_correlation) - atanh(max(r, -0.999))) * sqrt(
        max(group.n / group.correlation_effect - 3, 0)
    )
    held = r < limits.anchor_correlation_hold and shortfall > critical(limits.hold_confidence)
    limit = f"warns under {limits.anchor_correlation:.2f}, holds under {limits.anchor_correlation_hold:.2f}"
    excused = NOISE if r < limits.anchor_correlation_hold and not held else ""
    message = (
        f"Anchor {anchor} correlates {r:.3f} with the total in {group.name} (limit: {limit}). "
        f"Check its column and its key; a weak anchor adjusts poorly for the groups.{excused}"
    )
    yield Finding("anchor correlation", graded(held, True), link, message, r, limit)


def _difference(link: str, statistics: AnchorStatistics, limits: Limits) -> Iterator[Finding]:
    if (size := abs(d := statistics.difference)) <= limits.anchor_difference:
        return
    sizes = [group.n / group.mean_effect for group in (statistics.new, statistics.reference)]
    se = sqrt(1 / sizes[0] + 1 / sizes[1] + d**2 / (2 * sum(sizes)))
    sure = size - limits.anchor_difference > critical(limits.hold_confidence) * se
    level = graded(sure and size > limits.anchor_difference_hold, size > critical(limits.confidence, 2) * se)
    limit = f"warns over {limits.anchor_difference:.2f}, holds over {limits.anchor_difference_hold:.2f}"
    advice = NOISE if level == "note" else " Check that the files are the right ones; methods disagree on such groups."
    message = (
        f"The new group is {size:.2f} ± {se:.2f} standard deviations {'above' if d > 0 else 'below'} the reference "
        f"group on anchor {statistics.anchor} (limit: {limit}).{advice}"
    )
    yield Finding("anchor difference", level, link, message, d, limit)


def _variance_ratio(link: str, statistics: AnchorStatistics, limits: Limits) -> Iterator[Finding]:
    ratio = statistics.variance_ratio
    if ratio is None or abs(log(ratio)) <= log(limits.variance_ratio):
        return
    se = sqrt(sum(2 * group.variance_effect / (group.n - 1) for group in (statistics.new, statistics.reference)))
    real = abs(log(ratio)) > critical(limits.confidence, 2) * se
    limit = f"{1 / limits.variance_ratio:.2f} to {limits.variance_ratio:.2f}"
    message = (
        f"The new group's variance on anchor {statistics.anchor} is {ratio:.2f} times the reference group's "
        f"(limit: {limit}).{' Compare methods before relying on the slope.' if real else NOISE}"
    )
    yield Finding("anchor variance ratio", graded(False, real), link, message, ratio, limit)
