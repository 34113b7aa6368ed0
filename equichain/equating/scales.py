"""Score scales: the raw scores that are possible on a form or an anchor."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class ScoreScale:
    """The possible scores: `min` to `max` in equal steps."""

    min: float
    max: float
    step: float = 1.0

    @cached_property
    def span(self) -> float:
        return self.max - self.min

    @cached_property
    def size(self) -> int:
        return round(self.span / self.step) + 1

    @cached_property
    def points(self) -> Array:
        points = self.min + self.step * np.arange(self.size, dtype=float)
        return points.round(10) if self.min % 1 or self.step % 1 else points

    def index(self, scores: Array) -> Array:
        """The position on the scale of scores that are known to lie on it."""
        steps = scores if (self.min, self.step) == (0, 1) else (scores - self.min) / self.step
        return np.asarray(np.rint(steps).astype(np.intp))


YES_OR_NO = ScoreScale(0, 1)
