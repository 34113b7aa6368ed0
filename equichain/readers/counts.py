"""Whether a row is one examinee or stands for several. Where a file could be read both ways, the plan must say."""

import re
from typing import Any

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import DataError
from equichain.readers.cells import Cells, numbers
from equichain.readers.examinee_records import Records
from equichain.readers.sheet import END_ROWS, Sheet, names_a_person, texts_of
from equichain.schemas.reading import fold
from equichain.schemas.source_spec import SourceSpec

_PEOPLE = "(examinees|candidates|students|persons|people|cases|obs|observations|respondents|test ?takers)"
_SURELY_COUNTS = re.compile(
    rf"((abs|absolute|obs|observed|pattern|cell) ?)?(fre?q|frequency|frequencies|counts)( ?(count|weight|wt))?|fweight"
    rf"|(n|no|num|number|count)? ?(of )?{_PEOPLE}|(pattern|cell|examinee|candidate|student|person|case) ?count"
    "|anzahl|häufigkeit|effectif|fréquence|frecuencia"
)
_PERHAPS_COUNTS = re.compile("count|cnt|n|f|num|observed|tally|times|occurrences")
_SHARES = re.compile("percent|percentage|pct|proportion|%")
_WEIGHTS = re.compile(r"(\w+ )?(weights?|wgt|wt)|\w+wgt")


class DoubtfulCountsError(DataError):
    """A column may say how many examinees a row stands for. The message's advice is for a plan."""

    def __init__(self, message: str, source: str = "", header: str = "") -> None:
        super().__init__(message)
        self.source, self.header = source, header


def check_counts(spec: SourceSpec, records: Records) -> None:
    """Refuse a column of counts that would be ignored, and a column `count` that may count something else."""
    sheet, stated = records.sheet, spec.reading.layout in ("totals", "frequencies")
    if stated or not len(sheet.rows) or not ("count" in sheet.cells or _unread_columns(sheet)):
        return
    person = sheet.wanted["id"] if "id" in sheet.cells else _person_column(sheet)
    if not records.counted:
        _refuse_ignored_counts(spec, records, person)
    elif not (records.itemized and spec.reading.maps("count")) and (person or _counts_items(records)):
        one, several = ('layout = "totals"', 'layout = "frequencies"')
        if records.itemized:
            one, several = ("", f'columns = {{ count = "{sheet.wanted["count"]}" }}')
        raise DoubtfulCountsError(
            f"{sheet.source}: has a column '{sheet.wanted['count']}', but its rows look like single examinees. "
            f"If a row is one examinee, {f'say {one}' if one else 'rename that column'}. "
            f"If it stands for several, say {several}.",
            sheet.source,
            sheet.wanted["count"],
        )


def table_end(records: Records) -> dict[str, Any] | None:
    """Where a frequency table in order of score stops: its last two counts, and how many scores lie beyond."""
    counts = numbers(records.sheet.cells["count"])
    for column, scores in records.scores.items():
        if len(scores) < 3 or not (np.isfinite(scores).all() and np.isfinite(counts).all()):
            continue
        rises, scale = np.diff(scores), records.scales[column]
        if rises.any() and ((rises >= 0).all() or (rises <= 0).all()):
            before = scores[scores != scores[-1]][-1]
            beyond = (scale.max - scores[-1] if scores[-1] > before else scores[-1] - scale.min) / scale.step
            last = [int(counts[scores == score].sum()) for score in (before, scores[-1])]
            return {"column": column, "counts": last, "scores_left": round(beyond)}
    return None


def _unread_columns(sheet: Sheet) -> list[tuple[str, Cells]]:
    """The first and last rows of the headed columns that the plan does not read."""
    read = {fold(sheet.wanted[name]) for name in sheet.cells if name != "count"} | {""}
    return [(header.strip(), cells) for header, cells in sheet.ends if fold(header) not in read]


