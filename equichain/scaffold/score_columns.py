"""Telling a sheet's totals, item scores and answers apart, by their values."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import deepcopy

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import DataError
from equichain.readers.cells import (
    MISSING,
    distinct,
    first_occurrence,
    id_texts,
    is_empty,
    is_number,
    item_numbers,
    label,
    numbers,
)
from equichain.readers.sheet import Sheet, names_a_person
from equichain.scaffold.file_names import positional
from equichain.scaffold.file_profile import FEWEST_ITEMS, FileProfile
from equichain.scaffold.headers import (
    SPELLINGS,
    candidates,
    may_hold_scores,
    names_points,
    names_written_item,
    series,
    stated_max,
)
from equichain.scaffold.item_doubts import like_numbered_answers, unlike_the_rest
from equichain.scaffold.steps import continuous
from equichain.schemas.reading import fold

_MISSING_CODES = (-99, -9, 9, 99, 999)
_POSSIBLE_CODES = (-8, -7, -2, -1, 0, 77, 88, 97, 98, 99, 777, 888, 998, 999)
_NOT_GIVEN = {7, 8, *_POSSIBLE_CODES} - {0}


def add_scores(result: FileProfile, sheet: Sheet, found: dict[str, str]) -> None:
    """Fill in the layout and the scores. `found` has the header of each column that is known by its name."""
    if {"id", "item", "score"} <= found.keys() and fold(found.get("responses", "")) != "responses":
        _long(result, sheet, found)
    elif "responses" in found:
        _responses(result, sheet, found)
    else:
        _wide(result, sheet, _with_raw_total(result, sheet, found))
    if result.layout in ("items", "responses") and not result.part:
        for header in filter(names_written_item, sheet.cells):
            if is_empty(sheet.cells[header]).all():
                result.doubts["items"] = f"column '{header}' is empty, and may be an item that is not yet scored"


def _numbers(result: FileProfile, sheet: Sheet, header: str, role: str = "items") -> Array:
    """A column without the codes that the plan says are missing. `role` is the plan's word for it, if it has one."""
    reading = result.reading
    names = {fold(header), role, *(fold(name) for name, cell in reading.columns.items() if cell == header)}
    missing = reading.missing
    if isinstance(missing, dict):
        missing = tuple(code for name, codes in missing.items() if fold(name) in names for code in codes)
    return numbers(sheet.cells[header], missing, thousands=reading.thousands)


def _responses(result: FileProfile, sheet: Sheet, found: dict[str, str]) -> None:
    """A string of answers, and any columns of points beside it."""
    scored = deepcopy(result)
    with suppress(DataError):
        _wide(scored, sheet, _with_raw_total(result, sheet, found))
        result.without_key = scored if "total" in found else None
    result.numeric, result.points = scored.numeric, scored.points
    texts, _ = distinct(sheet.cells[found["responses"]])
    if all(text.startswith(" ") for text in texts if text):  # A space after each comma is no answer.
        texts = [text[1:] for text in texts]
    result.layout, result.columns = "responses", _some(found, ["id", "responses"])
    result.string_length = int(np.bincount([len(text) for text in texts]).argmax())
    result.blanks = any(len(text) != result.string_length or set(text) & set(" .-_") for text in texts)


def _long(result: FileProfile, sheet: Sheet, found: dict[str, str]) -> None:
    names, codes = distinct(sheet.cells[found["item"]])
    scores = _numbers(result, sheet, found["score"])
    result.layout, result.columns = "long", _some(found, ["id", "item", "score"])
    result.n = len(np.unique(first_occurrence(id_texts(sheet.cells[found["id"]]))))
    groups = np.split(scores[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes)))
    _add_items(result, {name.strip(): group for name, group in zip(names, groups, strict=False) if name.strip()})
    for header in candidates("score", sheet.cells):
        if header != found["score"] and np.isfinite(numbers(sheet.cells[header])).any():
            result.doubts["columns"] = f"'{found['score']}' was taken for the item's score, and '{header}' was not"
    result.blanks |= len(scores) < result.n * len(result.items)
    _doubt_blanks(result, [1 - np.isfinite(group).sum() / result.n for group in groups[: len(names)]])


