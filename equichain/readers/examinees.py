"""A file of examinees to be scored. This is the only reader that hands ids on.

The plan's exclusions say who is left out of equating. Only those with `scored = false` take a score away.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import DataError, PlanError, suggest
from equichain.readers.administration import check_rows, ingest_scored
from equichain.readers.cells import id_texts, is_empty
from equichain.readers.examinee_records import Records, score_column
from equichain.readers.exclusions import first_reason, reason_if_known, rules_on
from equichain.readers.form_columns import reading_of_new_file
from equichain.readers.identity import first_rows, naming
from equichain.readers.item_lists import FileContents, ItemSet
from equichain.readers.item_scores import ItemScores
from equichain.readers.layouts import ScoredRecords, score_records
from equichain.readers.source_files import (
    form_items,
    forms_sharing,
    merged_reading,
    other_form_rules,
    source_files,
    unknown_names,
)
from equichain.schemas.faults import faults_at, refuse
from equichain.schemas.plan import Plan
from equichain.schemas.reading import Exclusion, Expectation, fold
from equichain.schemas.rules import Ingested
from equichain.schemas.source_spec import Score, SourceSpec

_OF_SINGLE_ROWS = ("expect_column_values_", "expect_column_value_lengths_", "expect_column_pair_", "expect_multi")


@dataclass(frozen=True, eq=False)
class RawScores:
    """Every examinee in the file, in its order."""

    ids: Any
    """As Arrow text, with leading zeros. None if the file has no id column."""
    rows: Array
    """The spreadsheet row; in a long export, the examinee's first."""
    totals: Array
    """NaN for those who get no score: by `scored = false`, or as excluded with no total on this form."""
    reasons: list[str]
    """The plan's reasons for leaving someone out of equating, after an empty string for those who are left in."""
    reason: Array
    """Each examinee's place in `reasons`."""


@dataclass(frozen=True, eq=False)
class FileToScore(RawScores):
    """A file that has been read and checked."""

    spec: SourceSpec
    """How its ids and totals were read. `read_totals` reads them again by this."""
    key: ItemSet
    """The form's items as they were scored. It is empty for a file of totals."""
    ingested: Ingested
    """The score distribution and item statistics of those who get a score."""
    equated: Ingested
    """The score distribution and item statistics of those whom the plan would leave in the equating."""
    item_scores: ItemScores | None
    anchors: tuple[str, ...]
    """The plan's anchors on which the file has scores."""


def read_examinees(
    plan: Plan,
    form: str,
    name: str,
    content: bytes,
    folder: Path,
    administration: str | None = None,
    stored: Mapping[str, bytes] | None = None,
) -> FileToScore:
    """Read and check a file as the plan would, with an administration's own reading keys if one is named.

    `stored` has the content of any file that the plan names and that is not in its folder, such as a published key.
    """
    spec = _spec(plan, form, name, content, administration)
    sources = source_files(spec, folder, {name: content, **(stored or {})})
    own = [administration] if administration else plan.administrations_of[form]
    sharing = {each: found for each in own if (found := other_form_rules(plan, each))}
    # Exclusions that are given as a link's have their columns read, but leave nobody out.
    rules, unexcluded = spec.reading.exclude, spec.reading.model_copy(update={"exclude": ()})
    as_read = spec.model_copy(update={"reading": unexcluded, "kept": {"": rules, **sharing}})
    read = score_records(as_read, sources, None)
    records = read.records
    if records.counted:
        raise DataError(f"{name}: is a frequency table. Give a file with a row for each examinee.")
    withheld = _withheld(spec, records, sources)
    rules = tuple(rule for rule in rules if _can_be_judged(rule, records))
    reason = reason_if_known(records, rules, spec.reading, sources)
    reason = np.where((reason == 0) & (read.reason > 0), len(rules) + read.reason, reason)
    places = [0, *(place for place, rule in enumerate(rules, 1) if not rule.scored)]
    reason = np.where(withheld > 0, np.take(places, withheld), reason)  # The output says why there is no score.
    unscored = _without_a_score(plan, spec, records, rules, reason > 0, withheld > 0, sources)
    unscored |= _of_another_booklet(spec, records, sharing, bool(administration), sources)
    anchors = _add_anchors(plan, spec, records)
    spec = spec.model_copy(update={"scores": (*spec.scores, *(each for each in anchors.values() if each))})
    reasons = [*(rule.reason for rule in rules), *read.reasons]
    ingested = _checked(
        spec, replace(read, reasons=reasons, reason=reason * unscored), reason > 0, withheld > 0, sources
    )
    equated = _check_expectations(spec, replace(read, reasons=reasons, reason=reason), sources) or ingested
    return FileToScore(
        ids=_ids(records),
        rows=records.sheet.rows,
        totals=np.where(unscored, np.nan, records.scores["total"]),
        reasons=["", *reasons],
        reason=reason,
        spec=as_read,
        key=read.item_scores.scoring.form if read.item_scores else {},
        ingested=ingested,
        equated=equated,
        item_scores=read.item_scores,
        anchors=tuple(anchors),
    )


