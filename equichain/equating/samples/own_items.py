"""The score on a form's own items: its total less an internal anchor."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
        """A view of the cells that can be earned. Each anchor score's are a run of totals."""
        if not self.stride:
            return table
        runs = sliding_window_view(table, self.size, axis=1, writeable=True)[:, :: self.stride]
        return np.asarray(np.einsum("raau->rua", runs))

    def to_totals(self, table: Array) -> Array:
        if not self.stride:
            return table
        totals = np.zeros((len(table), self.totals, self.anchors), table.dtype)
        self.from_totals(totals)[:] = table
        return totals

    def totals_at(self, anchors: Array) -> Array:
        """The total for each own score, in rows, and each of a row of anchor scores."""
        return np.asarray(np.arange(self.size)[:, None] + self.stride * anchors)