def _words(header: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|%", fold(header.replace("#", "n "))))


def _person_column(sheet: Sheet) -> str | None:
    """The header of a column of names or numbers of persons."""
    named = (header for header, cells in _unread_columns(sheet) if names_a_person(header) and any(texts_of(cells)))
    return next((header for header in named if not _SURELY_COUNTS.fullmatch(_words(header))), None)


def _counts_items(records: Records) -> bool:
    """Whether rows repeat their scores, as a table's do not, and either the count is one number or each has a name."""
    sheet, places = records.sheet, slice(0, 1000)
    scores = np.column_stack([values[places] for values in records.scores.values()])
    if not records.itemized and len(np.unique(scores, axis=0)) == len(scores):
        return False
    values, times = np.unique(numbers(sheet.cells["count"][places]), return_counts=True)
    usual = values[times.argmax()]
    if len(scores) > 4 and times.max() > len(scores) / 2 and usual >= max(2, scores[:, 0].max()):
        return True
    texts = (texts_of(cells) for _, cells in _unread_columns(sheet) if not records.itemized)
    return any(len(set(one)) == len(one) > 4 and all(re.search(r"[^\W\d]", text) for text in one) for one in texts)


def _refuse_ignored_counts(spec: SourceSpec, records: Records, person: str | None) -> None:
    sheet = records.sheet
    unread = [(header, cells) for header, cells in _unread_columns(sheet) if np.isfinite(numbers(cells)).any()]
    named = [
        header for header, cells in unread if _holds_counts(records, header, cells, person, bool(spec.reading.layout))
    ]
    otherwise = "rename that column" if records.itemized else 'say layout = "totals"'
    if not named and not person and not records.itemized:
        for header, cells in unread:
            if _holds_weights(records, header, numbers(cells)):
                raise DoubtfulCountsError(
                    f"{sheet.source}: has a column '{header:.40}', which would not be used. For sampling weights say "
                    f'columns = {{ weight = "{header:.40}" }}. In place of percentages give numbers of examinees in '
                    f"a column 'count', or {otherwise} if a row is one examinee, unweighted.",
                    sheet.source,
                    header,
                )
        if unread and _lists_each_score_once(records):
            # Cumulative counts and percentages follow the counts.
            named = [next((header for header, cells in unread if _rise_and_fall(numbers(cells))), unread[-1][0])]
    if named:
        if person and records.layout != "long" and records.itemized and _words(named[-1]) == "count":
            otherwise = f'say layout = "{records.layout}"'
        layout = ' and layout = "frequencies"' if person and not records.itemized else ""
        raise DoubtfulCountsError(
            f"{sheet.source}: looks like a frequency table, but its counts would not be used. Say columns = "
            f'{{ count = "{named[-1]:.40}" }}{layout}, or {otherwise} if a row is one examinee.',
            sheet.source,
            named[-1],
        )


def _holds_weights(records: Records, header: str, values: Array) -> bool:
    """Whether a column holds unequal weights, or percentages other than the rows' own percent scores."""
    if _WEIGHTS.fullmatch(_words(header)):
        return not (values == 1).all()
    if not _SHARES.fullmatch(_words(header)):
        return False
    totals = records.scores["total"][np.isin(records.sheet.rows, records.sheet.end_rows)]
    if len(totals) != len(values):
        return True
    percent = 100 * totals / (records.scales["total"].max or 1)
    return not any(np.allclose(values * unit, percent, rtol=0, atol=0.51, equal_nan=True) for unit in (1, 100))


def _numbers_the_rows(values: Array, person: str | None) -> bool:
    """Whether a column runs 1, 2, 3, …, or differs for each of many named people, as their numbers do."""
    if len(values) >= (3 if person else 5) and np.mean(np.diff(values[:END_ROWS]) == 1) >= 0.8:
        return True
    return bool(person) and len(np.unique(values)) == len(values) >= 30


def _rise_and_fall(values: Array) -> bool:
    return bool((np.diff(values) > 0).any() and (np.diff(values) < 0).any())


def _holds_counts(records: Records, header: str, cells: Cells, person: str | None, stated: bool) -> bool:
    words, values = _words(header), numbers(cells)
    if (values == 1).all() or (records.layout != "long" and _numbers_the_rows(values, person)):
        return False
    if _SURELY_COUNTS.fullmatch(words):
        return True
    if not _PERHAPS_COUNTS.fullmatch(words) or (len(words) == 1 and np.isin(values, (0, 1)).all()):
        return False
    if records.layout != "long":
        # Beside an id, `count` may well be the number of items answered. Stating the layout says that it is.
        return person is None or (words == "count" and not stated)
    # A long export needs ids for its patterns too. A count of examinees is the same in all of a pattern's rows.
    ids = next(texts_of(one) for name, one in records.sheet.ends if fold(name) == fold(person or ""))
    return len(set(zip(ids, texts_of(cells), strict=True))) == len(set(ids)) and len(np.unique(values)) > 1


def _lists_each_score_once(records: Records) -> bool:
    """Whether no two rows have the same scores, in a file where some examinees' surely would."""
    scores = np.column_stack(list(records.scores.values()))
    steps = np.array([records.scales[column].step for column in records.scores])
    if len(scores := scores[np.isfinite(scores).all(axis=1)]) < 5:
        return False
    patterns = np.prod(np.round(np.ptp(scores, axis=0) / steps) + 1)
    if len(scores) > patterns or len(np.unique(scores, axis=0)) < len(scores):
        return False
    rises = np.diff(records.scores["total"]) / records.scales["total"].step
    # Examinees are likeliest to differ if every pattern in their range is equally likely, so this is an upper bound.
    chance = np.prod(1 - np.arange(len(scores)) / patterns)
    return bool(chance < 0.001 or np.allclose(rises, 1) or np.allclose(rises, -1))
