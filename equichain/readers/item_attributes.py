"""An item list's positions, passages and content areas. They change no score, so they never cause a refusal."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from equichain.readers.cells import MISSING, label, numbers
from equichain.readers.formats import read_sheet
from equichain.readers.sheet import OPTIONAL, Sheet, texts_of
from equichain.schemas.reading import fold

_POSITIONS = ("position", "sequence", "seq", "order")
_PASSAGES = ("passage", "passage id", "testlet", "stimulus")
_CONTENTS = ("content", "content area", "domain", "strand")
_NO_PASSAGE = {*MISSING, "no", "n", "0", "false", "none", "discrete", "standalone"}
LONGEST_LABEL = 100
"""A longer cell may be the text of a passage or an item, which must reach no store, package or message."""


@dataclass(frozen=True)
class ItemAttributes:
    """For each row of an item list. What it does not give is None or empty."""

    positions: list[float | None]
    passages: list[str]
    contents: list[str]


def item_attributes(items: Sheet, content: bytes) -> ItemAttributes:
    """From the file that `items` was read from. Of several headers for one thing, the first above is taken."""
    headers = {OPTIONAL + header: header for header in (*_POSITIONS, *_PASSAGES, *_CONTENTS)}
    sheet = items
    if not set(headers.values()).isdisjoint(map(fold, items.header)):
        sheet = read_sheet(items.source, content, {**items.wanted, **headers})
        sheet = sheet.take(np.flatnonzero(np.isin(sheet.rows, items.rows)))
    positions, passages, contents = (
        [sheet.cells[OPTIONAL + header] for header in kind if OPTIONAL + header in sheet.cells]
        for kind in (_POSITIONS, _PASSAGES, _CONTENTS)
    )
    blanks = [""] * len(items.rows)
    places = numbers(positions[0]) if positions else np.full(len(blanks), np.nan)
    areas = next((texts for texts in map(texts_of, contents) if _are_areas(texts)), blanks)
    return ItemAttributes(
        [place if np.isfinite(place) else None for place in places.tolist()],
        list(map(_passage, texts_of(passages[0]))) if passages else blanks,
        ["" if area in MISSING else area for area in map(label, areas)],
    )


def _are_areas(texts: list[str]) -> bool:
    """Areas have short names, and some have several items. A column headed "content" may instead hold the items."""
    given = [text for text in texts if text]
    return len(set(given)) < len(given) and max(map(len, given)) <= LONGEST_LABEL


def _passage(text: str) -> str:
    name = label(text)
    if len(name) > LONGEST_LABEL:
        return sha256(name.encode()).hexdigest()[:16]
    return "" if name in _NO_PASSAGE else name
