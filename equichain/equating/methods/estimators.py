"""A method applied to two groups, ready to be evaluated on the data or on any reweighting of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from equichain.equating.complex_step import STEP, along
from equichain.equating.curves import Curve, decreases, knots
from equichain.equating.methods.curved import equivalents
from equichain.equating.methods.definition import KernelName, Method, Reliability, Setting, Stages
from equichain.equating.methods.secants import secant_factors
from equichain.equating.methods.several_anchors import check_overlap
from equichain.equating.methods.summarizing import Smoothing, check_group, summarize
from equichain.equating.samples.groups import Group
from equichain.equating.samples.moments import SampleMoments
from equichain.equating.samples.summaries import Derivatives, Summary
from equichain.equating.scales import Array
from equichain.errors import EquatingError

BATCH_NUMBERS = 100_000  # replicates are worked in batches of about this size, which stay in the CPU's cache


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
            chosen = self.method.bandwidths(*self._observed, self.setting)
        return replace(self.setting, bandwidths=chosen)

    @property
    def _observed(self) -> tuple[Any, Any]:
        return self.new.observed, self.reference.observed

    @cached_property
    def stages(self) -> Stages:
        """For a method that matches percentile ranks, those of the observed groups."""
        with np.errstate(all="ignore"):
            return self.method.stages(*self._observed, self.fitted_setting) if self.method.stages else []

    @cached_property
    def curve(self) -> Curve:
        """The estimate. It is refused where it is undefined or decreases."""
        with np.errstate(all="ignore"):
            values = (equivalents(self.stages) if self.stages else self.convert(*self._observed))[0]
        if not np.isfinite(values).all() or decreases(values):
            raise EquatingError(
                f"the method is undefined for {self.new.group.name} and {self.reference.group.name}. "
                + self.method.advice
            )
        return Curve(self.setting.new, np.maximum.accumulate(values))

    @cached_property
    def secants(self) -> tuple[Array, Array] | None:
        """For an unsmoothed percentile-rank method, what each group's errors are multiplied by in `se`."""
        if not self.stages or (self.new.smoothed and not _narrow(self.fitted_setting)):
            return None
        return secant_factors(self.stages, 1 / self.new.group.effective_n + 1 / self.reference.group.effective_n)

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
            return self._with_view(side, side.view(means, n))

    def derivatives(self) -> Iterator[Derivatives]:
        """How the link changes with the new group's cells, and then with the reference group's."""
        sides, by_rank = (self.new, self.reference), bool(self.method.stages and not self.method.bandwidths)
        new, reference = self.new.few_steps(by_rank), self.reference.few_steps(by_rank)
        if not (new and reference):
            yield from map(self._derivatives, sides)
            return
        # One call of the method takes both groups' steps.
        count = (split := len(new.directions)) + len(reference.directions)
        rows = (new.directions, slice(split)), (reference.directions, slice(split, count))
        with np.errstate(all="ignore"):
            views = (
                side.view(along(side.means, *own, count), side.group.n) for side, own in zip(sides, rows, strict=True)
            )
            changes = self.convert(*views).imag / STEP
            both = new.derivatives(changes[:split]), reference.derivatives(changes[split:])
        yield from both

    def _derivatives(self, side: Summary[Any]) -> Derivatives:
        with np.errstate(all="ignore"):
            return side.derivatives(partial(self._with_view, side), self.batch)

    def _with_view(self, side: Summary[Any], view: Any) -> Array:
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
        check_group(group, method)
    if new.anchor_scales[1:] and method.reads == "joint" and not smoothing:
        check_overlap(new, reference)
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
    return Estimator(method, setting, *(summarize(group, method, model, moments) for group, model in sides))


def _alpha(group: Group) -> Reliability:
    """Coefficient alpha of a group's anchor."""
    found = group.anchor_items().values()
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
    at_once = max(16, BATCH_NUMBERS // 2 // counts.shape[1])
    parts = (counts[start : start + at_once].astype(float, copy=False) for start in range(0, len(counts), at_once))
    sums = [(summary.totals(part), part @ np.ones((part.shape[1], 1))) for part in parts]
    totals, n = map(np.concatenate, zip(*sums, strict=True))
    with np.errstate(all="ignore"):
        return summary.view(totals / n, n)
