"""Which items make each score, from the plan and its item lists."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from equichain.equating.samples import ScoreScale
from equichain.errors import PlanError, suggest
from equichain.readers.cells import among, distinct, label
from equichain.readers.sheet import Sheet
from equichain.readers.tables import read_table, table_numbers
from equichain.schemas.faults import faults_at, refuse
from equichain.schemas.reading import fold
from equichain.schemas.sources import ItemFile, Items
from equichain.schemas.spec import FormItems, Score, SourceSpec

Sources = Mapping[str, bytes]
ITEM_HEADERS = {
    "item": ("item id", "itemid", "item name", "question"),
    "key": ("answer key", "correct answer", "correct", "answer"),
}
"""What else a column of an item list may be headed."""


@dataclass(frozen=True)
class Item:
    name: str
    min: float = 0.0
    max: float = 1.0
    key: tuple[str, ...] = ()
    scored: bool = True


ItemSet = dict[str, Item]
"""Items in the order given, by folded name."""


@dataclass(frozen=True)
class Blueprint:
    """A form's items, and those that add up to each score column. Other columns must be in the file."""

    form: ItemSet
    parts: dict[str, ItemSet]
    scales: dict[str, ScoreScale]

    @property
    def used(self) -> ItemSet:
        return {key: item for part in self.parts.values() for key, item in part.items()}


def blueprint(spec: SourceSpec, given: FormItems, sources: Sources) -> Blueprint:
    form = form_item_set(given, sources)
    parts, scales = {}, {}
    lists = [other.items for other in spec.other_forms]
    lists += [score.items for score in spec.scores if spec.other_forms and score.items]
    known = [item.name for items in lists for item in listed(items, sources).values()]
    for score in spec.scores:
        if (items := _score_items(spec, score, form, sources)) is None:
            continue
        _check_sum(spec, score, items)
        _check_known(f"links: unscored ({score.column})", score.unscored if known else (), known)
        dropped = [items.pop(key) for key in set(map(fold, score.unscored)) if key in items]
        if not items:
            raise PlanError(f"links: unscored leaves no item in {score.column}. Keep some.")
        low, high = sum(item.min for item in dropped), sum(item.max for item in dropped)
        parts[score.column] = items
        scales[score.column] = replace(score.scale, min=score.scale.min - low, max=score.scale.max - high)
    return Blueprint(form, parts, scales)


def form_item_set(given: FormItems, sources: Sources) -> ItemSet:
    """A form's items, with the plan's corrections."""
    items = listed(given.items, sources)
    for key in ("item_max", "unscored", "rekey"):
        _check_known(f"forms.{given.form}.{key}", getattr(given, key), [item.name for item in items.values()])
    for name, top in given.item_max.items():
        items[fold(name)] = replace(items[fold(name)], max=top)
    for name in given.unscored:
        items[fold(name)] = replace(items[fold(name)], scored=False)
    for name, answers in given.rekey.items():
        items[fold(name)] = replace(items[fold(name)], key=_answers("|".join(answers)))
    return items


def listed(items: Items, sources: Sources) -> ItemSet:
    """The items that the plan lists, or that a file does."""
    if isinstance(items, tuple):
        if repeated := [name for name, times in Counter(map(fold, items)).items() if times > 1]:
            raise PlanError(f"items: '{repeated[0]}' is listed twice. List each item once.")
        return {fold(name): Item(name) for name in items}
    given = ItemFile(file=items) if isinstance(items, str) else items
    sheet = read_table(given.file, sources[given.file], ["item", *given.where], ["key", "max", "min"], ITEM_HEADERS)
    for column, values in given.where.items():
        for value in values:
            if not among(sheet.cells[column], [value]).any():
                raise PlanError(f"{given.file}: no item's {column} is '{value}'. Correct the plan's where.")
        sheet = sheet.take(np.flatnonzero(among(sheet.cells[column], values)))
    return _sheet_items(sheet)


def _sheet_items(sheet: Sheet) -> ItemSet:
    names, keys = _texts(sheet, "item"), _texts(sheet, "key")
    folded = np.array([fold(name) for name in names])
    repeats = np.setdiff1d(np.arange(len(names)), np.unique(folded, return_index=True)[1])
    problem = "repeats an item. List each once, in the form's order; write two keys as B|C."
    faults = faults_at(sheet.rows[repeats], "item", problem)
    refuse(sheet.source, faults + faults_at(sheet.rows[folded == ""], "item", "is blank. Name the item."))
    ends = [
        table_numbers(sheet, [end])[0].tolist() if end in sheet.cells else [default] * len(names)
        for end, default in (("min", 0.0), ("max", 1.0))
    ]
    return {fold(row[0]): Item(*row) for row in zip(names, *ends, map(_answers, keys), strict=True)}


def _texts(sheet: Sheet, column: str) -> list[str]:
    if column not in sheet.cells:
        return [""] * len(sheet.rows)
    texts, codes = distinct(sheet.cells[column])
    return [texts[code].strip() for code in codes]


def _answers(key: str) -> tuple[str, ...]:
    """The answers in a key such as B, B|C or "B or C"."""
    whole = re.sub(r"^([0-9]+)[.,]0+$", r"\1", fold(key))
    return tuple(label(answer) for answer in re.split(r"\W+", whole) if answer not in ("", "or"))


def _score_items(spec: SourceSpec, score: Score, form: ItemSet, sources: Sources) -> ItemSet | None:
    scored = {key: item for key, item in form.items() if item.scored}
    if score.source == "total":
        return scored
    if score.items is not None:
        items = listed(score.items, sources)
    elif score.shared_by:
        first, *others = (form_item_set(given, sources) for given in score.shared_by)
        sides = [{key for key, item in side.items() if item.scored} for side in (first, *others)]
        items = {key: first[key] for key in sorted(set.intersection(*sides))}
    else:
        return None
    _check_known(f"anchors.{score.source}.without", score.without, [item.name for item in items.values()])
    items = {key: form.get(key, item) for key, item in items.items() if key not in map(fold, score.without)}
    for key, item in items.items():
        if score.anchor and (key in scored) != score.internal:
            fix = "Add it to the anchor's without" if score.internal else "Add it to the form's unscored"
            raise PlanError(
                f"anchors.{score.source}: is {'internal' if score.internal else 'external'}, but its item "
                f"'{item.name}' is {'not ' * score.internal}in the total of form {spec.form}. {fix}."
            )
    return items


def _check_sum(spec: SourceSpec, score: Score, items: ItemSet) -> None:
    low, high = sum(item.min for item in items.values()), sum(item.max for item in items.values())
    form = spec.form if score.source == "total" else score.source
    key = f"anchors.{score.source}" if score.anchor else f"forms.{form}"
    if abs(low - score.scale.min) + abs(high - score.scale.max) > 1e-9:
        raise PlanError(
            f"{key}: its {len(items)} scored items give {low:g} to {high:g}, but the plan says "
            f"{score.scale.min:g} to {score.scale.max:g}. Correct max, the items, or item_max."
        )
    for item in items.values():
        steps = (item.max - item.min) / spec.scores[0].scale.step
        if steps < 1 - 1e-9 or abs(steps - round(steps)) > 1e-9:
            raise PlanError(f"{key}: item '{item.name}' is not worth a whole number of steps. Correct its max.")


def _check_known(key: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if fold(name) not in map(fold, known):
            raise PlanError(f"{key}: there is no item '{name}'. {suggest(name, known)}")
