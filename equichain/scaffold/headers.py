"""What a column's header says that it holds, whichever program wrote it."""

import re
from collections.abc import Iterable

from equichain.readers.item_lists import ITEM_HEADERS
from equichain.scaffold.file_profile import FEWEST_ITEMS
from equichain.schemas.reading import fold

_PEOPLE = ("examinee", "candidate", "cand", "student", "person")
SPELLINGS = {
    "id": ["id", *(f"{who}{tail}" for who in _PEOPLE for tail in (" id", "id", " number", " no", " no.", ""))],
    "total": ["total", *(f"{kind}{gap}score" for kind in ("total", "raw") for gap in (" ", "")), "raw", "score"],
    "count": ["count", "counts", "freq", "frequency", "n"],
    "item": ["item", *ITEM_HEADERS["item"]],
    "score": ["score", "item score", "points"],
    "responses": ["responses", "response string", "answers", "response"],
    "form": ["form"],
    "date": ["date", "test date", "exam date"],
    "equated": ["equated", "scaled"],
    "weight": ["weight"],
    "cluster": ["cluster"],
}
"""The usual headers for each of the plan's column names, the likeliest first."""
_WHO = "(examinee|candidate|cand|student|stud?|person|participant|learner|respondent|user|testtaker|examtaker|pupil)"
_WHOLE = "(total|raw|overall|final|test|exam|quiz|assessment|attempt|student|earned|sum|of|auto)*"
_GAINED = "(total|raw|earned|received|obtained|awarded|achieved|scored|score)*"
_TEST, _NAMED = "(test|exam|quiz|key|answerkey)?", "(id|code|no|num|number|name|letter)?"
_PATTERNS = {
    "id": rf"{_WHO}(id|no|num|number|code)|\w{{0,2}}id({_WHO}|std|no|number)"
    r"|(sis|external|orgdefined|registration|roll)(user)?"
    r"(id|no)|username",
    "total": rf"{_WHOLE}(score|points|pts|marks?|grade|total|(n|no|num|number|items|questions)?(correct|right))"
    rf"{_GAINED}|correct(answers|items|responses)",
    "score": r"(auto|manual|item|question)(score|points|marks?)|points(earned|received|awarded)",
    "form": rf"{_TEST}(form|booklet|version|variant){_NAMED}|id(book|booklet|form)|book(id|no|num|number)",
    "weight": r"w?(f|final|sampl\w+|survey|case|total|tot)?(student|stu|person)?(weight|wgt|wt)",
    "cluster": r"(cnt)?(school|sch)(id|code|no|number)?|idschool|psu",
    "possible": r"(total|test|exam|quiz)?((possible|max|maximum|available)(raw)?(points|pts|score|marks?|grade)"
    r"|(points|pts|marks|score)(possible|available|max)|outof)",
    "attempt": r"attempt(no|num|number)?",
}
"""Other headers for a column, without case, spaces and marks."""
_STATED = re.compile(
    r"(?:/|out of|max\w* ?(?:points|pts)?|total pts|\((?=[\d.]+ p))[ :=]*(\d+(?:[.,]\d+)?)", re.IGNORECASE
)
_REMARK = re.compile(r"[\[(<].*|(/|\bout of) ?[\d.,]+$")
_NOT_SCORES = re.compile(
    r"(^|[\W_])(id|attempt|age|sex|gender|year|site|cent(er|re)|school|grade|group|zip|time|minutes|seconds|scaled?"
    r"|percent\w*|pct|rank|pass\w*|weight|form|date|index|row|total|unnamed|cum(ul\w*)?|freq\w*|theta|stanine"
    r"|measure|logit|ability|duration|incorrect|wrong|omit\w*|possible|max|(fe)?male|race|ethnic\w*)"
    r"($|[\W_\d])|%"
)
_WRITTEN = re.compile(r"essay|writ|open|construct|task|(?<![a-z])(cr|frq?|oe)(?![a-z])")
_RATING_OR_SUM = re.compile("rater|reader|marker|judge|total|sum|final|mean|average|avg")
_SAMPLING = re.compile("sampl|survey|stu|person|case|totwgt")


def candidates(name: str, headers: Iterable[str]) -> list[str]:
    """The headers that could be those of a column, such as "total", the likeliest first."""
    by_fold = {fold(header): header for header in headers}
    usual = [by_fold[word] for word in SPELLINGS.get(name, ()) if word in by_fold]
    if name not in _PATTERNS:
        return usual
    others = [
        header
        for word, header in by_fold.items()
        if header not in usual and not re.search("%|percent|scaled", word)
        if re.fullmatch(_PATTERNS[name], re.sub(r"[\W_]", "", _REMARK.sub("", word)))
    ]
    if name == "total":  # A bare "grade" is as often a year of school.
        others = sorted((one for one in others if fold(one) != "grade"), key=lambda one: stated_max(one) is None)
    return usual + others


def named_columns(headers: Iterable[str]) -> dict[str, str]:
    """The likeliest header for each column that has one."""
    listed = list(headers)
    return {name: found[0] for name in SPELLINGS | _PATTERNS if (found := candidates(name, listed))}


def stated_max(header: str) -> float | None:
    """10, for a header such as "Grade/10.00" or "Score (out of 10)"."""
    return float(match[1].replace(",", ".")) if (match := _STATED.search(header)) else None


def names_a_version(header: str) -> bool:
    """Whether its values tell forms apart only within one file, as every quiz has its own version 1."""
    return bool(re.search("version|variant", fold(header)))


def series(headers: Iterable[str]) -> list[list[str]]:
    """The runs of columns that alternate item by item, as Answer 1, Points 1, Answer 2, Points 2 do, if any."""
    runs: dict[str, list[str]] = {}
    order = [header for header in headers if re.search(r"\d", header)]
    for header in order:
        runs.setdefault(re.sub(r"\d+", "#", header, count=1), []).append(header)
    long = [run for run in runs.values() if len(run) >= FEWEST_ITEMS]
    numbers = {tuple(re.findall(r"\d+", header)[0] for header in run) for run in long}
    return long if len(long) > 1 == len(numbers) and order.index(long[1][0]) < order.index(long[0][1]) else []


def names_points(header: str) -> bool:
    """Whether a header is that of an item's score, as "Points 7" and "Q7 score" are."""
    return bool(re.search("score|points|pts|marks?(?![a-z])", fold(header)))


def names_written_item(header: str) -> bool:
    """Whether a header is that of a constructed-response item's score, and not of one rating or of a sum."""
    return bool(_WRITTEN.search(fold(header))) and not _RATING_OR_SUM.search(fold(header))


def names_sampling_weight(header: str) -> bool:
    """Whether a weight's header says that it is a sample's. A bare "weight" may be a body's, or a quiz's in a grade."""
    return bool(_SAMPLING.search(fold(header)))


def by_pattern(headers: Iterable[str]) -> dict[str, list[str]]:
    """The headers that differ only in their numbers and in a letter after one, as Q1, Q2a and Q2b do."""
    runs: dict[str, list[str]] = {}
    for header in headers:
        runs.setdefault(re.sub(r"\d+([a-z]$)?", "#", fold(header)), []).append(header)
    return runs


def may_hold_scores(header: str) -> bool:
    words = fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))
    if _WRITTEN.search(words):
        words = re.sub("total|grade", "", words)
    return bool(stated_max(header)) or not _NOT_SCORES.search(words)
