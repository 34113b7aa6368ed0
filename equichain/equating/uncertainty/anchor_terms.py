"""One link's error from its common items, which are treated as a second sample beside the examinees.

A link takes the anchor's items to be as hard for the new group as for the reference group. Each drifts a little, and
their sum shifts the new group's anchor scores. With b each item's regression on the anchor score, and d the groups'
difference in its mean, the residuals r = d − b Σd show how much the items drift. docs/statistics.md has the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from equichain.equating.methods.estimators import Estimator
from equichain.equating.samples.anchor_items import AnchorItems
from equichain.equating.samples.groups import Group
from equichain.equating.scales import Array

SHIFT = 0.25  # of the anchor's standard deviation: the span of a secant, since an unsmoothed link has no stable slope
LARGEST_PART = 0.9  # of the anchor score, that one item is taken to be


@dataclass(frozen=True, eq=False)
class AnchorTerm:
    """How a link's common items bear on it. Those of one passage count as one item."""

    anchor: str
    items: tuple[str, ...]
    moves: Array
    """How far the link moves at each knot when all the new group's anchor scores rise by one point."""
    parts: Array
    """Each item's part of the anchor score, b. They add up to 1."""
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


def anchor_term(estimator: Estimator) -> AnchorTerm | None:
    """The term, or None unless every sample of both groups has scores on the same two or more common items."""
    new, reference = (_samples(side.group) for side in (estimator.new, estimator.reference))
    samples = [*new.values(), *reference.values()]
    if not (new and reference) or len({each.names for each in samples}) > 1 or len(samples[0].names) < 2:
        return None
    names, sums = _passages(samples)
    (new_means, new_sums), (reference_means, reference_sums) = _pooled(new), _pooled(reference)
    with_anchor, difference = new_sums + reference_sums, new_means - reference_means
    slopes = sums @ with_anchor / with_anchor.sum()
    parts = np.maximum(slopes, 0) / np.maximum(slopes, 0).sum()
    residuals = (sums - slopes[:, None]) / np.sqrt(1 - np.minimum(parts, LARGEST_PART))[:, None]
    noise = _noise(new, new_means, residuals)
    noise |= {name: -each for name, each in _noise(reference, reference_means, residuals).items()}
    # As in an analysis of covariance, an adjusted difference has variance σ² (1/n1 + 1/n2 + (Σd)² / SS).
    n1, n2 = estimator.new.group.n, estimator.reference.group.n
    slope_share = difference.sum() ** 2 / with_anchor.sum() / (1 / n1 + 1 / n2)
    return AnchorTerm(
        anchor=samples[0].column,
        items=names,
        moves=anchor_moves(estimator),
        parts=parts,
        drift=residuals @ difference,
        noise=noise,
        sizes={name: each.n for name, each in (new | reference).items()},
        slope_noise=float(slope_share * sum(each @ each for each in noise.values())),
    )


def _samples(group: Group) -> dict[str, AnchorItems]:
    """The common items in each of the group's samples that has examinees, or nothing if one has only totals."""
    wanted, used = group.columns[1:], [part.sample for part in group.parts if group.counts[part.rows].any()]
    found = {one.name: each for one in used for each in one.anchor_items if (each.column, each.kept) == wanted}
    return found if len(found) == len(used) else {}


def _passages(samples: Sequence[AnchorItems]) -> tuple[tuple[str, ...], Array]:
    """The passages and the items outside any, and the matrix that adds up each one's items.

    A lone passage has none to be compared with, so its items stand by themselves.
    """
    items = samples[0].names
    passages = [next(filter(None, each), "") for each in zip(*(sample.passages for sample in samples), strict=True)]
    labels = [f"passage {passage}" if passage else item for item, passage in zip(items, passages, strict=True)]
    names, places = np.unique(labels if len(set(labels)) > 1 else items, return_inverse=True)
    return tuple(names.tolist()), np.eye(len(names))[places].T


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


def anchor_moves(estimator: Estimator) -> Array:
    """The method's own answer to higher and lower anchor scores in the new group, per point.

    Where the method is undefined for so large a shift, a very small one serves.
    """
    new, reference, scale = estimator.new.observed, estimator.reference.observed, estimator.setting.anchor
    groups = estimator.new.group, estimator.reference.group
    squares = sum(each.weights @ (each.anchor - each.weights @ each.anchor / each.n) ** 2 for each in groups)
    anchor_sd = scale.step * float(np.sqrt(squares / sum(each.n for each in groups)))

    def secant(shift: float) -> Any:
        (up, rise), (down, fall) = (new.anchor_shifted(scale, points) for points in (shift, -shift))
        return (estimator.convert(up, reference) - estimator.convert(down, reference))[0] / (rise - fall)

    moves = secant(SHIFT * anchor_sd)
    if not np.isfinite(moves).all():
        moves = np.where(np.isfinite(moves), moves, np.nan_to_num(secant(1e-6 * anchor_sd), posinf=0, neginf=0))
    return np.asarray(moves)
