"""One condition of a resampling study: one link, at one sample size, by several methods.

A condition holds all that it needs, seed included, so conditions can run in any order and in any process.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from equichain.equating.curves import Curve
from equichain.equating.methods import ANCHOR_METHODS, PLAIN_METHODS, Method
from equichain.equating.methods.estimators import Estimator, estimator
from equichain.equating.samples.groups import Group
from equichain.equating.samples.loglinear import Loglinear
from equichain.equating.scales import Array
from equichain.equating.shrinkage import pointwise
from equichain.equating.shrinkage.arcs import toward_arc
from equichain.equating.shrinkage.lines import learn_shape, shrink_lines, steadied
from equichain.equating.shrinkage.priors import Prior
from equichain.equating.shrinkage.shape import BetaPopulation, prior_shapes
from equichain.equating.uncertainty.resampling import batches, generator
from equichain.errors import EquatingError
from equichain.planning.replicates import knot_covariances, subsamples
from equichain.schemas.links import JOINT

SMOOTHING = Loglinear(3, 1)  # for every method that can presmooth: small samples bear no more
LEARNING = ("pointwise", *JOINT)
_NUMBERS_AT_ONCE = 400_000


@dataclass(frozen=True, eq=False)
class StudiedLink:
    """Two large groups, the equating that is taken as their truth, and other equatings to learn from."""

    name: str
    new: Group
    reference: Group
    internal: bool
    criterion: Array
    priors: tuple[Prior, ...]
    reliabilities: tuple[float, ...] = ()
    """The anchor's, if the link gives them."""

    @property
    def weights(self) -> Array:
        return self.new.frequencies / self.new.n


@dataclass(frozen=True, eq=False)
class Condition:
    """A method is a plan's `method`, with "+" and its `shrink` if it has one."""

    subject: StudiedLink
    n: int
    reference_n: int
    methods: tuple[str, ...]
    prior_counts: tuple[int, ...]
    reps: int
    seed: int


@dataclass(frozen=True, eq=False)
class Accuracy:
    """A method's bias and standard error at each score, over the replicates in which it is defined."""

    link: str
    method: str
    priors: int
    n: int
    bias: Array
    se: Array
    failed: float

    @property
    def rmse(self) -> Array:
        return np.asarray(np.hypot(self.bias, self.se))


