"""Many small samples from two large groups, and a link's estimate in each."""

import numpy as np

from equichain.equating.methods.estimators import Estimator
from equichain.equating.samples.groups import Group
from equichain.equating.scales import Array
from equichain.errors import PlanError
from equichain.program.program import Program
from equichain.schemas.links import Link

_STEP = 1e-4


def require_simple_samples(program: Program, link: Link, feature: str) -> None:
    """Refuse to draw examinees one by one, with equal chances, from a sample that was not drawn so."""
    for name in link.administrations:
        if name in program.samples and not program.samples[name].simple:
            raise PlanError(
                f"Link {link.label}: {name} has sampling weights or clusters, and a {feature} draws simple random "
                f"samples, whose errors would be too small. To plan for such samples, run the {feature} on a copy "
                "of the plan that names no weight or cluster column."
            )


def subsamples(group: Group, n: int, reps: int, random: np.random.Generator) -> Array:
    """Each cell's count in `reps` samples of `n`, drawn with replacement."""
    cells = len(group.counts)
    drawn = group.counts.cumsum().searchsorted(random.random((reps, n)) * group.n, side="right")
    drawn += cells * np.arange(reps)[:, None]
    return np.bincount(drawn.ravel(), minlength=reps * cells).reshape(reps, cells).astype(float)


def knot_covariances(estimator: Estimator, counts: tuple[Array, Array]) -> Array:
    """For a method of moments: the delta-method covariance of the link's knots, by replicate and by group.

    The derivatives are central differences, since a complex step serves only one point at a time.
    """
    summaries, sizes = (estimator.new, estimator.reference), [each[0].sum() for each in counts]
    means = [summary.totals(each) / n for summary, each, n in zip(summaries, counts, sizes, strict=True)]

    def moved(side: int, step: Array) -> Array:
        with np.errstate(all="ignore"):
            views = [summaries[k].view(means[k] + step * (k == side), sizes[k]) for k in range(2)]
        return estimator.convert(*views)

    covariances = []
    for side, summary in enumerate(summaries):
        features, size = summary.features, summary.features.shape[1]
        steps = _STEP * np.eye(size)
        jacobian = np.stack([moved(side, step) - moved(side, -step) for step in steps], axis=-1) / (2 * _STEP)
        products = counts[side] @ (features[:, :, None] * features[:, None, :]).reshape(len(features), -1)
        spread = products.reshape(-1, size, size) / sizes[side] - means[side][:, :, None] * means[side][:, None, :]
        covariances.append(jacobian @ spread @ jacobian.mT / sizes[side])
    return np.stack(covariances, axis=1)
