"""Reading an item bank, and writing more items in its format."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from equichain.equating.irt.bank import Bank, simplest_model
from equichain.equating.irt.items import Items
from equichain.equating.scales import Array
from equichain.errors import DataError, PlanError, suggest
from equichain.readers.bank_headers import ITEM_NAMES, column_places, doubt, step_columns
from equichain.readers.cells import numbers
from equichain.readers.formats import read_sheet
from equichain.readers.sheet import Sheet, texts_of
from equichain.schemas.faults import Fault, refuse
from equichain.schemas.reading import fold

MAX_BANK_BYTES = 100_000_000
MAX_BANK_ITEMS = 200_000
MAX_BANK_STEPS = 100
LARGEST_PARAMETER = 30
"""A slope or difficulty beyond this is a code for a missing value, or is on a reporting scale."""
_OTHER_MODELS = re.compile(r"\b(grm?|graded|nrm|nominal|sequential)\b")
_ITEMS_SHOWN = 10


def read_bank(name: str, content: bytes, D: float | None, wanted: Mapping[str, str] | None = None) -> Bank:
    """The bank's items, or only those that are `wanted`, in which case no other row's cells are judged.

    `wanted` has each item's name with the form that needs it.
    """
    sheet, places = _bank_sheet(name, content)
    return _bank(name, sheet if wanted is None else sheet.take(_rows_of(sheet, wanted)), places, D)


def read_sound_items(name: str, content: bytes, D: float | None, used: Collection[str]) -> Bank:
    """Every item whose row is sound. A faulty row is refused if its item is `used`, and is otherwise left out."""
    sheet, places = _bank_sheet(name, content)
    names, keys = texts_of(sheet.cells["item"]), set(map(fold, used))
    faulty = np.any([wrong for _, wrong, _ in _rules(sheet, names, *_parameters(sheet, places))], axis=0)
    kept = np.flatnonzero(~faulty | np.array([fold(each) in keys for each in names]))
    return _bank(name, sheet.take(kept) if len(kept) else sheet, places, D)


def _parameters(sheet: Sheet, places: Mapping[str, int]) -> tuple[dict[str, Array], Array]:
    """Each parameter's column, with its default if the bank has none, and the steps by item."""
    steps = step_columns(places)
    defaults = {"a": 1.0, "c": 0.0, "u": 1.0} | dict.fromkeys(["b", "b1", *steps], np.nan)
    values = {
        column: numbers(sheet.cells[column]) if column in places else np.full(len(sheet.rows), default)
        for column, default in defaults.items()
    }
    return values, np.column_stack([values[step] for step in steps or ["b1"]])


def _bank(name: str, sheet: Sheet, places: Mapping[str, int], D: float | None) -> Bank:
    _check_other_columns(sheet, places)
    scaling, names = _scaling(name, D, "a" in places), texts_of(sheet.cells["item"])
    values, difficulties = _parameters(sheet, places)
    faults = [
        _item_fault(sheet, names, column, wrong, problem)
        for column, wrong, problem in _rules(sheet, names, values, difficulties)
        if wrong.any()
    ]
    refuse(name, faults)

    difficulties[:, 0] = np.where(np.isnan(values["b"]), difficulties[:, 0], values["b"])
    given, slopes = ~np.isnan(difficulties), scaling * values["a"]
    keys = tuple(map(fold, names))
    items = Items(keys, given.sum(axis=1), slopes, (-slopes[:, None] * difficulties)[given], np.nan_to_num(values["c"]))
    spellings = dict(sorted(zip(keys, names, strict=True)))
    return Bank(items.only(list(spellings)), simplest_model(items), scaling, tuple(sheet.header), places, spellings)


