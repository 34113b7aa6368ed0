"""Item-level layouts (scored items, a long export, responses) as one matrix, and the scores that it gives."""

from dataclasses import dataclass, field, replace

import numpy as np

from equichain.equating.scales import Array, ScoreScale
from equichain.errors import DataError, PlanError
from equichain.readers.answer_keys import Answered, Marking, answer_label
from equichain.readers.cells import MISSING, distinct, first_occurrence, id_texts, label, numbers
from equichain.readers.examinee_records import Records, Suspect, missing_codes
from equichain.readers.item_lists import Blueprint, Item
from equichain.readers.response_strings import string_answers
from equichain.readers.sheet import Sheet, check_size
from equichain.schemas.reading import Reading, fold
from equichain.schemas.rules import nearest
from equichain.schemas.source_spec import SourceSpec

BLANK = -1
FEW_EXAMINEES = 10  # fewer than this can all omit one item


@dataclass(eq=False)
class Matrix:
    """Each item's score for each record, in steps above the item's minimum, or `BLANK`."""

    records: Records
    steps: dict[str, Array] = field(default_factory=dict)
    answers: dict[str, tuple[list[str], Array]] = field(default_factory=dict)
    """For responses, the answers that occur and each record's position among them."""


def item_column(key: str) -> str:
    """An item's name among a sheet's columns, where it cannot be taken for a total or an anchor."""
    return f"item {key}"


def read_matrix(spec: SourceSpec, sheet: Sheet, layout: str, plan: Blueprint) -> Matrix:
    if layout != "responses" and spec.items and spec.items.rekey:
        raise PlanError(
            f"forms.{spec.form}.rekey: {spec.source} holds scores, not answers, so it cannot be rekeyed. "
            'Give the responses with layout = "responses", or rescore the file and remove rekey.'
        )
    if layout == "long":
        return _long(spec, sheet, plan)
    matrix = Matrix(Records(sheet, layout))
    if layout == "items" or "responses" not in sheet.cells:
        advice = f"Check that it is form {spec.form}'s file, and the form's items."
        if not any(item_column(key) in sheet.cells for key in plan.used):
            advice += " Other layouts need a column 'total', a column 'responses', or 'id', 'item' and 'score'."
        sheet.require(map(item_column, plan.used), advice)
    if layout == "responses":
        _mark(matrix, spec, plan)
        return matrix
    if spec.reading.layout is None:
        _check_not_answers(sheet, plan)
    everyone = np.arange(len(sheet.rows))
    for key, item in plan.used.items():
        values = numbers(sheet.cells[item_column(key)], _missing(spec.reading, item), item.max)
        matrix.steps[key] = _steps(matrix.records, spec, item, values, everyone, sheet.rows)
    return matrix


def add_scores(spec: SourceSpec, matrix: Matrix, plan: Blueprint) -> None:
    """Sum the items. A score is blank where all its items are, or where any is and `blank` is "exclude".

    A part of the total is never blank: the total speaks for it.
    """
    records, step = matrix.records, spec.scores[0].scale.step
    for score in spec.scores:
        if (items := plan.parts.get(score.column)) is None:
            continue
        steps, blanks = np.zeros((2, len(records.sheet.rows)), np.int32)
        for key in items:
            steps += np.maximum(matrix.steps[key], 0)
            blanks += matrix.steps[key] == BLANK
        scale = records.scales[score.column] = plan.scales[score.column]
        blank = blanks == len(items) if spec.reading.blank != "exclude" else blanks > 0
        blank &= score.column == "total" or not items.keys() <= plan.parts["total"].keys()
        records.scores[score.column] = np.where(blank, np.nan, np.round(scale.min + step * steps, 10))
    present = ~np.isnan(records.scores["total"])
    for key, item in plan.used.items():
        blank = matrix.steps[key] == BLANK
        if len(blank) >= FEW_EXAMINEES and blank.all():
            raise DataError(
                f"{spec.source}: nobody has a score on item '{item.name}'. Check that it is form {spec.form}'s "
                "file, or make the item unscored."
            )
        if spec.reading.blank == "refuse":
            problem = 'is blank or missing. Say blank = "zero" to score it as wrong, or blank = "exclude".'
            records.suspect(blank & present, item.name, problem)