def _with_raw_total(result: FileProfile, sheet: Sheet, found: dict[str, str]) -> dict[str, str]:
    """The columns, with another for the total if the likeliest is that one as a percentage, or its maximum."""
    columns = {header: numbers(sheet.cells[header]) for header in candidates("total", sheet.cells)}
    first, *others = columns or [""]
    if result.reading.maps("total") or stated_max(first):
        return found
    for header in others:
        if _is_maximum(columns[first], columns[header]):
            return found | {"total": header, "possible": first}
        if _is_percentage(columns[first], columns[header]):
            return found | {"total": header}
    return found


def _is_maximum(column: Array, total: Array) -> bool:
    tops, totals = (np.unique(one[np.isfinite(one)]) for one in (column, total))
    return len(tops) == 1 < len(totals) and totals[-1] <= tops[0]


def _is_percentage(column: Array, total: Array) -> bool:
    known = np.isfinite(column) & np.isfinite(total)
    if not known.any() or not 0 < total[known].max() < column[known].max() <= 100:
        return False
    top = round(100 * total[known].max() / column[known].max())
    return bool(top and np.allclose(column[known], 100 * total[known] / top, rtol=0, atol=0.5))


def _wide(result: FileProfile, sheet: Sheet, found: dict[str, str]) -> None:
    meaning = {cell: name for name, cell in result.reading.columns.items()}
    taken = {*found.values(), *candidates("total", sheet.cells), *candidates("id", sheet.cells)} - meaning.keys()
    groups = set(map(fold, result.reading.subgroups))
    named = {name: meaning.get(name, name) for name in sheet.cells if name not in {*taken, *found.values()}}
    spare = [name for name, word in named.items() if fold(word) not in groups and may_hold_scores(word)]
    values = {name: _numbers(result, sheet, name) for name in spare}
    if result.part:  # One code in every row marks an item of another booklet, as a blank does.
        values = {name: one for name, one in values.items() if one[0] not in _NOT_GIVEN or (one != one[0]).any()}
        spare = list(values)
    numeric = {name: column for name, column in values.items() if _mostly_numbers(column)}
    answers = _numbered({name: values[name] for name in spare if name not in numeric and _answers(sheet, name)})
    result.names_people = "id" in found or ("count" in found and any(map(names_a_person, sheet.cells)))
    result.columns = _some(found, ["id"] if result.names_people else ["count"])
    result.weights = np.ones(result.n)
    result.numeric = {name: np.unique(column) for name, column in numeric.items() if _could_be_item(column)}
    result.points = {name: _scores(numeric[name]) for name in result.numeric if _scores(numeric[name]).max() <= 10}
    if "count" in result.columns:
        result.weights = np.nan_to_num(
            numbers(sheet.cells[found["count"]], thousands=result.reading.thousands), posinf=0, neginf=0
        )
        result.n = int(result.weights.sum())
    if len(answers) >= FEWEST_ITEMS and result.reading.layout not in ("totals", "frequencies"):
        scored = deepcopy(result)
        truths = _truths(sheet, answers)
        if (truths or "total" in found or sum(map(names_points, numeric)) >= FEWEST_ITEMS) and _add_points(
            scored, sheet, found, numeric | truths, not truths
        ):
            result.without_key = scored
        result.layout, result.items = "responses", dict.fromkeys(answers, np.zeros(0))
        result.blanks = any(np.isnan(column).any() for column in answers.values())
        _doubt_blanks(result, [np.isnan(column).mean() for column in answers.values()])
    elif "total" not in found and len(numeric) == 1 and ("id" in found or any(map(names_a_person, sheet.cells))):
        (header,) = numeric
        _add_points(result, sheet, found | {"total": header}, {}, beside_answers=False)
        if not stated_max(header):
            result.doubts["columns"] = f"'{header}' was taken for the total, as the only column that could be"
    elif not _add_points(result, sheet, found, numeric, beside_answers=False):
        raise DataError(
            f"{result.file}: has no total, item scores or responses that can be told apart. Head the total's "
            "column 'total', or write the plan by hand and name its header in columns."
        )


