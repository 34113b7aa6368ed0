"""Whom the plan leaves out, and which subgroup each examinee is in."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from equichain.equating.samples import Array
from equichain.errors import DataError
from equichain.readers.cells import MISSING, Cells, among, id_texts, numbers
from equichain.readers.formats import read_sheet
from equichain.readers.item_lists import Sources
from equichain.readers.records import Records, missing_codes
from equichain.schemas.faults import refuse
from equichain.schemas.reading import Exclusion, Reading, fold


def first_reason(records: Records, rules: Sequence[Exclusion], reading: Reading, sources: Sources) -> Array:
    """For each record, the number of the first rule that leaves it out, or 0."""
    reasons = np.zeros(len(records.sheet.rows), np.int32)
    for number, rule in reversed(list(enumerate(rules, 1))):
        if rule.ids:
            reasons[_listed(records, rule.ids, reading, sources)] = number
        elif rule.column:
            reasons[_meets(records, rule, rule.column, reading)] = number
    return reasons


def subgroup_codes(records: Records, column: str, labels: Sequence[str]) -> Array:
    cells = column_cells(records, column)
    codes = np.zeros(len(cells))
    for code, label in enumerate(labels, 1):
        codes[among(cells, [label])] = code
    return codes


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
    if rule.other_than:
        met |= ~among(typed, rule.other_than)
    if rule.blank:
        met |= among(cells, [*MISSING, *missing_codes(reading, column)])
    if rule.above is not None or rule.below is not None:
        values = numbers(cells, thousands=reading.thousands)
        known = np.isfinite(values)
        if rule.above is not None:
            met |= known & (values > rule.above)
        if rule.below is not None:
            met |= known & (values < rule.below)
        if fold(column) not in map(fold, records.scores):
            problem = f"is no number, so '{rule.reason}' cannot be judged. Fill it in, or add blank = true."
            records.suspect(~known & ~met, records.sheet.wanted[column], problem)
    return met


def _listed(records: Records, file: str, reading: Reading, sources: Sources) -> Array:
    """The records whose ids a file lists. Leading zeros, which spreadsheets drop, do not count."""
    records.sheet.require(["id"])
    listing = read_sheet(file, sources[file], {"id": "id", "mapped": reading.columns.get("id", "id")})
    if not listing.cells:
        raise DataError(f"{file}: has no column 'id'. Put that header above the ids.")
    refuse(file, listing.faults)
    ids, listed = id_texts(records.sheet.cells["id"]), id_texts(next(iter(listing.cells.values())))
    bare = pc.utf8_ltrim(ids, "0")
    if pc.count_distinct(bare) == pc.count_distinct(ids):
        ids, listed = bare, pc.utf8_ltrim(listed, "0")
    return np.asarray(pc.is_in(ids, listed))
