"""Rows that are not examinees: an answer key, the points possible, a statistic of the others, a second header.

A label alone proves nothing, since people are called Max and Key. A row is refused when its label is borne out by
its place, its other cells or its scores. Labels are looked for in the first and last rows of a file.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equichain.equating.scales import Array
from equichain.readers.cells import MISSING, Cells, highest_last_byte, take
from equichain.readers.examinee_records import RecordFault, Records
from equichain.readers.item_scores import item_column
from equichain.readers.sheet import Sheet, end_positions, names_a_person, texts_of
from equichain.schemas.reading import fold
from equichain.schemas.row_labels import RowLabel, mentions_a_label, row_label

_FIX = "Delete the row, or leave it out with an exclude rule."
_LABELLED = (
    f"looks like a row of means, of points possible or of right answers, not an examinee. {_FIX} "
    "If it is an examinee's, add a word such as 'examinee' to this cell."
)
_UNLABELLED = (
    f"looks like a row of means or of points possible, not an examinee. {_FIX} "
    "If it is an examinee's, fill in its cells and move it among the others."
)
_HEADING = f"looks like a second header, or the questions' text, not an examinee. {_FIX}"
_DIGIT = re.compile(r"\d")
_DIGITS_TO_SPACES = str.maketrans("0123456789", " " * 10)
_REMARKS = re.compile("level|band|rating|grade|performance|category|result|status|comment|note|remark")
_NUMBERED_KEY = re.compile(r"(answer ?)?key ?\d\d?")
_PASS_MARK = re.compile(r"pass(ing)?[ -]?(mark|score|point|grade)")
_STATISTICS = ("mean", "average", "median", "total")
_USUAL_LABELS = (
    *(f"{group}{word}" for group in ("", "class ", "section ", "group ", "overall ") for word in _STATISTICS),
    *("subtotal", "key", "answer key", "points possible", "max", "maximum", "min", "minimum"),
)


def note_non_examinees(records: Records) -> None:
    """Note a fault in each record that is not an examinee's."""
    sheet, found = records.sheet, dict[int, tuple[str, str]]()
    columns: list[_Column] = []
    for ends in _end_rows(records):
        columns += ends.columns
        found |= {int(ends.places[at]): fault for at, fault in ends.non_examinees()}
    ids = sheet.cells.get("id")
    if ids is not None and not isinstance(ids, np.ndarray) and _could_be_labels(ids):
        # Sections that were pasted together have their statistics in the middle.
        numbered = any(column.numbered for column in columns if fold(column.header) == _id_header(sheet))
        labelled = np.flatnonzero(np.asarray(pc.is_in(ids, _spellings(_USUAL_LABELS if numbered else _STATISTICS))))
        found |= dict.fromkeys(labelled.tolist(), (sheet.wanted["id"], _LABELLED))
    if records.layout == "responses":
        found |= dict.fromkeys(_heading_rows(records), ("", _HEADING))
    records.not_examinees = sorted(found)
    for fault in dict.fromkeys(found.values()):
        places = np.array([place for place in records.not_examinees if found[place] == fault])
        records.faults.append(RecordFault(places, sheet.rows[places], *fault))


def _could_be_labels(ids: Cells) -> bool:
    """Whether any ends in something that comes after the digits in Unicode, as the letters do."""
    return highest_last_byte(ids) > ord("9")


@cache
def _spellings(labels: tuple[str, ...]) -> Cells:
    return pa.array([case(label) for label in labels for case in (str, str.capitalize, str.title, str.upper)])


def _id_header(sheet: Sheet) -> str | None:
    return fold(sheet.wanted["id"]) if "id" in sheet.cells else None


@dataclass(frozen=True)
class _Column:
    header: str
    texts: list[str]
    naming: bool
    """Whether it tells who a row is."""

    @cached_property
    def wording(self) -> str:
        """Each stretch of its text between spaces and digits, once, in lower case. A column of ids has very few."""
        return " ".join(set(" ".join(self.texts).casefold().translate(_DIGITS_TO_SPACES).split()))

    @cached_property
    def labels(self) -> dict[str, RowLabel]:
        """The cells that are labels. One of a label's words is a label by itself, and most columns have none such."""
        words = set(re.findall(r"[^\W\d_]+", self.wording))
        if not any(map(row_label, words)):
            return {}
        return {text: label for text in set(self.texts) if (label := row_label(text))}

    @cached_property
    def numbered(self) -> bool:
        """Whether all its cells but the labels have a digit, as most ids do."""
        others = set(self.texts).difference(self.labels, [""])
        return bool(others) and all(map(_DIGIT.search, others))


