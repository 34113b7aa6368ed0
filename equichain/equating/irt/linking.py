"""Linking constants, which put a new calibration on the reference scale: θ_reference = A θ_new + B.

They come from the common items (Kolen and Brennan, 2014, section 6.3). Mean-mean has A = mean a_new / mean a_reference,
over items. Mean-sigma has A = sd b_reference / sd b_new, over steps. Both have B = mean b_reference − A mean b_new,
over steps. `curve_matching` has Stocking-Lord and Haebara.
"""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from equichain.equating.complex_step import jacobian
from equichain.equating.irt.curve_matching import CurveMatching
from equichain.equating.irt.item_curves import Derivatives
from equichain.equating.irt.items import Grid, Items
from equichain.equating.scales import Array
from equichain.errors import EquatingError

Linking = Literal["stocking-lord", "haebara", "mean-mean", "mean-sigma", "fixed-anchor"]
BY_MOMENTS = ("mean-mean", "mean-sigma")
"""The linkings that read the items' difficulties. The others read their curves."""


class Constants(NamedTuple):
    """A and B."""

    slope: float
    shift: float


def linking_constants(linking: Linking, new: Items, reference: Items, grid: Grid, *, unit_slope: bool) -> Constants:
    """The constants from the common items, which `new` and `reference` have in the same order.

    `grid` is the reference group. `unit_slope` keeps A = 1, as the Rasch model needs. A fixed-anchor calibration is on
    the reference scale already.
    """
    if linking == "fixed-anchor":
        return Constants(1.0, 0.0)
    _require_defined(linking, new, reference, unit_slope)
    if linking in BY_MOMENTS:
        slope, shift = _from_moments(linking, new, unit_slope, np.concatenate([new.vector, reference.vector])[None])[0]
        return Constants(float(slope), float(shift))
    return _inverse(CurveMatching(new, reference, grid, linking == "stocking-lord", unit_slope).minimum())


def linking_derivatives(linking: Linking, new: Items, reference: Items, grid: Grid, *, unit_slope: bool) -> Derivatives:
    """`linking_constants` with their derivatives."""
    if linking in ("stocking-lord", "haebara"):
        _require_defined(linking, new, reference, unit_slope)
        line, *by_inputs = CurveMatching(new, reference, grid, linking == "stocking-lord", unit_slope).derivatives()
        slope, shift = _inverse(line)
        by_line = -slope * np.array([[slope, shift], [0, 1]])
        return Derivatives(np.array([slope, shift]), *(part @ by_line for part in by_inputs))
    constants = np.array(linking_constants(linking, new, reference, grid, unit_slope=unit_slope))
    both = np.concatenate([new.vector, reference.vector])
    if linking == "fixed-anchor":
        by_both = np.zeros((len(both), 2))
    else:
        by_both = jacobian(partial(_from_moments, linking, new, unit_slope), both, 128)
    by_new, by_reference = np.split(by_both, [len(new.vector)])
    return Derivatives(constants, by_new, by_reference, np.zeros((len(grid.points), 2)))


def _from_moments(linking: Linking, items: Items, unit_slope: bool, vectors: Array) -> Array:
    """A and B for each row of `vectors`, which is the new items' `vector` followed by the reference items'."""
    count, forms = len(items.names), vectors.reshape(len(vectors), 2, -1).swapaxes(0, 1)
    slopes = forms[..., :count]
    difficulties = -forms[..., count:-count] / slopes[..., items.item_of_step]
    means = difficulties.mean(axis=-1)
    if unit_slope:
        slope = np.ones(len(vectors))
    elif linking == "mean-mean":
        slope = slopes[0].mean(axis=-1) / slopes[1].mean(axis=-1)
    else:
        squares = ((difficulties - means[..., None]) ** 2).sum(axis=-1)
        slope = np.sqrt(squares[1] / squares[0])
    return np.stack([slope, means[1] - slope * means[0]], axis=1)


def _inverse(line: Array) -> Constants:
    """The constants, from the line that takes the reference scale to the new one."""
    if not line[0] > 0:
        raise EquatingError(
            "The linking slope A is not positive: the common items' curves match best with the scale of ability "
            "reversed. Check that they are the same items, with the same keys, on both forms."
        )
    return Constants(float(1 / line[0]), float(-line[1] / line[0]))


def _require_defined(linking: Linking, new: Items, reference: Items, unit_slope: bool) -> None:
    if not new.names:
        raise EquatingError(f"There are no common items, and {linking} linking needs some. Add items to the anchor.")
    new.require_same_steps(reference)
    new.require_positive_slopes()
    reference.require_positive_slopes()
    if unit_slope:
        return
    if len(new.names) < 2:
        raise EquatingError(
            f"'{new.names[0]}' is the only common item, and {linking} linking needs at least 2 to estimate the slope "
            'A. Add items to the anchor, or use model = "rasch", which keeps A = 1.'
        )
    if linking == "mean-sigma" and min(new.difficulties.std(), reference.difficulties.std()) < 1e-8:
        raise EquatingError(
            "The common items are all equally difficult in one calibration, and mean-sigma linking needs a spread. "
            'Add easier or harder items to the anchor, or use linking = "stocking-lord".'
        )
