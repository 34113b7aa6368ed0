"""Newton's method for the maximum of a log likelihood or log posterior."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array

MOST_ITERATIONS = 150
_LONGEST_STEP = 2.0
_SHORT_STEP = 0.3
_MOST_REUSES = 15
_SHARES = (0, 0.005, 0.03, 0.12, 0.4, 1)
"""The shares of `Evaluation.fallback` that may be mixed into the information, by level of damping."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A function's value and derivatives at one point."""

    value: float
    gradient: Array
    information: Array | None = None
    """The negative of the second derivatives, if they were asked for."""
    fallback: Array | None = None
    """A positive definite matrix to mix into `information` where that gives no good step."""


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
    damping: int = 0,
    inverse: Array | None = None,
) -> Maximum:
    """Search until no coordinate's step exceeds `tolerance`. Coordinates marked in `positive` stay above 0.

    `function(point, with_information)` evaluates the function. A step that lowers it is halved, and raises the level of
    `damping`, as in Levenberg and Marquardt's method. With `reuse`, the BFGS update carries the inverse information
    over short steps. The result's is exact, unless an `inverse` is given to start from: that is for callers who want
    only the point, and it is carried over long steps too.
    """
    point, exact, reuses = start, inverse is None, 0
    current = function(point, exact)
    if inverse is None:
        inverse, damping = _inverted(current, damping)
    for iteration in range(1, MOST_ITERATIONS + 1):
        step = inverse @ current.gradient
        length = np.abs(step).max()
        if not np.isfinite(length):
            break
        if length < tolerance and not damping and (current.information is not None or not exact):
            return Maximum(True, point + step, current, inverse, step, iteration)
        stale = reuses >= _MOST_REUSES or (exact and not (reuse and tolerance < length < _SHORT_STEP))
        lowest = np.where(positive, point / 5, -np.inf)
        for halvings in range(30):
            trial = np.maximum(point + np.clip(step / 2**halvings, -_LONGEST_STEP, _LONGEST_STEP), lowest)
            found = function(trial, (stale or damping > 0) and not halvings)
            if found.value >= current.value - 1e-12 * abs(current.value):
                break
            if current.information is not None and damping + 1 < len(_SHARES):
                inverse, damping = _inverted(current, damping + 1)
                step = inverse @ current.gradient
        else:
            break
        if found.information is None and (damping or halvings > 2):
            found = function(trial, True)
        if found.information is None:
            inverse, reuses = _updated(inverse, trial - point, current.gradient - found.gradient), reuses + 1
        else:
            lower = 0 if length < _SHORT_STEP and not halvings else max(damping - 1, 0)
            (inverse, damping), reuses = _inverted(found, lower), 0
        point, current = trial, found
    return Maximum(False, point, current, inverse, step, iteration)


def _inverted(evaluation: Evaluation, least: int) -> tuple[Array, int]:
    """The inverse information at the lowest damping from `least` that makes it positive definite, and that damping."""
    assert evaluation.information is not None and evaluation.fallback is not None
    for damping in range(least, len(_SHARES)):
        matrix, share = evaluation.information, _SHARES[damping]
        if share:
            matrix = (1 - share) * matrix + share * (evaluation.fallback + 1e-9 * np.eye(len(matrix)))
        try:
            np.linalg.cholesky(matrix)
            return np.linalg.inv(matrix), damping
        except np.linalg.LinAlgError:
            continue
    return np.full_like(matrix, np.nan), damping


def _updated(inverse: Array, step: Array, fall: Array) -> Array:
    """The BFGS update, after a `step` that lowered the gradient by `fall` (Nocedal and Wright, 2006, equation 6.17)."""
    curvature = step @ fall
    if curvature <= 0:
        return inverse
    predicted = inverse @ fall
    half = np.outer(step / curvature, step * (1 + fall @ predicted / curvature) / 2 - predicted)
    return np.asarray(inverse + half + half.T)