def read_totals(spec: SourceSpec, sources: FileContents) -> tuple[Any, Array, Array]:
    """The ids, rows and totals of a file that was checked when it was first scored."""
    records = score_records(spec, sources, None).records
    return _ids(records), records.sheet.rows, records.scores["total"]


def _ids(records: Records) -> Any:
    return id_texts(records.sheet.cells["id"]) if "id" in records.sheet.cells else None


def _spec(plan: Plan, form: str, name: str, content: bytes, administration: str | None) -> SourceSpec:
    plan.require_form(form)
    if administration is not None and administration not in (known := plan.administrations_of[form]):
        raise PlanError(f"Form {form} has no administration '{administration}'. {suggest(administration, known)}")
    reading = merged_reading(plan, administration) if administration else reading_of_new_file(plan, form, name, content)
    reading = reading.model_copy(update={"subgroups": {}})
    return SourceSpec(
        administration=administration or form,
        form=form,
        printed=plan.printed(form),
        file=name,
        reading=reading,
        scores=(Score(column="total", source="total", scale=plan.forms[form].scale),),
        items=form_items(plan, form, reading),
        shared_with=forms_sharing(plan, administration) if administration else (),
        watched_anchors=dict.fromkeys(plan.anchors),
        **unknown_names(plan, reading),
    )


def _can_be_judged(rule: Exclusion, records: Records) -> bool:
    """A file to be scored need not have the columns that only equating uses, such as the attempt."""
    return (rule.column or "id") in records.sheet.cells or fold(rule.column or "") == "total"


def _withheld(spec: SourceSpec, records: Records, sources: FileContents) -> Array:
    """For each record, the first that it meets of the exclusions with `scored = false`, counted from 1, or else 0."""
    rules = [rule for rule in spec.reading.exclude if not rule.scored]
    for rule in (rule for rule in rules if not _can_be_judged(rule, records)):
        advice = f"It tells who gets no score, as '{rule.reason}'. Export the file with that column."
        records.sheet.require([rule.column or "id"], advice)
    return first_reason(records, rules, spec.reading, sources)


def _without_a_score(
    plan: Plan,
    spec: SourceSpec,
    records: Records,
    rules: tuple[Exclusion, ...],
    excluded: Array,
    withheld: Array,
    sources: FileContents,
) -> Array:
    """The `withheld` rows, and excluded ones that have no total on this form. Any other row must be sound."""

    def excluded_by(column: str, rules: tuple[Exclusion, ...] = rules) -> Array:
        return reason_if_known(records, rules_on(records, column, rules), spec.reading, sources) > 0

    totals, scale = records.scores["total"], plan.forms[spec.form].scale
    unscored: Array = withheld | (excluded & np.isnan(totals))
    if excluded.any():
        # A total between two of the scale's points is a slip and no code, unless an exclusion names that very value.
        named = excluded_by("total", tuple(rule for rule in rules if rule.equals or rule.blank))
        beyond = excluded_by("total") & ((totals < scale.min) | (totals > scale.max))
        unscored |= beyond | (named & ~np.isin(totals, scale.points))
    unscored[records.not_examinees] = excluded[records.not_examinees]
    if "form" in records.sheet.cells:
        another = _another_form(plan, spec, records, rules)
        problem = (
            f"does not name form {spec.printed}. Score each form's examinees apart, or say what this form is called "
            f'there: exclude = [{{ reason = "other forms", column = "form", other_than = "{spec.printed}" }}].'
        )
        for name in (name for name in plan.administrations_of[spec.form] if forms_sharing(plan, name)):
            if not spec.shared_with:
                problem = f"does not name form {spec.printed}. Add --administration {name} to score its rows alone."
        set_apart = excluded_by("form")
        wrong = another & ~set_apart & ~unscored
        refuse(spec.source, faults_at(records.sheet.rows[wrong], records.sheet.wanted["form"], problem))
        unscored = unscored | set_apart
    return unscored


