"""Methods that need whole score distributions (Kolen and Brennan, 2014, chapters 2, 3 and 5)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from equichain.equating.complex_step import real
from equichain.equating.methods.definition import Setting, Stages
from equichain.equating.methods.linear import line
from equichain.equating.methods.ranks import Continuous, Uniform
from equichain.equating.samples.distributions import Margins
from equichain.equating.samples.joints import Joint
from equichain.equating.scales import Array, ScoreScale

Continuize = Callable[[str, Array, ScoreScale, Setting], Continuous]
"""How a named distribution is made continuous."""


def uniform(name: str, probabilities: Array, scale: ScoreScale, setting: Setting) -> Continuous:
    return Uniform(probabilities, scale)


def kernel(name: str, probabilities: Array, scale: ScoreScale, setting: Setting) -> Continuous:
    from equichain.equating.methods.kernel import KERNELS, Kernel

    return Kernel(probabilities, scale, setting.bandwidths[name], KERNELS[setting.kernel])


def bandwidths(way: Callable[..., Stages], new: Any, reference: Any, setting: Setting) -> dict[str, float]:
    """The bandwidth of each distribution that `way`, such as `chained`, makes continuous."""
    from equichain.equating.methods.kernel import KERNELS, choose_bandwidth

    chosen = {}

    def choose(name: str, probabilities: Array, scale: ScoreScale, setting: Setting) -> Continuous:
        chosen[name] = setting.bandwidth or choose_bandwidth(probabilities, scale, KERNELS[setting.kernel])
        return Uniform(probabilities, scale)

    way(choose, new, reference, setting)
    return chosen


def direct(continuize: Continuize, new: Margins, reference: Margins, setting: Setting) -> Stages:
    """The reference score with the same percentile rank."""
    return match(continuize, new.total, reference.total, setting)


def poststratified(continuize: Continuize, new: Joint, reference: Joint, setting: Setting) -> Stages:
    """The same, in the synthetic population."""
    return match(continuize, *_synthetic(new, reference, setting.weight), setting)


def chained(continuize: Continuize, new: Margins, reference: Margins, setting: Setting) -> Stages:
    """To the anchor in the new group, and from there to the reference form in the reference group."""
    rank = continuize("new", new.total, setting.new, setting).rank(setting.x)
    first = continuize("new anchor", new.anchor, setting.anchor, setting)
    second = continuize("reference anchor", reference.anchor, setting.anchor, setting)
    onward = second.rank(first.quantile(rank))
    last = continuize("reference", reference.total, setting.reference, setting)
    return [(first, rank), (second, onward), (last, onward)]


def last_quantile(stages: Callable[[Any, Any, Setting], Stages], new: Any, reference: Any, setting: Setting) -> Array:
    return equivalents(stages(new, reference, setting))


def equivalents(stages: Stages) -> Array:
    distribution, rank = stages[-1]
    return distribution.quantile(rank)


def braun_holland(new: Joint, reference: Joint, setting: Setting) -> Array:
    """The line that matches the synthetic distributions' moments, with divisor n."""
    x, y = _synthetic(new, reference, setting.weight)
    return line(*mean_and_variance(x, setting.new), *mean_and_variance(y, setting.reference), setting)


def match(continuize: Continuize, new: Array, reference: Array, setting: Setting) -> Stages:
    rank = continuize("new", new, setting.new, setting).rank(setting.x)
    return [(continuize("reference", reference, setting.reference, setting), rank)]


def _synthetic(new: Joint, reference: Joint, weight: float) -> tuple[Array, Array]:
    """Each form's distribution in the synthetic population.

    That population has only the anchor scores that both groups earned: at any other, one form's conditional
    distribution is unknown, and leaving it out of that form alone would compare two different populations.
    """
    common = (real(new.anchor) > 1e-100) & (real(reference.anchor) > 1e-100)
    anchor = np.where(common, weight * new.anchor + (1 - weight) * reference.anchor, 0)
    anchor = anchor / anchor.sum(axis=1, keepdims=True)
    x, y = (group.reweighted(anchor / np.where(common, group.anchor, 1)) for group in (new, reference))
    return x, y


def mean_and_variance(probabilities: Array, scale: ScoreScale) -> tuple[Array, Array]:
    mean = probabilities @ scale.points[:, None]
    return mean, (probabilities * (scale.points - mean) ** 2).sum(axis=1, keepdims=True)
