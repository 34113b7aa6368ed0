"""Finding the key for a file of answers, whether they are letters or numbers."""

import re
from dataclasses import replace

import numpy as np
from pyarrow.compute import utf8_slice_codeunits, utf8_trim_whitespace

from equichain.equating.scales import Array
from equichain.errors import DataError
from equichain.readers.answer_codes import OPTION_LETTERS, POINTS_KEYS, has_points
from equichain.readers.cells import among, id_texts, numbers
from equichain.readers.item_lists import Item, other_key_header, said_unscored, stated_points
from equichain.scaffold.file_names import positional
from equichain.scaffold.file_profile import FEWEST_ITEMS, FileProfile
from equichain.scaffold.headers import by_pattern, names_written_item
from equichain.scaffold.item_doubts import other_total
from equichain.scaffold.key_files import closest_key
from equichain.schemas.reading import fold


def key_for(data: FileProfile, lists: list[FileProfile], may_copy: bool = False) -> FileProfile | None:
    """The key of a file that holds answers. Where those are numbers, the profile is corrected to say so.

    With `may_copy`, the key may be a part of a longer one, or gain the file's constructed-response items.
    """
    keys = [one for one in lists if any(item.key for item in one.key.values())]
    fitting = [one for one in keys if _in_string(data, one) or len(_columns(data, one)) == len(one.key)]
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
        elsewhere = "Name its key, or the keys' folder, in the same command. If you have no key file, give"
        found, give = ("several keys fit", "Give") if fitting else ("no key fits", elsewhere)
        raise DataError(
            f"{data.file}: holds answers, and {found} them. {give} a file with columns item and key, and a row for "
            f"each item, named like it: {data.name}-key.csv."
        )
    partial, whole = key.copied and not data.part, max(len(one.key) for one in keys if one.file == key.file)
    marks = _points_for_answers(data, key)
    names = [name for name in (*data.items, *data.numeric) if name not in marks]
    if coded:
        _take_as_answers(data, key)
    elif may_copy:
        key = _with_written_items(data, key, [name for name in data.points if name not in marks])
    if partial and (len(key.key) > 0.8 * whole or positional(key.key)):
        data.doubts["items"] = f"some of the items in {key.file} have no column"
    if key.copied and (header := next(filter(None, map(other_key_header, key.key.values())), None)):
        data.doubts["items"] = f"column '{header}' of {key.file} was not copied; write two keys as B|C"
    tops = worth(key)
    if unequal := [name for name, item in marks.items() if data.points[name].max() > tops[item]]:
        data.doubts["items"] = f"column '{unequal[0]}' gives more points than the key does"
    if data.own_total and (sums := _sums(data, key)) is not None and (doubt := other_total(*data.own_total, sums)):
        data.doubts["columns"] = doubt
    if left := [name for name in names if name not in _columns(data, key).values()]:
        data.doubts["items"] = f"column '{left[0]}' is not in the key, so it counts for nothing"
    return key


def _in_string(data: FileProfile, key: FileProfile) -> list[str]:
    """The items in the file's strings of answers, if the key fits those. Items with points may stand beside them."""
    columns = _columns(data, key)
    rest = [name for name, item in key.key.items() if not (has_points(item) and name in columns)]
    return next((names for names in (list(key.key), rest) if len(names) == data.string_length), [])


def worth(key: FileProfile) -> dict[str, float]:
    """The top score of each item that has a key or stated points. Points that are all alike change nothing."""
    stated = {name: points for name, item in key.key.items() if (points := stated_points(item))}
    tops = {name: item.max for name, item in key.key.items() if not has_points(item)}
    weighted = len(set(stated.values())) > 1 or len(tops) < len(key.key)
    return tops | (stated if weighted and all(item.max == 1 for item in key.key.values()) else {})


def _sums(data: FileProfile, key: FileProfile) -> Array | None:
    """Each examinee's total by the key, if each answer is one character."""
    scored, tops = {name: item for name, item in key.key.items() if not said_unscored(item)}, worth(key)
    cells = {name: data.cells[header] for name, header in _columns(data, key).items()}
    if in_string := _in_string(data, key):
        strings = utf8_trim_whitespace(id_texts(data.cells[data.columns["responses"]]))
        cells |= {name: utf8_slice_codeunits(strings, at, at + 1) for at, name in enumerate(in_string)}
    codes, sums = {letter: code for code, letter in OPTION_LETTERS.items()}, np.zeros(data.n)
    for name, item in scored.items():
        if has_points(item):
            sums += np.nan_to_num(numbers(cells[name], tuple(map(str, data.missing))), posinf=0, neginf=0)
        elif any(len(answer) > 1 for answer in item.key):
            return None
        else:
            sums += tops[name] * among(cells[name], [*item.key, *(codes.get(fold(one), one) for one in item.key)])
    return sums


def _points_for_answers(data: FileProfile, key: FileProfile) -> dict[str, str]:
    """A run of columns with the points that the keyed answers earned, as Q1 has in Points1. Each with its item."""
    columns, tops = _columns(data, key), worth(key)
    keyed = {_number(header): name for name, header in columns.items() if name in tops and header not in data.points}
    for run in by_pattern(name for name in data.points if name not in columns.values()).values():
        marks = {name: keyed[_number(name)] for name in run if _number(name) in keyed}
        if len(marks) == len(keyed) >= FEWEST_ITEMS and not names_written_item(run[0]):
            return marks
    return {}


def _number(header: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]{1,12}", header)))


def points_seen(data: FileProfile, key: FileProfile) -> dict[str, float]:
    """The highest score on each item of the key whose column has points and not answers."""
    written = {name for name, item in key.key.items() if has_points(item)}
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


def _with_written_items(data: FileProfile, key: FileProfile, headers: list[str]) -> FileProfile:
    """The key, and as items without one the columns of points that stand beside lettered answers."""
    keyed = set(_columns(data, key).values())
    names = [name for name in headers if name not in keyed and 0 in data.points[name] and len(data.points[name]) > 1]
    positions = [item.position for item in key.key.values() if item.position is not None]
    # A copy keeps only the items' names and their order.
    by_name, by_order = not key.key.keys().isdisjoint(map(fold, keyed)), positions == sorted(positions)
    if not names or not (by_order and _in_string(data, key) if data.string_length else by_name):
        return key
    alike = {name for run in by_pattern([*keyed, *names]).values() if run[0] in keyed for name in run}
    if doubtful := [name for name in names if name not in alike and not names_written_item(name)]:
        data.doubts["items"] = f"column '{doubtful[0]}' is not in the key, and was taken for an item's points"
    added = {fold(name): Item(name, key=POINTS_KEYS[0]) for name in names}
    return replace(key, key=key.key | added, copied=True)


def _values(data: FileProfile, key: FileProfile) -> dict[str, Array]:
    """The numbers in the column of each item that has a key."""
    values = data.numeric | data.items
    keyed = {name for name, item in key.key.items() if not has_points(item)}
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
