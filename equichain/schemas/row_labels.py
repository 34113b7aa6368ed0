"""The labels that exports put on rows that are not examinees, such as "Answer key" and "Class mean"."""

import re
from dataclasses import dataclass

_WORDS = {
    "key": "key keys answerkey answer answers correct solution solutions master",
    "highest": "max maximum highest high best top possible available perfect points marks pts maxscore maxpoints",
    "lowest": "min minimum lowest low worst",
    "mean": "mean means average averages avg ave mittelwert durchschnitt moyenne promedio gemiddelde",
    "median": "median mode",
    "count": "n count",
    "sum": "sum total totals subtotal subtotals overall summe",
    "other": "sd std stdev stddev dev deviation variance var sem se range skew skewness kurtosis quartile percentile "
    "weight weights weighting difficulty discrimination facility pvalue reliability alpha statistics summary "
    "question questions cutoff cut passing",
}
_MEANING = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_QUALIFIERS = re.compile(
    "class|group|section|course|cohort|school|grand|all|test|exam|form|version|item|items|score|scores|scoring|grade|"
    "raw|point|mark|value|values|text|sheet|row|standard|st|error|number|percent|valid|of|the|for|per|out|"
    "student|students|candidates|examinees|response|responses"
)
_ALSO_NAMES = re.compile("key|keys|master|max|marks|best|top|high|low|min|means?|ave|n|count|sum|sd|se|sem|dev|var")


@dataclass(frozen=True)
class RowLabel:
    meanings: frozenset[str]
    """What such a row holds: "key", "highest", "lowest", "mean", "median", "count", "sum" or "other"."""
    could_be_name: bool
    """Whether a person could have it as a name, initials or id, as with "Max", "Key" and "N-17"."""


def mentions_a_label(text: str) -> bool:
    """Whether any word of a text belongs in a label and in no name, as in "District average"."""
    words = re.findall(r"[^\W_]+", text.casefold())
    return any(word == "mean" or (word in _MEANING and not _ALSO_NAMES.fullmatch(word)) for word in words)


def row_label(text: str) -> RowLabel | None:
    """The label that a text is, if each of its words belongs in one."""
    tokens = re.findall(r"[^\W_]+", re.sub(r"(?<=\w)\s*\(.*\)", "", text).casefold())
    words = [token for token in tokens if token in _MEANING or (len(token) > 1 and not token.isdigit())]
    telling = [word for word in words if word in _MEANING]
    if not telling or not all(word in _MEANING or _QUALIFIERS.fullmatch(word) for word in words):
        return None
    name = all(_ALSO_NAMES.fullmatch(word) or word in ("mark", "st") for word in words)
    return RowLabel(frozenset(_MEANING[word] for word in telling), name or len(words) == 1 < len(tokens))