@dataclass(frozen=True, eq=False)
class _EndRows:
    """The first and last records, with the columns that hold no scores."""

    records: Records
    places: Array
    columns: list[_Column]

    @cached_property
    def labels(self) -> dict[int, tuple[_Column, RowLabel]]:
        """The rows that have a label, each with the column in which it stands."""
        found = {}
        for column in sorted(self.columns, key=lambda column: column.naming):
            for at, text in enumerate(column.texts if column.labels else ()):
                if text in column.labels and (label := self._own_label(at, column, column.labels[text])):
                    found[at] = column, label
        return found

    def _own_label(self, at: int, column: _Column, label: RowLabel) -> RowLabel | None:
        """The label, unless the cell is part of a name, or a remark or category such as "average"."""
        names = [other.texts[at] for other in self.columns if other.naming and other.texts[at]]
        if self._among_numbers(at, column):
            return label
        if column.naming:
            words = " ".join(name for name in names if name == column.texts[at] or not re.search(r"\d", name))
            phrase = not label.could_be_name and " " in column.texts[at]
            category = not names_a_person(column.header) and column.texts.count(column.texts[at]) > 1
            return None if category else label if phrase else row_label(words)
        others = column.texts[:at] + column.texts[at + 1 :]
        if not names:
            if _REMARKS.search(fold(column.header)) and all(column.texts) and len(set(others)) > 1:
                return None
            return label if others.count(column.texts[at]) <= len(others) / 4 else None
        # A column for the kind of row says "student" in all the others.
        kind = len(others) > 2 and len(set(others)) == 1 and others[0] and not row_label(others[0])
        telling = kind and label.meanings <= {"key", "highest"} and self._perfect(at)
        return RowLabel(label.meanings, could_be_name=False) if telling else None

    def _among_numbers(self, at: int, column: _Column) -> bool:
        """Whether the cell is a word where the examinees have ids with digits."""
        if re.search(r"\d", column.texts[at]) or not (column.naming or column is self.columns[0]):
            return False
        return column.numbered

    @cached_property
    def people(self) -> list[int]:
        rows, labels = range(len(self.places)), self.labels
        return [at for at in rows if at not in labels] if labels else list(rows)

    def non_examinees(self) -> Iterator[tuple[int, tuple[str, str]]]:
        if not self.people:
            return
        for at, (column, label) in self.labels.items():
            if self._label_confirmed(at, column, label):
                yield at, (column.header, _LABELLED)
        for at in {self.people[0], self.people[-1]} if len(self.people) > 3 else ():
            if self._unlabelled_statistic(at):
                yield at, ("", _UNLABELLED)
        for column in self.columns:
            for at in (*self._words_around_ids(column), *self._keys_and_pass_marks(column)) if column.naming else ():
                yield at, (column.header, _LABELLED)

    def _keys_and_pass_marks(self, column: _Column) -> Iterator[int]:
        """Rows such as "Pass mark", and such as "KEY1" where that is not a login among others of its kind."""
        if "key" not in column.wording and "pass" not in column.wording:
            return
        folded = [text.casefold().replace("_", " ") for text in column.texts]
        keys = [at for at, text in enumerate(folded) if _NUMBERED_KEY.fullmatch(text)]
        logins = any(re.fullmatch(r"[a-z]{3,}\d+", text) for at, text in enumerate(folded) if at not in keys)
        if len(keys) < len(folded) / 2:
            outer = len(keys) > 0 and (keys[-1] == len(keys) - 1 or keys[0] == len(folded) - len(keys))
            if not logins or (outer and any(map(self._perfect, keys))):
                yield from keys
        yield from (at for at, text in enumerate(folded) if _PASS_MARK.fullmatch(text))

    def _words_around_ids(self, column: _Column) -> Iterator[int]:
        """Labels in any language: words above or below ids that all have digits, in rows that name nobody.

        One row of such a block must have the mean or a perfect score, or a word that labels have.
        """
        if _DIGIT.search(column.texts[0]) and _DIGIT.search(column.texts[-1]):
            return
        ids = [at for at, text in enumerate(column.texts) if _DIGIT.search(text)]
        if len(ids) < 10 or any(column.texts[at] for at in set(range(ids[0], ids[-1])) - set(ids)):
            return
        names = [other.texts for other in self.columns if other.naming and other is not column]
        for block in (range(ids[0]), range(ids[-1] + 1, len(self.places))):
            rows = [at for at in block if column.texts[at] and not any(texts[at] for texts in names)]
            if len(rows) < len(ids) and any(
                mentions_a_label(column.texts[at]) or self._total_fits(at, frozenset(["mean", "key"])) for at in rows
            ):
                yield from rows

    def _label_confirmed(self, at: int, column: _Column, label: RowLabel) -> bool:
        outer = not self.people[0] < at < self.people[-1]
        sparse, fits = self._lacks_usual_cells(at, column), self._total_fits(at, label.meanings)
        if not label.could_be_name:
            return outer or sparse or fits or names_a_person(column.header)
        text, others = column.texts[at], [column.texts[one] for one in self.people]
        if self._among_numbers(at, column):
            return outer or sparse or fits
        alone = not any(other.naming and other.texts[at] for other in self.columns if other is not column)
        if alone and re.sub(r"\(.*\)|\W", "", fold(text)) == "mean":  # far more often a label than a name
            return at > self.people[-1] or sparse or _unlike(text, others) or (outer and fits)
        if not fits:
            return outer and self._set_apart(at) and (sparse or _unlike(text, others))
        if sparse or (outer and ((alone and self._set_apart(at)) or _unlike(text, others))):
            return True
        answer_sheet = self.records.layout == "responses" and fold(text) == "key"
        in_block = any(
            one in self.labels and self._total_fits(one, self.labels[one][1].meanings) for one in (at - 1, at + 1)
        )
        return outer and alone and (answer_sheet or (in_block and not re.search(r"\d", text)))

    def _unlabelled_statistic(self, at: int) -> bool:
        naming = [column for column in self.columns if column.naming]
        nameless = not any(column.texts[at] for column in naming) and any(
            self._filled(column) == len(self.people) - 1 for column in naming
        )
        if nameless:
            return self._set_apart(at) or self._total_fits(at, frozenset(["mean", "key"]))
        sparse = any(self._lacks_usual_cells(at, column) for column in naming[:1])
        return (
            (sparse or self._set_apart(at))
            and len(self.people) > 9
            and self._total_fits(at, frozenset(["mean"]), exact=True)
        )

    def _lacks_usual_cells(self, at: int, labelled: _Column) -> bool:
        """Whether the row lacks most of the other cells that nearly everyone has, or all those that name a person."""
        if all(column.texts[at] for column in self.columns):
            return False
        usual = [column for column in self._usually_filled if column is not labelled]
        groups = usual, [column for column in usual if column.naming]
        return any(sum(not column.texts[at] for column in group) > len(group) / 2 for group in groups)

    @cached_property
    def _usually_filled(self) -> list[_Column]:
        return [column for column in self.columns if self._filled(column) / len(self.people) >= 0.9]

    def _filled(self, column: _Column) -> int:
        """How many of the rows without a label have something in a column."""
        return len(self.people) - column.texts.count("") + sum(not column.texts[at] for at in self.labels)

    def _set_apart(self, at: int) -> bool:
        """Whether an empty row parts this one from the examinees, who have few among them."""
        if self.records.layout == "long" or _unbroken(self.records.sheet):
            return False
        if not (others := [one for one in self.people if one != at]):
            return False
        skipped = self.records.sheet.rows[self.places] - self.places
        nearest = others[0] if at < others[0] else others[-1]
        return bool(skipped[at] != skipped[nearest] and skipped[others[-1]] - skipped[others[0]] < len(others) / 4)

    def _perfect(self, at: int) -> bool:
        return bool(self.records.scores["total"][self.places[at]] >= self.records.scales["total"].max)

    def _total_fits(self, at: int, meanings: frozenset[str], exact: bool = False) -> bool:
        """Whether the row's total is what its label says, to the nearest point unless `exact`."""
        totals, scale = self.records.scores["total"], self.records.scales["total"]
        own = totals[self.places[at]]
        if meanings & {"key", "highest"} and self._perfect(at):
            return True
        others = self._totals
        if at not in self.labels and np.isfinite(own):
            others = np.delete(others, np.searchsorted(others, own))
        if not len(others):
            return False
        statistics = {
            "highest": others[-1],
            "lowest": others[0],
            "mean": others.mean(),
            "median": (others[len(others) // 2] + others[(len(others) - 1) // 2]) / 2,
            "count": len(others),
            "sum": others.sum(),
        }
        tolerance = 0.005 if exact else scale.step / 2
        return any(abs(own - statistics[meaning]) <= tolerance for meaning in meanings & statistics.keys())

    @cached_property
    def _totals(self) -> Array:
        """The totals of all rows without a label, in order."""
        totals = np.delete(self.records.scores["total"], self.places[list(self.labels)])
        return np.sort(totals[np.isfinite(totals)])


def _unlike(text: str, others: list[str]) -> bool:
    """Whether none of the other names is written as this one: in one word or several, in capitals or not."""
    shapes = {(len(re.findall(r"[^\W_]+", name)) > 1, name.isupper(), name.islower()) for name in others}
    return (len(re.findall(r"[^\W_]+", text)) > 1, text.isupper(), text.islower()) not in shapes


def _unbroken(sheet: Sheet) -> bool:
    """Whether no empty row stands among its records."""
    return bool(sheet.rows[-1] - sheet.rows[0] == len(sheet.rows) - 1)


def _end_rows(records: Records) -> Iterator[_EndRows]:
    sheet = records.sheet
    if not len(sheet.rows):
        return
    scores, item = {*records.scores, "total", "item", "score", "responses", "count"}, item_column("")
    scored = {fold(header) for name, header in sheet.wanted.items() if name in scores or name.startswith(item)}
    unscored = [(header, cells) for header, cells in sheet.ends if fold(header) not in scored]
    if not (unscored or records.itemized) and _unbroken(sheet):
        return  # among scores alone, only an empty row can set one apart
    places = np.minimum(sheet.rows.searchsorted(sheet.end_rows), len(sheet.rows) - 1)
    own, columns = (sheet.rows[places] == sheet.end_rows).nonzero()[0], []
    for header, cells in unscored:
        texts = texts_of(cells if len(own) == len(cells) else take(cells, own))
        if not MISSING.isdisjoint(map(str.casefold, texts)):
            texts = ["" if text.casefold() in MISSING else text for text in texts]
        columns.append(_Column(header, texts, fold(header) == _id_header(sheet) or names_a_person(header)))
    if not any(column.naming for column in columns):
        for at, column in enumerate(columns):
            words = sum(len(text) > 1 and any(map(str.isalpha, text)) for text in column.texts)
            if words > len(own) / 2 and not _REMARKS.search(fold(column.header)):
                columns[at] = _Column(column.header, column.texts, naming=True)
                break
    yield _EndRows(records, places[own], columns)
    if records.layout == "long":
        # The last rows of a long export may hold few examinees, and none of them for the first time.
        places = end_positions(len(sheet.rows))
        yield _EndRows(records, places, [_Column(sheet.wanted["id"], texts_of(take(sheet.cells["id"], places)), True)])


def _heading_rows(records: Records) -> list[int]:
    """Rows of headings among answers, which would be marked as wrong. Among scores they are refused as text."""
    sheet = records.sheet
    items = {sheet.wanted[name]: cells for name, cells in sheet.cells.items() if name.startswith(item_column(""))}
    found = []
    for header, cells in items.items():
        if len(header) > 1 and not header.isdigit() and not isinstance(cells, np.ndarray):
            again = np.asarray(pc.equal(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), header.lower()))
            found += np.flatnonzero(again).tolist()
            break
    if "id" in sheet.cells and not isinstance(sheet.cells["id"], np.ndarray):
        found += np.flatnonzero(np.asarray(pc.equal(sheet.cells["id"], sheet.wanted["id"]))).tolist()
    places = end_positions(len(sheet.rows))
    answers = [texts_of(take(cells, places)) for cells in items.values()]
    top = min(3, len(places) // 2) if len(answers) > 2 else 0
    longest = [max(map(len, column[top:]), default=0) for column in answers]
    for at in range(top):
        row = [column[at] for column in answers]
        longer = [text for text, most in zip(row, longest, strict=True) if len(text) > max(most, 3)]
        if len(set(longer)) > 0.75 * len(row):
            found.append(at)
    return found
