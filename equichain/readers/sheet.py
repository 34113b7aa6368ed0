"""The columns that the plan names, found in a table of any format."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import DataError, suggest
from equichain.readers.cells import Cells, distinct, take
from equichain.schemas.faults import Fault
from equichain.schemas.reading import fold

MAX_ROWS = 20_000_000
MAX_CELLS = 500_000_000
HEADER_ROWS = 100
END_ROWS = 100
_WHO = "(examinee|candidate|cand|student|person|pupil|learner|respondent|participant|subject|user|test ?taker|case)"
_PERSON = re.compile(
    rf"({_WHO} ?)?((sur|first|last|full|given|family|fore) ?)?names?|{_WHO} ?(id|no|nr|num|number|code|label)?"
    r"|((sis|sis user|sis login|login|external|registration|reg|roll|seat|entry) ?)(id|no|number)|entry|first|last"
    r"|[psu]?id|id ?(no|number)|login|e ?mail( address)?"
)
_SCORE_WORDS = re.compile(r"score|total|raw|scale|equat|anchor|item|respons|answer|\bsum\b|points")

Wanted = Mapping[str, str]
"""The header to look for, by the plan's name for each column."""
OPTIONAL = "optional: "
"""Starts the name of a column that is read if it is there once, and has no say in which row or sheet is the header."""


@dataclass(frozen=True, eq=False)
class Coding:
    """A variable as a statistics package stores it."""

    codes: Cells
    labels: Mapping[str, str]
    """The value labels, by code."""
    missing: Sequence[tuple[Any, Any]]
    """The lowest and highest code of each range that is declared missing."""
    written: Mapping[str, str] = field(default_factory=dict)
    """How the package writes the codes that are no numbers to its users, such as Stata's .a."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """The wanted columns that a table has, without its empty rows."""

    source: str
    wanted: Wanted
    header: Sequence[str]
    cells: Mapping[str, Cells]
    rows: Array
    """Each row's number, as a spreadsheet shows it."""
    faults: list[Fault] = field(default_factory=list)
    ends: Sequence[tuple[str, Cells]] = ()
    """The first and last rows of every column, wanted or not, each with its header."""
    end_rows: Array = field(default_factory=lambda: np.arange(0))
    """The numbers of those rows."""
    hidden_rows: Sequence[int] = ()
    advice: str = ""
    """What to do about an absent column, where the file has no header or may have none."""
    codings: Mapping[str, Coding] = field(default_factory=dict)
    """The columns that have value labels or declared missing values."""

    def require(self, names: Iterable[str], advice: str = "") -> None:
        """Refuse a table that lacks any of these columns."""
        if absent := [name for name in names if name not in self.cells]:
            listed = ", ".join(f"'{self.wanted[name]}'" for name in absent[:12])
            more = f" and {len(absent) - 12} more" if len(absent) > 12 else ""
            advice = advice or f'Rename the column, or name its header: columns = {{ "{absent[0]}" = "…" }}.'
            advice = f"{advice} {self.advice}".strip()
            raise DataError(f"{self.source}: has no column {listed}{more}. {self._hint(absent[0])}{advice}")

    def _hint(self, name: str) -> str:
        # With no column matched, the row taken for a header may be an examinee's, and is not repeated.
        used = {fold(self.wanted[found]) for found in self.cells}
        spare = [cell for cell in self.header if fold(cell) and fold(cell) not in used]
        spare = [cell for cell in spare if self.cells or _SCORE_WORDS.search(fold(cell))]
        if any("\ufffd" in cell for cell in self.header):
            return 'Its header is not UTF-8: save it as UTF-8, or say encoding = "cp1252". '
        return suggest(self.wanted[name], [repr(cell)[1:-1][:60] for cell in spare]) + " " if spare else ""

    def take(self, positions: Array) -> Self:
        cells = {name: take(column, positions) for name, column in self.cells.items()}
        codings = {name: replace(one, codes=take(one.codes, positions)) for name, one in self.codings.items()}
        return replace(self, cells=cells, rows=self.rows[positions], codings=codings)


def end_positions(rows: int) -> Array:
    """The positions of a table's first and last rows. In a short table those are all."""
    positions = np.arange(min(rows, 2 * END_ROWS))
    positions[END_ROWS:] += rows - len(positions)
    return positions


def texts_of(cells: Cells) -> list[str]:
    """A few cells as text, without surrounding spaces."""
    if not isinstance(cells, np.ndarray):
        return list(map(str.strip, cells.to_numpy(zero_copy_only=False).tolist()))
    texts, codes = distinct(cells)
    return [texts[code] for code in codes.tolist()]


@lru_cache(maxsize=1024)
def names_a_person(header: str) -> bool:
    """Whether a header is one for people's names or numbers."""
    return bool(_PERSON.fullmatch(" ".join(re.findall(r"[^\W_]+", fold(header)))))


def sought_headers(wanted: Wanted) -> set[str]:
    """The headers by which the header row is recognized."""
    return {fold(header) for name, header in wanted.items() if not name.startswith(OPTIONAL)}


def header_rank(row: Sequence[str], headers: Collection[str]) -> tuple[int, int]:
    """How like the header a row is: by the wanted columns in it, or failing those by its words."""
    matched = len(set(map(fold, set(row))).intersection(headers) - {"form", "date"})  # titles have those too
    return matched, 0 if matched else sum(any(map(str.isalpha, cell)) for cell in row)


def locate(source: str, header: Sequence[str], wanted: Wanted) -> dict[str, int]:
    """The position of each wanted column that the header has."""
    folded = [fold(cell) for cell in header]
    positions = {cell: position for position, cell in enumerate(folded)}
    found = {name: positions[key] for name, cell in wanted.items() if (key := fold(cell)) in positions}
    for name, position in list(found.items()) if len(positions) < len(folded) else ():
        if (first := folded.index(folded[position])) != position and name.startswith(OPTIONAL):
            del found[name]
        elif first != position:
            raise DataError(
                f"{source}: columns {first + 1} and {position + 1} are both headed '{wanted[name]}'. "
                "Rename or delete one."
            )
    return found


def check_size(source: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise DataError(
            f"{source}: {rows:,} rows of {columns:,} columns are past the limit of {MAX_ROWS:,} rows or "
            f"{MAX_CELLS:,} cells. Give a frequency table, or split the administration."
        )
