"""An administration's data as a link sees them: the pattern counts over the columns that it reads, as a digest.

Keys and publications use these digests, so saving a file again, or reading another column of it, redoes no link.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from equichain.equating.samples.patterns import BLANK, Sample
from equichain.pipeline.digests import digest_of
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.storage.codec import value_digest
from equichain.storage.references import dumps, sha256
from equichain.storage.stored_steps import PENDING, StoredAdministration


def view(data: StoredAdministration, columns: Sequence[str]) -> str | None:
    """The digest over some columns, or None if the data lack one. The usual ones are among the step's facts."""
    if data.pending:
        return cast(str, PENDING)
    if not set(columns) <= set(data.columns):
        return None
    return data.views.get(columns_key(columns)) or pattern_digest(data.sample, columns)


def columns_key(columns: Iterable[str]) -> str:
    return json.dumps(sorted(set(columns)), ensure_ascii=False)


def _anchor_key(column: str, kept: str | None) -> str:
    return columns_key(filter(None, [column, kept]))


def anchor_digests(sample: Sample) -> dict[str, str]:
    """A digest of each link's common items, by their columns. The order of rows moves a sum's last digits only."""
    return {
        _anchor_key(each.column, each.kept): value_digest(
            [each.names, each.passages, *(x.round(9) for x in (each.means, each.with_anchor, each.n * each.sampling))]
        )
        for each in sample.anchor_items
    }


def anchor_view(data: StoredAdministration, link: Link) -> str | None:
    """A digest of a link's common items in an administration, or None if it has scores on none."""
    digests = (data.anchor_digests.get(_anchor_key(link.own(anchor), link.kept)) for anchor in link.anchors)
    return " ".join(filter(None, digests)) or None


def link_reading(plan: Plan, link: Link) -> str:
    """A digest of what a link's columns mean: its anchor's definition, its exclusions and its unscored items."""
    anchors: list[object] = [
        plan.anchors[name].model_dump(mode="json", exclude_defaults=True, exclude={"internal"}) for name in link.anchors
    ]
    own = link.model_dump(mode="json", exclude_defaults=True, include={"exclude", "unscored"})
    return digest_of([link.columns(), *(anchors or [None]), own])


def was_read_for(data: StoredAdministration, plan: Plan, link: Link) -> bool:
    """Whether data have, or once they are read will have, the columns that a link needs."""
    return data.pending or link_reading(plan, link) in data.readings


def pattern_digest(sample: Sample, columns: Sequence[str]) -> str:
    """A digest of the examinees' scores in some columns, and any weights and clusters.

    Publications hold these, so the recipe never changes.
    """
    seen = _without_blanks(sample).select(columns)
    scales = {name: [float(scale.min), float(scale.max), float(scale.step)] for name, scale in seen.scales.items()}
    numbers = np.array([*seen.patterns.values(), seen.counts], dtype="<i8")
    # Only the weights' ratios bear on a link.
    weights = None if seen.weights is None else (seen.weights / seen.weights.max()).astype("<f4")
    design = {"weights": weights, "clusters": seen.clusters}
    rest = (name.encode() + values.astype("<f8").tobytes() for name, values in design.items() if values is not None)
    items = (
        dumps([table.names, table.maxima.tolist()]) + table.hashes.astype("<u8").tobytes()
        for _, table in sorted(seen.responses.items())
    )
    return sha256(dumps(scales) + numbers.tobytes() + b"".join([*rest, *items]))


def _without_blanks(sample: Sample) -> Sample:
    """For a digest, a blank anchor counts as the highest score that the examinee's total allows. No link reads it."""
    patterns = dict(sample.patterns)
    for column, scale in sample.scales.items():
        if (blank := patterns[column] == BLANK).any():
            totals = [name for name in patterns if name.startswith("total for ") and column.endswith(name[5:])]
            total = totals[0] if totals else "total"
            highest = np.minimum(sample.scores(total) - sample.scales[total].min + scale.min, scale.max)
            patterns[column] = np.where(blank, scale.index(highest), patterns[column])
    return replace(sample, patterns=patterns)
