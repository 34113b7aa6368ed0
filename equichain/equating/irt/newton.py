"""Newton's method for the maximum of a log likelihood or log posterior."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array

MOST_ITERATIONS = 150
_LONGEST_STEP = 2.0
_SLOW = 0.6
"""The information is computed again after a step that is longer than this share of the step before."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A function's value and derivatives at one point."""

    value: float
    gradient: Array
    information: Array | None = None
    """The negative of the second derivatives, if they were asked for."""
    fallback: Array | None = None
    """A positive definite matrix to mix into `information` where that is not positive definite."""


@dataclass(frozen=True, eq=False)
class Maximum:
    converged: bool
    point: Array
    evaluation: Evaluation
    """The last one, which was made within the tolerance of `point`."""
    inverse: Array
    """The inverse of the information."""
    step: Array
    """The last step, which shows what still moves if the search did not converge."""
    iterations: int


def maximize(
    function: Callable[[Array, bool], Evaluation],
    start: Array,
    positive: Array,
    tolerance: float,
    *,
    reuse: bool,
    inverse: Array | None = None,
) -> Maximum:
    """Search until no coordinate's step exceeds `tolerance`. Coordinates marked in `positive` stay above 0.

    `function(point, with_information)` evaluates the function, and a step that lowers it is halved. With `reuse`, the
    inverse information is carried from step to step by the BFGS update for as long as the steps shrink quickly. The
    result's is exact, unless an `inverse` is given to start from, which is for callers who want only the point.
    """
    point, exact, previous = start, inverse is None, np.inf
    current = function(point, exact)
    inverse, definite = _inverted(current) if inverse is None else (inverse, True)
    for iteration in range(1, MOST_ITERATIONS + 1):
        step = inverse @ current.gradient
        length = np.abs(step).max()
        if not np.isfinite(length):
            break
        if length < tolerance and (current.information is not None or not exact):
            return Maximum(definite, point + step, current, inverse, step, iteration)
        refresh = not reuse or length < tolerance or length > _SLOW * previous
        previous = np.inf if refresh else length
        lowest = np.where(positive, point / 5, -np.inf)
        for halvings in range(30):
            trial = np.maximum(point + np.clip(step / 2**halvings, -_LONGEST_STEP, _LONGEST_STEP), lowest)
            found = function(trial, refresh and not halvings)
            if found.value >= current.value - 1e-12 * abs(current.value):
                break
        else:
            break
        if halvings:
            found, previous = function(trial, True), np.inf
        if found.information is None:
            inverse = _updated(inverse, trial - point, current.gradient - found.gradient)
        else:
            inverse, definite = _inverted(found)
        point, current = trial, found
    return Maximum(False, point, current, inverse, step, iteration)


def _inverted(evaluation: Evaluation) -> tuple[Array, bool]:
    """The inverse of the information, made positive definite if need be, and whether it was so already."""
    assert evaluation.information is not None and evaluation.fallback is not None
    for share in (0, 0.01, 0.04, 0.15, 0.4, 1):
        matrix = evaluation.information
        if share:
            matrix = (1 - share) * matrix + share * (evaluation.fallback + 1e-9 * np.eye(len(matrix)))
        try:
            np.linalg.cholesky(matrix)
            return np.linalg.inv(matrix), not share
        except np.linalg.LinAlgError:
            continue
    return np.full_like(matrix, np.nan), False


def _updated(inverse: Array, step: Array, fall: Array) -> Array:
    """The BFGS update, after a `step` that lowered the gradient by `fall` (Nocedal and Wright, 2006, equation 6.17)."""
    curvature = step @ fall
    if curvature <= 0:
        return inverse
    predicted = inverse @ fall
    half = np.outer(step / curvature, step * (1 + fall @ predicted / curvature) / 2 - predicted)
    return np.asarray(inverse + half + half.T)