def bank_columns(bank: Bank, items: Items, spellings: Mapping[str, str] | None = None) -> dict[str, list[Any]]:
    """Items as rows of the bank's file: under its headers, in its order and with its D. A blank cell is None.

    `spellings` has the name to write for each of `items.names`. A parameter for which the file has no column gets one.
    """
    spelled, each_item = {**bank.spellings, **(spellings or {})}, np.cumsum(items.maxima)[:-1]
    steps = [each.tolist() for each in np.split(items.difficulties, each_item)][: len(items.names)]
    under_b = [len(each) == 1 and "b" in bank.columns for each in steps]
    values: dict[str, list[Any]] = {
        "item": [spelled.get(name, name) for name in items.names],
        "a": (items.slopes / bank.D).tolist(),
        "b": [each[0] if alone else None for each, alone in zip(steps, under_b, strict=True)],
        "c": items.guessing.tolist(),
        "u": [1.0] * len(steps),
    }
    for step in range(items.maxima.max(initial=0)):
        cells = zip(steps, under_b, strict=True)
        values[f"b{step + 1}"] = [None if alone or step >= len(each) else each[step] for each, alone in cells]
    held, blank = {place: column for column, place in bank.columns.items()}, [None] * len(steps)
    columns: dict[str, list[Any]] = {}
    for place, header in enumerate(bank.header):
        while header in columns:
            header += " "
        columns[header] = values.pop(held.get(place, ""), blank)
    unsaid = {"a": 1.0, "c": 0.0, "u": 1.0}
    return columns | {name: cells for name, cells in values.items() if set(cells) - {None, unsaid.get(name)}}


def _bank_sheet(name: str, content: bytes) -> tuple[Sheet, dict[str, int]]:
    """The columns that are read and, under their own headers, those that are in `doubt`."""
    past_limit = f"{name}: is past a bank's limit of {{}}. Keep only the items and columns that are in use."
    if len(content) > MAX_BANK_BYTES:
        raise DataError(past_limit.format(f"{MAX_BANK_BYTES // 10**6} MB"))
    header = read_sheet(name, content, {column: column for column in (*ITEM_NAMES, "a", "b", "c", "b1")}).header
    places = column_places(header)
    if len(steps := step_columns(places)) > MAX_BANK_STEPS:
        raise DataError(past_limit.format(f"{MAX_BANK_STEPS} steps for an item"))
    others = [cell for place, cell in enumerate(header) if place not in places.values() and doubt(cell, places)]
    wanted = {column: header[place] for column, place in places.items()} | {f"other {cell}": cell for cell in others}
    needed = ["item", *(steps or ["b"])]
    sheet = read_sheet(name, content, {column: column for column in needed} | wanted)
    if not places.keys() >= set(needed):
        _check_other_columns(sheet, places)
    sheet.require(needed, "Head the columns item and b, with a, c and the steps b1, b2… where the items have them.")
    refuse(name, sheet.faults)
    if not len(sheet.rows):
        raise DataError(f"{name}: has a header but no rows. Check the export.")
    if len(sheet.rows) > MAX_BANK_ITEMS:
        raise DataError(past_limit.format(f"{MAX_BANK_ITEMS:,} items"))
    return sheet, places


def _rows_of(sheet: Sheet, wanted: Mapping[str, str]) -> Array:
    names, keys = texts_of(sheet.cells["item"]), set(map(fold, wanted))
    found = list(map(fold, names))
    if absent := keys.difference(found):
        spare = [name for name, key in zip(names, found, strict=True) if key and key not in keys]
        lacking = [name for name in wanted if fold(name) in absent]
        listed = ", ".join(f"'{name}' of form {wanted[name]}" for name in lacking[:_ITEMS_SHOWN])
        more = f" and {len(lacking) - _ITEMS_SHOWN:,} more" * (len(lacking) > _ITEMS_SHOWN)
        hint = suggest(lacking[0], spare)
        raise DataError(
            f"{sheet.source}: has no item {listed}{more}. {f'{hint} ' * hint.endswith('?')}Every scored item of a "
            "pre-equated form and of its base form must be in the bank. Add it, correct its name, or list a pretest "
            "item under the form's unscored."
        )
    return np.flatnonzero([key in keys for key in found])


