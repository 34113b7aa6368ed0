"""Which items make each score, from the plan and its item lists."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from equichain.equating.scales import Array, ScoreScale
from equichain.errors import DataError, PlanError, suggest
from equichain.readers.answer_keys import same_key, split_key
from equichain.readers.cells import MISSING, among, is_number, label, numbers
from equichain.readers.item_attributes import ItemAttributes, item_attributes
from equichain.readers.key_shapes import KEY_LABEL, reshaped_key
from equichain.readers.sheet import Sheet, texts_of
from equichain.readers.small_tables import read_table, table_numbers
from equichain.schemas.faults import faults_at, refuse
from equichain.schemas.forms import MAX_SCORE_POINTS, ItemFile, ItemSource
from equichain.schemas.reading import fold
from equichain.schemas.source_spec import FormItems, Score, SourceSpec

FileContents = Mapping[str, bytes]
ITEM_HEADERS = {
    "item": ("item id", "itemid", "item name", "question"),
    "key": ("answer key", "correct answer", "correct", "answer"),
}
"""What else a column of an item list may be headed."""
_POINTS = ("points", "point", "pts", "marks", "weight", "maximum", "max score", "max points", "points possible")
_IN_STRING = ("string position", "string length")
_OTHER_KEYS = ("key2", "key 2", "second key", "alt key", "alternate key", "alternative key")
_LONGEST_STRING = 10_000
_NO, _YES = ("no", "n", "0", "false"), ("yes", "y", "1", "true", "x")
_PILOT = ("unscored", "not scored", "pilot", "pretest", "pre-test", "field test", "field-test", "ft", "experimental")
_LEAVES_OUT = {
    **dict.fromkeys(("scored", "operational", "include", "included"), (*_NO, *_PILOT)),
    **dict.fromkeys((*_PILOT, "exclude", "excluded", "dropped"), _YES),
    **dict.fromkeys(("status", "type", "item status", "item type", "use"), (*_PILOT, "dropped", "deleted", "excluded")),
}
"""The cells that say an item does not count, by header."""
_NOTES = (*_POINTS, *_OTHER_KEYS, *_LEAVES_OUT)


@dataclass(frozen=True)
class Item:
    name: str
    min: float = 0.0
    max: float = 1.0
    key: tuple[str, ...] = ()
    scored: bool = True
    position: float | None = None
    """Its place on the form, if the item list has a column for that."""
    passage: str = field(default="", compare=False)
    """The passage or other stimulus that it shares with other items, if the item list names one."""
    content: str = field(default="", compare=False)
    """Its content area, if the item list gives that."""
    notes: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The item list's cells, by header, that speak of its scoring but do not set it."""
    string_position: int = field(default=0, compare=False)
    """Its place, from 1, in a response string that has other items too. It is 0 if the list shows no such string."""
    string_length: int = field(default=0, compare=False)
    """The length of that string, or 0 if the list does not tell."""


ItemSet = dict[str, Item]
"""Items in the order given, by folded name."""


@dataclass(frozen=True)
class ItemScoring:
    """A form's items, and the `parts` that add up to each score. Any other score must be a column of the file."""

    form: ItemSet
    parts: dict[str, ItemSet]
    scales: dict[str, ScoreScale]

    @cached_property
    def used(self) -> ItemSet:
        """The items that count toward some score."""
        return {key: item for part in self.parts.values() for key, item in part.items()}

    @cached_property
    def pretest(self) -> ItemSet:
        """The form's other items, if they are worth a whole number of steps, as a scored item must be."""
        steps = {key: round((item.max - item.min) / self.scales["total"].step, 9) for key, item in self.form.items()}
        whole = (key for key in self.form if steps[key].is_integer() and 0 < steps[key] < MAX_SCORE_POINTS)
        return {key: self.form[key] for key in whole if key not in self.used}

    def without(self, keys: Container[str]) -> "ItemScoring":
        def rest(items: ItemSet) -> ItemSet:
            return {key: item for key, item in items.items() if key not in keys}

        return replace(self, form=rest(self.form), parts={name: rest(part) for name, part in self.parts.items()})

    def scale(self, item: Item) -> ScoreScale:
        return ScoreScale(item.min, item.max, self.scales["total"].step)


def item_scoring(spec: SourceSpec, given: FormItems, sources: FileContents) -> ItemScoring:
    form = form_item_set(given, sources)
    _check_notes(given, form)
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
    return ItemScoring(form, parts, scales)


