"""What is kept of an administration: a record for every examinee, and a summary of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NotRequired, TypedDict

import numpy as np

from equichain.equating.samples.patterns import Sample
from equichain.equating.samples.responses import Responses
from equichain.equating.scales import Array, ScoreScale

BLANK = -1
"""An item score or a cluster code that an examinee lacks."""


@dataclass(frozen=True, eq=False)
class ExamineeData:
    """Every examinee of one administration, in the file's order, without ids or answers.

    Each array has an entry for each record. A record is one examinee, or `counts` of them in a frequency table.
    """

    rows: Array
    """The spreadsheet row. In a long export, the examinee's first."""
    columns: Mapping[str, Array]
    """The `total` and the other scores, with NaN for no score. Beside them, `subgroup X` is the place of the examinee's
    label among the plan's, from 1, or else 0; and `kept for L` is 1 unless link L's own exclusions leave them out."""
    scales: Mapping[str, ScoreScale]
    """The possible values of each of `columns`."""
    reasons: tuple[str, ...]
    """The plan's reasons for leaving someone out of equating."""
    reason: Array
    """0 for an examinee who is included, or else the place of the first of `reasons` that applies, from 1."""
    item_scores: Mapping[str, Array] = field(default_factory=dict)
    """By item name, pretest items too: the steps earned above the item's minimum, or `BLANK`."""
    counts: Array | None = None
    weights: Array | None = None
    """The sampling weight of each of the record's examinees. It may be NaN if they are excluded, or number 0."""
    clusters: Array | None = None
    """A number for each unit that was sampled, such as a school. It may be `BLANK` where a weight may be NaN."""

    def where(self, chosen: Array) -> "ExamineeData":
        """The records that a boolean array marks."""
        if chosen.all():
            return self
        arrays: dict[str, Any] = {name: values[chosen] for name, values in self.arrays.items()}
        for name in ("columns", "item_scores"):
            arrays[name] = {column: values[chosen] for column, values in getattr(self, name).items()}
        return replace(self, **arrays)

    @property
    def arrays(self) -> dict[str, Array]:
        """The fields that are one array each, by name, without those that are None."""
        return {name: values for name, values in vars(self).items() if isinstance(values, np.ndarray)}

    @property
    def included(self) -> "ExamineeData":
        """Those whom no exclusion of the administration leaves out, without their item scores."""
        return self._included if self.item_scores or np.count_nonzero(self.reason) else self

    @cached_property
    def _included(self) -> "ExamineeData":
        return replace(self, item_scores={}).where(self.reason == 0)

    def sample(
        self, name: str, anchors: Sequence[str] = (), responses: Mapping[str, Responses] | None = None
    ) -> Sample:
        """The equating sample: the score patterns of those who are included. They must have passed validation.

        It gets a column for each of `responses`, which have a row for each included record.
        """
        own, tables = self.included, {}
        scales, columns = dict(own.scales), dict(own.columns)
        for column, each in (responses or {}).items():
            tables[column], columns[column] = each.distinct()
            scales[column] = tables[column].scale
        sample = Sample.tally(name, scales, columns, own.counts, anchors, weights=own.weights, clusters=own.clusters)
        return replace(sample, responses=tables) if tables else sample


class AdministrationSummary(TypedDict):
    """An administration in a few numbers, as the store's JSON has it. All counts are of examinees, unweighted."""

    layout: str
    rows_read: int
    examinees: int
    """How many are included."""
    frequencies: list[int]
    """Of their totals, at each possible score."""
    scored_frequencies: NotRequired[list[int]]
    """The same for everyone who has a total, excluded or not. Store format 1 lacks this and `reasons`."""
    reasons: NotRequired[list[str]]
    excluded: dict[str, int]
    """How many each reason leaves out."""
    link_excluded: dict[str, dict[str, int]]
    """The same for each link's own exclusions, by its `kept for` column."""
    scales: dict[str, list[float]]
    """Each column's lowest value, highest value and step."""
    headers: dict[str, str]
    """The file's header for each column that was read, other than items."""
    subgroups: dict[str, list[str]]
    anchors: list[str]
    """The plan's anchors on which the file has scores."""
    other_form: int
    """The included rows whose `form` column names a form that the plan lacks."""
    table_end: dict[str, Any] | None
    """For a frequency table in order of score, its last two counts and how many possible scores lie beyond them."""
    cluster_effect: NotRequired[float]
    """With clusters, the design effect of the unweighted mean total."""
    reliability: float | None
    """Coefficient alpha. It and the rest need item scores."""
    items: NotRequired[list[str]]
    """The items that count toward some score, in the order of the item statistics."""
    parts: NotRequired[dict[str, list[str]]]
    """The items that add up to each score."""
    item_steps: NotRequired[dict[str, int]]
    """How many steps each item is worth, pretest items too. Store format 1 lacks this."""
    passages: NotRequired[dict[str, str]]
    """Each item's passage, where the item list gives one. The next two are likewise."""
    positions: NotRequired[dict[str, float]]
    contents: NotRequired[dict[str, str]]


def scored_frequencies(summary: Mapping[str, Any]) -> Array:
    """How many got each total, excluded from equating or not. Store format 1 knows only of those included."""
    return np.array(summary.get("scored_frequencies", summary["frequencies"]))
