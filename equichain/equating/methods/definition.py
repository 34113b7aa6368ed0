"""What defines an equating method."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from equichain.equating.methods.ranks import Continuous, Rank
from equichain.equating.scales import Array, ScoreScale

Stages = list[tuple[Continuous, Rank]]
"""The distributions that a score passes on its way to the reference form, and its rank in each."""


KernelName = Literal["gaussian", "logistic", "uniform"]


class Reliability(NamedTuple):
    """An anchor's reliability in one group, as `limit` − `error` / the anchor's variance.

    A given one has no `error`. For coefficient alpha, `limit` is k / (k − 1), and `error` is that times the sum of
    the k items' variances. So it follows the anchor's variance, which gives it most of its sampling error.
    """

    limit: float
    error: float = 0.0

    def at(self, variance: Array) -> Array:
        return self.limit - self.error / variance


@dataclass(frozen=True, eq=False)
class Setting:
    """What a method knows besides the two groups."""

    new: ScoreScale
    reference: ScoreScale
    anchor: ScoreScale
    internal: bool
    weight: float
    """The new group's share of the synthetic population."""
    x: Array
    """The scores to convert, as one row."""
    bandwidth: float | None = None
    """The kernel bandwidth that the plan gives, if it gives one."""
    bandwidths: Mapping[str, float] = field(default_factory=dict)
    """Each distribution's bandwidth, as chosen for the observed groups and kept in every replicate."""
    kernel: KernelName = "gaussian"
    reliabilities: tuple[Reliability, ...] = ()
    """The anchor's, in the new group and in the reference group."""


@dataclass(frozen=True)
class Method:
    """`convert(new, reference, setting)` gives the equated scores, with a row for each replicate.

    That one function yields the estimate, its Jacobian, the jackknife and the bootstrap.
    It returns NaN where the method is undefined.
    """

    convert: Callable[[Any, Any, Setting], Array]
    reads: Literal["nothing", "moments", "covariances", "margins", "joint"] = "moments"
    straight: bool = True
    options: tuple[str, ...] = ()
    advice: str = "Check the scores, or use chained-linear."
    """What to do when the method is undefined for the data."""
    stages: Callable[[Any, Any, Setting], Stages] | None = None
    """For a method that matches percentile ranks."""
    bandwidths: Callable[[Any, Any, Setting], Mapping[str, float]] | None = None
    """For a kernel method: chooses `Setting.bandwidths`."""
    line: str | None = field(default=None, kw_only=True)
    """For a circle-arc: the linear method whose line passes through the same middle point."""
    weighs_sittings: bool = field(default=False, kw_only=True)
    """Whether `Setting.weight` is that of each form's first sitting, as in the counterbalanced design."""
