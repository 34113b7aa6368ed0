"""What `init` and `add` have found out about a file."""

import datetime
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import numpy as np

from equichain.equating.scales import Array
from equichain.readers.cells import Cells
from equichain.readers.item_lists import ItemSet
from equichain.schemas.guesses import FormGuess
from equichain.schemas.reading import Reading

FEWEST_ITEMS = 4


@dataclass(eq=False)
class FileProfile:
    """What a file seems to hold. `layout` may also be "item list", or "table" for a conversion or scale."""

    file: str
    layout: str
    sheet: str | None = None
    """Its sheet, in a workbook that has several with data."""
    part: bool = False
    """Whether these are only one form's rows, in a file that has several forms."""
    columns: dict[str, str] = field(default_factory=dict)
    """The header found for each of the plan's own column names."""
    n: int = 0
    names_people: bool = False
    """Whether it has a column of ids, or of names beside a count that is therefore not one of examinees."""
    form: str | None = None
    form_column: str = "form"
    date: datetime.date | None = None
    date_cell: str = ""
    """The first value in its date column."""
    reading: Reading = field(default_factory=Reading)
    """What a plan says already about reading it."""
    shape: dict[str, Any] = field(default_factory=dict)
    """For a file with no header, the `names` or `positions` of its columns."""
    exclude: list[dict[str, Any]] = field(default_factory=list)
    """Rules for its rows that are not examinees' first attempts."""
    stated_max: float | None = None
    """The highest possible total, where a header or a column gives it."""
    possible: dict[str, float] = field(default_factory=dict)
    """Its row of points possible, by header."""
    without_key: "FileProfile | None" = None
    """For answers beside a total or points: what the file holds for a plan that has no key."""
    own_total: tuple[str, Array] | None = None
    """The header and the values of a column of totals, against which a key can be tried."""
    cells: dict[str, Cells] = field(default_factory=dict)
    """Where there is such a column, the cells of all, by header."""
    total: Array = field(default_factory=lambda: np.zeros(0))
    weights: Array = field(default_factory=lambda: np.zeros(0))
    others: dict[str, Array] = field(default_factory=dict)
    """Columns that could be anchor scores, by header."""
    items: dict[str, Array] = field(default_factory=dict)
    """The distinct scores on each item; empty for answers."""
    numeric: dict[str, Array] = field(default_factory=dict)
    """The distinct values of each column of numbers that could be an item, or the answers to one."""
    points: dict[str, Array] = field(default_factory=dict)
    """The distinct scores in each of those columns that could hold an item's points."""
    key: ItemSet = field(default_factory=dict)
    copied: bool = False
    """Whether `key` is not as its file has it, and so must be written to another."""
    string_length: int = 0
    blanks: bool = False
    missing: set[int] = field(default_factory=set)
    doubts: dict[FormGuess, str] = field(default_factory=dict)
    """What was found that makes a guess about this file unsafe."""

    def drop_answers(self) -> None:
        """Take the file's own scores in place of its answers, if it has both."""
        if self.without_key:
            vars(self).update(vars(self.without_key), date=self.date)

    @property
    def stem(self) -> str:
        return PurePath(self.file).stem

    @property
    def name(self) -> str:
        return (self.sheet or self.stem) + f" {self.form}" * self.part

    @property
    def place(self) -> str:
        return f"{self.file} {self.name}" if self.sheet or self.part else self.file
