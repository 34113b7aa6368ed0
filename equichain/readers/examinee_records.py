"""One record for each examinee, or each row of a frequency table, before anyone is left out."""

from dataclasses import dataclass, field

import numpy as np

from equichain.equating.scales import Array, ScoreScale
from equichain.readers.cells import integers, numbers
from equichain.readers.sheet import Sheet
from equichain.schemas.faults import Fault, faults_at
from equichain.schemas.reading import Reading, fold
from equichain.schemas.rules import FAR_OFF, nearest, unrounded


@dataclass(frozen=True, eq=False)
class RecordFault:
    """A fault in some records. It refuses the file unless they are all excluded."""

    records: Array
    rows: Array
    """Where each is. In a long export a record has several rows."""
    column: str
    problem: str

    def among(self, kept: Array) -> list[Fault]:
        return faults_at(np.sort(self.rows[kept[self.records]]), self.column, self.problem)


@dataclass(eq=False)
class Records:
    """A file's records with their scores, and the faults that have been found in them so far."""

    sheet: Sheet
    layout: str
    scores: dict[str, Array] = field(default_factory=dict)
    scales: dict[str, ScoreScale] = field(default_factory=dict)
    faults: list[RecordFault] = field(default_factory=list)
    not_examinees: list[int] = field(default_factory=list)
    """The records that are no person's, such as a row of means. They are faults unless the plan excludes them."""
    count_mapped: bool = False
    """Whether the plan names the column of counts, which makes an id beside it that of a pattern of answers."""

    @property
    def itemized(self) -> bool:
        return self.layout not in ("totals", "frequencies")

    @property
    def counted(self) -> bool:
        """Whether a record stands for `count` examinees."""
        named = "count" in self.sheet.cells and (self.count_mapped or "id" not in self.sheet.cells)
        return self.layout == "frequencies" or (self.itemized and named)

    def note_fault(self, wrong: Array, column: str, problem: str) -> None:
        """Note a fault in the records marked."""
        if np.count_nonzero(wrong):
            self.faults.append(RecordFault(np.flatnonzero(wrong), self.sheet.rows[wrong], column, problem))

    def faulty(self) -> Array:
        """Which records have a fault."""
        marked = np.zeros(len(self.sheet.rows), bool)
        for fault in self.faults:
            marked[fault.records] = True
        return marked


def missing_codes(reading: Reading, column: str) -> tuple[str, ...]:
    if not isinstance(reading.missing, dict):
        return reading.missing
    return tuple(code for name, codes in reading.missing.items() if fold(name) == fold(column) for code in codes)


def score_column(sheet: Sheet, name: str, scale: ScoreScale, reading: Reading) -> Array:
    """A column of scores, cleared of rounding error."""
    whole, largest = integers(sheet.cells[name]), max(scale.max, -scale.min)
    cells = sheet.cells[name] if whole is None else whole
    values = numbers(cells, missing_codes(reading, name), largest, reading.thousands)
    if whole is not None and len(whole) and scale.min <= whole.min() and whole.max() <= scale.max:
        return values
    points = nearest(values, scale)
    if (points == values).all():
        return points
    # A number far off the scale may be an id from a shifted column, and must be neither stored nor shown.
    values = np.where(np.isfinite(values) & (np.abs(values) > max(999, 2 * largest)), FAR_OFF, values)
    return unrounded(values, scale)