def _of_another_booklet(
    spec: SourceSpec, records: Records, sharing: dict[str, tuple[Exclusion, ...]], named: bool, sources: FileContents
) -> Array:
    """In a file that two forms share, the other form's rows. They are faults unless an administration was `named`.

    `sharing` has each of this form's administrations that shares a file, with its exclusions of the other form's rows.
    """
    sharing = {name: rules for name, rules in sharing.items() if all(_can_be_judged(rule, records) for rule in rules)}
    others = np.full(len(records.sheet.rows), bool(sharing))
    for rules in sharing.values():
        others &= reason_if_known(records, rules, spec.reading, sources) > 0
    if others.any() and not named:
        name, (rule, *_) = next(iter(sharing.items()))
        problem = (
            f"is not how {name} marks form {spec.form}. Add --administration {name} to score that form's rows alone "
            f"or, if all these examinees took form {spec.form}, rename the column."
        )
        refuse(spec.source, faults_at(records.sheet.rows[others], records.sheet.wanted[rule.column or ""], problem))
    return others


def _another_form(plan: Plan, spec: SourceSpec, records: Records, rules: tuple[Exclusion, ...]) -> Array:
    """The rows whose form column does not name this form, by its name or by a code that an exclusion keeps."""
    cells = records.sheet.cells["form"]
    codes = [code for rule in rules_on(records, "form", rules) for code in rule.other_than]
    own = naming(cells, [spec.printed]) | (naming(cells, codes) & ~naming(cells, plan.forms))
    return np.asarray(~own & ~is_empty(cells).all())


def _add_anchors(plan: Plan, spec: SourceSpec, records: Records) -> dict[str, Score | None]:
    """Each anchor on which the file has scores and, if the form's links use it, how to check it. It may be blank."""
    own = {
        anchor
        for name in plan.administrations_of[spec.form]
        for link in plan.links_using[name]
        for anchor in link.anchors
    }
    found: dict[str, Score | None] = {}
    for name in (name for name in plan.anchors if name in records.sheet.cells):
        anchor = plan.anchors[name]
        scores = score_column(records.sheet, name, anchor.scale, spec.reading)
        if name in own and not records.itemized:
            records.scores[name], records.scales[name] = scores, anchor.scale
            found[name] = Score(
                column=name, source=name, scale=anchor.scale, anchor=True, internal=anchor.internal, needed_by=()
            )
        elif np.isfinite(scores).any():
            found[name] = None
    return found


def _checked(
    spec: SourceSpec, scored: ScoredRecords, excluded: Array, withheld: Array, sources: FileContents
) -> Ingested:
    """Apply the row rules of a run to everyone who gets a score. Only an excluded repeater may share an id."""
    spec = _expecting(spec, ())
    ingested = ingest_scored(spec, scored, sources)
    if excluded.any() and ingested.ids is not None and (ingested.ids != ingested.examinees.included.rows).any():
        ingested = replace(ingested, ids=first_rows(scored.records, ~excluded)[scored.reason == 0])
    no_total = np.isnan(scored.records.scores["total"]) | withheld
    if not (len(excluded) and scored.reason.all() and no_total.all()) or ingested.faults:
        check_rows(spec, ingested)
    return ingested


def _check_expectations(spec: SourceSpec, scored: ScoredRecords, sources: FileContents) -> Ingested | None:
    """Apply the user's expectations of single rows to those who are not excluded. Returns those, unless that is all.

    Expectations of a whole administration, such as of its mean or its size, do not apply to a file that is scored.
    """
    columns = {*map(fold, scored.records.sheet.cells), "total"}
    expected = tuple(
        each
        for each in spec.reading.expect
        if each.type.startswith(_OF_SINGLE_ROWS) and columns.issuperset(map(fold, each.columns))
    )
    if scored.reason.all() or not (expected or scored.reason.any()):
        return None
    ingested = ingest_scored(spec := _expecting(spec, expected), scored, sources)
    if expected:
        check_rows(spec, ingested)
    return ingested


def _expecting(spec: SourceSpec, expect: tuple[Expectation, ...]) -> SourceSpec:
    return spec.model_copy(update={"reading": spec.reading.model_copy(update={"expect": expect})})
