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


def step_of(values: Array) -> Array | None:
    """The imaginary part, or None if there is none."""
    return values.imag if values.dtype.kind == "c" else None


def stepped(values: Array, *terms: tuple[Array | float, Array | None]) -> Array:
    """Real values with the step that some terms give them. Each is a slope, and the step of what it is the slope in."""
    steps = [slope * step for slope, step in terms if step is not None]
    if not steps:
        return values
    total = sum(steps[1:], steps[0])
    both = np.empty(total.shape, complex)
    both.real, both.imag = values, total
    return both


def positive(values: Array) -> Array:
    """The values, or NaN where rounding error alone could have kept them above zero."""
    if (point := real(values)).size == 1 and point.item() > 1e-10:
        return values
    return np.where(point > 1e-10, values, np.nan)


def along(point: Array, directions: Array, rows: slice, count: int) -> Array:
    """`count` copies of a point, of which `rows` take a step in each of some directions."""
    steps = np.zeros((count, point.shape[-1]), complex)
    steps.real, steps.imag[rows] = point, STEP * directions
    return steps


def jacobian(function: Callable[[Array], Array], point: Array, batch: int) -> Array:
    """The derivatives of `function` at `point`, with a row for each input, taken `batch` at a time."""
    size = point.shape[-1]
    derivatives = None
    for start in range(0, size, batch):
        steps = np.empty((min(batch, size - start), size), complex)
        steps[:] = point
        np.fill_diagonal(steps.imag[:, start:], STEP)
        changes = function(steps).imag
        if derivatives is None:
            derivatives = np.empty((size, *changes.shape[1:]))
        np.divide(changes, STEP, out=derivatives[start : start + batch])
    assert derivatives is not None
    return derivatives