def _missing(reading: Reading, item: Item) -> tuple[str, ...]:
    return missing_codes(reading, "items") + missing_codes(reading, item.name)


def _check_not_answers(sheet: Sheet, plan: Blueprint) -> None:
    """Answers to true-or-false items can look just like item scores."""
    keys = {label(key) for item in plan.used.values() for key in item.key}
    if keys & {"0", "false"} and keys <= {"0", "1", "false", "true"}:
        raise DataError(
            f"{sheet.source}: could hold item scores or answers, as the keys are true and false, or 1 and 0. "
            'Say layout = "items" for scores, or layout = "responses" for answers.'
        )


def _steps(records: Records, spec: SourceSpec, item: Item, values: Array, owners: Array, rows: Array) -> Array:
    scale = ScoreScale(item.min, item.max, spec.scores[0].scale.step)
    if ((points := nearest(values, scale)) == values).all():
        return scale.index(points).astype(np.int16)
    blank = np.isnan(values)
    if (wrong := ~blank & (np.abs(points - values) > 1e-5 * scale.step)).any():
        problem = (
            f"is not a score from {item.min:g} to {item.max:g} in steps of {scale.step:g}. Correct it, give the "
            'item its max, declare a missing code, or for answers say layout = "responses".'
        )
        records.suspects.append(Suspect(owners[wrong], rows[wrong], item.name, problem))
    return np.where(blank, BLANK, scale.index(points)).astype(np.int16)


def _long(spec: SourceSpec, sheet: Sheet, plan: Blueprint) -> Matrix:
    """A record is an id with one set of values in the other columns read, such as the attempt."""
    sheet.require(["id", "item", "score"])
    examinee = first = first_occurrence(id_texts(sheet.cells["id"]))
    others = {name: cells for name, cells in sheet.cells.items() if name not in ("item", "score")}
    for name in others.keys() - {"id"}:
        first = first_occurrence(first * len(first) + first_occurrence(others[name]))
    starts = np.flatnonzero(first == np.arange(len(first)))
    owners = np.searchsorted(starts, first)
    check_size(sheet.source, len(starts), len(plan.used))
    matrix = Matrix(records := Records(replace(sheet, cells=others).take(starts), "long"))
    texts, codes = distinct(sheet.cells["item"])
    places = {key: place for place, key in enumerate(plan.used)}
    place = np.array([places.get(fold(text), len(places)) for text in texts], np.int16)[codes]
    _check_split(records, examinee[starts], examinee, codes)
    values = numbers(
        sheet.cells["score"], missing_codes(spec.reading, "items"), max(item.max for item in plan.used.values())
    )
    groups = np.split(np.argsort(place, kind="stable"), np.cumsum(np.bincount(place, minlength=len(places))))
    for (key, item), at in zip(plan.used.items(), groups, strict=False):
        own = numbers(values[at], missing_codes(spec.reading, item.name))
        matrix.steps[key] = np.full(len(starts), BLANK, np.int16)
        matrix.steps[key][owners[at]] = _steps(records, spec, item, own, owners[at], sheet.rows[at])
        if len(again := at[first_occurrence(owners[at]) != np.arange(len(at))]):
            problem = f"repeats an examinee's score on '{item.name}'. Keep one, or exclude repeaters."
            records.suspects.append(Suspect(owners[again], sheet.rows[again], sheet.wanted["item"], problem))
    if spec.reading.blank != "refuse" and len(starts):
        lacking = np.bincount(owners[place < len(places)], minlength=len(starts)) < len(places)
        listed = np.array([fold(text) in places or fold(text) in plan.form for text in texts])
        _check_names(records, sheet, owners, lacking, np.where(listed[codes], -1, codes))
        _check_end(records, sheet, owners, lacking, place, len(places))
    return matrix


