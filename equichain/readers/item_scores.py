"""Item-level layouts (scored items, a long export, responses) as item scores, and the sums of those."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from equichain.equating.scales import Array
from equichain.errors import DataError, PlanError
from equichain.readers.answer_codes import OPTION_LETTERS, check_unkeyed, options_are_numbered, stated_as_points
from equichain.readers.answer_keys import ItemAnswers, Marking, answer_label
from equichain.readers.booklets import beside_string, placed_in_string
from equichain.readers.cells import (
    MISSING,
    Cells,
    among,
    distinct,
    first_occurrence,
    id_texts,
    is_number,
    item_numbers,
    label,
    numbers,
)
from equichain.readers.examinee_records import RecordFault, Records, missing_codes
from equichain.readers.item_lists import Item, ItemScoring
from equichain.readers.response_strings import string_answers
from equichain.readers.sheet import Sheet, check_size
from equichain.readers.small_codes import looked_up, tally
from equichain.schemas.examinee_data import BLANK
from equichain.schemas.reading import Reading, fold
from equichain.schemas.rules import nearest, unrounded
from equichain.schemas.source_spec import SourceSpec

FEW_EXAMINEES = 10  # fewer than this can all omit one item


@dataclass(eq=False)
class ItemScores:
    """Each item's score for each record, in steps above the item's minimum, or `BLANK`."""

    records: Records
    scoring: ItemScoring
    steps: dict[str, Array] = field(default_factory=dict)
    answers: dict[str, tuple[list[str], Array]] = field(default_factory=dict)
    """For responses, each item's wrong answers, with "" for all others, and each record's place among them."""
    responses: dict[str, tuple[list[str], Array]] = field(default_factory=dict)
    """The same for all answers, with "" for a blank. It has pretest items too, even those without a key."""

    @property
    def by_name(self) -> dict[str, Array]:
        items = self.scoring.form | self.scoring.used
        return {item.name: self.steps[key] for key, item in items.items() if key in self.steps}


def item_column(key: str) -> str:
    """An item's name among a sheet's columns, where it cannot be taken for a total or an anchor."""
    return f"item {key}"


def read_item_scores(
    spec: SourceSpec, sheet: Sheet, layout: str, scoring: ItemScoring, pretest: Mapping[str, Cells]
) -> ItemScores:
    """`pretest` has the file's columns of pretest items. Those count toward no score, so they never refuse a file."""
    if layout == "items" and spec.reading.layout is None and _holds_answers(sheet, scoring):
        layout = "responses"
    if layout != "responses" and spec.items and spec.items.rekey:
        raise PlanError(
            f"forms.{spec.form}.rekey: {spec.source} holds scores, not answers, so it cannot be rekeyed. "
            'Give the responses with layout = "responses", or rescore the file and remove rekey.'
        )
    if layout == "long":
        return _long(spec, sheet, scoring)
    item_scores = ItemScores(Records(sheet, layout), scoring)
    if layout == "items" or "responses" not in sheet.cells:
        advice = f"Check that it is form {spec.form}'s file, and the form's items."
        if not any(item_column(key) in sheet.cells for key in scoring.used):
            advice += " Other layouts need a column 'total', a column 'responses', or 'id', 'item' and 'score'."
        sheet.require(map(item_column, scoring.used), advice)
    if layout == "responses":
        _mark(item_scores, spec, pretest)
        return item_scores
    if spec.reading.layout is None:
        _check_not_answers(sheet, scoring)
    everyone = np.arange(len(sheet.rows))
    for key, cells in ({key: sheet.cells[item_column(key)] for key in scoring.used} | dict(pretest)).items():
        item = scoring.used.get(key) or scoring.pretest[key]
        _add_item(item_scores, key, item_numbers(cells, _missing(spec.reading, item), item.max), everyone, sheet.rows)
    return item_scores


