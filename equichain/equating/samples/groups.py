"""A group: the examinees on one side of a link, from one sample or several pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple, Self

import numpy as np

from equichain.equating.samples.anchor_items import AnchorItems
from equichain.equating.samples.patterns import Sample, cell_positions, count_cells
from equichain.equating.samples.units import Units, places_in
from equichain.equating.scales import Array, ScoreScale

FEWEST_WITH_AN_ANCHOR = 5
"""No link with an anchor can be computed from a smaller group."""


class GroupColumns(NamedTuple):
    """The columns of a sample that make a group: its total, any anchor, and any that is 1 for those who are left in."""

    total: str = "total"
    anchor: str | None = None
    kept: str | None = None


@dataclass(frozen=True, eq=False)
class GroupPart:
    """One sample's examinees in a group: its cells in the cross-table of `columns`, at `rows` of the group."""

    sample: Sample
    columns: tuple[str, ...]
    cells: Array
    rows: slice
    units: Units | None
    """None where the cells serve as units: in a simple random sample that is seen through its scores alone."""

    @classmethod
    def of_each(
        cls, samples: Sequence[Sample], columns: tuple[str, ...], kept: str | None
    ) -> tuple[tuple[Self, ...], Array, Array]:
        """Each sample's part of a group, and the examinees and the weight in each of the group's cells."""
        parts: list[Self] = []
        counts, weights = [], []
        for sample in samples:
            # Rows are merged first, so that sums of weights do not depend on columns that the group does not read.
            seen = sample if sample.simple else sample.select(columns)
            size = prod(sample.scales[column].size for column in columns)
            cells, tally = count_cells(seen.cells(columns), seen.left_in(kept), size)
            cells, tally = cells[present := tally > 0], tally[present]
            keyed = len(cells) and not (sample.simple and sample.responses.keys().isdisjoint(columns))
            units = Units.of(seen, columns, kept, match_cells(seen, columns, cells)) if keyed else None
            start = parts[-1].rows.stop if parts else 0
            parts.append(cls(sample, columns, cells, slice(start, start + len(cells)), units))
            counts.append(tally)
            weights.append(units.counts @ units.weights if units else tally)
        return tuple(parts), np.concatenate(counts), np.concatenate(weights)


@dataclass(frozen=True, eq=False)
class Group:
    """Cells of total and anchor score, as positions on their scales. With no anchor, `anchor` is all 0.

    With several anchors, `anchor` numbers the cells of their cross-table.

    `counts` are examinees. `weights` are their sampling weights, scaled in each sample to add up to its examinees,
    so pooled samples count by their sizes.
    """

    name: str
    scale: ScoreScale
    anchor_scales: tuple[ScoreScale, ...]
    total: Array
    anchor: Array
    counts: Array
    weights: Array
    parts: tuple[GroupPart, ...]
    columns: GroupColumns

    @classmethod
    def of(
        cls,
        samples: Sequence[Sample],
        total: str = "total",
        anchor: str | None = None,
        kept: str | None = None,
        further_anchors: Sequence[str] = (),
    ) -> Self:
        """The examinees of `samples` whose column `kept` is 1, seen through a total and an anchor."""
        anchors, scales = [*filter(None, [anchor]), *further_anchors], samples[0].scales
        anchor_scales = tuple(scales[column] for column in anchors)
        shape = [scales[total].size, prod(scale.size for scale in anchor_scales), 2 if kept else 1]
        parts, counts, weights = GroupPart.of_each(samples, (total, *anchors, *filter(None, [kept])), kept)
        totals, cells, _ = cell_positions(np.concatenate([part.cells for part in parts]), shape)
        name, roles = " + ".join(sample.name for sample in samples), GroupColumns(total, anchor, kept)
        return cls(name, scales[total], anchor_scales, totals, cells, counts, weights, parts, roles)

    @property
    def anchor_scale(self) -> ScoreScale | None:
        """That of the first anchor."""
        return self.anchor_scales[0] if self.anchor_scales else None

    def anchor_items(self, which: int = 0) -> dict[str, AnchorItems]:
        """One anchor's items, by sample, in those of its samples that have their scores."""
        wanted, samples = (self.parts[0].columns[1 + which], self.columns.kept), (part.sample for part in self.parts)
        return {one.name: each for one in samples for each in one.anchor_items if (each.column, each.kept) == wanted}

    @property
    def anchor_positions(self) -> tuple[Array, ...]:
        """For each anchor, every cell's position on its scale."""
        return cell_positions(self.anchor, [scale.size for scale in self.anchor_scales]) if self.anchor_scales else ()

    @cached_property
    def n(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def frequencies(self) -> Array:
        return np.bincount(self.total, self.counts, self.scale.size)

    @property
    def weighted_frequencies(self) -> Array:
        return np.bincount(self.total, self.weights, self.scale.size)

    @property
    def simple(self) -> bool:
        return not any(part.units for part in self.parts)

    @cached_property
    def effective_n(self) -> float:
        """Kish's (Σw)² / Σw², the number of equally weighted examinees that would be as precise."""
        if self.simple:
            return self.n
        seen = [part.sample.select(part.columns) for part in self.parts]
        kept = self.columns.kept
        return float(self.n**2 / sum((each.weights_left_in(kept) ** 2 / each.counts).sum() for each in seen))

    def unit_counts(self, part: GroupPart) -> Array:
        """How many sampling units of one of its samples have each key, or are in each cell."""
        return part.units.counts if part.units else self.counts[part.rows]

    @property
    def anchor_size(self) -> int:
        return prod(scale.size for scale in self.anchor_scales)


def match_cells(sample: Sample, columns: Sequence[str], cells: Array) -> Array:
    """For each of the sample's patterns, its row in `cells`, or one past the last row if it has none."""
    if (size := prod(sample.scales[column].size for column in columns)) > 1_000_000:  # too large a table to lay out
        return places_in(cells, sample.cells(columns)) if len(cells) else np.zeros(len(sample.counts), np.intp)
    rows = np.full(size, len(cells), dtype=np.int32)
    rows[cells] = np.arange(len(cells))
    matched: Array = rows[sample.cells(columns)]
    return matched
