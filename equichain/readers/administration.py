"""An administration's file as validated rows, and as a sample."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import YES_OR_NO, Array, ScoreScale
from equichain.readers.cells import numbers
from equichain.readers.counts import table_end
from equichain.readers.examinee_records import Records
from equichain.readers.exclusions import column_cells, first_reason, subgroup_codes
from equichain.readers.identity import form_mismatch, repeated_rows
from equichain.readers.item_lists import FileContents, listed
from equichain.readers.item_scores import item_column
from equichain.readers.item_statistics import item_statistics
from equichain.readers.layouts import ScoredRecords, score_records
from equichain.schemas.faults import refuse
from equichain.schemas.rules import MAX_COUNT, Ingested, nearest, row_rules, whole_file_faults
from equichain.schemas.source_spec import SourceSpec, expected_column, subgroup_column

if TYPE_CHECKING:
    from pandas import DataFrame


def read_sample(spec: SourceSpec, sources: FileContents, frame: "DataFrame | None" = None) -> tuple[Sample, Ingested]:
    """Ingest, check and tally an administration."""
    ingested = ingest(spec, sources, frame)
    check_rows(spec, ingested)
    return to_sample(spec, ingested), ingested


def ingest(spec: SourceSpec, sources: FileContents, frame: "DataFrame | None" = None) -> Ingested:
    """Read an administration's files, given by the names in `spec.files`. `frame` replaces the data file.

    A file that cannot be read at all is refused here. Faults in rows are left for validation to report.
    """
    return ingest_scored(spec, score_records(spec, sources, frame), sources)


def check_rows(spec: SourceSpec, ingested: Ingested) -> None:
    """Apply the row rules directly, and then any expectations of the user's own."""
    faults = whole_file_faults(ingested)
    for rule in row_rules(spec, ingested):
        if (broken := rule.broken()).any():
            faults += rule.explain(broken, ingested.rows["row"])
    refuse(spec.source, faults)
    if spec.reading.expect:
        from equichain.schemas.suites import raise_for, validate

        raise_for(spec, ingested, validate(spec, ingested))


def to_sample(spec: SourceSpec, ingested: Ingested) -> Sample:
    """The score patterns of rows that have passed validation."""
    rows = ingested.rows
    return Sample.tally(spec.administration, ingested.scales, rows, rows.get("count"), ingested.summary["anchors"])


def ingest_scored(spec: SourceSpec, scored: ScoredRecords, sources: FileContents) -> Ingested:
    records, kept = scored.records, scored.reason == 0
    rows, scales = {"row": records.sheet.rows, **records.scores}, dict(records.scales)
    weights = _add_count_or_repeats(spec, records, rows, kept)
    excluded = _by_reason(scored.reasons, scored.reason, weights)
    weights *= kept
    link_excluded = _add_link_columns(spec, records, sources, rows, scales, weights)
    _add_declared_columns(spec, records, rows, scales)
    summary = _summary(spec, records, scales, kept, weights)
    summary |= {"excluded": excluded, "link_excluded": link_excluded, "anchors": _anchors_held(spec, scored, sources)}
    items: dict[str, Array] = {}
    if scored.matrix and scored.blueprint and weights.any():
        items, described = item_statistics(scored.matrix, scored.blueprint, scales["total"].step, weights)
        summary |= described
    return Ingested(rows if kept.all() else {name: values[kept] for name, values in rows.items()}, items, summary)


def _add_count_or_repeats(spec: SourceSpec, records: Records, rows: dict[str, Array], kept: Array) -> Array:
    """Returns the examinees for whom each record stands. A count that breaks a rule stands for none."""
    if records.counted:
        counts = rows["count"] = numbers(records.sheet.cells["count"], (), MAX_COUNT, spec.reading.thousands)
        return np.where((counts >= 0) & (counts <= MAX_COUNT), np.floor(counts), 0)
    if "id" in records.sheet.cells:
        rows["repeats row"] = repeated_rows(records, kept)
    return np.ones(len(kept))


def _summary(
    spec: SourceSpec, records: Records, scales: dict[str, ScoreScale], kept: Array, weights: Array
) -> dict[str, Any]:
    sheet, total = records.sheet, scales["total"]
    frequencies = np.bincount(total.index(nearest(records.scores["total"], total)), weights, total.size)
    other_form = form_mismatch(spec, records, kept)
    faults = sheet.faults + [fault for suspect in records.suspects for fault in suspect.faults(kept)]
    return {
        "layout": records.layout,
        "rows_read": len(kept),
        "examinees": int(frequencies.sum()),
        "frequencies": frequencies.astype(np.int64).tolist(),
        "scales": {column: [scale.min, scale.max, scale.step] for column, scale in sorted(scales.items())},
        "headers": {name: sheet.wanted[name] for name in sheet.cells if not name.startswith(item_column(""))},
        "subgroups": {name: list(labels) for name, labels in spec.reading.subgroups.items()},
        "other_form": other_form,
        "table_end": table_end(records) if records.layout == "frequencies" else None,
        "reliability": None,
        "faults": [asdict(fault) for fault in faults],
    }


def _by_reason(reasons: list[str], reason: Array, weights: Array) -> dict[str, int]:
    counts = dict.fromkeys(reasons, 0)
    for number, name in enumerate(reasons, 1):
        counts[name] += int(weights[reason == number].sum())
    return counts


def _add_link_columns(
    spec: SourceSpec,
    records: Records,
    sources: FileContents,
    rows: dict[str, Array],
    scales: dict[str, ScoreScale],
    weights: Array,
) -> dict[str, dict[str, int]]:
    """Mark whom each link's own exclusions leave in, and count the others by reason."""
    excluded = {}
    for column, rules in spec.kept.items():
        reason = first_reason(records, rules, spec.reading, sources)
        rows[column], scales[column] = (reason == 0).astype(float), YES_OR_NO
        excluded[column] = _by_reason([rule.reason for rule in rules], reason, weights)
    return excluded


def _add_declared_columns(
    spec: SourceSpec, records: Records, rows: dict[str, Array], scales: dict[str, ScoreScale]
) -> None:
    for name, labels in spec.reading.subgroups.items():
        rows[subgroup_column(name)] = subgroup_codes(records, name, labels)
        scales[subgroup_column(name)] = ScoreScale(0, len(labels))
    for expectation in spec.reading.expect:
        for name in expectation.columns:
            values = numbers(column_cells(records, name), thousands=spec.reading.thousands)
            rows[expected_column(name)] = values
            if name not in records.scores:
                problem = "holds text, but expectations work on numbers. Correct it, or remove the expectation."
                records.suspect(np.isinf(values), name, problem)


def _anchors_held(spec: SourceSpec, scored: ScoredRecords, sources: FileContents) -> list[str]:
    held = {score.source for score in spec.scores if score.anchor}
    for name, items in spec.watched_anchors.items():
        form = scored.blueprint.form if scored.blueprint else {}
        if name in scored.records.sheet.cells or (items and listed(items, sources).keys() <= form.keys()):
            held.add(name)
    return sorted(held)
