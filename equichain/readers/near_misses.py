"""Values in the plan, and listed ids, that match nobody only because the file writes them another way."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np
import pyarrow.compute as pc

from equichain.equating.scales import Array
from equichain.readers.cells import MISSING, Cells, distinct, label

_SYNONYMS = ({"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"})
_MOST_CODES = 1000


def near_misses(cells: Cells, values: Sequence[str], coded: bool) -> dict[str, Array]:
    """For each value that no cell has, the cells that seem to mean it, if there are any.

    In a `coded` column, one that holds categories, a word cannot be meant to match a few numeric codes.
    """
    texts, codes = distinct(cells)
    if len(texts) > _MOST_CODES:
        return {}
    held, given = [label(text) for text in texts], set(map(label, values))
    filled = [text for text in held if text not in MISSING]
    numbered = coded and 2 <= len(filled) <= 10 and all(map(str.isdigit, filled)) and given.isdisjoint(held)
    found = {}
    for value in values:
        if (wanted := label(value)) not in held and wanted not in MISSING:
            near = [text not in given and text not in MISSING and _alike(wanted, text) for text in held]
            if not any(near) and numbered and not re.search(r"\d", wanted):
                near = [text in filled for text in held]
            if any(near):
                found[value] = np.array(near)[codes]
    return found


def _alike(one: str, other: str) -> bool:
    if any({one, other} <= words for words in _SYNONYMS):
        return True
    if not re.search(r"[^\d.+-]", one + other):
        return False
    short, long = sorted(map(_letters_and_digits, (one, other)), key=len)
    if short == long:
        return bool(short)
    if not short or re.findall(r"\d", short) != re.findall(r"\d", long):
        return False
    abbreviated = long.startswith(short) and one.isalpha() and other.isalpha()
    return abbreviated or (len(short) > 3 and short[0] == long[0] and SequenceMatcher(None, short, long).ratio() > 0.8)


def _letters_and_digits(text: str) -> str:
    """Without accents, punctuation, or the midnight that follows a date."""
    return re.sub(r" 00:00:00[.0]*$|[\W_]", "", unicodedata.normalize("NFKD", text))


def nearly_listed(ids: Any, listed: Any) -> Array:
    """Which ids differ from a listed id that matches nobody only in case, punctuation, decimals or a prefix."""
    unmatched = listed.filter(pc.invert(pc.is_in(listed, ids)))
    if not len(unmatched):
        return np.zeros(len(ids), bool)
    own, others = _normalized_ids(ids), _normalized_ids(unmatched)
    near = pc.or_(pc.is_in(own, others), pc.or_(pc.is_in(_digits(own), others), pc.is_in(own, _digits(others))))
    return np.asarray(pc.and_(pc.and_(near, pc.not_equal(own, "")), pc.invert(pc.is_in(ids, listed))))


def _normalized_ids(ids: Any) -> Any:
    return pc.utf8_ltrim(pc.replace_substring_regex(pc.utf8_lower(ids), r"[.,]0{1,2}$|[^\pL\pN]", ""), "0")


def _digits(ids: Any) -> Any:
    return pc.replace_substring_regex(ids, r"^\pL+0*", "")