def add_scores(spec: SourceSpec, item_scores: ItemScores) -> None:
    """Sum the items. A score is blank where all its items are, or where any is and `blank` is "exclude".

    A part of the total is never blank: the total speaks for it.
    """
    records, scoring, step = item_scores.records, item_scores.scoring, spec.scores[0].scale.step
    for score in spec.scores:
        if (items := scoring.parts.get(score.column)) is None:
            continue
        steps, blanks = np.zeros((2, len(records.sheet.rows)), np.int16)
        for key in items:
            steps += np.maximum(item_scores.steps[key], 0)
            blanks += item_scores.steps[key] == BLANK
        scale = records.scales[score.column] = scoring.scales[score.column]
        blank = blanks == len(items) if spec.reading.blank != "exclude" else blanks > 0
        blank &= score.column == "total" or not items.keys() <= scoring.parts["total"].keys()
        records.scores[score.column] = np.where(blank, np.nan, np.round(scale.min + float(step) * steps, 10))
    present = ~np.isnan(records.scores["total"])
    for key, item in scoring.used.items():
        blank = item_scores.steps[key] == BLANK
        if len(blank) >= FEW_EXAMINEES and blank.all():
            raise DataError(
                f"{spec.source}: nobody has a score on item '{item.name}'. Check that it is form {spec.form}'s "
                "file, or make the item unscored."
            )
        if spec.reading.blank == "refuse":
            problem = 'is blank or missing. Say blank = "zero" to score it as wrong, or blank = "exclude".'
            records.note_fault(blank & present, item.name, problem)


def _missing(reading: Reading, item: Item) -> tuple[str, ...]:
    return missing_codes(reading, "items") + missing_codes(reading, item.name)


def _holds_answers(sheet: Sheet, scoring: ItemScoring) -> bool:
    """Whether one of the first items' columns has that item's key, where no item score could be written so."""
    lettered = ((key, item) for key, item in scoring.used.items() if not all(map(is_number, item.key)))
    keyed = ((sheet.cells.get(item_column(key)), item.key) for key, item in islice(lettered, 5))
    return any(
        cells is not None and not is_number(key) and label(key) not in ("true", "false") and among(cells, [key]).any()
        for cells, keys in keyed
        for key in keys
    )


def _check_not_answers(sheet: Sheet, scoring: ItemScoring) -> None:
    """Answers to true-or-false items can look just like item scores."""
    keys = {label(key) for item in scoring.used.values() for key in item.key}
    if keys & {"0", "false"} and keys <= {"0", "1", "false", "true"}:
        raise DataError(
            f"{sheet.source}: could hold item scores or answers, as the keys are true and false, or 1 and 0. "
            'Say layout = "items" for scores, or layout = "responses" for answers.'
        )
    _check_not_truth_answers(sheet.source, (sheet.cells[item_column(key)] for key in scoring.used), scoring)


def _check_not_truth_answers(source: str, columns: Iterable[Cells], scoring: ItemScoring) -> None:
    """TRUE and FALSE may be answers where the keys are of two kinds at most, such as T and F."""
    keys = {label(key) for item in scoring.used.values() for key in item.key}
    if 0 < len(keys) <= 2 and any(among(cells, ["true", "false"]).any() for cells in columns):
        raise DataError(
            f"{source}: TRUE and FALSE could be item scores or answers. For scores, take the keys out of the item "
            'list. For answers in a column for each item, say layout = "responses" and key them as TRUE or FALSE.'
        )


def _add_item(item_scores: ItemScores, key: str, values: Array, owners: Array, rows: Array) -> None:
    """Put one item's `values` in the records `owners`. An impossible score is a fault, or in a pretest item a blank."""
    records, scoring = item_scores.records, item_scores.scoring
    item = scoring.used.get(key) or scoring.pretest[key]
    scale = scoring.scale(item)
    steps = scale.index(points := nearest(values, scale))
    if not (points == values).all():
        wrong = (unrounded(values, scale) != points) & ~np.isnan(values)
        steps[np.isnan(values) | (wrong & (key in scoring.pretest))] = BLANK
        if wrong.any() and key in scoring.used:
            for_answers = "give it a key" if records.layout == "responses" else 'say layout = "responses"'
            problem = (
                f"is not a score from {item.min:g} to {item.max:g} in steps of {scale.step:g}. Correct it, give the "
                f"item its max, declare a missing code, or for answers {for_answers}."
            )
            records.faults.append(RecordFault(owners[wrong], rows[wrong], item.name, problem))
    item_scores.steps[key] = np.full(len(records.sheet.rows), BLANK, np.min_scalar_type(-scale.size))
    item_scores.steps[key][owners] = steps