def run_condition(condition: Condition) -> list[Accuracy]:
    """Every method meets the same samples, and every shrinkage the same priors."""
    subject = condition.subject
    random = generator(condition.seed, f"{subject.name} at {condition.n}")
    width = max(len(subject.new.counts), len(subject.reference.counts), condition.n, condition.reference_n)
    size = max(1, _NUMBERS_AT_ONCE // max(width, max(subject.new.scale.size, 200) * len(subject.priors)))
    sums: dict[tuple[str, int], Array] = {}
    for rows in batches(condition.reps, size):
        for key, tables in Replicates(condition, rows.stop - rows.start, random).tables():
            errors = tables[np.isfinite(tables).all(axis=1)] - subject.criterion
            sums[key] = sums.get(key, 0) + np.array([np.ones_like(errors), errors, errors**2]).sum(axis=1)
    results = []
    for (method, priors), (count, first, second) in sums.items():
        defined = np.where(count > 0, count, np.nan)
        se = np.sqrt(np.maximum(second / defined - (first / defined) ** 2, 0))
        failed = 1 - count[0] / condition.reps
        results.append(Accuracy(subject.name, method, priors, condition.n, first / defined, se, failed))
    return results


def study_methods(anchored: bool) -> dict[str, Method]:
    """The methods that a study can try, by name. It has no IRT method, and the identity with any design."""
    return {"identity": PLAIN_METHODS["identity"]} | (ANCHOR_METHODS if anchored else PLAIN_METHODS)


class Replicates:
    """Small samples from a condition's groups, each with its own random choice of priors."""

    def __init__(self, condition: Condition, reps: int, random: np.random.Generator) -> None:
        self.condition, self.subject = condition, condition.subject
        self.groups, self.sizes = (self.subject.new, self.subject.reference), (condition.n, condition.reference_n)
        new, reference = (subsamples(group, n, reps, random) for group, n in zip(self.groups, self.sizes, strict=True))
        self.counts, self.methods = (new, reference), study_methods(self.subject.new.anchor_scale is not None)
        self.order = random.random((reps, len(self.subject.priors))).argsort(axis=1)

    def tables(self) -> Iterator[tuple[tuple[str, int], Array]]:
        """For each method and number of priors, a table for each replicate. One that fails is NaN."""
        links: dict[str, _Link] = {}
        for label in self.condition.methods:
            method, _, shrink = label.partition("+")
            line = self.methods[method].line if shrink in JOINT else None
            fitted = line or method
            link = links[fitted] = links.get(fitted) or _Link(self._estimator(fitted), self.counts)
            for count in self.condition.prior_counts if shrink in LEARNING else (0,):
                with np.errstate(invalid="ignore"):
                    yield (label, count), self._shrunk(link, shrink, self.order[:, :count], arc=bool(line))

    def _estimator(self, name: str) -> Estimator:
        method = self.methods[name]
        smoothing = SMOOTHING if "presmooth" in method.options else None
        weight = self.sizes[0] / sum(self.sizes)
        internal, given = self.subject.internal, self.subject.reliabilities
        return estimator(
            method, *self.groups, internal=internal, weight=weight, smoothing=smoothing, reliabilities=given
        )

    def _shrunk(self, link: "_Link", shrink: str, chosen: Array, arc: bool) -> Array:
        if not shrink:
            return link.curve.table
        if shrink == "synthetic":
            return pointwise.toward_identity(link.curve, self.subject.reference.scale, 0.5)
        if shrink == "pointwise":
            weights = link.curve.weights(link.curve.scale.points)
            v = ((weights @ link.covariances.sum(axis=1)) * weights).sum(axis=-1)
            priors = (each.T[chosen].mT for each in self._prior_tables)
            return pointwise.levelled(pointwise.empirical_bayes(link.curve.table, v, *priors)[0])
        return self._hierarchical(link, chosen, shrink == "bayes-synthetic", arc)

    def _hierarchical(self, link: "_Link", chosen: Array, toward_identity: bool, arc: bool) -> Array:
        examinees, (new, reference) = self._examinees, (group.scale for group in self.groups)
        observed, derivatives = examinees.of_line((link.curve.values - reference.min) / reference.span)
        variances = np.einsum("rpi,rgij,rpj->rpg", derivatives, link.covariances, derivatives) / reference.span**2
        v = steadied(variances, np.array(self.sizes)).sum(axis=-1)
        prior_y, prior_v = (np.take_along_axis(each, chosen[..., None], axis=1) for each in self._prior_shapes)
        learned = learn_shape(examinees, prior_y, prior_v, toward_identity)
        shift, slope = shrink_lines(learned, observed[..., None], v[..., None, None])
        shapes, u = learned.shapes(shift.mean, slope.mean)[:, 0], (new.points - new.min) / new.span
        added = toward_arc(learned, shapes, u) if arc else 0
        return reference.min + reference.span * (examinees.equating(shapes, u) + added)

    @cached_property
    def _examinees(self) -> BetaPopulation:
        moments: Sequence[tuple[Array, Array]] = [
            (counts @ (u := group.total / (group.scale.size - 1)) / n, counts @ u**2)
            for group, counts, n in zip(self.groups, self.counts, self.sizes, strict=True)
        ]
        squares = sum(second - n * mean**2 for (mean, second), n in zip(moments, self.sizes, strict=True))
        return BetaPopulation.of(moments[0][0][:, None], np.sqrt(squares / (sum(self.sizes) - 2))[:, None])

    @cached_property
    def _prior_shapes(self) -> tuple[Array, Array]:
        return prior_shapes(self.subject.priors, self._examinees)

    @cached_property
    def _prior_tables(self) -> tuple[Array, Array]:
        return pointwise.rescale(self.subject.priors, *(group.scale for group in self.groups))


@dataclass(frozen=True, eq=False)
class _Link:
    """An unshrunk link in each replicate."""

    estimator: Estimator
    counts: tuple[Array, Array]

    @cached_property
    def curve(self) -> Curve:
        try:
            values = self.estimator.resampled(*self.counts)
        except EquatingError:  # undefined even in the large groups
            values = np.full((len(self.counts[0]), self.estimator.setting.x.size), np.nan)
        return Curve(self.estimator.setting.new, values)

    @cached_property
    def covariances(self) -> Array:
        return knot_covariances(self.estimator, self.counts)
