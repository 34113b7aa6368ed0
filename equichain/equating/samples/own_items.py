"""The score on a form's own items: its total less an internal anchor."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from equichain.equating.scales import Array, ScoreScale
from equichain.errors import EquatingError


@dataclass(frozen=True)
class OwnItems:
    """Converts tables by replicate, score and anchor score. Every pair of own and anchor scores can be earned."""

    totals: int
    anchors: int
    stride: int
    """How many steps of the total one step of the anchor is. It is 0 for an external anchor."""

    @classmethod
    def of(cls, scale: ScoreScale, anchor: ScoreScale, internal: bool) -> Self:
        stride = anchor.step / scale.step * internal
        if abs(stride - round(stride)) > 1e-9:
            raise EquatingError(
                f"the anchor's step ({anchor.step:g}) is no multiple of the form's ({scale.step:g}), so the anchor "
                "cannot be taken out of the total. Correct a step, or say internal = false."
            )
        return cls(scale.size, anchor.size, round(stride))

    @property
    def size(self) -> int:
        return self.totals - self.stride * (self.anchors - 1)

    def from_totals(self, table: Array) -> Array:
        return table[:, *self._cells()] if self.stride else table

    def to_totals(self, table: Array) -> Array:
        if not self.stride:
            return table
        totals = np.zeros((len(table), self.totals, self.anchors), table.dtype)
        totals[:, *self._cells()] = table
        return totals

    def totals_at(self, anchors: Array) -> Array:
        """For a column of anchor scores, the total that goes with each own score."""
        return np.asarray(np.arange(self.size) + self.stride * anchors)

    def _cells(self) -> tuple[Array, Array]:
        anchors = np.arange(self.anchors)
        return self.totals_at(anchors[:, None]).T, anchors