def _check_other_columns(sheet: Sheet, places: Mapping[str, int]) -> None:
    """Refuse numbers in a column that is not read, if the items would have other curves were it a parameter."""
    others = (column for column in sheet.cells if column not in places)
    headers = [sheet.wanted[column] for column in others if np.isfinite(numbers(sheet.cells[column])).any()]
    ending = ". Delete the column if it has no bearing."
    refuse(sheet.source, [Fault(each, why + ending) for each in headers if (why := doubt(each, places))])


def _scaling(name: str, D: float | None, has_slopes: bool) -> float:
    if has_slopes and D is None:
        raise PlanError(
            f"bank.D: {name} has slopes, so say which metric they are on: D = 1 for the logistic, or D = 1.7 for the "
            "normal. The program that calibrated the items tells which."
        )
    if not has_slopes and D not in (None, 1):
        raise PlanError(
            f"bank.D: is {D:g}, but {name} has no slopes, and Rasch difficulties are in logits. Delete D. If every "
            f"item's slope really is {D:g}, give the bank a column 'a' of ones."
        )
    return D or 1.0


def _rules(
    sheet: Sheet, names: list[str], values: Mapping[str, Array], steps: Array
) -> Iterator[tuple[str, Array, str]]:
    """Each rule's column, the rows that break it, and what to say of them."""
    keys = np.array([fold(name) for name in names], dtype=str)
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    yield "item", keys == "", "is blank. Name the item."
    yield "item", (counts[which] > 1) & (keys != ""), "is listed more than once. Keep one row for each item."
    for column, cells in values.items():
        yield column, np.isinf(cells), "is not a number. Correct it."
        if column not in ("c", "u"):
            problem = f"is beyond ±{LARGEST_PARAMETER}. Give it on the scale of the calibration, with no missing code."
            yield column, np.isfinite(cells) & (np.abs(cells) > LARGEST_PARAMETER), problem
    a, b, c, u = (values[column] for column in "abcu")
    given = ~np.isnan(steps)
    several = given.sum(axis=1) > 1
    yield "a", np.isnan(a), "is blank. Give the slope, which is 1 for a Rasch item."
    yield "a", np.isfinite(a) & (a <= 0), "must be positive. Calibrate the item again, or leave it unscored."
    yield "b", np.isnan(b) & ~given.any(axis=1), "is blank. Give the difficulty, or the steps b1, b2…"
    both = (
        "stands beside steps, which could then be difficulties or distances from b. Give each step's own difficulty "
        "under b1, b2…, and leave b blank."
    )
    yield "b", ~np.isnan(b) & (several | (given[:, 0] & (steps[:, 0] != b))), both
    for step in range(1, steps.shape[1]):
        yield f"b{step}", ~given[:, step - 1] & given[:, step], "is blank, but a later step is not. Fill it in."
    yield "c", np.isnan(c) & ~several, "is blank. Write 0 for an item with no guessing."
    outside = "must be at least 0 and below 1. Give the lower asymptote as a probability."
    yield "c", np.isfinite(c) & ((c < 0) | (c >= 1)), outside
    yield "c", several & (c > 0) & (c < 1), "must be 0 or blank for an item with several steps. Correct it."
    yield "u", np.isfinite(u) & (u != 1), "must be 1, since no model here has an upper asymptote. Calibrate without it."
    if "model" in sheet.cells:
        other = np.array([bool(_OTHER_MODELS.search(fold(cell))) for cell in texts_of(sheet.cells["model"])], bool)
        yield "model", other & several, "is not a partial credit model, which steps must be of. Calibrate it as one."


def _item_fault(sheet: Sheet, names: list[str], column: str, wrong: Array, problem: str) -> Fault:
    shown = np.flatnonzero(wrong)[:_ITEMS_SHOWN]
    items = list(dict.fromkeys(f"'{names[row]}'" for row in shown if names[row]))
    whose = f"for item{'s' * (len(items) > 1)} {', '.join(items)}, it " * bool(items)
    return Fault(sheet.wanted.get(column, column), whose + problem, sheet.rows[shown].tolist(), int(wrong.sum()))
