"""The plan's `[data]`: how data files are read, whom to leave out, and what else to expect of them."""

import unicodedata
from collections import Counter
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, StrictBool, field_validator, model_validator

from equichain.schemas.model import Model, Name, Number
from equichain.schemas.row_labels import row_label

Value = str | int | float
Header = Annotated[str, Field(coerce_numbers_to_str=True)]
Position = Annotated[int, Field(strict=True, ge=1, le=1_000_000)]
SAMPLING_COLUMNS = ("weight", "cluster")
Layout = Literal["totals", "frequencies", "items", "long", "responses"]


def _as_texts(given: Any) -> Any:
    values = given if isinstance(given, list | tuple) else [given]
    return tuple(str(value) if isinstance(value, int | float) else value for value in values)


Values = Annotated[tuple[str, ...], BeforeValidator(_as_texts, json_schema_input_type=Value | list[Value])]
"""One cell value or several. Numbers are kept as their text."""


def fold(text: str) -> str:
    """A header or label without the differences that people do not mean: case, spacing, how accents are coded."""
    if text.isascii() and text.isalnum():
        return text.lower()
    return " ".join(unicodedata.normalize("NFC", text).replace("_", " ").split()).casefold()


class Exclusion(Model):
    """Examinees to leave out: those whose `column` meets any test given, or whose id is in `ids`."""

    reason: Name
    """What they are counted under, such as "no-shows"."""
    column: Name | None = None
    equals: Values = ()
    other_than: Values = ()
    above: Number | None = None
    below: Number | None = None
    blank: bool = False
    """Leave out those whose cell is empty or holds a missing code."""
    ids: str | None = None
    """A file with an `id` column. The ids stay out of the plan, and so out of the store."""
    scored: StrictBool = True
    """With false, they get no score and count in no pass rate, as for voided sittings and no-shows."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        tested = any([self.equals, self.other_than, self.blank, (self.above, self.below) != (None, None)])
        if (self.column is None) == (self.ids is None) or tested != (self.column is not None):
            raise ValueError('give a column with equals, other_than, above, below or blank, or give ids = "file.csv".')
        named = [one for one in self.equals + self.other_than if not row_label(one) or any(map(str.isdigit, one))]
        if named and fold(self.column or "") == "id":
            raise ValueError('the plan is stored for good, so list the ids in a file: ids = "voided.csv".')
        return self


class Expectation(Model):
    """A Great Expectations expectation on the examinees who are kept. Its arguments stand beside `type`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue] = Field(init=False)

    type: str = Field(pattern=r"^expect_(column|multicolumn|compound|table_row_count_to_[be][eq])\w+$")
    """Such as "expect_column_mean_to_be_between"."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in ("row_condition", "condition_parser", "result_format", "severity"):
            if isinstance(given, dict) and key in given:
                raise ValueError(f"an expectation cannot have {key} here. Remove it.")
        return given

    @property
    def columns(self) -> tuple[str, ...]:
        given = self.__pydantic_extra__
        listed = given.get("column_list")
        names = [given.get(key) for key in ("column", "column_A", "column_B")]
        return tuple(str(name) for name in names + (listed if isinstance(listed, list) else []) if name)

    @model_validator(mode="after")
    def _no_ids(self) -> Self:
        if "id" in map(fold, self.columns):
            raise ValueError("ids are checked for repeats and then dropped. Name another column.")
        return self


class Reading(Model):
    """How data files are read. `[data]` sets these for every administration."""

    layout: Layout | None = None
    """What a row holds. Told from the header unless given."""
    columns: dict[str, Header] = Field(default_factory=dict)
    """The file's header for each column that the plan names, and for any sampling `weight` and `cluster`."""
    names: tuple[Header, ...] = ()
    """For a file with no header, a name for each of its columns in order. "" leaves a column unnamed."""
    positions: dict[Header, tuple[Position, Position]] = Field(default_factory=dict)
    """For fixed-width records, each field's first and last character, counted from 1, as in `{ id = [1, 8] }`."""
    sheet: Name | None = None
    """The workbook's sheet. Unless given, the one that has the columns."""
    encoding: str | None = None
    """Such as "cp1252". Needed only for accented text that is neither UTF-8 nor UTF-16."""
    thousands: Literal[",", "."] | None = None
    """The mark that groups thousands, if numbers have one."""
    missing: Values | dict[Name, Values] = ()
    """Codes that mean no score, such as 99, for all scores or by column (`items` stands for every item)."""
    blank: Literal["refuse", "zero", "exclude"] = "refuse"
    """What becomes of a blank item. "exclude" also leaves out an examinee whose total is blank."""
    exclude: tuple[Exclusion, ...] = ()
    """Examinees to leave out. An administration's list adds to that of `[data]`; an empty one clears it."""
    subgroups: dict[Name, Values] = Field(default_factory=dict)
    """Columns that define subgroups, with their labels, as in `{ gender = ["F", "M"] }`."""
    expect: tuple[Expectation, ...] = ()
    """Expectations of your own. An administration's list adds to that of `[data]`; an empty one clears it."""

    def maps(self, name: str) -> bool:
        """Whether `columns` gives the header of this column."""
        return name in map(fold, self.columns)

    @model_validator(mode="before")
    @classmethod
    def _names_or_positions(cls, given: Any) -> Any:
        """Either key clears the other, so that an administration's replaces both of those in `[data]`."""
        if not isinstance(given, dict) or not (given.get("names") or given.get("positions")):
            return given
        if given.get("names") and given.get("positions"):
            raise ValueError("give names for a file with separators, or positions for fixed-width records, not both.")
        return {"names": (), "positions": {}} | given

    @field_validator("names", "positions")
    @classmethod
    def _each_once(cls, names: Any) -> Any:
        for name, count in Counter(map(fold, names)).items():
            if name and count > 1:
                raise ValueError(f"'{name}' is there twice. Give each column its own name.")
        return names

    @field_validator("positions")
    @classmethod
    def _fields_apart(cls, positions: dict[str, tuple[int, int]]) -> dict[str, tuple[int, int]]:
        advice = "Give each field's first and last character, as in id = [1, 8], total = [9, 11]."
        for name, (first, last) in positions.items():
            if last < first:
                raise ValueError(f"'{name}' ends at {last}, before it starts at {first}. {advice}")
        for one, other in pairwise(sorted(positions, key=positions.__getitem__)):
            if positions[other][0] <= positions[one][1]:
                raise ValueError(f"'{one}' and '{other}' both have character {positions[other][0]}. {advice}")
        return positions

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "text".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"unknown encoding '{encoding}'. Windows in the West uses \"cp1252\".") from None
        return encoding

    @field_validator("subgroups")
    @classmethod
    def _few_groups(cls, subgroups: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        for column, labels in subgroups.items():
            if not 2 <= len(set(map(fold, labels))) == len(labels) <= 20 or fold(column) == "id":
                raise ValueError(f'\'{column}\' must list 2 to 20 different groups, as in ["F", "M"].')
        return subgroups
