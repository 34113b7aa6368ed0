"""A method applied to two groups, ready to be evaluated on the data or on any reweighting of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from equichain.equating.curves import Curve, decreases, knots
from equichain.equating.methods.definition import KernelName, Method, Reliability, Setting
from equichain.equating.methods.secants import secant_factors
from equichain.equating.samples.beta_binomial import BetaBinomialSummary
from equichain.equating.samples.covariances import CovarianceSummary
from equichain.equating.samples.distributions import JointSummary, MarginSummary
from equichain.equating.samples.groups import FEWEST_WITH_AN_ANCHOR, Group, GroupPart
from equichain.equating.samples.loglinear import Loglinear, LoglinearSummary, choose_by_aic
from equichain.equating.samples.moments import MomentSummary, SampleMoments
from equichain.equating.samples.summaries import Summary
from equichain.equating.scales import Array
from equichain.errors import EquatingError

Smoothing = Loglinear | Literal["aic", "beta4"] | None

BATCH_NUMBERS = 100_000  # replicates are worked in batches of about this size, which stay in the CPU's cache
MAX_UNSMOOTHED_CELLS = 20_000
MAX_UNSMOOTHED_NUMBERS = 30_000_000
MAX_TABLE_NUMBERS = 300_000_000  # an unsmoothed method that reads the whole table works it once for each cell
MAX_TABLE_CELLS = 4_100_000


@dataclass(frozen=True, eq=False)
class Estimator:
    """A method with the summaries of its two groups. It gives the estimate, its derivatives and its replicates."""

    method: Method
    setting: Setting
    new: Summary[Any]
    reference: Summary[Any]

    @cached_property
    def fitted_setting(self) -> Setting:
        """The setting with any kernel bandwidths chosen."""
        if not self.method.bandwidths:
            return self.setting
        with np.errstate(all="ignore"):
            chosen = self.method.bandwidths(self.new.observed, self.reference.observed, self.setting)
        return replace(self.setting, bandwidths=chosen)

    @cached_property
    def curve(self) -> Curve:
        """The estimate. It is refused where it is undefined or decreases."""
        values = self.convert(self.new.observed, self.reference.observed)[0]
        if not np.isfinite(values).all() or decreases(values):
            raise EquatingError(
                f"the method is undefined for {self.new.group.name} and {self.reference.group.name}. "
                + self.method.advice
            )
        return Curve(self.setting.new, np.maximum.accumulate(values))

    @cached_property
    def secants(self) -> tuple[Array, Array] | None:
        """For an unsmoothed percentile-rank method, what each group's errors are multiplied by in `se`."""
        setting, new, reference = self.fitted_setting, self.new, self.reference
        if not self.method.stages or (new.smoothed and not _narrow(setting)):
            return None
        with np.errstate(all="ignore"):
            stages = self.method.stages(new.observed, reference.observed, setting)
        return secant_factors(stages, 1 / new.group.effective_n + 1 / reference.group.effective_n)

    @property
    def batch(self) -> int:
        """How many replicates to work at once."""
        return max(16, BATCH_NUMBERS // (max(self.new.cost, self.reference.cost) + self.setting.x.size))

    def reversed(self) -> "Estimator":
        """The same method, from the reference form to the new one."""
        old, weight = self.setting, self.setting.weight if self.method.weighs_sittings else 1 - self.setting.weight
        x, reliabilities = knots(old.reference, self.method.straight)[None], old.reliabilities[::-1]
        setting = replace(old, new=old.reference, reference=old.new, weight=weight, x=x, reliabilities=reliabilities)
        return Estimator(self.method, setting, self.reference, self.new)

    def convert(self, new: Any, reference: Any) -> Array:
        with np.errstate(all="ignore"):
            return self.method.convert(new, reference, self.fitted_setting)

    def varying(self, side: Summary[Any], means: Array, n: Any) -> Array:
        """The link for other means of one group's features, with the other group as observed."""
        with np.errstate(all="ignore"):
            view = side.view(means, n)
        if side is self.new:
            return self.convert(view, self.reference.observed)
        return self.convert(self.new.observed, view)

    def resampled(self, new_weights: Array, reference_weights: Array) -> Array:
        """The link for each row of the two groups' cell weights, which add up to their sizes. NaN where it fails."""
        size, rows = self.curve.size, []
        for start in range(0, len(new_weights), self.batch):
            batch = slice(start, start + self.batch)
            values = self.convert(
                _resampled_view(self.new, new_weights[batch]), _resampled_view(self.reference, reference_weights[batch])
            )
            rows.append(np.broadcast_to(values, (len(new_weights[batch]), size)))
        values = np.concatenate(rows)
        return np.where((decreases(values) | ~np.isfinite(values).all(axis=1))[:, None], np.nan, values)


def estimator(
    method: Method,
    new: Group,
    reference: Group,
    *,
    internal: bool = False,
    weight: float | None = None,
    smoothing: Smoothing = None,
    reference_smoothing: Smoothing = None,
    bandwidth: float | None = None,
    kernel: KernelName = "gaussian",
    reliabilities: Sequence[float] = (),
    moments: Mapping[str, SampleMoments] | None = None,
) -> Estimator:
    """Check that the groups can bear the method, and summarize them for it, from `moments` if those are given.

    `smoothing` serves both groups, unless the reference group has its own.
    """
    for group in (new, reference):
        _check(group, method)
    setting = Setting(
        new=new.scale,
        reference=reference.scale,
        anchor=new.anchor_scale or new.scale,
        internal=internal,
        weight=(0.5 if method.weighs_sittings else new.n / (new.n + reference.n)) if weight is None else weight,
        x=knots(new.scale, method.straight)[None],
        bandwidth=bandwidth,
        kernel=kernel,
    )
    if "anchor_reliability" in method.options:
        setting = replace(
            setting, reliabilities=(*map(Reliability, reliabilities),) or (_alpha(new), _alpha(reference))
        )
    sides = (new, smoothing), (reference, reference_smoothing or smoothing)
    return Estimator(method, setting, *(_summary(group, method, model, moments) for group, model in sides))


def _alpha(group: Group) -> Reliability:
    """Coefficient alpha of a group's anchor."""
    found = [
        each
        for part in group.parts
        for each in part.sample.anchor_items
        if (each.column, each.kept) == group.columns[1:]
    ]
    if sum(each.n for each in found) < group.n or any(each.variances is None or len(each.names) < 2 for each in found):
        raise EquatingError(
            f"the anchor's reliability is needed, and {group.name} has no scores on its items. Give it for the new "
            "group and the reference group, as in anchor_reliability = [0.61, 0.63]."
        )
    shares, means = np.array([each.n for each in found]) / group.n, np.array([each.means for each in found])
    variances = shares @ ([each.variances for each in found] + (means - shares @ means) ** 2)
    limit = len(variances) / (len(variances) - 1)
    return Reliability(limit, limit * float(variances.sum()))


def _narrow(setting: Setting) -> bool:
    """Whether the plan gives a bandwidth that leaves troughs between the scores."""
    if not setting.bandwidth:
        return False
    from equichain.equating.methods.kernel import KERNELS

    return setting.bandwidth < KERNELS[setting.kernel].narrow * setting.reference.step


def _resampled_view(summary: Summary[Any], counts: Array) -> Any:
    n = counts.sum(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        return summary.view(summary.totals(counts) / n, n)


def _summary(
    group: Group, method: Method, smoothing: Smoothing, moments: Mapping[str, SampleMoments] | None
) -> Summary[Any]:
    if method.reads in ("nothing", "moments"):
        return MomentSummary(group, moments)
    if method.reads == "covariances":
        return CovarianceSummary(group)
    if smoothing == "beta4":
        if method.reads != "margins":
            raise EquatingError('presmooth = "beta4" smooths one score at a time. Use a loglinear model.')
        return BetaBinomialSummary(group)
    cells, table = len(group.counts), group.scale.size * group.anchor_size
    if table > MAX_TABLE_CELLS:
        raise EquatingError(
            f"the total and the anchors of {group.name} have {table:,} combinations of scores, past the limit of "
            f"{MAX_TABLE_CELLS:,}. Leave out an anchor, or use tucker."
        )
    if smoothing:
        return choose_by_aic(group) if smoothing == "aic" else LoglinearSummary(group, smoothing)
    whole = method.reads == "table" and cells * table > MAX_TABLE_NUMBERS
    if cells > MAX_UNSMOOTHED_CELLS or cells * group.scale.size > MAX_UNSMOOTHED_NUMBERS or whole:
        raise EquatingError(
            f"{group.name} has {cells:,} different pairs of scores on {group.scale.size:,} score points, which "
            'is past the limit for an unsmoothed method. Add presmooth = "aic", or use a linear method.'
        )
    return MarginSummary(group) if method.reads == "margins" else JointSummary(group)


def _check_units(part: GroupPart) -> None:
    """One unit shows no sampling variation, so its error would come out as 0."""
    assert part.units
    if (found := int(part.units.counts @ (part.units.weights.sum(axis=1) > 0))) < 2:
        unit, column = ("examinee", "weight") if part.sample.clusters is None else ("cluster", "cluster")
        raise EquatingError(
            f"the link uses {found} {unit}{'s' * (found != 1)} of {part.sample.name} with a weight above 0, and a "
            f"standard error needs at least 2. Check that the plan names the right {column} column."
        )


def _check(group: Group, method: Method) -> None:
    fewest = 1 if method.reads == "nothing" else FEWEST_WITH_AN_ANCHOR if group.anchor_scale else 2
    if group.n < fewest:
        raise EquatingError(
            f"{group.name} has {group.n} examinees, and the method needs at least {fewest}. Wait for more, "
            'pool reference administrations, or assume equal forms with method = "identity".'
        )
    if method.reads != "nothing":
        check_variation(group)


def check_variation(group: Group) -> None:
    """Refuse a group that has too little variation to equate with, or to give a standard error."""
    for part in (part for part in group.parts if part.units):
        _check_units(part)
    counted = group.weights > 0
    for name, scores in (("total", group.total[counted]), ("anchor score", group.anchor[counted])):
        if scores.min() == scores.max() and (name == "total" or group.anchor_scale):
            raise EquatingError(
                f"everyone in {group.name} has the same {name}, so there is no variance to equate with. "
                "Check that the plan names the right column, or wait for more examinees."
            )
