"""Earlier equatings, from which a shrunk link learns."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from equichain.equating.flags import Flag
from equichain.equating.scales import Array, ScoreScale
from equichain.equating.uncertainty.chain_errors import ChainErrors
from equichain.equating.uncertainty.influences import LinkFit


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

    @classmethod
    def of(cls, fit: LinkFit, date: datetime.date, errors: ChainErrors) -> Self:
        """A fitted link, with its delta-method errors where it has any."""
        se = np.sqrt(errors.variance(fit.function, "delta"))
        se, scale = np.where(fit.flags & Flag.NO_ERROR, np.nan, se), fit.new.scale
        return cls(fit.name, date, scale, fit.reference.scale, scale.points, fit.curve.table, se)

    @cached_property
    def rounding(self) -> float:
        """The unit to which its values were rounded, or 0."""
        units = (unit for unit in (1, 0.5, 0.1, 0.01, 0.001, 1e-4, 1e-5, 1e-6) if _multiples(self.equated, unit))
        return next(units, 0.0)

    def _rescale(self, new: ScoreScale, reference: ScoreScale) -> "Rescaled":
        own = np.round(self.new.min + (new.points - new.min) * (self.new.span / new.span), 10)
        equated, se = (np.interp(own, self.raw, column, np.nan, np.nan) for column in (self.equated, self.se))
        ratio = reference.span / self.reference.span
        values = np.where(np.isnan(se), np.nan, reference.min + (equated - self.reference.min) * ratio)
        return Rescaled(values, (se * ratio) ** 2, bool(np.isfinite(values).any()))

    @cached_property
    def _rescaled(self) -> dict[tuple[float, ...], "Rescaled"]:
        return {}


class Rescaled(NamedTuple):
    """A prior at every score of other forms, matched by percent correct. NaN where it has no rows, or no errors."""

    values: Array
    variances: Array
    has_values: bool


def rescaled(priors: Sequence[Prior], new: ScoreScale, reference: ScoreScale) -> list[Rescaled]:
    """Each prior on other forms' scales. It keeps the result, since every later link asks for it."""
    key = new.min, new.max, new.step, reference.min, reference.max  # far quicker to look up than the scales
    return [
        prior._rescaled.get(key) or prior._rescaled.setdefault(key, prior._rescale(new, reference)) for prior in priors
    ]


def _multiples(values: Array, unit: float) -> bool:
    return bool((np.abs(values / unit - np.rint(values / unit)) < 1e-6).all())
