"""One link's error from its common items, which are treated as a second sample beside the examinees.

A link takes the anchor's items to be as hard for the new group as for the reference group. Each drifts a little, and
their sum shifts the new group's anchor scores. With b each item's regression on the anchor score, and d the groups'
difference in its mean, the residuals r = d − b Σd show how much the items drift. docs/common-items.md has the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from equichain.equating.methods.estimators import Estimator
from equichain.equating.samples.anchor_items import AnchorItems
from equichain.equating.samples.groups import Group
from equichain.equating.scales import Array

SHIFT = 0.25  # of the anchor's standard deviation: the span of a secant, since an unsmoothed link has no stable slope
LARGEST_PART = 0.9  # of the anchor score, that one item is taken to be


@dataclass(frozen=True, eq=False)
class AnchorTerm:
    """How the common items of one anchor bear on a link.

    A passage of m items counts as one item, and each of them gets its `parts`, `drift` and `noise` over √m. That keeps
    every sum of squares, and lets links be matched item by item, however their forms name or cut their passages.
    """

    anchor: str
    items: tuple[str, ...]
    units: int
    """How many items there are, with each passage as one."""
    freedom: float
    """The degrees of freedom of the sum of squares: one fewer than `units`, or less if their parts are unequal."""
    moves: Array
    """How far the link moves at each knot when all the new group's anchor scores rise by one point."""
    parts: Array
    """Each item's part of the anchor score, b."""
    drift: Array
    """Each item's r / √(1 − b). Their squares add up to the variance of the anchor's shift, plus sampling noise."""
    noise: Mapping[str, Array]
    """By sample, the standard error that it gives each of `drift`. It is negative for a reference sample."""
    sizes: Mapping[str, int]
    """How many of each sample's examinees the link uses."""
    slope_noise: float
    """The variance that estimating b adds to the sum of squares."""

    @property
    def shift_variance(self) -> float:
        """The variance of the anchor's shift, in its points, from this link alone. Noise can make it negative."""
        return float(self.drift @ self.drift - sum(each @ each for each in self.noise.values()) - self.slope_noise)


@dataclass(frozen=True, eq=False)
class ItemResiduals:
    """How the common items' differences d become an `AnchorTerm`'s `drift`, which is `matrix @ d`."""

    common: AnchorItems
    matrix: Array
    parts: Array
    units: int
    freedom: float

    @classmethod
    def of(cls, samples: Sequence[AnchorItems], shares: Array) -> Self:
        """`shares` are in proportion to each item's b."""
        sums = _passages(samples)
        slopes = sums @ shares / shares.sum()
        parts = np.maximum(slopes, 0) / np.maximum(slopes, 0).sum()
        rest, to_items = 1 - np.minimum(parts, LARGEST_PART), sums.T / np.sqrt(sums.sum(axis=1))
        matrix = to_items @ ((sums - slopes[:, None]) / np.sqrt(rest)[:, None])
        return cls(samples[0], matrix, to_items @ parts, len(parts), _freedom(parts, rest))

    def term(
        self, moves: Array, drift: Array, noise: Mapping[str, Array], sizes: Mapping[str, int], slope_noise: float
    ) -> AnchorTerm:
        anchor, items = self.common.column, self.common.names
        return AnchorTerm(anchor, items, self.units, self.freedom, moves, self.parts, drift, noise, sizes, slope_noise)


def anchor_terms(estimator: Estimator) -> tuple[AnchorTerm, ...]:
    """A term for each anchor of which most of each group have scores on two or more items."""
    anchors = range(len(estimator.new.group.anchor_scales))
    return tuple(term for which in anchors if (term := _anchor_term(estimator, which)))


