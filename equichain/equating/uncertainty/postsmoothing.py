"""A postsmoothed link. It is built here because its spline is weighted by the unsmoothed link's standard errors."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from equichain.equating.complex_step import STEP
from equichain.equating.estimates import Estimate
from equichain.equating.methods.definition import Setting
from equichain.equating.methods.estimators import Estimator
from equichain.equating.methods.spline import FEWEST_KNOTS, TAIL, Smoother
from equichain.equating.scales import Array
from equichain.equating.uncertainty.chain_errors import ChainErrors
from equichain.equating.uncertainty.link_fitting import fit_link
from equichain.errors import EquatingError

_USUAL_DISTANCES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 1.5, 2, 3, 5)


@dataclass(frozen=True, eq=False)
class _Postsmoothed(Estimator):
    """A spline gives most weight to the equivalents whose slope is too small by chance, so its errors need secants."""

    through_spline: Callable[[Array], tuple[Array, Array] | None] = field(kw_only=True)

    @cached_property
    def secants(self) -> tuple[Array, Array] | None:
        return self.through_spline(self.curve.table)


def postsmoothed(estimator: Estimator, distance: float) -> Estimator:
    """The mean of the spline through a link, and the inverse of that through the link in the other direction.

    It is refused where it falls, or where the spline to be inverted falls back across a score.
    """
    backward = estimator.reversed()
    at = partial(_through_splines, estimator, backward, _smoother(estimator), _smoother(backward))
    if _rises(smoothed := at(distance)):
        return smoothed
    groups = estimator.new.group, estimator.reference.group
    gaps = [f"{np.count_nonzero(np.trim_zeros(group.frequencies) == 0):,} in {group.name}" for group in groups]
    larger = next((each for each in _USUAL_DISTANCES if each > distance and _rises(at(each))), None)
    raise EquatingError(
        f"with postsmooth = {distance:g} the spline falls somewhere, so a higher score could get a lower equivalent. "
        "It follows the unsmoothed link, which is flat or jumps where few examinees or none earned a total. "
        f"Of the totals between the lowest and the highest earned, nobody earned {' and '.join(gaps)}. "
        + (
            f"It rises with postsmooth = {larger:g}. Use that"
            if larger
            else f"No value up to {_USUAL_DISTANCES[-1]} helps. Remove it"
        )
        + ', or smooth the distributions with presmooth = "aic" in its place.'
    )


def _rises(estimator: Estimator) -> bool:
    try:
        return estimator.curve is not None
    except EquatingError:
        return False


def _through_splines(
    estimator: Estimator, backward: Estimator, there: Smoother, back: Smoother, distance: float
) -> Estimator:
    def convert(new: Any, reference: Any, setting: Setting) -> Array:
        direct = there.spline(estimator.convert(new, reference), distance).at(np.arange(setting.new.size)[None])
        positions = back.spline(backward.convert(reference, new), distance).inverse(setting.x)
        return np.asarray((direct + setting.reference.min + setting.reference.step * positions) / 2)

    def secants(equated: Array) -> tuple[Array, Array] | None:
        """The unsmoothed links' factors, each taken through its spline, and averaged as the splines are."""
        if not (estimator.secants and backward.secants):
            return None
        direct = there.error_factors(estimator.curve.table[None], distance, np.array(estimator.secants))
        inverse = back.error_factors(backward.curve.table[None], distance, np.array(backward.secants[::-1]))
        new, reference = (direct + [np.interp(equated, back.scale.points, each) for each in inverse]) / 2
        return new, reference

    advice = "Its spline may not rise. Change postsmooth, or use presmooth in its place."
    method = replace(estimator.method, convert=convert, stages=None, bandwidths=None, advice=advice)
    return _Postsmoothed(method, estimator.fitted_setting, estimator.new, estimator.reference, through_spline=secants)


def _smoother(estimator: Estimator) -> Smoother:
    setting, groups = estimator.fitted_setting, (estimator.new.group, estimator.reference.group)
    fit = fit_link("unsmoothed", estimator, terms_of=lambda _: ())
    _, ranks = estimator.stages[0]
    inside = np.flatnonzero(ranks.tail[0] >= TAIL)
    if len(inside) < FEWEST_KNOTS:
        raise EquatingError(
            f"the middle 99% of {groups[0].name} spans {len(inside)} scores, and a spline needs {FEWEST_KNOTS}. "
            "Remove postsmooth."
        )
    rows = slice(inside[0], inside[-1] + 1)
    samples = {part.sample.name: part.sample for group in groups for part in group.parts}
    errors = ChainErrors(samples, lambda _: fit, dict[str, Estimate]().__getitem__)
    se = np.sqrt(errors.variance(fit.function, "delta") + _lords_term(estimator))[rows]
    # A score beyond all of the other group's has no sampling error, but is not known any better for that.
    sound = se > 1e-6 * setting.reference.step
    return Smoother.of(setting.new, setting.reference, rows, np.where(sound, se, max(se.max(), setting.reference.step)))


def _lords_term(estimator: Estimator) -> Array | float:
    """What Lord's (1982) variance, by which Kolen weights a link without an anchor, adds to the delta method's.

    It takes a percentile rank for a proportion, whose variance is f / 4N larger at a score with probability f.
    """
    if estimator.new.group.anchor_scales:
        return 0.0
    setting, new = estimator.fitted_setting, estimator.new
    stepped = replace(setting, x=setting.x + 1j * STEP * setting.new.step)
    with np.errstate(all="ignore"):
        slopes = estimator.method.convert(new.observed, estimator.reference.observed, stepped)[0].imag / STEP
        return np.asarray(np.nan_to_num(slopes**2 / (4 * new.group.effective_n * new.observed.total[0]), posinf=0))
