"""Whom the plan leaves out, and which subgroup each examinee is in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from equichain.equating.scales import Array
from equichain.errors import DataError
from equichain.readers.cells import MISSING, Cells, among, distinct, id_texts, label, numbers
from equichain.readers.examinee_records import Records, missing_codes
from equichain.readers.formats import read_sheet
from equichain.readers.identity import ROUNDED_ID, rounded_ids
from equichain.readers.item_lists import FileContents
from equichain.readers.item_scores import item_column
from equichain.readers.near_misses import near_misses, nearly_listed
from equichain.readers.workbooks import HIDDEN
from equichain.schemas.faults import faults_at, refuse
from equichain.schemas.reading import Exclusion, Reading, fold


def first_reason(records: Records, rules: Sequence[Exclusion], reading: Reading, sources: FileContents) -> Array:
    """For each record, the number of the first rule that leaves it out, or 0."""
    reasons = np.zeros(len(records.sheet.rows), np.int32)
    for number, rule in reversed(list(enumerate(rules, 1))):
        if rule.ids:
            reasons[_listed(records, rule.ids, reading, sources)] = number
        elif rule.column:
            reasons[_meets(records, rule, rule.column, reading)] = number
    return reasons


def reason_if_known(records: Records, rules: Sequence[Exclusion], reading: Reading, sources: FileContents) -> Array:
    """As `first_reason`, but a cell on which a rule cannot be judged is no fault."""
    return first_reason(replace(records, faults=[], sheet=replace(records.sheet, faults=[])), rules, reading, sources)


def rules_on(records: Records, column: str, rules: Sequence[Exclusion]) -> tuple[Exclusion, ...]:
    """The rules that test a column, by the plan's name for it or by its header."""
    headers = (column, fold(records.sheet.wanted.get(column, column)))
    return tuple(rule for rule in rules if fold(rule.column or "") in headers)


def subgroup_codes(records: Records, column: str, labels: Sequence[str]) -> Array:
    """For each record, the place of its label among `labels`, from 1, or else 0."""
    cells = column_cells(records, column)
    codes = np.zeros(len(cells))
    for code, group in enumerate(labels, 1):
        codes[among(cells, [group])] = code
    unmatched = not _note_misspellings(records, column, cells, labels) and not codes.any()
    if unmatched and len(set(map(label, distinct(cells)[0])) - MISSING) > 1:
        problem = f"is none of the subgroups {', '.join(labels)}, and nor is any other row. Correct subgroups."
        records.note_fault(~among(cells, MISSING), records.sheet.wanted[column], problem)
    return codes


def _note_misspellings(records: Records, column: str, cells: Cells, values: Sequence[str]) -> bool:
    """Note the cells that seem to mean one of the plan's values, where that value matches nobody."""
    scored = fold(column) in map(fold, records.scores) or item_column(fold(column)) in records.sheet.cells
    found = near_misses(cells, values, coded=not scored) if values and fold(column) != "id" else {}
    for value, near in found.items():
        problem = (
            f"nobody has the plan's value '{value}', but this seems to be another way to write it. Write the value "
            "in the plan as the file does. If they differ in meaning, remove the value for this administration."
        )
        # The rows may be ones that the misspelled value itself leaves out, so they count even if they are not kept.
        faults = faults_at(records.sheet.rows[near], records.sheet.wanted[column], problem)
        records.sheet.faults.extend(fault for fault in faults if fault not in records.sheet.faults)
    return bool(found)


def column_cells(records: Records, column: str) -> Cells:
    """A score, which may be a sum of items, or else a column of the file."""
    for name, scores in records.scores.items():
        if fold(name) == fold(column):
            return scores
    records.sheet.require([column])
    return records.sheet.cells[column]


def _meets(records: Records, rule: Exclusion, column: str, reading: Reading) -> Array:
    cells = column_cells(records, column)
    # A code such as VOID can stand in a score column, where only the cell as typed shows it.
    typed = cells if records.itemized else records.sheet.cells[column]
    met = among(typed, rule.equals) if rule.equals else np.zeros(len(cells), bool)
    _note_misspellings(records, column, typed, rule.equals + rule.other_than)
    if rule.other_than:
        met |= ~among(typed, rule.other_than)
    if rule.blank:
        met |= among(cells, [*MISSING, *missing_codes(reading, column)])
    if rule.above is not None or rule.below is not None:
        codes = missing_codes(reading, column) if isinstance(reading.missing, dict) else ()
        values = numbers(cells, codes, thousands=reading.thousands)
        known = np.isfinite(values)
        if rule.above is not None:
            met |= known & (values > rule.above)
        if rule.below is not None:
            met |= known & (values < rule.below)
        if fold(column) not in map(fold, records.scores):
            problem = f"is no number, so '{rule.reason}' cannot be judged. Fill it in, or add blank = true."
            records.note_fault(~known & ~met, records.sheet.wanted[column], problem)
    return met


def _listed(records: Records, file: str, reading: Reading, sources: FileContents) -> Array:
    """The records whose ids a file lists. Leading zeros, which spreadsheets drop, do not count."""
    records.sheet.require(["id"])
    listing = read_sheet(file, sources[file], {"id": "id", "mapped": reading.columns.get("id", "id")})
    if not listing.cells:
        raise DataError(f"{file}: has no column 'id'. Put that header above the ids.")
    given = next(iter(listing.cells.values()))
    faults = faults_at(listing.rows[rounded_ids(given)], "id", ROUNDED_ID)
    refuse(file, listing.faults + faults + faults_at(np.intersect1d(listing.rows, listing.hidden_rows), "", HIDDEN))
    ids, listed = id_texts(records.sheet.cells["id"]), id_texts(given)
    bare = pc.utf8_ltrim(ids, "0")
    if pc.count_distinct(bare) == pc.count_distinct(ids):
        ids, listed = bare, pc.utf8_ltrim(listed, "0")
    problem = (
        f"is not in {file}, but nearly: an id there differs only in case, punctuation, decimals or a prefix. "
        "Write the ids alike in both files, or take that id off the list."
    )
    records.note_fault(nearly_listed(ids, listed), records.sheet.wanted["id"], problem)
    return np.asarray(pc.is_in(ids, listed))
