"""The five moments that a linear link takes from a group."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from equichain.equating.complex_step import positive
from equichain.equating.samples.groups import Group
from equichain.equating.samples.patterns import Sample
from equichain.equating.samples.summaries import Summary
from equichain.equating.scales import Array


@dataclass(frozen=True, eq=False)
class Moments:
    """Columns, with a row for each replicate. Variances divide by n − 1, and are NaN where there is none."""

    mean: Array
    variance: Array
    anchor_mean: Array
    anchor_variance: Array
    covariance: Array


class MomentSummary(Summary[Moments]):
    """Features x, v, x², v² and xv, with scores centred so that variances lose no precision."""

    def __init__(self, group: Group) -> None:
        super().__init__(group)
        x = group.scale.points[group.total]
        v = group.anchor_scale.points[group.anchor] if group.anchor_scale else np.zeros(len(x))
        self.centre, self.anchor_centre = group.counts @ x / group.n, group.counts @ v / group.n
        x, v = x - self.centre, v - self.anchor_centre
        self.features = np.array([x, v, x * x, v * v, x * v]).T

    def view(self, means: Array, n: Any) -> Moments:
        x, v, xx, vv, xv = means.T[:, :, None]
        unbiased = np.divide(n, n - 1)
        return Moments(
            x + self.centre,
            positive((xx - x * x) * unbiased),
            v + self.anchor_centre,
            positive((vv - v * v) * unbiased),
            (xv - x * v) * unbiased,
        )


@dataclass(frozen=True, eq=False)
class SampleMoments:
    """A sample's means, variances and covariances, and their sampling covariance matrix."""

    names: tuple[str, ...]
    values: Array
    covariance: Array


def sample_moments(sample: Sample, anchors: tuple[str, ...]) -> SampleMoments:
    """The moments of the total and each anchor, as in Zeng, Hanson and Kolen (1994), Table 1.

    Each sampling covariance is (E[ab] − E[a]E[b]) / N for centred products a and b. A moment of an anchor that is
    blank for some examinees is that of the others.
    """
    columns = ("total", *anchors)
    factors: dict[str, tuple[str, ...]] = {f"mean({column})": (column,) for column in columns}
    factors |= {f"var({column})": (column, column) for column in columns}
    factors |= {f"cov(total, {anchor})": ("total", anchor) for anchor in anchors}
    values, influences = [], []
    for names in factors.values():
        scores = np.array([sample.scores(name) for name in names])
        known = np.isfinite(scores).all(axis=0)
        scores, n = np.where(known, scores, 0), max(sample.counts @ known, 1)
        means = scores @ sample.counts / n
        product = (scores - means[:, None]).prod(axis=0) * known
        expected = product @ sample.counts / n
        values.append(means[0] if len(names) == 1 else expected * n / max(n - 1, 1))
        influences.append((product - expected) * known / n)
    matrix = np.array(influences)
    return SampleMoments(tuple(factors), np.array(values), (matrix * sample.counts) @ matrix.T)
