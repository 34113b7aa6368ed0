"""Earlier equatings, from which a shrunk link learns."""

import datetime
from dataclasses import dataclass

import numpy as np

from equichain.equating.samples import Array, ScoreScale


@dataclass(frozen=True, eq=False)
class Prior:
    """An unshrunk equating from its own new form to its own reference form. It may cover part of the scale."""

    name: str
    date: datetime.date
    new: ScoreScale
    reference: ScoreScale
    raw: Array
    equated: Array
    se: Array

    def rescaled(self, x: Array, new: ScoreScale, reference: ScoreScale) -> tuple[Array, Array]:
        """Its values and variances at scores `x` of other forms, matched by percent correct.

        Both are NaN where it has no rows, or no errors.
        """
        own = np.round(self.new.min + (x - new.min) * (self.new.span / new.span), 10)
        equated, se = (np.interp(own, self.raw, column, np.nan, np.nan) for column in (self.equated, self.se))
        ratio = reference.span / self.reference.span
        values = reference.min + (equated - self.reference.min) * ratio
        return np.where(np.isnan(se), np.nan, values), (se * ratio) ** 2
