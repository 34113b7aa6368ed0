"""The counterbalanced design: two groups take both forms, in opposite orders.

Each group's total is its first sitting, and its second sitting stands where an anchor would. A form's distribution is a
mixture of its two sittings, and any method without an anchor then applies (von Davier, Holland and Thayer, 2004).
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from equichain.equating.methods.definition import Method, Setting
from equichain.equating.samples.distributions import Margins
from equichain.equating.samples.moments import Moments

T = TypeVar("T")


def counterbalanced(method: Method) -> Method:
    """The method for this design, in which `weight` is that of each form's first sitting."""
    if method.reads == "nothing":
        return method
    return replace(
        method,
        convert=_by_form(method.convert),
        stages=method.stages and _by_form(method.stages),
        bandwidths=method.bandwidths and _by_form(method.bandwidths),
        options=("weight", *method.options),
        weighs_sittings=True,
    )


def _by_form(function: Callable[[Any, Any, Setting], T]) -> Callable[[Any, Any, Setting], T]:
    return lambda new, reference, setting: function(
        _mixture(new, reference, setting.weight), _mixture(reference, new, setting.weight), setting
    )


def _mixture(first: Any, second: Any, weight: float) -> Moments | Margins:
    """A form's scores, from the group that took it first and the group that took it second."""
    if isinstance(first, Margins):
        return Margins(weight * first.total + (1 - weight) * second.anchor, first.anchor)
    gap = first.mean - second.anchor_mean
    variance = weight * first.variance + (1 - weight) * (second.anchor_variance + weight * gap * gap)
    moments: Moments = replace(first, mean=first.mean - (1 - weight) * gap, variance=variance)
    return moments
