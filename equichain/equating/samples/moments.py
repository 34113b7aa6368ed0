"""The five moments that a linear link takes from a group."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from equichain.equating.complex_step import positive
from equichain.equating.samples.distributions import sum_by
from equichain.equating.samples.groups import Group, GroupColumns, GroupPart
from equichain.equating.samples.patterns import Sample, scaled_weights
from equichain.equating.samples.summaries import Derivatives, FewSteps, Summary
from equichain.equating.scales import Array, ScoreScale
from equichain.errors import StoreError

_EACH_FEATURE = np.eye(5)


@dataclass(frozen=True, eq=False)
class Moments:
    """Columns, with a row for each replicate. Variances divide by Σw (n − 1) / n, and are NaN where there is none."""

    mean: Array
    variance: Array
    anchor_mean: Array
    anchor_variance: Array
    covariance: Array

    def anchor_shifted(self, scales: Sequence[ScoreScale], which: int, points: float) -> tuple["Moments", float]:
        """The same with every anchor score raised by `points`, and how far their mean rises."""
        return replace(self, anchor_mean=self.anchor_mean + points), points


@dataclass(frozen=True, eq=False)
class SampleMoments:
    """A sample's means, variances and covariances by name, such as `var(total)`, and their sampling covariances."""

    names: tuple[str, ...]
    values: Array
    covariance: Array

    def only(self, names: Iterable[str]) -> "SampleMoments":
        rows = [self.names.index(name) for name in names]
        return SampleMoments(tuple(self.names[row] for row in rows), self.values[rows], self.covariance[rows][:, rows])


def moment_names(group: GroupColumns) -> dict[str, tuple[str, ...]]:
    """A group's moments, in the order of `Moments`, each with the one or two columns of which it is a moment."""
    x, v, among = group.total, group.anchor, f" among those {group.kept}" if group.kept else ""
    names: dict[str, tuple[str, ...]] = {f"mean({x})": (x,), f"var({x})": (x, x)}
    names |= {f"mean({v})": (v,), f"var({v})": (v, v), f"cov({x}, {v})": (x, v)} if v else {}
    return {name + among: columns for name, columns in names.items()}


def sample_moments(sample: Sample, groups: Iterable[GroupColumns]) -> SampleMoments:
    """The moments of some groups in one sample, as in Zeng, Hanson and Kolen (1994), Table 1.

    Each sampling covariance is (E[ab] − E[a]E[b]) / N for centred products a and b. A moment of an anchor that is
    blank for some examinees is that of the others. With weights or clusters, it is the sum over sampling units of
    the product of their influences.
    """
    wanted = {name: (columns, group.kept) for group in groups for name, columns in moment_names(group).items()}
    # A value is summed over its own columns' patterns, so that a column which is added later changes no digit of it.
    values = [_moment(sample.select([*each, *filter(None, [kept])]), each, kept)[0] for each, kept in wanted.values()]
    influences = np.array([_moment(sample, columns, kept)[1] for columns, kept in wanted.values()])
    if sample.clusters is not None:
        influences = sum_by(influences * sample.counts, sample.clusters, len(sample.unit_counts))
    return SampleMoments(tuple(wanted), np.array(values), (influences * sample.unit_counts) @ influences.T)


def _moment(sample: Sample, columns: tuple[str, ...], kept: str | None) -> tuple[float, Array]:
    """One column's mean or two columns' covariance, and how an examinee in each row moves it."""
    scores = np.array([sample.scores(column) for column in columns])
    counted = np.isfinite(scores).all(axis=0) & (sample.patterns[kept] == 1 if kept else True)
    scores, n = np.where(counted, scores, 0), max(sample.counts @ counted, 1)
    weights = scaled_weights(sample.counts * counted, sample.weights)
    means = scores @ weights / n
    product = (scores - means[:, None]).prod(axis=0) * counted
    expected = product @ weights / n
    value = means[0] if len(columns) == 1 else expected * n / max(n - 1, 1)
    return value, (product - expected) * (weights / np.maximum(sample.counts, 1)) / n


class MomentSummary(Summary[Moments]):
    """Features x, v, x², v² and xv, with scores centred so that variances lose no precision.

    Given each sample's `moments`, as a run has stored them, the link is computed from those.
    """

    def __init__(self, group: Group, moments: Mapping[str, SampleMoments] | None = None) -> None:
        super().__init__(group)
        x = group.scale.points[group.total]
        v = group.anchor_scale.points[group.anchor] if group.anchor_scale else np.zeros(len(x))
        self.centre, self.anchor_centre = group.weights @ x / group.n, group.weights @ v / group.n
        x, v = x - self.centre, v - self.anchor_centre
        self.features = np.array([x, v, x * x, v * v, x * v]).T
        if moments:
            self.means = np.sum([self._sums(part, moments[part.sample.name]) for part in group.parts], 0) / group.n

    def _sums(self, part: GroupPart, given: SampleMoments) -> Array:
        """The features summed over one sample's examinees, as one row, from its moments.

        Links that share the sample covary through each examinee's influence. Those influences must add up to the
        given sampling covariances, so that the link's variance is J Σ Jᵀ for that Σ.
        """
        columns, n = self.group.columns, self.group.counts[part.rows].sum()
        own, implied = given.only(moment_names(columns)), sample_moments(part.sample, [columns]).covariance
        if not np.allclose(own.covariance, implied, rtol=1e-9, atol=1e-12 * implied.max()):
            raise StoreError(f"The stored covariances of {part.sample.name}'s moments are not those of its scores.")
        mean, xx, anchor_mean, vv, xv = np.pad(own.values, (0, 5 - len(own.values)))
        x, v = mean - self.centre, anchor_mean - self.anchor_centre
        sums: Array = n * np.array([[x, v, x * x, v * v, x * v]]) + (n - 1) * np.array([0, 0, xx, vv, xv])
        return sums

    def few_steps(self, by_rank: bool) -> FewSteps:
        used = slice(None) if self.group.anchor_scales else slice(0, 3, 2)
        return FewSteps(_EACH_FEATURE[used], partial(Derivatives, self.features[:, used], None))

    def view(self, means: Array, n: Any) -> Moments:
        x, v, xx, vv, xv = np.ascontiguousarray(means.T)[:, :, None]
        unbiased = np.divide(n, n - 1)
        total = x + self.centre, positive((xx - x * x) * unbiased)
        if not self.group.anchor_scales:
            return Moments(*total, v, v * np.nan, v)
        return Moments(*total, v + self.anchor_centre, positive((vv - v * v) * unbiased), (xv - x * v) * unbiased)
