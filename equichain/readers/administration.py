"""Reading an administration's files into a record for each examinee, checking those, and taking the equating sample."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np

from equichain.equating.samples.design_effects import design_effect
from equichain.equating.samples.groups import Group
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array
from equichain.readers.cells import numbers
from equichain.readers.counts import table_end
from equichain.readers.equating_samples import equating_sample
from equichain.readers.every_examinee import examinee_data
from equichain.readers.examinee_records import Records
from equichain.readers.exclusions import column_cells, first_reason
from equichain.readers.identity import first_rows, form_mismatch
from equichain.readers.item_descriptions import describe_items
from equichain.readers.item_lists import FileContents, listed
from equichain.readers.item_scores import item_column
from equichain.readers.item_statistics import item_statistics
from equichain.readers.layouts import ScoredRecords, score_records
from equichain.schemas.analysed_examinees import AnalysedExaminees, ItemDescription
from equichain.schemas.examinee_data import AdministrationSummary, ExamineeData
from equichain.schemas.faults import refuse
from equichain.schemas.rules import Ingested, nearest, row_faults, usable_counts
from equichain.schemas.source_spec import SourceSpec

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class IngestedItems(Ingested):
    """An item-level file as `read_sample` gives it. A run, which stores what it reads, never has the descriptions."""

    descriptions: Sequence[ItemDescription]


def item_descriptions(ingested: Ingested) -> Sequence[ItemDescription]:
    """Each item's key and options. A file of totals has none."""
    return ingested.descriptions if isinstance(ingested, IngestedItems) else ()


def read_sample(spec: SourceSpec, sources: FileContents, frame: "DataFrame | None" = None) -> tuple[Sample, Ingested]:
    """Ingest and check an administration, and take its equating sample."""
    scored = score_records(spec, sources, frame)
    check_rows(spec, ingested := ingest_scored(spec, scored, sources))
    if scored.item_scores:
        analysed = AnalysedExaminees(ingested.examinees, ingested.summary["parts"])
        parts = {field.name: getattr(ingested, field.name) for field in fields(ingested)}
        ingested = IngestedItems(**parts, descriptions=describe_items(scored.item_scores, analysed))
    return equating_sample(spec, ingested), ingested


def ingest(spec: SourceSpec, sources: FileContents, frame: "DataFrame | None" = None) -> Ingested:
    """Read an administration's files, given by the names in `spec.files`. `frame` replaces the data file.

    A file that cannot be read at all is refused here. Faults in rows are left for validation to report.
    """
    return ingest_scored(spec, score_records(spec, sources, frame), sources)


def check_rows(spec: SourceSpec, ingested: Ingested) -> None:
    """Refuse rows that break a rule. Only expectations of the user's own need Great Expectations here."""
    refuse(spec.source, row_faults(spec, ingested))
    if spec.reading.expect:
        from equichain.schemas.suites import raise_for, validate

        raise_for(spec, ingested, validate(spec, ingested))


