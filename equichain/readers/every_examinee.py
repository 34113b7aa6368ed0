"""A file's scored records as the `ExamineeData` that is kept of them.

Validation looks only at the included examinees. So whatever is malformed in an excluded one's record is blanked here.
So is the total of anyone who gets no score, such as another form's examinee or one whose sitting was voided.
"""

from collections.abc import Mapping

import numpy as np

from equichain.equating.scales import YES_OR_NO, Array, ScoreScale
from equichain.errors import PlanError
from equichain.readers.cells import MISSING, distinct, label, numbers
from equichain.readers.examinee_records import Records
from equichain.readers.exclusions import reason_if_known, rules_on, subgroup_codes
from equichain.readers.identity import names_another_form
from equichain.readers.item_lists import FileContents
from equichain.readers.layouts import ScoredRecords
from equichain.schemas.examinee_data import BLANK, ExamineeData
from equichain.schemas.rules import MAX_COUNT, nearest, usable_counts, weight_rule, within_total
from equichain.schemas.source_spec import SourceSpec, subgroup_column


def examinee_data(
    spec: SourceSpec, scored: ScoredRecords, by_link: Mapping[str, Array], sources: FileContents
) -> ExamineeData:
    """`by_link` has, for each link with exclusions of its own, the number of the rule that leaves a record out."""
    records, sheet, excluded = scored.records, scored.records.sheet, scored.reason > 0
    columns, scales = dict(records.scores), dict(records.scales)
    items = scored.item_scores.by_name if scored.item_scores else {}
    _refuse_unscored_by_link(spec)
    if np.count_nonzero(excluded):
        on_form = rules_on(records, "form", spec.reading.exclude) if "form" in sheet.cells else ()
        elsewhere = reason_if_known(records, (*spec.other_form_rules, *on_form), spec.reading, sources) > 0
        elsewhere |= names_another_form(spec, sheet)
        columns = _sound_scores(spec, records, excluded, scored.doubtful_scores | elsewhere)
        unscored = [rule for rule in spec.reading.exclude if not rule.scored]
        columns["total"][excluded & (reason_if_known(records, unscored, spec.reading, sources) > 0)] = np.nan
        if (unread := excluded & (scored.doubtful_items | elsewhere)).any():
            items = {name: np.where(unread, BLANK, steps) for name, steps in items.items()}
    for column, reason in by_link.items():
        columns[column], scales[column] = (reason == 0).astype(float), YES_OR_NO
    for name, labels in spec.reading.subgroups.items():
        columns[subgroup_column(name)] = subgroup_codes(records, name, labels)
        scales[subgroup_column(name)] = ScoreScale(0, len(labels))
    sheet.require(spec.sampling, "Correct its header under columns.")
    counts, weights, outside_sample = None, None, excluded
    if records.counted:
        counts = numbers(sheet.cells["count"], (), MAX_COUNT, spec.reading.thousands)
        counts = np.where(excluded, usable_counts(counts), counts)
        outside_sample = excluded | (counts == 0)
    if "weight" in spec.sampling:
        weights = numbers(sheet.cells["weight"], (), MAX_COUNT, spec.reading.thousands)
        weights = np.where(outside_sample & weight_rule("", weights).broken(), np.nan, weights)
    clusters = _cluster_codes(records, outside_sample) if "cluster" in spec.sampling else None
    reasons = tuple(scored.reasons)
    return ExamineeData(sheet.rows, columns, scales, reasons, scored.reason, items, counts, weights, clusters)


def _refuse_unscored_by_link(spec: SourceSpec) -> None:
    for rule in (rule for rules in spec.kept.values() for rule in rules if not rule.scored):
        raise PlanError(
            f"links: the exclusion '{rule.reason}' has scored = false, but a link does not decide who gets a score. "
            f"Move it to [data], or to administrations.{spec.administration}."
        )


def _sound_scores(spec: SourceSpec, records: Records, excluded: Array, doubtful: Array) -> dict[str, Array]:
    """The scores, with NaN for each of an excluded examinee's that is off its scale, and for all if they conflict."""
    for anchor in (score for score in spec.scores if score.internal):
        doubtful = doubtful | within_total(anchor, "", records.scores, records.scales).broken()
    return {
        column: np.where(excluded & (doubtful | (nearest(scores, records.scales[column]) != scores)), np.nan, scores)
        for column, scores in records.scores.items()
    }


def _cluster_codes(records: Records, outside_sample: Array) -> Array:
    """The clusters, numbered in the order of their labels."""
    texts, places = distinct(records.sheet.cells["cluster"])
    labels = [label(text) for text in texts]
    code_of = {name: code for code, name in enumerate(sorted(set(labels) - MISSING))}
    codes: Array = np.array([code_of.get(name, BLANK) for name in labels], np.int32)[places]
    problem = "names no cluster. Fill it in, or leave such rows out with an exclude rule."
    records.note_fault((codes == BLANK) & ~outside_sample, records.sheet.wanted["cluster"], problem)
    return codes
