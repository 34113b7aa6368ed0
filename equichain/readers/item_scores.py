"""Item-level layouts (scored items, a long export, responses) as one matrix, and the scores that it gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equichain.equating.samples import Array, ScoreScale
from equichain.errors import DataError, PlanError
from equichain.readers.cells import MISSING, distinct, first_occurrence, id_texts, label, numbers
from equichain.readers.item_lists import Blueprint, Item
from equichain.readers.records import Records, Suspect, missing_codes
from equichain.readers.sheet import Sheet, check_size
from equichain.schemas.reading import Reading, fold
from equichain.schemas.rules import nearest
from equichain.schemas.spec import SourceSpec

BLANK = -1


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
        for key, answers in _answers(matrix.records, plan):
            _mark(matrix, spec, key, plan.used[key], answers)
        return matrix
    everyone = np.arange(len(sheet.rows))
    for key, item in plan.used.items():
        values = numbers(sheet.cells[item_column(key)], _missing(spec.reading, item))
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
        if len(blank) and blank.all():
            raise DataError(
                f"{spec.source}: nobody has a score on item '{item.name}'. Check that it is form {spec.form}'s "
                "file, or make the item unscored."
            )
        if spec.reading.blank == "refuse":
            problem = 'is blank or missing. Say blank = "zero" to score it as wrong, or blank = "exclude".'
            records.suspect(blank & present, item.name, problem)


def _missing(reading: Reading, item: Item) -> tuple[str, ...]:
    return missing_codes(reading, "items") + missing_codes(reading, item.name)


def _steps(records: Records, spec: SourceSpec, item: Item, values: Array, owners: Array, rows: Array) -> Array:
    scale = ScoreScale(item.min, item.max, spec.scores[0].scale.step)
    points, blank = nearest(values, scale), np.isnan(values)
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
    values = numbers(sheet.cells["score"], missing_codes(spec.reading, "items"))
    groups = np.split(np.argsort(place, kind="stable"), np.cumsum(np.bincount(place, minlength=len(places))))
    for (key, item), at in zip(plan.used.items(), groups, strict=False):
        own = numbers(values[at], missing_codes(spec.reading, item.name))
        matrix.steps[key] = np.full(len(starts), BLANK, np.int16)
        matrix.steps[key][owners[at]] = _steps(records, spec, item, own, owners[at], sheet.rows[at])
        if len(again := at[first_occurrence(owners[at]) != np.arange(len(at))]):
            problem = f"repeats an examinee's score on '{item.name}'. Keep one, or exclude repeaters."
            records.suspects.append(Suspect(owners[again], sheet.rows[again], sheet.wanted["item"], problem))
    return matrix


def _check_split(records: Records, owners: Array, examinee: Array, items: Array) -> None:
    """Records of one id that have no item in common are one sitting, whose other columns disagree."""
    split = np.bincount(owners)[owners] > 1
    if split.any():
        retaken = examinee[first_occurrence(examinee * len(items) + items) != np.arange(len(items))]
        problem = "this examinee's rows differ in a column that the plan reads. Make them agree."
        records.suspect(split & ~np.isin(owners, retaken), "", problem)


def _answers(records: Records, plan: Blueprint) -> Iterator[tuple[str, tuple[list[str], Array]]]:
    """Each item's answers, from a column of its own or from its place in a string."""
    sheet, length = records.sheet, len(plan.form)
    if "responses" not in sheet.cells:
        yield from ((key, distinct(sheet.cells[item_column(key)])) for key in plan.used)
        return
    if unplaced := plan.used.keys() - plan.form.keys():
        raise PlanError(f"items: '{min(unplaced)}' has no place in the responses. List it in the form's items.")
    cells = sheet.cells["responses"]
    strings = id_texts(cells) if isinstance(cells, np.ndarray) else cells
    trimmed = pc.utf8_trim_whitespace(strings)
    strings = pc.if_else(pc.equal(pc.utf8_length(trimmed), length), trimmed, strings)
    fitting = np.asarray(pc.and_(pc.equal(pc.utf8_length(strings), length), pc.string_is_ascii(strings)))
    absent = np.asarray(pc.is_in(pc.utf8_lower(trimmed), pa.array(MISSING))) & ~fitting
    problem = f"does not have one plain character for each of the {length} items. Mark a blank with '.'."
    records.suspect(~fitting & ~absent, sheet.wanted["responses"], problem)
    strings = pc.if_else(fitting, strings, pc.if_else(absent, "." * length, "*" * length))
    letters = np.asarray(strings).astype(f"S{length}")
    grid = letters.view(np.uint8).reshape(-1, length)
    marked = np.zeros(128, bool)
    marked[grid] = True
    marks, codes = [chr(mark) for mark in np.flatnonzero(marked)], (marked.cumsum() - 1).astype(np.uint8)
    for place, key in enumerate(plan.form):
        if key in plan.used:
            yield key, (marks, codes[grid[:, place]])


def _mark(matrix: Matrix, spec: SourceSpec, key: str, item: Item, given: tuple[list[str], Array]) -> None:
    """Score one item's answers. A multiple mark is wrong, and any of several keys is right."""
    if not item.key:
        raise PlanError(f"forms.{spec.form}: item '{item.name}' has no key. Give one, or make it unscored.")
    in_string = "responses" in matrix.records.sheet.cells
    right = set("".join(item.key) if in_string else item.key)
    blank = MISSING | set(map(label, _missing(spec.reading, item)))
    texts, codes = given
    answers, merged = np.unique([label(text) for text in texts], return_inverse=True)
    top = round((item.max - item.min) / spec.scores[0].scale.step)
    worth = [top if answer in right else BLANK if answer in blank else 0 for answer in answers]
    codes = merged.astype(np.min_scalar_type(len(answers)))[codes]
    matrix.steps[key] = np.array(worth, np.int16)[codes]
    rivals = [str(answer) if points == 0 else "" for answer, points in zip(answers, worth, strict=True)]
    matrix.answers[key] = rivals, codes
