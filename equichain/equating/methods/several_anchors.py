"""Several anchors or covariates. For Tucker's method, a total's regression on them is the same in both groups."""

import numpy as np

from equichain.equating.complex_step import real
from equichain.equating.methods.definition import Setting
from equichain.equating.methods.linear import in_synthetic_population, line, parallel
from equichain.equating.samples.covariances import Covariances
from equichain.equating.samples.groups import Group
from equichain.equating.scales import Array
from equichain.errors import EquatingError

MOST_UNMATCHED = 0.05  # of a group: with more, the errors of an unsmoothed link are far too small


def check_overlap(new: Group, reference: Group) -> None:
    """Refuse to post-stratify, unsmoothed, on a cross-table of anchors that the groups fill too thinly."""
    for group, other in ((new, reference), (reference, new)):
        if (share := group.weights @ ~np.isin(group.anchor, other.anchor) / group.n) > MOST_UNMATCHED:
            raise EquatingError(
                f"{share:.1%} of {group.name} have a combination of anchor scores that nobody in {other.name} has, "
                f'past the limit of {MOST_UNMATCHED:.0%}. Add presmooth = "aic", drop an anchor, or use tucker.'
            )


def tucker(new: Covariances, reference: Covariances, setting: Setting) -> Array:
    x, y = _synthetic(new, reference, setting.weight)
    return line(*x, *y, setting)


def tucker_mean(new: Covariances, reference: Covariances, setting: Setting) -> Array:
    (x, _), (y, _) = _synthetic(new, reference, setting.weight)
    return parallel(x, y, setting)


def _synthetic(new: Covariances, reference: Covariances, weight: float) -> list[tuple[Array, Array]]:
    """Each form's mean and variance in the synthetic population."""
    difference, spread = (new.means - reference.means)[:, 1:, None], (new.matrix - reference.matrix)[:, 1:, 1:]
    moments = []
    for group, move in ((new, weight - 1), (reference, weight)):
        slopes = _slopes(group)
        shift, stretch = ((slopes.swapaxes(1, 2) @ each)[:, 0] for each in (difference, spread @ slopes))
        moments.append(in_synthetic_population(group.means[:, :1], group.matrix[:, 0, :1], shift, stretch, move))
    return moments


def _slopes(group: Covariances) -> Array:
    """The total's regression on the anchors, as a column for each replicate. NaN where the anchors are collinear."""
    anchors = group.matrix[:, 1:, 1:]
    usable = (
        np.linalg.det(real(anchors)) > 1e-10 * np.abs(real(anchors).diagonal(axis1=1, axis2=2).prod(axis=1)) + 1e-20
    )
    slopes = np.linalg.solve(np.where(usable[:, None, None], anchors, np.eye(len(anchors[0]))), group.matrix[:, 1:, :1])
    return np.where(usable[:, None, None], slopes, np.nan)
