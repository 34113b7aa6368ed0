"""The examinees of an item analysis, and what it needs to know of each item besides its scores."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from equichain.equating.scales import Array
from equichain.schemas.examinee_data import BLANK, ExamineeData

OTHER = "other"
"""The option under which rare answers are counted. All others are in capitals."""


@dataclass(frozen=True)
class ItemDescription:
    """An item's points and key, and how its options did. It is secret test content, and is never stored."""

    name: str
    min: float
    max: float
    key: str
    options: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """Each option's share, and its correlation with the rest of the form. Only a file of answers gives them."""
    answered: tuple[int, float] | None = None
    """With `options`: how many examinees gave an answer, and the weighted share who did not."""


class AnalysedExaminees:
    """Those whom no exclusion leaves out. `parts` names the items that add up to each score.

    Scores are in steps above their minimum. `weights` has each record's count times its sampling weight.
    """

    def __init__(self, examinees: ExamineeData, parts: Mapping[str, Collection[str]]) -> None:
        counts = np.ones(len(examinees.rows)) if examinees.counts is None else examinees.counts.astype(float)
        weights = counts if examinees.weights is None else counts * examinees.weights
        self._examinees, self.chosen = examinees, (examinees.reason == 0) & (weights > 0)
        self.counts, self.weights = self.among(counts), self.among(weights)
        self.scale = examinees.scales["total"]
        self.totals = self.scale.index(self.column("total"))
        self.items = list(examinees.item_scores)
        self.scored, self._used = set(parts.get("total", ())), {item for part in parts.values() for item in part}

    def among(self, values: Array) -> Array:
        """Of an array with an entry for every record of the file, those of these examinees."""
        return values if self.chosen.all() else values[self.chosen]

    def column(self, name: str) -> Array:
        return self.among(self._examinees.columns[name])

    def blank(self, item: str) -> Array:
        return np.asarray(self.among(self._examinees.item_scores[item]) == BLANK)

    def steps(self, item: str) -> Array:
        """An item's scores, with 0 for a blank."""
        return np.maximum(self.among(self._examinees.item_scores[item]), 0).astype(np.intp)

    def rest(self, item: str) -> Array:
        """The totals without this item."""
        return self.totals - self.steps(item) if item in self.scored else self.totals

    def given(self, item: str, blank: Array) -> Array | slice:
        """An index of those who were given an item.

        That is everyone if it counts toward a score. A pretest item is often shown to some only, so there it is those
        who answered.
        """
        return slice(None) if item in self._used or not blank.any() else ~blank