def _long(spec: SourceSpec, sheet: Sheet, scoring: ItemScoring) -> ItemScores:
    """A record is an id with one set of values in the other columns read, such as the attempt."""
    sheet.require(["id", "item", "score"])
    examinee = first = first_occurrence(id_texts(sheet.cells["id"]))
    others = {name: cells for name, cells in sheet.cells.items() if name not in ("item", "score")}
    for name in others.keys() - {"id"}:
        first = first_occurrence(first * len(first) + first_occurrence(others[name]))
    starts = np.flatnonzero(first == np.arange(len(first)))
    owners = np.searchsorted(starts, first)
    check_size(sheet.source, len(starts), len(scoring.used))
    item_scores = ItemScores(records := Records(replace(sheet, cells=others).take(starts), "long"), scoring)
    texts, codes = distinct(sheet.cells["item"])
    places = {key: place for place, key in enumerate(scoring.used)}
    place = np.array([places.get(fold(text), len(places)) for text in texts], np.int16)[codes]
    _check_split(records, examinee[starts], examinee, codes)
    if spec.reading.layout is None:
        _check_not_truth_answers(sheet.source, [sheet.cells["score"]], scoring)
    values = item_numbers(
        sheet.cells["score"], missing_codes(spec.reading, "items"), max(item.max for item in scoring.used.values())
    )
    groups = np.split(np.argsort(place, kind="stable"), np.cumsum(np.bincount(place, minlength=len(places))))
    for (key, item), at in zip(scoring.used.items(), groups, strict=False):
        own = numbers(values[at], missing_codes(spec.reading, item.name))
        _add_item(item_scores, key, own, owners[at], sheet.rows[at])
        if len(again := at[first_occurrence(owners[at]) != np.arange(len(at))]):
            problem = f"repeats an examinee's score on '{item.name}'. Keep one, or exclude repeaters."
            records.faults.append(RecordFault(owners[again], sheet.rows[again], sheet.wanted["item"], problem))
    for key, item in scoring.pretest.items():
        if len(at := np.flatnonzero(np.array([fold(text) == key for text in texts], bool)[codes])):
            own = numbers(values[at], missing_codes(spec.reading, item.name))
            once = np.bincount(owners[at])[owners[at]] == 1
            _add_item(item_scores, key, own[once], owners[at[once]], sheet.rows[at[once]])
    if spec.reading.blank != "refuse" and len(starts):
        lacking = np.bincount(owners[place < len(places)], minlength=len(starts)) < len(places)
        listed = np.array([fold(text) in places or fold(text) in scoring.form for text in texts])
        _check_names(records, sheet, owners, lacking, np.where(listed[codes], -1, codes))
        _check_end(records, owners, lacking, place, len(places))
    return item_scores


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
        records.faults.append(RecordFault(owners[at], sheet.rows[at], sheet.wanted["item"], problem))


def _check_end(records: Records, owners: Array, lacking: Array, place: Array, items: int) -> None:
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
        records.note_fault(lacking, "", problem)


def _check_split(records: Records, owners: Array, examinee: Array, items: Array) -> None:
    """Records of one id that have no item in common are one sitting, whose other columns disagree."""
    split = np.bincount(owners)[owners] > 1
    if split.any():
        retaken = examinee[first_occurrence(examinee * len(items) + items) != np.arange(len(items))]
        problem = "this examinee's rows differ in a column that the plan reads. Make them agree."
        records.note_fault(split & ~np.isin(owners, retaken), "", problem)


