"""The form and the date that a file's name gives, by a pattern such as `exports/{form}_{date}.csv`."""

import calendar
import datetime
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from equichain.system_files import is_system_file

_MONTHS = {
    name.lower(): str(month)
    for names in (calendar.month_name, calendar.month_abbr)
    for month, name in enumerate(names)
    if month
}
_PART = re.compile(r"({form}|{date}|\*)")


class NotPlaced(Exception):
    """Why a file cannot become an administration, and what to do about it."""


@dataclass(frozen=True)
class FilePattern:
    """`*` stands for any text within one name, and case is ignored."""

    text: str

    @cached_property
    def _fixed_folders(self) -> int:
        return next(depth for depth, part in enumerate(PurePosixPath(self.text).parts) if _PART.search(part))

    def candidates(self, folder: Path) -> list[str]:
        """Every file, relative to the plan's folder, that lies where a match could. Hidden and lock files do not."""
        parts, fixed = PurePosixPath(self.text).parts, self._fixed_folders
        top = PurePosixPath(*parts[:fixed])
        paths = (folder / str(top)).glob("/".join("*" * (len(parts) - fixed)))
        found = (top / path.relative_to(folder / str(top)).as_posix() for path in paths if path.is_file())
        return sorted(str(path) for path in found if not is_hidden(path.parts[fixed:]))

    def administration_name(self, file: str) -> str:
        """The file's stem, after the names of any folders that the pattern leaves open."""
        return "_".join(PurePosixPath(file).with_suffix("").parts[self._fixed_folders :])

    def fits(self, file: str) -> bool:
        return bool(self._match(file, "[^/]+"))

    def form_in(self, file: str) -> str | None:
        """The form's name, for a pattern that has no date."""
        match = self._match(file, "[^/]+")
        return match["form"] if match else None

    def read(self, file: str, is_form: Callable[[str], bool]) -> tuple[str, datetime.date]:
        """The form and the date. Where a name can be split in several ways, one whose form `is_form` is taken."""
        splits = {match.group("form", "date") for size in range(1, len(file)) if (match := self._sized(file, size))}
        if not splits:
            raise NotPlaced(f"its name does not fit {self.text}. Rename it, or move it away.")
        dated = [(form, text, dates) for form, text in sorted(splits) if (dates := dates_in(text))]
        if not dated:
            raise NotPlaced(f"its name has no date where {self.text} puts one. Write the date as 2025-04-12.")
        form, text, dates = max(dated, key=lambda each: (is_form(each[0]), len(each[1])))
        if len(dates) > 1:
            raise NotPlaced(
                f"its date, {text}, is ambiguous: it could be {' or '.join(map(str, dates))}. "
                "Rename it with the date that is meant, year first."
            )
        return form, dates[0]

    def _sized(self, file: str, size: int) -> re.Match[str] | None:
        return self._match(file, f"[^/]{{{size}}}")

    def _match(self, file: str, form: str) -> re.Match[str] | None:
        return _regex(self.text, form).fullmatch(file)


@lru_cache(1024)
def _regex(text: str, form: str) -> re.Pattern[str]:
    """A pattern's text as a regular expression, in which `form` stands for the form's name."""
    slots = {"{form}": f"(?P<form>{form})", "{date}": "(?P<date>[^/]+)"}
    parts = _PART.split(text)
    if "*" in parts:  # A wildcard would otherwise share the date's digits with it.
        slots["{date}"] = r"(?<!\d)(?P<date>\d(?:[-_. ]?\d)*)(?![-_. ]?\d)"
    regex = (slots.pop(part, "[^/]*") if _PART.fullmatch(part) else re.escape(part) for part in parts)
    return re.compile("".join(regex), re.IGNORECASE)


def is_hidden(parts: tuple[str, ...]) -> bool:
    """Whether a path is one that an operating system or an open spreadsheet leaves behind."""
    return any(part.startswith(".") or is_system_file(part) for part in parts)


def dates_in(text: str) -> list[datetime.date]:
    """Every date that a text may stand for. A month alone stands for its first day."""
    dates = set()
    for year, month, day in _readings(re.findall(r"[0-9]+|[^\W\d_]+|[^-_. ]", text.lower())):
        with suppress(ValueError):
            dates.add(datetime.date(int(year), int(_MONTHS.get(month, month)), int(day)))
    return sorted(date for date in dates if 1950 <= date.year < 2100)


def _readings(parts: list[str]) -> Iterator[tuple[str, str, str]]:
    """Year, month and day, in each order in which people write them."""
    match parts:
        case [digits] if len(digits) == 8:
            yield digits[:4], digits[4:6], digits[6:]
            yield from _readings([digits[:2], digits[2:4], digits[4:]])
        case [digits] if len(digits) == 6:
            yield digits[:4], digits[4:], "1"
            yield from _readings([digits[:2], digits[2:4], digits[4:]])
        case [first, second]:
            yield from ((first, second, "1"), (second, first, "1"))
        case [first, second, third]:
            if len(first) == len(third) == 2:
                yield f"20{first}", second, third
            year = f"20{third}" if len(third) == 2 else third
            yield from ((first, second, third), (year, first, second), (year, second, first))