def form_item_set(given: FormItems, sources: FileContents) -> ItemSet:
    """A form's items, with the plan's corrections."""
    return corrected(listed(given.items, sources), given)


def said_unscored(item: Item) -> bool:
    """Whether the item list marks it as a pretest item, or as one that does not count."""
    return any(cell in _LEAVES_OUT.get(header, ()) for header, cell in item.notes.items())


def stated_points(item: Item) -> float | None:
    """What a column such as `points` says that the item is worth."""
    return next((float(cell) for header, cell in item.notes.items() if header in _POINTS and is_number(cell)), None)


def other_key_header(item: Item) -> str | None:
    """The header of a column that gives the item another key."""
    others = (header for header, cell in item.notes.items() if cell not in map(label, item.key))
    return next((header for header in others if header in _OTHER_KEYS), None)


def corrected(items: ItemSet, given: FormItems) -> ItemSet:
    """The listed items, with the plan's `item_max`, `unscored` and `rekey`."""
    items = dict(items)
    for key in ("item_max", "unscored", "rekey"):
        _check_known(f"forms.{given.form}.{key}", getattr(given, key), [item.name for item in items.values()])
    for key in ("item_max", "rekey"):
        if repeated := _repeated(getattr(given, key)):
            raise PlanError(f"forms.{given.form}.{key}: names item '{repeated[0]}' twice. Keep one.")
    for name, top in given.item_max.items():
        items[fold(name)] = replace(items[fold(name)], max=top)
    for name in given.unscored:
        items[fold(name)] = replace(items[fold(name)], scored=False)
    for name, answers in given.rekey.items():
        items[fold(name)] = replace(items[fold(name)], key=split_key(answers))
    return items


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, times in Counter(map(fold, names)).items() if times > 1]


def _check_notes(given: FormItems, items: ItemSet) -> None:
    """Refuse an item list with a column that is not used, but would score the form otherwise."""
    scored, rekeyed = [item for item in items.values() if item.scored], set(map(fold, given.rekey))

    def refusal(item: Item, header: str, problem: str) -> DataError:
        file = given.items.file if isinstance(given.items, ItemFile) else given.items
        return DataError(f"{file}: column '{header}' {problem.format(item.name)}, or rename it if it has no bearing.")

    rates: dict[str, float] = {}
    for item in scored:
        for header, cell in item.notes.items():
            if cell in _LEAVES_OUT.get(header, ()):
                problem = "says that item '{}' does not count, but the plan scores it. Add it to the form's unscored"
                raise refusal(item, header, problem)
            if header == other_key_header(item) and fold(item.name) not in rekeyed:
                raise refusal(item, header, "gives item '{}' another key. Write both in the key, as B|C")
            if header in _POINTS and is_number(cell) and item.max:
                rate = float(cell) / item.max
                if abs(rate - rates.setdefault(header, rate)) > 1e-9:
                    problem = "weighs item '{}' against the others otherwise than the plan does. Head it 'max'"
                    raise refusal(item, header, problem)


def listed(items: ItemSource, sources: FileContents) -> ItemSet:
    """The items that the plan lists, or that a file does."""
    if isinstance(items, tuple):
        if repeated := _repeated(items):
            raise PlanError(f"items: '{repeated[0]}' is listed twice. List each item once.")
        return {fold(name): Item(name) for name in items}
    given = ItemFile(file=items) if isinstance(items, str) else items
    optional = ["key", "max", "min", *_NOTES]
    sheet = whole = _item_table(given, sources[given.file], [*optional, *_IN_STRING])
    for column, values in given.where.items():
        for value in values:
            if not among(sheet.cells[column], [value]).any():
                raise PlanError(f"{given.file}: no item's {column} is '{value}'. Correct the plan's where.")
        sheet = sheet.take(np.flatnonzero(among(sheet.cells[column], values)))
    found = _sheet_items(sheet, item_attributes(sheet, sources[given.file]))
    places = zip(found.items(), *_string_places(whole, sheet, sources[given.file]), strict=False)
    return found | {key: replace(item, string_position=at, string_length=of) for (key, item), at, of in places}


def key_table(items: Iterable[Item]) -> dict[str, Array]:
    """The columns of an item list from which these items would be scored in the same way."""
    rows = [(it.name, "|".join(it.key), it.min, it.max, it.string_position, it.string_length) for it in items]
    columns = zip(("item", "key", "min", "max", *_IN_STRING), map(np.array, zip(*rows, strict=True)), strict=True)
    return {header: values for header, values in columns if header not in _IN_STRING or values.any()}