def _mark(item_scores: ItemScores, spec: SourceSpec, pretest: Mapping[str, Cells]) -> None:
    """Score each item's answers, from a column of its own or from its place in a string.

    An item without a key, such as an essay, has its score there.
    """
    sheet, scoring = item_scores.records.sheet, item_scores.scoring
    in_string, items = "responses" in sheet.cells, scoring.used | scoring.pretest
    cells = {key: sheet.cells[item_column(key)] for key in scoring.used if item_column(key) in sheet.cells}
    cells |= pretest
    from_string: Iterable[tuple[str, tuple[list[str], Array]]] = ()
    if in_string:
        cells = {key: cells[key] for key in beside_string(scoring, sheet.cells["responses"], cells)}
        rest = scoring.without(cells)
        from_string = string_answers(item_scores.records, placed_in_string(rest, sheet.cells["responses"]))
    answered, answers = {}, {}
    for key, (texts, codes) in chain(from_string, ((key, distinct(column)) for key, column in cells.items())):
        item = items[key]
        counts = zip(texts, tally(codes, len(texts)), strict=True)
        missing = set(map(label, _missing(spec.reading, item)))
        answered[key] = ItemAnswers(item.name, item.key, {text: count for text, count in counts if count}, missing)
        answers[key] = texts, codes.astype(np.min_scalar_type(len(texts)), copy=False)
    as_points = [key for key, one in answered.items() if stated_as_points(one) or (not one.key and key in scoring.used)]
    keyed = [key for key in scoring.used if key not in as_points]
    numbered = bool(keyed) and options_are_numbered(spec.source, [answered[key] for key in keyed])
    for key in as_points:
        if not items[key].key and not (keyed or in_string):
            raise PlanError(
                f"forms.{spec.form}: item '{items[key].name}' has no key, and nor has any other. Give the keys, or "
                'for item scores say layout = "items".'
            )
        if not items[key].key:
            check_unkeyed(spec.form, items[key], answered[key], [items[other] for other in keyed], numbered)
        texts, codes = answers.pop(key)
        values = numbers(pa.array(texts, pa.string()), _missing(spec.reading, items[key]), items[key].max)
        _add_item(item_scores, key, values[codes], np.arange(len(codes)), sheet.rows)
    for key, (texts, codes) in answers.items() if numbered else ():
        answered[key], texts = _lettered(answered[key], texts)
        answers[key] = texts, codes
    marking = Marking(spec.source, [answered[key] for key in keyed], in_string)
    right = {key: marking.right(answered[key]) for key in keyed}
    for key in (key for key in answers if key in scoring.pretest and items[key].key):
        with suppress(DataError):  # A pretest item whose key does not fit its answers gets no scores.
            right[key] = marking.right(answered[key])
    for key, (texts, codes) in answers.items():
        blank, credited = MISSING | set(answered[key].missing_codes), right.get(key, set())
        scale = scoring.scale(items[key])
        worth = [scale.size - 1 if text in credited else BLANK if label(text) in blank else 0 for text in texts]
        labels = ["" if points == BLANK else answer_label(text) for text, points in zip(texts, worth, strict=True)]
        item_scores.responses[key] = labels, codes
        if key not in right:
            continue
        item_scores.steps[key] = looked_up(np.array(worth, np.min_scalar_type(-scale.size)), codes)
        if key in scoring.used:
            wrong = [answer if points == 0 else "" for answer, points in zip(labels, worth, strict=True)]
            distractors, merged = np.unique(np.array(wrong, object), return_inverse=True)
            item_scores.answers[key] = distractors.tolist(), looked_up(merged.astype(codes.dtype), codes)


def _lettered(item: ItemAnswers, texts: list[str]) -> tuple[ItemAnswers, list[str]]:
    """An item's answers and their distinct texts, with each option's number as its letter."""
    letters = {text: OPTION_LETTERS.get(item.labels[text], text) for text in item.given}
    counts = Counter[str]()
    for text, count in item.counts.items():
        counts[letters.get(text, text)] += count
    return replace(item, counts=counts), [letters.get(text, text) for text in texts]
