"""Finding the key for a file of answers, whether they are letters or numbers."""

import re
from dataclasses import replace

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import DataError
from equichain.readers.answer_codes import OPTION_LETTERS, POINTS_KEYS
from equichain.readers.item_lists import Item
from equichain.scaffold.file_profile import FEWEST_ITEMS, FileProfile
from equichain.scaffold.key_files import closest_key
from equichain.schemas.reading import fold

_WRITTEN = re.compile(r"\d|essay|writ|open|construct|task|\bcr\b")
"""In the header of an item, as opposed to that of a fact about the examinee."""


def key_for(data: FileProfile, lists: list[FileProfile], may_copy: bool = False) -> FileProfile | None:
    """The key of a file that holds answers. Where those are numbers, the profile is corrected to say so.

    With `may_copy`, the key may be a part of a longer one, or gain the file's constructed-response items.
    """
    keys = [one for one in lists if any(item.key for item in one.key.values())]
    fitting = [one for one in keys if len(one.key) == data.string_length or len(_columns(data, one)) == len(one.key)]
    if not fitting and may_copy:
        fitting = list(filter(None, (_part_of(data, one) for one in keys)))
    if not fitting:
        data.drop_answers()
    if data.layout == "long" and any(_holds_answers(data, one) for one in keys):
        raise DataError(f"{data.file}: holds answers, a row for each. Give a column for each item, or scores.")
    coded = data.layout in ("items", "totals") and any(_holds_answers(data, one) for one in keys + fitting)
    if data.layout != "responses" and not coded:
        return None
    if not (key := closest_key(data, fitting)):
        raise DataError(
            f"{data.file}: holds answers, and {'several keys fit' if fitting else 'no key fits'} them. Give a file "
            f"with columns item and key, and a row for each item, named like it: {data.name}-key.csv."
        )
    if key.copied and not data.part and len(key.key) > 0.8 * max(len(one.key) for one in keys if one.file == key.file):
        data.doubts["items"] = f"a few of the items in {key.file} have no column"
    names = [*data.items, *data.numeric]
    if coded:
        _take_as_answers(data, key)
    elif may_copy and not data.string_length:
        key = _with_written_items(data, key)
    if left := [name for name in names if name not in _columns(data, key).values()]:
        data.doubts["items"] = f"column '{left[0]}' is not in the key, so it counts for nothing"
    return key


def points_seen(data: FileProfile, key: FileProfile) -> dict[str, float]:
    """The highest score on each item of the key whose column has points and not answers."""
    written = {name for name, item in key.key.items() if not item.key or item.key in POINTS_KEYS}
    columns = {name: data.points.get(header) for name, header in _columns(data, key).items() if name in written}
    return {name: float(scores.max(initial=1)) for name, scores in columns.items() if scores is not None}


def _columns(data: FileProfile, key: FileProfile) -> dict[str, str]:
    """The header of each of the key's items that has one. Keys alone go with one run of as many numbered columns."""
    headers = {fold(name): name for name in data.items | data.numeric}
    if key.key.keys().isdisjoint(headers) and list(key.key) == [str(at + 1) for at in range(len(key.key))]:
        for stem in (word.removesuffix("1") for word in headers if re.fullmatch(r"\D+0*1", word)):
            run = [name for word, name in headers.items() if re.fullmatch(rf"{re.escape(stem.rstrip('0'))}\d+", word)]
            if len(run) == len(key.key):
                return dict(zip(key.key, run, strict=True))
    return {name: headers[name] for name in key.key if name in headers}


def _part_of(data: FileProfile, key: FileProfile) -> FileProfile | None:
    """The file's own items, if the key has those among others, as that of an item bank does."""
    own = _columns(data, key)
    if len(own) < FEWEST_ITEMS or not data.items or not data.items.keys() <= set(own.values()):
        return None
    return replace(key, key={name: key.key[name] for name in own}, copied=True)


def _with_written_items(data: FileProfile, key: FileProfile) -> FileProfile:
    """The key, and as items without one the columns of points that stand beside lettered answers."""
    keyed = set(_columns(data, key).values())
    names = [name for name, scores in data.points.items() if name not in keyed and 0 in scores and len(scores) > 1]
    if not names or key.key.keys().isdisjoint(map(fold, keyed)):
        return key
    if doubtful := [name for name in names if not _WRITTEN.search(fold(name))]:
        data.doubts["items"] = f"column '{doubtful[0]}' is not in the key, and was taken for an item's points"
    added = {fold(name): Item(name, key=POINTS_KEYS[0]) for name in names}
    return replace(key, key=key.key | added, copied=True)


def _values(data: FileProfile, key: FileProfile) -> dict[str, Array]:
    """The numbers in the column of each item that has a key."""
    values = data.numeric | data.items
    keyed = {name for name, item in key.key.items() if item.key and item.key not in POINTS_KEYS}
    return {name: values[header] for name, header in _columns(data, key).items() if name in keyed}


def _holds_answers(data: FileProfile, key: FileProfile) -> bool:
    """Whether most keyed items have values above their top score, or the key's own answers are 0 and 1."""
    columns = _values(data, key)
    if len(columns) <= len(key.key) / 2:
        return False
    if {key.key[name].key for name in columns} == {("0",), ("1",)}:
        return True
    return sum(bool((values > key.key[name].max).any()) for name, values in columns.items()) > len(columns) / 2


def _take_as_answers(data: FileProfile, key: FileProfile) -> None:
    answers = {answer for name in _values(data, key) for answer in key.key[name].key}
    numbered = {answer.lower() for answer in answers} <= set(OPTION_LETTERS.values())
    numbered &= not any(0 in values for values in _values(data, key).values())
    if not numbered and not any(mark.isdigit() for answer in answers for mark in answer):
        raise DataError(
            f"{data.file}: its answers are numbers, but the key {key.file} has letters. Write both in one code."
        )
    columns = {name: data.numeric[name] for name in _columns(data, key).values()}
    data.layout, data.items, data.others = "responses", dict.fromkeys(columns, np.zeros(0)), {}
    data.columns.pop("total", None)
    data.total = np.zeros(0)
    data.missing = {code for code in data.missing if str(code) not in answers}
    data.blanks |= any(np.isnan(values).any() for values in columns.values())
    data.doubts = {guess: found for guess, found in data.doubts.items() if guess == "blanks"}
    if answers == {"0", "1"}:
        data.doubts["items"] = "the 0s and 1s were taken for answers, as in the key, and may be points"
