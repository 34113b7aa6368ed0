"""An administration's equating sample, with what its links need to know of their items."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from equichain.equating.samples.anchor_items import AnchorItems
from equichain.equating.samples.patterns import Sample
from equichain.equating.samples.responses import Responses, responses_to
from equichain.schemas.examinee_data import AdministrationSummary, ExamineeData
from equichain.schemas.reading import fold
from equichain.schemas.rules import Ingested
from equichain.schemas.source_spec import SourceSpec


def equating_sample(spec: SourceSpec, ingested: Ingested) -> Sample:
    """The sample of an administration that has passed validation."""
    found = (_anchor_items(ingested, column, kept) for column, kept in spec.anchor_groups)
    sample = with_responses(spec.administration, ingested.examinees, ingested.summary, spec.response_scores)
    return replace(sample, anchor_items=tuple(filter(None, found))) if spec.anchor_groups else sample


def with_responses(name: str, examinees: ExamineeData, summary: AdministrationSummary, scores: Iterable[str]) -> Sample:
    """The included examinees' sample, with response patterns for each of `scores` whose items the data have."""
    itemized = (score for score in scores if score in summary.get("parts", {}) and "item_steps" in summary)
    responses = {
        responses_to(score): included_responses(examinees, summary["item_steps"], summary["parts"][score])
        for score in itemized
    }
    return examinees.sample(name, summary["anchors"], responses)


def included_responses(examinees: ExamineeData, steps: Mapping[str, int], names: Collection[str]) -> Responses:
    """The included examinees' scores on some items, each worth its `steps`. A blank is 0 here, as it is in a total."""
    included = examinees.reason == 0
    scores = {fold(name): np.maximum(examinees.item_scores[name][included], 0) for name in names}
    return Responses.of({fold(name): steps[name] for name in names}, scores)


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