def ingest_scored(spec: SourceSpec, scored: ScoredRecords, sources: FileContents) -> Ingested:
    """The rest of `ingest`, once the records have their scores and their reasons for exclusion."""
    records, sheet, kept = scored.records, scored.records.sheet, scored.reason == 0
    ids = first_rows(records, kept) if "id" in sheet.cells and not records.counted else None
    by_link = {column: first_reason(records, rules, spec.reading, sources) for column, rules in spec.kept.items()}
    examinees = examinee_data(spec, scored, by_link, sources)
    expected = {name: _numeric(spec, records, name)[kept] for one in spec.reading.expect for name in one.columns}
    counts = np.ones(len(kept), bool) if examinees.counts is None else usable_counts(examinees.counts)
    included = counts if (everyone := kept.all()) else counts * kept
    frequencies = _frequencies(examinees, included)
    with_total = frequencies if everyone else _frequencies(examinees, counts * ~np.isnan(examinees.columns["total"]))
    summary = AdministrationSummary(
        layout=records.layout,
        rows_read=len(kept),
        examinees=sum(frequencies),
        frequencies=frequencies,
        scored_frequencies=with_total,
        reasons=scored.reasons,
        excluded=_by_reason(scored.reasons, scored.reason, counts),
        link_excluded={
            column: _by_reason([rule.reason for rule in spec.kept[column]], reason, included)
            for column, reason in by_link.items()
        },
        scales={column: [scale.min, scale.max, scale.step] for column, scale in sorted(examinees.scales.items())},
        headers={name: sheet.wanted[name] for name in sheet.cells if not name.startswith(item_column(""))},
        subgroups={name: list(labels) for name, labels in spec.reading.subgroups.items()},
        anchors=_anchors_held(spec, scored, sources),
        other_form=form_mismatch(spec, records, kept),
        table_end=table_end(records) if records.layout == "frequencies" else None,
        reliability=None,
    )
    if examinees.clusters is not None:
        summary["cluster_effect"] = _cluster_effect(examinees, examinees.clusters, included)
    items: dict[str, Array] = {}
    if scored.item_scores and (scoring := scored.item_scores.scoring) and included.any():
        items, summary["reliability"] = item_statistics(scored.item_scores, included)
        summary["items"] = [item.name for item in scoring.used.values()]
        summary["parts"] = {column: [item.name for item in part.values()] for column, part in scoring.parts.items()}
        listed_items = (scoring.used | scoring.pretest).values()
        summary["item_steps"] = {item.name: scoring.scale(item).size - 1 for item in listed_items}
        used = [item for part in scoring.parts.values() for item in part.values()]
        if passages := {item.name: item.passage for item in used if item.passage}:
            summary["passages"] = passages
        if positions := {item.name: item.position for item in used if item.position is not None}:
            summary["positions"] = positions
        if contents := {item.name: item.content for item in used if item.content}:
            summary["contents"] = contents
    faults = sheet.faults + [fault for noted in records.faults for fault in noted.among(kept)]
    return Ingested(examinees, items, summary, faults, ids if ids is None or everyone else ids[kept], expected)


def _frequencies(examinees: ExamineeData, counts: Array) -> list[int]:
    scale = examinees.scales["total"]
    positions = scale.index(nearest(examinees.columns["total"], scale))
    weights = None if counts.dtype == bool and np.count_nonzero(counts) == len(counts) else counts
    frequencies: list[int] = np.bincount(positions, weights, scale.size).astype(np.int64, copy=False).tolist()
    return frequencies


def _cluster_effect(examinees: ExamineeData, clusters: Array, counts: Array) -> float:
    """Rows are not yet validated, so a total is taken as the nearest on the scale, and a blank cluster is left out."""
    scale, chosen = examinees.scales["total"], (counts > 0) & (clusters >= 0)
    if not chosen.any():
        return 1.0
    totals = {"total": nearest(examinees.columns["total"][chosen], scale)}
    sample = Sample.tally("", {"total": scale}, totals, counts[chosen].astype(np.int64), clusters=clusters[chosen])
    group = Group.of([sample])
    return round(design_effect(group, scale.points[group.total]), 9)


def _by_reason(reasons: list[str], reason: Array, counts: Array) -> dict[str, int]:
    """How many examinees each reason leaves out. Several rules may give the same one."""
    excluded = dict.fromkeys(reasons, 0)
    for number, name in enumerate(reasons, 1):
        excluded[name] += int(counts[reason == number].sum())
    return excluded


def _numeric(spec: SourceSpec, records: Records, name: str) -> Array:
    """A column that one of the user's expectations names."""
    values = numbers(column_cells(records, name), thousands=spec.reading.thousands)
    if name not in records.scores:
        problem = "holds text, but expectations work on numbers. Correct it, or remove the expectation."
        records.note_fault(np.isinf(values), name, problem)
    return values


def _anchors_held(spec: SourceSpec, scored: ScoredRecords, sources: FileContents) -> list[str]:
    held = {score.source for score in spec.scores if score.anchor}
    form = scored.item_scores.scoring.form if scored.item_scores else {}
    for name, items in spec.watched_anchors.items():
        if name in scored.records.sheet.cells or (items and listed(items, sources).keys() <= form.keys()):
            held.add(name)
    return sorted(held)
