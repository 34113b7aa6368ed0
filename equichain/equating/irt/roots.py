"""The roots of many increasing functions at once."""

from collections.abc import Callable

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import EquatingError

LEAST_SLOPE = 1e-100
"""Stands in for a curve's slope where that has underflowed, so that dividing by it is safe."""


def increasing_roots(function: Callable[[Array], tuple[Array, Array]], start: Array) -> Array:
    """Where each value of `function`, which returns values and their derivatives, is 0.

    This is Newton's method with two guards. Until a root is bracketed, a step is at most 2 + 2|x|. After that,
    bisection replaces a step that would leave the bracket, or that is more than half of the step before it.
    """
    x, searching = start, np.ones(len(start), bool)
    low, high, last = np.full((3, len(start)), [[-np.inf], [np.inf], [np.inf]])
    for _ in range(500):
        values, slopes = function(x)
        low, high = np.where(values < 0, x, low), np.where(values > 0, x, high)
        reach = 2 + 2 * np.abs(x)
        step = np.clip(-values / np.maximum(slopes, LEAST_SLOPE), -reach, reach)
        width = high - low
        bisect = np.isfinite(width) & (np.abs(step) > np.minimum(width, last / 2))
        step = np.where(bisect, np.copysign(width / 2, step), step) * searching
        x, last = x + step, np.abs(step)
        # A Newton step leaves an error of about its square.
        searching &= ~(last <= np.where(bisect, 1e-11 * reach, 1e-7))
        if not searching.any():
            return x
    raise EquatingError(
        "No ability gives one of the expected scores that are needed, because an item's slope is all but zero or its "
        "parameters are not finite. Check the items' parameters, and leave such an item unscored."
    )