def _truths(sheet: Sheet, headers: Iterable[str]) -> dict[str, Array]:
    """The columns as item scores, with TRUE as 1 and FALSE as 0. Empty if any holds other text."""
    columns = {}
    for header in headers:
        columns[header] = item_numbers(sheet.cells[header], (), 1)
        if np.isinf(columns[header]).any():
            return {}
    return columns


def _add_points(
    result: FileProfile, sheet: Sheet, found: dict[str, str], numeric: dict[str, Array], beside_answers: bool
) -> bool:
    """Add the item scores, or else the totals. False if there are neither."""
    points = {name: column for name, column in numeric.items() if _could_be_item(column)}
    items = _numbered({name: column for name, column in points.items() if _scores(column).max(initial=0) <= 10})
    runs = series(items)
    if len(scored := [run for run in runs if names_points(run[0])]) == 1:
        others = {name for run in runs for name in run} - set(scored[0])
        items, points = ({name: one[name] for name in one if name not in others} for one in (items, points))
    total = _numbers(result, sheet, found["total"], "total") if "total" in found else None
    if total is not None and not _mostly_numbers(total):
        total = None
    counted_off = len(items) >= FEWEST_ITEMS and positional(items)
    itemized = len(items) >= FEWEST_ITEMS and result.reading.layout not in ("totals", "frequencies")
    if total is not None:
        result.stated_max = _stated_max(result, sheet, found, total)
        # Points that are only counted off show no anchor, and an export that states the maximum needs none of them.
        needless = counted_off and bool(beside_answers or result.stated_max)
        if itemized and np.isclose(_points(items).sum(axis=0), total).mean() <= 0.9:
            itemized, header = False, found["total"]
            if not (result.stated_max or result.reading.maps("total") or fold(header) in SPELLINGS["total"]):
                result.doubts["columns"] = f"'{header}' was taken for the total, and is not the sum of the items"
        itemized &= not needless
    if itemized:
        result.layout = "items"
        _add_items(result, items)
        _doubt_blanks(result, [1 - np.isin(column, result.items[name]).mean() for name, column in items.items()])
        if total is None and (doubt := like_numbered_answers(_points(items)) or unlike_the_rest(result.items)):
            result.doubts["items"] = doubt
        if total is None and (left := [name for name in points if name not in items]):
            result.doubts["items"] = f"column '{left[0]}' holds numbers, and was not taken for an item"
        if total is None and runs and len(scored) != 1:
            result.doubts["items"] = f"both '{runs[0][0]}' and '{runs[1][0]}' were taken for items"
    elif total is not None:
        _add_totals(result, total, {name: one for name, one in numeric.items() if not (counted_off and name in items)})
        result.columns["total"] = found["total"]
        _doubt_columns(result, sheet, total)
        _doubt_ends(result)
    return itemized or total is not None


def _stated_max(result: FileProfile, sheet: Sheet, found: dict[str, str], total: Array) -> float | None:
    """From the total's header, a row or column of points possible, or headers that are each item's points."""
    possible = np.unique(numbers(sheet.cells[found["possible"]])) if "possible" in found else np.zeros(0)
    possible = possible[np.isfinite(possible)]
    points = [float(label(cell)) for cell in sheet.header if is_number(cell)]
    stated = [
        result.possible.get(found["total"]),
        stated_max(found["total"]),
        float(possible[0]) if len(possible) == 1 else None,
        round(sum(points), 9) if len(points) >= FEWEST_ITEMS and len(set(points)) < len(points) else None,
    ]
    highest = total[np.isfinite(total) & ~np.isin(total, _MISSING_CODES[3:])].max(initial=0)
    return next((top for top in stated if top and highest <= top < np.inf), None)


def _doubt_blanks(result: FileProfile, shares: Sequence[float]) -> None:
    """`shares` has the share of blanks in each item. Where most skip one, it was probably not put to them."""
    if max(shares, default=0) > 0.4:
        result.doubts["blanks"] = f"an item is blank for {max(shares):.0%} of the examinees"


