"""The form and the date of a file that is added to a plan. In doubt, the user is asked."""

import datetime
import re
from collections.abc import Collection

from equichain.arrivals.file_patterns import dates_in
from equichain.errors import DataError
from equichain.scaffold.file_names import FORM_CODE, SEASONS, named_date, named_form, without_named_form
from equichain.scaffold.file_profile import FileProfile
from equichain.schemas.reading import fold


def placed_form(one: FileProfile, known: Collection[str], given: str | None) -> tuple[str, str | None]:
    """The form, spelled as in the plan if it is there, and why it is guessed, if it is."""
    spelled = {_bare(form): form for form in known} | {fold(form): form for form in known}

    def as_in_plan(form: str) -> str:
        return spelled.get(fold(form)) or spelled.get(_bare(form)) or form

    if given:
        if one.form and _bare(one.form) != _bare(given):
            raise DataError(f"{one.place}: its form column says {one.form}, not {given}. Leave out --form.")
        return as_in_plan(given), None
    if one.form:
        return as_in_plan(one.form.removeprefix("Form ")), None
    if named := named_form(one.name):
        return as_in_plan(named), "from the file's name"
    words = _words(one.name)
    dated = {place for span in _date_spans(words) for place in span}
    rest = [word for place, word in enumerate(words) if place not in dated]
    joined = f" {' '.join(rest)} "
    found = {form for form in known if f" {' '.join(_words(form))} " in joined or _bare(form) == fold(joined)}
    taken = {word for form in found for word in _words(form)}
    found |= {as_in_plan(word) for word in rest if FORM_CODE.fullmatch(word) and word not in taken}
    if len(found) != 1:
        cause = f"could stand for form {' or '.join(sorted(found))}" if found else "gives no form"
        raise DataError(f"{one.place}: its name {cause}, and it has no form column. Add it again with --form NAME.")
    return found.pop(), "from the file's name"


def placed_date(one: FileProfile) -> datetime.date:
    """The date in the name, or else in a date column. A month or a season stands for its first day."""
    readings = [_dates(without_named_form(text)) for text in (one.sheet or "", one.stem, one.date_cell)]
    if settled := [dates for dates in readings if len(dates) == 1]:
        return settled[0][0]
    dates = next(filter(None, readings), [])
    cause = f"its date is ambiguous: it could be {' or '.join(map(str, dates))}" if dates else "its name gives no date"
    raise DataError(f"{one.place}: {cause}. Add it again with --date YYYY-MM-DD.")


def _dates(text: str) -> list[datetime.date]:
    words = _words(text)
    dates = {date for span in _date_spans(words) for date in dates_in("-".join(words[span.start : span.stop]))}
    by_season = named_date(text) if SEASONS.intersection(map(fold, words)) else None
    return sorted(dates) or list(filter(None, [by_season]))


def _date_spans(words: list[str]) -> list[range]:
    """The longest runs of words that can be dates. A run with a year in four digits comes before one without."""
    runs = (range(start, start + size) for size in (3, 2, 1) for start in range(len(words) - size + 1))
    ranked = {
        run: (any(re.fullmatch(r"(19|20)\d\d(\d\d){0,2}", words[place]) for place in run), len(run))
        for run in runs
        if dates_in("-".join(words[run.start : run.stop]))
    }
    return [run for run, rank in ranked.items() if rank == max(ranked.values())]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=\d)[T ]\d\d?:\d\d.*", "", text))


def _bare(form: str) -> str:
    return fold(form).removeprefix("form ")