def _item_table(given: ItemFile, content: bytes, optional: list[str]) -> Sheet:
    """The file as a list with a row for each item, whatever its shape."""
    try:
        sheet = read_table(given.file, content, ["item", *given.where], optional, ITEM_HEADERS)
    except DataError:
        if reshaped := reshaped_key(given.file, content, given.where):
            return reshaped
        raise
    across = "key" not in sheet.cells and any(KEY_LABEL.fullmatch(fold(name)) for name in _texts(sheet, "item"))
    return (across and reshaped_key(given.file, content, given.where)) or sheet


def _string_places(whole: Sheet, own: Sheet, content: bytes) -> tuple[list[int], list[int]]:
    """Each own item's `string_position` and `string_length`, or nothing if the list shows no longer string."""
    if _IN_STRING[0] in whole.cells:
        every = numbers(whole.cells[_IN_STRING[0]])
    elif np.isnan(every := np.array(item_attributes(whole, content).positions, float)).all():
        every = np.arange(1.0, len(whole.rows) + 1)
    places = every[np.isin(whole.rows, own.rows)]
    if not np.isin(places, np.arange(1, _LONGEST_STRING)).all() or len(np.unique(places)) < len(places):
        return [], []
    length = 0.0
    if _IN_STRING[1] in own.cells:
        length = table_numbers(own, _IN_STRING[1:])[0].max()
    elif len(every) > len(places) and np.array_equal(np.sort(every), np.arange(1, len(every) + 1)):
        length = len(every)
    if not places.max() <= (length or places.max()) < _LONGEST_STRING or (length or places.max()) == len(places):
        return [], []
    return places.astype(int).tolist(), [int(length)] * len(places)


def _sheet_items(sheet: Sheet, attributes: ItemAttributes) -> ItemSet:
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
    notes = {header: list(map(label, _texts(sheet, header))) for header in _NOTES if header in sheet.cells}
    return {
        fold(name): Item(
            name,
            low,
            high,
            split_key([key]),
            position=attributes.positions[row],
            passage=attributes.passages[row],
            content=attributes.contents[row],
            notes={header: cells[row] for header, cells in notes.items() if cells[row] not in MISSING},
        )
        for row, (name, low, high, key) in enumerate(zip(names, *ends, keys, strict=True))
    }


def _texts(sheet: Sheet, column: str) -> list[str]:
    return texts_of(sheet.cells[column]) if column in sheet.cells else [""] * len(sheet.rows)


def _score_items(spec: SourceSpec, score: Score, form: ItemSet, sources: FileContents) -> ItemSet | None:
    scored = {key: item for key, item in form.items() if item.scored}
    if score.source == "total":
        return scored
    others: list[ItemSet] = []
    if score.items is not None:
        items = listed(score.items, sources)
    elif score.shared_by:
        first, *others = (form_item_set(given, sources) for given in score.shared_by)
        sides = [{key for key, item in side.items() if item.scored} for side in (first, *others)]
        items = {key: first[key] for key in sorted(set.intersection(*sides))}
    else:
        return None
    _check_known(f"anchors.{score.source}.without", score.without, [item.name for item in items.values()])
    items = {key: item for key, item in items.items() if key not in map(fold, score.without)}
    if score.anchor and others:
        _check_common(score, items, [*others, form])
    own = ((key, form.get(key, item), item.passage) for key, item in items.items())
    items = {key: replace(item, passage=item.passage or passage) for key, item, passage in own}
    for key, item in items.items():
        if score.anchor and (key in scored) != score.internal:
            fix = "Add it to the anchor's without" if score.internal else "Add it to the form's unscored"
            raise PlanError(
                f"anchors.{score.source}: is {'internal' if score.internal else 'external'}, but its item "
                f"'{item.name}' is {'not ' * score.internal}in the total of form {spec.form}. {fix}."
            )
    return items


def _check_common(score: Score, items: ItemSet, forms: list[ItemSet]) -> None:
    """Items that are taken for common by their names alone must be scored alike on each form."""
    dropped = set(map(fold, score.unscored))
    for key, item in items.items():
        for other in (form[key] for form in forms if key in form and key not in dropped):
            rekeyed = item.key and other.key and not same_key(item.key, other.key)
            if rekeyed or (item.min, item.max) != (other.min, other.max):
                raise PlanError(
                    f"anchors.{score.source}: item '{item.name}' has another {'key' if rekeyed else 'max or min'} on "
                    "each form, so it may not be one item. Correct that, or add it to the anchor's without and lower "
                    "the anchor's max. If only its options were reordered, list the anchor's items."
                )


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
