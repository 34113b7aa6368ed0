"""What the names of files, sheets and items say: a date, a form and an order."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable

from equichain.schemas.reading import fold

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", "0[1-9]|1[0-2]", r"0[1-9]|[12]\d|3[01]"
_YEAR_FIRST = re.compile(rf"(?<!\d)({_YEAR})(?:[-_.]?({_MONTH})(?:[-_.]?({_DAY}))?)?(?!\d)")
_YEAR_LAST = re.compile(rf"(?<![^\W_])(?:(\d\d?)[-_./])?(\d\d?)[-_./]({_YEAR})(?!\d)")
_MONTH_WORDS = (
    "january jan winter",
    "february feb",
    "march mar",
    "april apr spring",
    "may",
    "june jun",
    "july jul summer",
    "august aug",
    "september sep sept",
    "october oct fall autumn",
    "november nov",
    "december dec",
)
_MONTHS = {word: month for month, words in enumerate(_MONTH_WORDS, 1) for word in words.split()}
SEASONS = {"winter", "spring", "summer", "fall", "autumn"}
FORM_CODE = re.compile(r"[A-Z]\d{0,3}")
_FORM = re.compile(r"(?<![A-Za-z])(?:[Ff]orm|FORM)[ _-]?([A-Z]\d{0,2}|\d{1,2}[A-Z]?)(?![^\W_])")


def named_date(text: str) -> datetime.date | None:
    """The date in a name or a cell. A part that is not given, or could be read two ways, is 1."""
    if not (match := _YEAR_FIRST.search(text)):
        return None
    year, month, day = (int(part or 0) for part in match.groups())
    if not month:
        month, day = _month_and_day(text)
    try:
        return datetime.date(year, month or 1, day or 1)
    except ValueError:
        return None


def _month_and_day(text: str) -> tuple[int, int]:
    if named := [_MONTHS[word] for word in re.findall(r"[^\W\d_]+", fold(text)) if word in _MONTHS]:
        return named[0], 0
    if not (match := _YEAR_LAST.search(text)):
        return 0, 0
    low, high = sorted(int(part or 0) for part in match.groups()[:2])
    if not low:
        return high * (high <= 12), 0
    return (low, high) if high > 12 or low == high else (0, 0)


def named_form(text: str) -> str | None:
    """B, for a name such as "Form B (Oct 2025)" or "formB"."""
    return match[1] if (match := _FORM.search(text)) else None


def without_named_form(text: str) -> str:
    return _FORM.sub(" ", text)


def form_code(text: str) -> str | None:
    """B, for a name that is only a letter, perhaps numbered, and a date, such as "B_2025-04-12"."""
    rest = _YEAR_FIRST.sub("", text, count=1).strip("-_ .")
    return rest if rest != text and FORM_CODE.fullmatch(rest) else None


def positional(names: Iterable[str]) -> bool:
    """Whether items are only counted off, as in Q1 to Q60, so that a name need not mean one item in two files."""
    counts, named = defaultdict(list), 0
    for name in names:
        if match := re.fullmatch(r"(\D*)(\d{1,4})(\D*)", name):
            counts[match[1], match[3]].append(int(match[2]))
        else:
            named += 1
    counted = sum(len(run) for run in counts.values() if min(run) <= 1 and max(run) <= 1.25 * len(run))
    return counted > 0.8 * (named + sum(map(len, counts.values())))


def natural_order(name: str) -> tuple[bool, list[str | int]]:
    """A sort key that puts "Form 9" before "Form 10", and "old" before "new"."""
    parts = [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", fold(name)))]
    return bool(re.search(r"\bnew\b", fold(name))), parts
