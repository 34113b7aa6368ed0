"""In a file of several booklets, the rows that are marked as one booklet's and hold another's items."""

from collections.abc import Callable

import numpy as np

from equichain.readers.cells import numbers
from equichain.readers.examinee_records import missing_codes
from equichain.readers.exclusions import reason_if_known
from equichain.readers.item_lists import FileContents
from equichain.readers.item_scores import ItemScores
from equichain.readers.sheet import OPTIONAL, Sheet
from equichain.schemas.examinee_data import BLANK
from equichain.schemas.reading import fold
from equichain.schemas.source_spec import SourceSpec

_FEWEST_MISPLACED = 4


def note_other_booklets(
    spec: SourceSpec, item_scores: ItemScores, read: Callable[[dict[str, str]], Sheet], sources: FileContents
) -> None:
    """Note a fault in each record that leaves several of its own items blank, and has answers to another booklet's.

    `read` gives any columns of the whole file. Another booklet's columns are those that are nearly all blank in this
    one's rows, and far less so in the others.
    """
    records = item_scores.records
    if not (spec.shared_with or spec.other_form_rules) or records.layout == "long":
        return
    blanks = sum((item_scores.steps[key] == BLANK).astype(np.int32) for key in item_scores.scoring.used)
    own = reason_if_known(records, spec.other_form_rules, spec.reading, sources) == 0
    if not (suspect := own & (blanks >= _FEWEST_MISPLACED)).any():
        return
    sheet, known = records.sheet, {"", *map(fold, records.sheet.wanted.values())}
    spare = {OPTIONAL + header: header for header in sheet.header if fold(header) not in known}
    whole, strays = read({**sheet.wanted, **spare}), np.zeros(len(own), int)
    places = np.searchsorted(whole.rows, sheet.rows)
    for name in spare.keys() & whole.cells.keys():
        filled = ~np.isnan(numbers(whole.cells[name], missing_codes(spec.reading, "items")))
        here = filled[places] & own
        if here.sum() <= max(1, 0.1 * own.sum()) and filled.sum() > 5 * here.sum():
            strays += here
    problem = (
        f"is marked as form {spec.printed}, but has another form's items in place of its own. Correct its form, or "
        "delete the row."
    )
    records.note_fault(suspect & (strays >= _FEWEST_MISPLACED), "", problem)