def _anchor_term(estimator: Estimator, which: int) -> AnchorTerm | None:
    new, reference = (anchor_samples(side.group, which) for side in (estimator.new, estimator.reference))
    samples = [*new.values(), *reference.values()]
    if not (new and reference) or len({each.names for each in samples}) > 1 or len(samples[0].names) < 2:
        return None
    (new_means, new_sums), (reference_means, reference_sums) = _pooled(new), _pooled(reference)
    with_anchor, difference = new_sums + reference_sums, new_means - reference_means
    residuals = ItemResiduals.of(samples, with_anchor)
    noise = _noise(new, new_means, residuals.matrix)
    noise |= {name: -each for name, each in _noise(reference, reference_means, residuals.matrix).items()}
    # As in an analysis of covariance, an adjusted difference has variance σ² (1/n1 + 1/n2 + (Σd)² / SS).
    n1, n2 = (sum(each.n for each in side.values()) for side in (new, reference))
    slope_share = difference.sum() ** 2 / with_anchor.sum() / (1 / n1 + 1 / n2)
    slope_noise = float(slope_share * sum(each @ each for each in noise.values()))
    sizes = {name: each.n for name, each in (new | reference).items()}
    return residuals.term(anchor_moves(estimator, which), residuals.matrix @ difference, noise, sizes, slope_noise)


def _freedom(parts: Array, rest: Array) -> float:
    """Satterthwaite's 1 / Σ cov², where an item's `drift` has variance b, and two have cov² = b² b′² / (rest rest′)."""
    ratios = parts**2 / rest
    return max(float(1 / (parts @ parts + ratios.sum() ** 2 - ratios @ ratios)), 1.0)


def anchor_samples(group: Group, which: int = 0) -> dict[str, AnchorItems]:
    """The common items in those of the group's samples that have item scores, which then stand for the whole group.

    Nothing, if they are less than half of it: their noise could then be far more than the link's own.
    """
    found = group.anchor_items(which)
    return found if 2 * sum(each.n for each in found.values()) >= group.n else {}


def _passages(samples: Sequence[AnchorItems]) -> Array:
    """The matrix that adds up the items of each passage, with a row too for each item outside any.

    A lone passage has none to be compared with, so its items stand by themselves.
    """
    items = samples[0].names
    passages = [next(filter(None, each), "") for each in zip(*(sample.passages for sample in samples), strict=True)]
    labels = [f"passage {passage}" if passage else item for item, passage in zip(items, passages, strict=True)]
    names, places = np.unique(labels if len(set(labels)) > 1 else items, return_inverse=True)
    return np.asarray(np.eye(len(names))[places].T)


def _pooled(samples: Mapping[str, AnchorItems]) -> tuple[Array, Array]:
    """Each item's mean in the whole group, and its sum of products with the anchor score around the group's means."""
    sizes, means = np.array([each.n for each in samples.values()]), np.array([each.means for each in samples.values()])
    apart = means - (mean := sizes @ means / sizes.sum())
    return mean, sizes @ ([each.with_anchor for each in samples.values()] + apart * apart.sum(axis=1, keepdims=True))


def _noise(samples: Mapping[str, AnchorItems], means: Array, residuals: Array) -> dict[str, Array]:
    """The standard error of each residual that comes from each sample. A lone examinee is measured from the group."""

    def spread(sample: AnchorItems) -> Array:
        if sample.units < 2:
            return np.asarray(np.abs(residuals @ (sample.means - means)))
        return np.asarray(np.sqrt(np.maximum((residuals @ sample.sampling * residuals).sum(axis=1), 0)))

    whole = sum(each.n for each in samples.values())
    return {name: each.n / whole * spread(each) for name, each in samples.items()}


def anchor_moves(estimator: Estimator, which: int = 0) -> Array:
    """The method's own answer to higher and lower scores of the new group on one of its anchors, per point.

    Where the method is undefined for so large a shift, a very small one serves.
    """
    new, reference, scales = estimator.new.observed, estimator.reference.observed, estimator.new.group.anchor_scales
    groups = [(side.group, side.group.anchor_positions[which]) for side in (estimator.new, estimator.reference)]
    squares = sum(each.weights @ (scores - each.weights @ scores / each.n) ** 2 for each, scores in groups)
    anchor_sd = scales[which].step * float(np.sqrt(squares / sum(each.n for each, _ in groups)))

    def secant(shift: float) -> Any:
        (up, rise), (down, fall) = (new.anchor_shifted(scales, which, points) for points in (shift, -shift))
        return (estimator.convert(up, reference) - estimator.convert(down, reference))[0] / (rise - fall)

    moves = secant(SHIFT * anchor_sd)
    if not np.isfinite(moves).all():
        moves = np.where(np.isfinite(moves), moves, np.nan_to_num(secant(1e-6 * anchor_sd), posinf=0, neginf=0))
    return np.asarray(moves)
