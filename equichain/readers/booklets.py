"""Files that hold more than one scale: the rows of several forms, or a response string longer than the form."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from equichain.equating.scales import Array
from equichain.errors import DataError
from equichain.readers.answer_codes import has_points
from equichain.readers.cells import Cells, id_texts
from equichain.readers.identity import naming
from equichain.readers.item_lists import Item, ItemScoring
from equichain.readers.sheet import Sheet
from equichain.schemas.source_spec import SourceSpec

_ROWS_MEASURED = 1000


def own_rows(spec: SourceSpec, sheet: Sheet) -> Sheet:
    """The sheet without the rows whose `form` column names another of the forms that share the file."""
    if not spec.shared_with or "form" not in sheet.cells:
        return sheet
    own = naming(sheet.cells["form"], [spec.printed])
    others = naming(sheet.cells["form"], spec.shared_with) & ~own
    if others.any() and not own.any():
        raise DataError(
            f"{sheet.source}: no row's '{sheet.wanted['form']}' is '{spec.printed}'. Check the file, or name the form "
            "as that column does."
        )
    return sheet.take(np.flatnonzero(~others)) if others.any() else sheet


def _lengths(strings: Cells) -> tuple[Array, Array]:
    """The lengths of the first strings, with and without the spaces around them."""
    texts = id_texts(strings[:_ROWS_MEASURED]) if isinstance(strings, np.ndarray) else strings[:_ROWS_MEASURED]
    return np.asarray(pc.utf8_length(texts)), np.asarray(pc.utf8_length(pc.utf8_trim_whitespace(texts)))


def beside_string(scoring: ItemScoring, strings: Cells, with_columns: Collection[str]) -> list[str]:
    """The items whose points are in columns of their own, if the strings are as long as the form without them."""
    keys = [key for key in with_columns if key in scoring.form and has_points(scoring.form[key])]
    if not keys:
        return []
    typed, trimmed = _lengths(strings)
    return keys if (trimmed == len(scoring.form) - len(keys)).sum() > (typed >= len(scoring.form)).sum() else []


def placed_in_string(scoring: ItemScoring, strings: Cells) -> ItemScoring:
    """The scoring with an unread item in each other place, where the form is a part of longer strings."""
    items = list(scoring.form.values())
    if not all(item.string_position for item in items):
        return scoring
    typed, trimmed = _lengths(strings)
    if not (filled := trimmed > 0).any():
        return scoring
    usual, usual_trimmed = (int(np.bincount(lengths[filled]).argmax()) for lengths in (typed, trimmed))
    length = items[0].string_length or usual
    whole = usual == items[0].string_length and (filled.sum() < 10 or trimmed.max() > len(items))
    if usual < max(item.string_position for item in items) or (usual_trimmed == len(items) and not whole):
        return scoring
    placed = {item.string_position: (key, replace(item, position=None)) for key, item in scoring.form.items()}
    # A folded name has no capitals, and an item that is worth nothing is not read.
    form = dict(placed.get(at, (f"Place {at}", Item("", max=0))) for at in range(1, length + 1))
    return replace(scoring, form=form)
