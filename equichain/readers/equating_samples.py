"""An administration's equating sample, with what its links need to know of their common items."""

from dataclasses import replace

import numpy as np

from equichain.equating.samples.anchor_items import AnchorItems
from equichain.equating.samples.patterns import Sample
from equichain.schemas.reading import fold
from equichain.schemas.rules import Ingested
from equichain.schemas.source_spec import SourceSpec


def equating_sample(spec: SourceSpec, ingested: Ingested) -> Sample:
    """The sample of an administration that has passed validation."""
    found = (_anchor_items(ingested, column, kept) for column, kept in spec.anchor_groups)
    sample = ingested.examinees.sample(spec.administration, ingested.summary["anchors"])
    return replace(sample, anchor_items=tuple(filter(None, found)))


def _anchor_items(ingested: Ingested, column: str, kept: str | None) -> AnchorItems | None:
    """None if the file gives only the anchor's score, or if the link leaves nobody in."""
    examinees, summary = ingested.examinees, ingested.summary
    counts = np.ones(len(examinees.rows)) if examinees.counts is None else examinees.counts
    chosen = (examinees.reason == 0) & (counts > 0) & (examinees.columns[kept] == 1 if kept else True)
    weights = np.ones(chosen.sum()) if examinees.weights is None else examinees.weights[chosen]
    if column not in summary.get("parts", {}) or not weights.any():
        return None
    passages = summary.get("passages", {})
    items = [
        (fold(name), passages.get(name, ""), np.maximum(examinees.item_scores[name][chosen], 0))
        for name in summary["parts"][column]
    ]
    clusters = None if examinees.clusters is None else examinees.clusters[chosen]
    return AnchorItems.of(column, kept, items, examinees.scales["total"].step, counts[chosen], weights, clusters)