def _check_names(records: Records, sheet: Sheet, owners: Array, lacking: Array, unlisted: Array) -> None:
    """An item that the form lacks may be one of its own, misnamed, unless somebody has it beside all of those.

    `lacking` marks the records without a row for each item. `unlisted` numbers such names, and is -1 in other rows.
    """
    at = np.flatnonzero(unlisted >= 0)
    if len(at := at[~np.isin(unlisted[at], unlisted[at[~lacking[owners[at]]]])]):
        problem = (
            "names an item that the form lacks, where one of the form's has no row. Correct the name, or list the "
            "item in the form's items and unscored."
        )
        records.suspects.append(Suspect(owners[at], sheet.rows[at], sheet.wanted["item"], problem))


def _check_end(records: Records, sheet: Sheet, owners: Array, lacking: Array, place: Array, items: int) -> None:
    """An export that lacks only the rows that would come last, by examinee or by item, was cut short."""
    short = np.flatnonzero(lacking)
    if not len(short) or len(lacking) < 2 * FEW_EXAMINEES or short[0] != len(lacking) - len(short):
        return
    by_examinee = len(short) == 1 and owners[-1] == short[0]
    by_item = owners[-1] == short[0] - 1 and (place < items).sum() == len(lacking) * items - len(short)
    if by_examinee or by_item:
        problem = (
            "lacks an item's row, as only the last examinees do, so the export looks cut short. Export it again, or "
            "give an omitted item a row with a blank score."
        )
        records.suspect(lacking, "", problem)


def _check_split(records: Records, owners: Array, examinee: Array, items: Array) -> None:
    """Records of one id that have no item in common are one sitting, whose other columns disagree."""
    split = np.bincount(owners)[owners] > 1
    if split.any():
        retaken = examinee[first_occurrence(examinee * len(items) + items) != np.arange(len(items))]
        problem = "this examinee's rows differ in a column that the plan reads. Make them agree."
        records.suspect(split & ~np.isin(owners, retaken), "", problem)


def _mark(matrix: Matrix, spec: SourceSpec, plan: Blueprint) -> None:
    """Score each item's answers, from a column of its own or from its place in a string."""
    sheet, used = matrix.records.sheet, plan.used
    in_string = "responses" in sheet.cells
    columns = ((key, distinct(sheet.cells[item_column(key)])) for key in used)
    answered, answers = {}, {}
    for key, (texts, codes) in string_answers(matrix.records, plan) if in_string else columns:
        item = used[key]
        if not item.key:
            raise PlanError(f"forms.{spec.form}: item '{item.name}' has no key. Give one, or make it unscored.")
        counts = zip(texts, np.bincount(codes, minlength=len(texts)).tolist(), strict=True)
        missing = set(map(label, _missing(spec.reading, item)))
        answered[key] = Answered(item.name, item.key, {text: count for text, count in counts if count}, missing)
        answers[key] = texts, codes.astype(np.min_scalar_type(len(texts)), copy=False)
    marking = Marking(spec.source, answered.values(), in_string)
    for key, item in used.items():
        (texts, codes), right = answers.pop(key), marking.right(answered[key])
        top = round((item.max - item.min) / spec.scores[0].scale.step)
        blank = MISSING | set(answered[key].missing_codes)
        worth = np.array([top if text in right else BLANK if label(text) in blank else 0 for text in texts], np.int16)
        matrix.steps[key] = worth[codes]
        wrong = [answer_label(text) if points == 0 else "" for text, points in zip(texts, worth, strict=True)]
        rivals, merged = np.unique(np.array(wrong, object), return_inverse=True)
        matrix.answers[key] = rivals.tolist(), merged.astype(codes.dtype)[codes]
