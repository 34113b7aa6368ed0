"""The lines of a fixed-width file that are not records: a control block, titles, headings and notes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pyarrow.compute as pc

from equichain.equating.scales import Array
from equichain.readers.cells import MISSING
from equichain.readers.sheet import HEADER_ROWS, names_a_person
from equichain.readers.small_codes import looked_up
from equichain.readers.text_lines import Lines, Span
from equichain.schemas.faults import Fault, faults_at

_CONTROL_LINES = 5000
_END_OF_CONTROL = re.compile(r"\s*(&END|END ?(NAMES|LABELS)|BEGIN DATA)\.?\s*(;.*)?", re.IGNORECASE)
_USUAL_ANSWERS = frozenset("abcdetf")
_NOTE = "looks like a title or a note, not a record. Delete it or, if it is a record, write it like the others."


@dataclass(frozen=True)
class _Records:
    """What the records in the middle of a file are like."""

    spans: Mapping[str, Span]
    marks: Mapping[str, set[str]]
    """The characters in each field that does not name a person."""
    id_shapes: Mapping[str, set[str]]
    """For each field that does, its patterns of digits and letters."""

    def foreign(self, line: str, name: str) -> list[str]:
        """The characters of a field that are unlike any that the records have there."""
        text, usual = line[slice(*self.spans[name])].strip().lower(), self.usual(name)
        return [] if text in MISSING else [mark for mark in text if mark not in usual]

    def usual(self, name: str) -> set[str]:
        """The characters, in lower case, that a record may well have in a field."""
        seen = self.marks[name]
        usual = seen | set(" .,*-?") | (_USUAL_ANSWERS if any(map(str.isalpha, seen)) else set())
        return usual | (set("0123456789") if any(map(str.isdigit, seen)) else set())

    def has_id(self, line: str) -> bool:
        shapes = ((_shape(line[slice(*self.spans[name])]), usual) for name, usual in self.id_shapes.items())
        return any(shape in usual and "9" in shape for shape, usual in shapes)

    def is_title(self, line: str) -> bool:
        if re.fullmatch(r"[-=_*#+ ]*(---|===|___)[-=_*#+ ]*", line):
            return len(line) > sum(stop - start for start, stop in map(self.spans.__getitem__, self.marks))
        if self.has_id(line) or not re.search("[A-Za-z]{2}", line):
            return False
        if scores := "".join(line[slice(*self.spans[name])] for name in self.marks).replace(" ", ""):
            foreign = [mark for name in self.marks for mark in self.foreign(line, name)]
            return 3 * len(foreign) >= len(scores) and (len(set(foreign)) > 1 or self._numbered)
        return self._numbered or not self.id_shapes

    def is_doubtful(self, line: str) -> bool:
        """Whether a line has words where the answers are, though it starts like a record."""
        strings = (name for name in self.marks if name.casefold() == "responses")
        return any(len(set(filter(str.isalpha, self.foreign(line, name)))) > 2 for name in strings)

    @property
    def _numbered(self) -> bool:
        return any(all("9" in shape for shape in shapes) for shapes in self.id_shapes.values())


def _shape(text: str) -> str:
    return re.sub("[A-Za-z?]+", "A", re.sub("[0-9]+", "9", text.strip()))


def _worth_reading(lines: Lines, records: _Records) -> Array:
    """The positions of the first and last lines, and of some in which a field starts with unusual characters."""
    odd = np.zeros(len(lines), bool)
    for name in records.marks:
        start, stop = records.spans[name]
        usual = records.usual(name)
        unusual = np.array([chr(code).lower() not in usual for code in range(128)])
        grid = lines.grid(start, min(start + 4, stop))
        odd[np.flatnonzero(looked_up(unusual, grid.ravel())) // grid.shape[1]] = True
    odd[:10] = odd[-10:] = True
    places = np.flatnonzero(odd)
    return np.union1d(places[:1000], places[-10:])


def without_titles(lines: Lines, spans: Mapping[str, Span]) -> tuple[Lines, list[Fault]]:
    """The lines below any titles, without empty ones, and a fault for those that still look like titles."""
    lines = lines[lines.filled > 0] if not lines.filled.all() else lines
    ends = [at for at, line in enumerate(lines[:_CONTROL_LINES].plain(), 1) if _END_OF_CONTROL.fullmatch(line)]
    lines = lines[ends[-1] :] if ends else lines
    if not len(lines):
        return lines, []
    middle = lines[len(lines) // 2 : len(lines) - len(lines) // 4][:200].plain()
    top = set(lines[: min(10, len(lines) // 4)].plain())
    middle = [line for line in middle if line not in top] or middle  # Printed pages repeat their titles.
    texts = {name: [line[slice(*span)] for line in middle] for name, span in spans.items()}
    records = _Records(
        spans,
        {name: set("".join(own).lower()) for name, own in texts.items() if not names_a_person(name)},
        {name: set(map(_shape, own)) for name, own in texts.items() if names_a_person(name)},
    )
    count = len(list(takewhile(records.is_title, lines[:HEADER_ROWS].plain())))
    titles, lines = lines[:count], lines[count:]
    odd = lines[_worth_reading(lines, records)]
    notes = odd.rows[np.array([records.is_title(one) or records.is_doubtful(one) for one in odd.plain()], bool)]
    if 0 < 2 * (comments := np.isin(lines.column(0), list(b";#"))).sum() < len(lines):
        notes = np.union1d(notes, lines.rows[comments])
    if count:
        notes = np.union1d(notes, lines.rows[np.asarray(pc.is_in(lines.texts, titles.texts))])
    return lines[~np.isin(lines.rows, notes)] if len(notes) else lines, faults_at(notes, "", _NOTE)
