"""A shrunk circle-arc: the shrunk line, averaged with the circle-arc through its middle point.

The arc assumes that a difference in difficulty fades toward the ends of the scale, where the line measures a slope
and no bend. Each is wrong in its own way, so their mean is nearer the truth than either.
"""

import numpy as np

from equichain.equating.methods.linear import arc_curvature, arc_height
from equichain.equating.scales import Array
from equichain.equating.shrinkage.lines import LearnedShape

ARC_WEIGHT = 0.5  # when no prior is curved
UNMEASURED_BEND = 0.03  # how far a link's true bend lies from the arc's, in standard deviations of the examinees
GREATEST_CURVATURE = 1.3  # on a scale from 0 to 1. At √2 the arc would stop increasing at one end


def toward_arc(learned: LearnedShape, shape: Array, u: Array) -> Array:
    """What averaging with the arc adds, at scores `u`, to the link whose shift, log slope and bend are `shape`.

    Curved priors measure the bend that the arc only assumes, so its weight falls as they teach more.
    """
    arc = arc_through(learned.examinees.centre, shape[..., :1], u)
    return np.asarray(ARC_WEIGHT * learned.bend_unknown[..., None] * (arc - learned.examinees.equating(shape, u)))


def arc_through(centre: Array, shift: Array, u: Array) -> Array:
    """The arc from (0, 0) to (1, 1) that lies `shift` above the identity at `centre`.

    One that would turn down is bent only as far as it can be, and the rest of the shift moves the whole of it.
    """
    most = np.abs(arc_height(np.array(GREATEST_CURVATURE), centre * (centre - 1)))
    height = np.clip(shift, -most, most)
    with np.errstate(invalid="ignore"):  # a replicate that failed stays NaN
        curvature = arc_curvature(height, centre * (centre - 1))
    return np.asarray(u + arc_height(curvature, u * (u - 1)) + shift - height)
