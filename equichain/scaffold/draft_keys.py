"""Finding the key for a file of answers, whether they are letters or numbers."""

from difflib import SequenceMatcher

import numpy as np

from equichain.errors import DataError
from equichain.scaffold.profiles import FileProfile
from equichain.schemas.reading import fold


def key_for(data: FileProfile, lists: list[FileProfile]) -> FileProfile | None:
    """The key of a file that holds answers. Where those are numbers, the profile is corrected to say so."""
    coded = data.layout in ("items", "totals") and any(_holds_answers(data, one) for one in lists)
    if data.layout == "long" and any(_holds_answers(data, one) for one in lists):
        raise DataError(f"{data.file}: holds answers, a row for each. Give a column for each item, or scores.")
    if data.layout != "responses" and not coded:
        return None
    key = _closest_key(data, lists)
    names = [*data.items, *data.numeric]
    if coded:
        _take_as_answers(data, key)
    if left := [name for name in names if fold(name) not in key.key]:
        data.doubts["items"] = f"column '{left[0]}' is not in the key, so it counts for nothing"
    return key


def _holds_answers(data: FileProfile, key: FileProfile) -> bool:
    """Whether most keyed items have values above their top score, or the key's own answers are 0 and 1."""
    columns = {fold(name): values for name, values in (data.numeric | data.items).items()}
    keyed = {name: item for name, item in key.key.items() if item.key and name in columns}
    if len(keyed) <= len(key.key) / 2:
        return False
    if {item.key for item in keyed.values()} == {("0",), ("1",)}:
        return True
    return sum(bool((columns[name] > item.max).any()) for name, item in keyed.items()) > len(keyed) / 2


def _take_as_answers(data: FileProfile, key: FileProfile) -> None:
    answers = {answer for item in key.key.values() for answer in item.key}
    if not any(mark.isdigit() for answer in answers for mark in answer):
        raise DataError(
            f"{data.file}: its answers are numbers, but the key {key.file} has letters. Write both in one code."
        )
    columns = {name: values for name, values in data.numeric.items() if fold(name) in key.key}
    data.layout, data.items, data.others = "responses", dict.fromkeys(columns, np.zeros(0)), {}
    data.columns.pop("total", None)
    data.total = np.zeros(0)
    data.missing = {code for code in data.missing if str(code) not in answers}
    data.blanks |= any(np.isnan(values).any() for values in columns.values())
    data.doubts = {guess: found for guess, found in data.doubts.items() if guess == "blanks"}
    if answers == {"0", "1"}:
        data.doubts["items"] = "the 0s and 1s were taken for answers, as in the key, and may be points"


def _closest_key(data: FileProfile, lists: list[FileProfile]) -> FileProfile:
    """The key that fits the answers and whose name is most like the data file's."""
    names = set(map(fold, data.items | data.numeric))
    keys = [one for one in lists if all(item.key for item in one.key.values())]
    keys = [one for one in keys if len(one.key) == data.string_length or one.key.keys() <= names]
    likeness = [SequenceMatcher(None, fold(f"{data.file} {data.form or ''}"), fold(one.file)).ratio() for one in keys]
    if not keys or likeness.count(max(likeness)) > 1:
        raise DataError(
            f"{data.file}: holds answers, and {'several keys fit' if keys else 'no key fits'} them. Give a file with "
            f"columns item and key, and a row for each item, named like it: {data.name}-key.csv."
        )
    return keys[likeness.index(max(likeness))]
