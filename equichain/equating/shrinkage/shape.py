"""Any equating as three numbers: its shift δ, log slope g and bend b over the examinees.

    e(u) = c + δ + exp(g) (u − c) + b Q(u)

Scores u are parts of their form's range, so that tests of any length compare. c is the examinees' mean, and Q
a quadratic that adds next to nothing to the shift or the slope.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from equichain.equating.scales import Array, ScoreScale
from equichain.equating.shrinkage.priors import Prior, rescaled

UNIT = ScoreScale(0, 1, 0.005)
REACH = 3.0  # standard deviations from the mean, at about which a bend stops growing
LEAST_COVERED = 0.1  # of the examinees, for a table to tell of the shift and slope
MOST_COVERED = 0.8  # and for it to tell of the bend


@dataclass(frozen=True, eq=False)
class BetaPopulation:
    """A beta distribution that stands for the examinees. Fields end in an axis of length 1, after any replicates."""

    centre: Array
    sd: Array

    @classmethod
    def of(cls, centre: Array, sd: Array) -> Self:
        """The nearest such distribution that has one peak."""
        centre = np.clip(centre, 0.02, 0.98)
        edge = np.minimum(centre, 1 - centre)
        return cls(centre, np.clip(sd, UNIT.step, np.sqrt(centre * (1 - centre) * edge / (1 + edge))))

    @property
    def weights(self) -> Array:
        """The distribution on `UNIT`."""
        u = np.clip(UNIT.points, UNIT.step / 4, 1 - UNIT.step / 4)
        logs = (self.centre * self._size - 1) * np.log(u) + ((1 - self.centre) * self._size - 1) * np.log(1 - u)
        density = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return np.asarray(density / density.sum(axis=-1, keepdims=True))

    def quadratic(self, u: Array) -> Array:
        """Q = (z² − skewness × z − 1) / √2, for standard scores z that level off smoothly at ±`REACH`."""
        z = (u - self.centre) / self.sd
        z = z / (1 + ((z * z / REACH**2) ** 2) ** 2) ** 0.125
        return np.asarray((z * z - self._skewness * z - 1) / np.sqrt(2))

    def greatest_bend(self, log_slope: Array) -> Array:
        """The bend at which a tenth of the slope is left where the curve is flattest."""
        return np.asarray(0.9 * np.exp(log_slope) * self.sd * np.sqrt(2) / (2 * REACH + np.abs(self._skewness)))

    def equating(self, shape: Array, u: Array) -> Array:
        """e(u), for δ, g and b along the last axis of `shape`."""
        shift, slope, bend = shape[..., :1], np.exp(shape[..., 1:2]), shape[..., 2:]
        return np.asarray(self.centre + shift + slope * (u - self.centre) + bend * self.quadratic(u))

    def of_line(self, ends: Array) -> tuple[Array, Array]:
        """δ and g of the line with values `ends` (…, 2) at 0 and 1, and their derivatives (…, 2, 2) by those."""
        rise, centre = ends[..., 1:] - ends[..., :1], self.centre + np.zeros_like(ends[..., :1])
        derivatives = np.stack([np.concatenate([1 - centre, centre], axis=-1), [-1, 1] / rise], axis=-2)
        return np.concatenate([ends[..., :1] + (rise - 1) * centre, np.log(rise)], axis=-1), derivatives

    @property
    def _size(self) -> Array:
        return np.asarray(self.centre * (1 - self.centre) / self.sd**2 - 1)

    @property
    def _skewness(self) -> Array:
        return np.asarray(2 * (1 - 2 * self.centre) / (self.sd * (self._size + 2)))


def prior_shapes(priors: Sequence[Prior], examinees: BetaPopulation) -> tuple[Array, Array]:
    """Each prior's δ, g and b (…, m, 3) by least squares over the examinees, and their variances.

    The variances follow from its error nearest the mean, and grow as it covers fewer examinees. What a table
    does not estimate is NaN: a mean link's slope, a linear link's bend, and whatever its rounding could cause.
    """
    tables = rescaled(priors, UNIT, UNIT)
    rounding = np.array([prior.rounding / prior.reference.span for prior in priors])
    departure = np.array([table.values for table in tables]).reshape(-1, UNIT.size) - UNIT.points
    known = ~np.isnan(departure)
    departure[~known] = 0
    w, z, q = examinees.weights, (UNIT.points - examinees.centre) / examinees.sd, examinees.quadratic(UNIT.points)
    covered, sz, szz, sq, sqz, sqq = np.array([w * f for f in (1, z, z * z, q, q * z, q * q)]) @ known.T.astype(float)
    sy, szy, sqy = np.array([w * f for f in (1, z, q)]) @ departure.T
    determinant = covered * szz - sz * sz
    determinant = np.where((covered > LEAST_COVERED) & (determinant > 1e-9), determinant, np.nan)
    shift, tilt = (szz * sy - sz * szy) / determinant, (covered * szy - sz * sy) / determinant
    sqq = np.where(covered > MOST_COVERED, sqq, np.nan)
    bend = (sqy - shift * sq - tilt * sqz) / sqq
    tilt, bend = (np.where(np.abs(each) > rounding / 4 + 1e-9, each, np.nan) for each in (tilt, bend))
    nearest = (w[..., None, :] * known).argmax(axis=-1)
    at_nearest = [table.variances[at] for table, at in zip(tables, nearest.T, strict=True)]
    v = np.array(at_nearest).T.reshape(nearest.shape) + rounding**2 / 12
    slope = np.where(tilt > -examinees.sd, 1 + tilt / examinees.sd, np.nan)
    variances = v * szz / determinant, v * covered / determinant / (examinees.sd * slope) ** 2, v / sqq
    return np.stack([shift, np.log(slope), bend], axis=-1), np.stack(variances, axis=-1)
