"""The reported scale: scaling, rounding once, and what a cut decides."""

from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array

FUZZ = 1e-9  # of a rounding unit: a half that floating point left just short still rounds upward
NEAR_BOUNDARY = 1e-6
FAR = 0.25  # of the scale's range: a limit or an override further than this beyond its end is taken for a slip


@dataclass(frozen=True, eq=False)
class Reporting:
    """Scaled scores at some raw scores of the base form, linear between them and beyond them."""

    raw: Array
    scaled: Array
    unit: float = 1.0
    lowest: float | None = None
    highest: float | None = None

    def scale(self, equated: Array) -> tuple[Array, Array]:
        """The unrounded scaled scores, and the scale's slope at each."""
        segment = np.clip(np.searchsorted(self.raw, equated, side="right") - 1, 0, len(self.raw) - 2)
        slope = (np.diff(self.scaled) / np.diff(self.raw))[segment]
        return self.scaled[segment] + slope * (equated - self.raw[segment]), slope

    def report(self, scaled: Array) -> Array:
        """Rounded once, halves upward, and then clamped."""
        rounded = np.round(np.floor(scaled / self.unit + 0.5 + FUZZ) * self.unit, 9)
        reported: Array = np.clip(
            rounded,
            -np.inf if self.lowest is None else self.lowest,
            np.inf if self.highest is None else self.highest,
        )
        return reported

    @property
    def ends(self) -> tuple[float, float]:
        """The lowest and highest score of the scale: its limits, or else what its first and last points report."""
        low, high = self.report(self.scaled[[0, -1]]).tolist()
        reach = FAR * (high - low)
        return (
            low if self.lowest is None or self.lowest < low - reach else self.lowest,
            high if self.highest is None or self.highest > high + reach else self.highest,
        )

    def off_scale(self, reported: Array) -> Array:
        """Where extending the end segments has given a score that the scale does not have."""
        low, high = self.ends
        off: Array = (reported < low) | (reported > high)
        return off

    def near_boundary(self, scaled: Array) -> Array:
        """Where a change in the last digits could change the reported score."""
        margin = NEAR_BOUNDARY * self.unit
        near: Array = self.report(scaled - margin) != self.report(scaled + margin)
        return near


@dataclass(frozen=True)
class Decision:
    """What one cut decides for one administration.

    `raw_cut` is the lowest raw score whose reported score reaches the cut, or None if none does.
    `pass_rate_below` and `pass_rate_above` move it by one raw step. `uncertain` counts the examinees whose
    95% interval holds both a passing and a failing score. All these are of everyone who gets a score, and the last
    two of those left after the administration's exclusions. A decision in store format 1 lacks those two, and its
    others are of that sample.
    """

    administration: str
    form: str
    cut: str
    score: float
    raw_cut: float | None
    equated: float | None
    se: float | None
    scaled_se: float | None
    n: int
    pass_rate: float
    pass_rate_below: float
    pass_rate_above: float
    uncertain: int
    sample_n: int | None = None
    sample_pass_rate: float | None = None

    @property
    def has_exclusions(self) -> bool:
        """Whether some who get a score are not in the equating sample."""
        return self.sample_n not in (None, self.n)
