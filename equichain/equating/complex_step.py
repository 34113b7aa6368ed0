"""Exact derivatives by complex step: f'(t) = Im f(t + ih) / h.

A method's arrays have one row for each replicate. The rows of a complex array are steps in different
directions from one point, so they share their real part. Methods branch and search on that part only,
and avoid `abs` and `np.var`, which drop the step.
"""

from collections.abc import Callable

import numpy as np

from equichain.equating.scales import Array

STEP = 1e-30


def real(values: Array) -> Array:
    """The part of an array on which to branch."""
    return values.real[:1] if values.dtype.kind == "c" else values


def positive(values: Array) -> Array:
    """The values, or NaN where rounding error alone could have kept them above zero."""
    return np.where(real(values) > 1e-10, values, np.nan)


def jacobian(function: Callable[[Array], Array], point: Array, batch: int) -> Array:
    """The derivatives of `function` at `point`, with a row for each input, taken `batch` at a time."""
    size = point.shape[-1]
    rows = []
    for start in range(0, size, batch):
        steps = np.eye(min(batch, size - start), size, start, dtype=complex)
        steps *= STEP * 1j
        steps += point
        changes = function(steps).imag / STEP
        rows.append(changes if len(changes) == len(steps) else changes.repeat(len(steps), axis=0))
    return np.concatenate(rows)