def _doubt_columns(result: FileProfile, sheet: Sheet, total: Array) -> None:
    rivals = [*candidates("total", sheet.cells), *candidates("score", sheet.cells)]
    for header in () if result.reading.maps("total") else rivals:
        rival = numbers(sheet.cells[header])
        same = header == result.columns["total"] or np.array_equal(rival, total, equal_nan=True)
        if _mostly_numbers(rival) and not (same or _is_percentage(rival, total) or _is_maximum(rival, total)):
            result.doubts["columns"] = f"'{result.columns['total']}' was taken for the total, and '{header}' differs"
    count = result.columns.get("count")
    if count and len(total) > 5 and (np.diff(result.weights) == 1).all():
        result.doubts["columns"] = f"'{count}' was taken for a count of examinees, and may only number the rows"
    elif count and fold(count) == "n" and len(np.unique(total)) < len(total) and not result.others:
        result.doubts["columns"] = f"'{count}' was taken for a count of examinees, though totals repeat"


def _doubt_ends(result: FileProfile) -> None:
    """A lowest or highest total that is a usual code for no score, and a standard deviation from any other."""
    known = np.isfinite(result.total) & (result.weights > 0)
    total, weights = result.total[known], result.weights[known]
    for end in (total.min(), total.max()) if len(np.unique(total)) > 3 else ():
        rest = total != end
        spread = np.sqrt(np.cov(total[rest], aweights=weights[rest], ddof=0))
        if result.stated_max and 0 <= end <= result.stated_max:
            continue
        if end in _POSSIBLE_CODES and np.abs(total[rest] - end).min() > spread * (1 + 15 / weights.sum()):
            result.doubts["missing"] = f"the total {end:g} stands apart, and may be a code for no score"


def _add_totals(result: FileProfile, total: Array, others: dict[str, Array]) -> None:
    rest = total[np.isfinite(total) & ~np.isin(total, _MISSING_CODES)]
    if len(rest):
        low, high = min(rest.min(), 0), rest.max()
        result.missing = {code for code in _MISSING_CODES if code in total and not 1.5 * low <= code <= 1.5 * high}
    total, *columns = (np.where(np.isin(one, list(result.missing)), np.nan, one) for one in (total, *others.values()))
    result.layout, result.total = "totals", total
    # With one row for each total, no other column can be examinees' scores on an anchor.
    if "count" not in result.columns or len(np.unique(total)) < len(total):
        result.others = {name: one for name, one in zip(others, columns, strict=True) if _mostly_numbers(one)}
        result.others = {name: one for name, one in result.others.items() if not continuous(one)}


def _add_items(result: FileProfile, items: dict[str, Array]) -> None:
    for name, column in items.items():
        result.items[name] = _scores(column)
        result.missing |= {code for code in _MISSING_CODES if code in column and code not in result.items[name]}
        result.blanks |= bool(np.isnan(column).any() or result.missing)


def _scores(column: Array) -> Array:
    """An item's distinct scores, without a code such as 9 or 99 that stands far from the others."""
    values = np.unique(column[np.isfinite(column)])
    return np.asarray(values[~np.isin(values, _MISSING_CODES) | ((values == 9) & np.isin([7, 8], values).any())])


def _could_be_item(column: Array) -> bool:
    """Not so a measure on no grid, or a code such as a school's or a language's, which is always large."""
    return not continuous(column) and bool(_scores(column).min(initial=np.inf) <= 100)


def _numbered(columns: dict[str, Array]) -> dict[str, Array]:
    """Where most of the columns have a digit in their names, the others are not items."""
    numbered = {name: column for name, column in columns.items() if re.search(r"\d", name)}
    return numbered if len(numbered) > len(columns) / 2 else columns


def _points(items: dict[str, Array]) -> Array:
    """A row for each item, with 0 for a blank or a code."""
    return np.array([np.where(np.isin(column, _scores(column)), column, 0) for column in items.values()], np.float32)


def _mostly_numbers(column: Array) -> bool:
    return bool(np.isfinite(column).sum() > np.isinf(column).sum())


def _answers(sheet: Sheet, name: str) -> bool:
    """Whether a column of text has an option's letter in each cell, or any text under a numbered header."""
    lengths = [len(text.strip()) for text in distinct(sheet.cells[name])[0] if label(text) not in MISSING]
    return bool(lengths) and (max(lengths) <= 2 or bool(re.search(r"\d", name)))


def _some(found: dict[str, str], names: Sequence[str]) -> dict[str, str]:
    return {name: found[name] for name in names if name in found}
