"""Answer keys: which answers a key credits, and keys that cannot mean what they say.

A key is one answer, and only `|` separates two. Refusals quote keys, so each is a `DataError`, which is never recorded.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from equichain.errors import DataError
from equichain.readers.cells import MISSING, is_number, label
from equichain.readers.dates import is_date, made_from
from equichain.schemas.reading import fold

SMALL_GROUP = 30  # fewer examinees than this can all pass over an option that the test offers
LARGE_GROUP = 100  # this many do not all miss the key of an item with few options
MOST_OPTIONS = 8
STRAY_MARKS = 0.15  # a smaller share of answers with several options may be multiple marks
_OPTION_LETTERS = frozenset("abcdefghjktyn")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}(,[0-9]{3})+")
_AS_PLAIN = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {ord("–"): ord("-")}
"""Full-width letters and digits, and a dash, as the characters that they stand for."""


def split_key(typed: Iterable[str]) -> tuple[str, ...]:
    """The answers that earn credit, from keys such as B or B|C."""
    return tuple(fold(answer) for key in typed if key.strip() for answer in key.split("|"))


def same_key(first: Iterable[str], second: Iterable[str]) -> bool:
    """Whether two keys credit the same answers, however they are typed."""
    one, other = ({frozenset(_members(key) or [answer_label(key)]) for key in keys} for keys in (first, second))
    return one == other


@lru_cache(maxsize=4096)
def answer_label(text: str) -> str:
    """An answer as it is compared: `A.` and `(a)` are `a`, `Rome.` is `rome`, and `2,50` is `2.5`."""
    text = re.sub(r"^\(?([a-z])[.)]$", r"\1", re.sub(r" ?([/+=:%]) ?", r"\1", _visible(text)))
    text = re.sub(r"(?<=[^\W\d])\.$", "", text)
    return text if _THOUSANDS.fullmatch(text) else label(text)


def _visible(text: str) -> str:
    return "".join(filter(str.isprintable, fold(text).translate(_AS_PLAIN)))


@lru_cache(maxsize=4096)
def _members(text: str) -> tuple[str, ...]:
    """The options in an answer that could name several, such as `A,C`, `AC` or `red; blue`, in the order typed."""
    text = _visible(text).removesuffix(".")
    parts = re.split(r"[,;>|]", text.replace(" and ", ","))
    if re.fullmatch(r"[a-h]+", text):
        parts = list(text)
    elif re.fullmatch(r"[a-z]([ ,;/+&]+[a-z])+|[0-9]( [0-9])+", text):
        parts = re.findall(r"\w", text)
    members = tuple(answer_label(part) for part in parts if part.strip())
    return members if len(set(members)) == len(members) > 1 and not _THOUSANDS.fullmatch(text) else ()


@dataclass(frozen=True, eq=False)
class ItemAnswers:
    """An item's key, and how many examinees gave each answer as it was typed."""

    item: str
    key: tuple[str, ...]
    counts: Mapping[str, int]
    missing_codes: Collection[str]

    @cached_property
    def given(self) -> dict[str, int]:
        """The counts without blanks, and without marks such as `*` that name no answer."""
        blank = MISSING | set(self.missing_codes)
        return {
            text: count
            for text, count in self.counts.items()
            if label(text) not in blank and any(map(str.isalnum, text))
        }

    @cached_property
    def n(self) -> int:
        return sum(self.given.values())

    @cached_property
    def labels(self) -> dict[str, str]:
        return {text: answer_label(text) for text in self.counts}

    @cached_property
    def members(self) -> dict[str, tuple[str, ...]]:
        """The answers that name several options."""
        return {text: members for text in self.given if (members := _members(text))}

    def share(self, texts: Iterable[str]) -> float:
        """The share of the item's answers that are among these."""
        return sum(self.given[text] for text in texts) / max(self.n, 1)

    @cached_property
    def lettered(self) -> bool:
        """Whether nearly every answer is one option's letter."""
        return self.share(text for text in self.given if self.labels[text] in _OPTION_LETTERS) > 1 - STRAY_MARKS


class Marking:
    """Matches a file's answers with their keys. One item's answers help to show what another's key means."""

    def __init__(self, source: str, items: Collection[ItemAnswers], in_string: bool) -> None:
        self.source, self.in_string = source, in_string
        self.items_with = Counter(answer for item in items for answer in set(item.labels.values()))
        self.given = {item.labels[text] for item in items for text in item.given}
        self.sets_given = any(
            item.share(item.members) >= STRAY_MARKS
            for item in items
            if any(_members(key) and not is_number(key) for key in item.key)
        )

    def right(self, item: ItemAnswers) -> set[str]:
        """The answers, as typed, that earn the item's credit."""
        self._check_bars(item)
        right = {text for key in item.key for text in self._matches(item, key)}
        for key in item.key:
            self._check_spelling(item, key, [text for text in item.given if text not in right])
        if item.n and not right and all(self._impossible(item, key) for key in item.key):
            key = "|".join(item.key)
            problem = (
                "is not among the answers that examinees can have given. Correct it, and write it in the answers' "
                f"own code, such as A to D or 1 to 4.{_advice_for_several(key)}"
            )
            raise self._refusal(item, key, problem)
        return right

    def _check_bars(self, item: ItemAnswers) -> None:
        """Where answers list their options with bars, a key copied from them would credit each option alone."""
        barred = item.share(text for text in item.members if "|" in text) >= STRAY_MARKS
        if barred and len(item.key) > 1 and not any(map(_members, item.key)):
            whole = ";".join(item.key).upper()
            problem = (
                f"credits any one option, but the answers use | to name several. If all are needed, write {whole}."
            )
            raise self._refusal(item, "|".join(item.key), problem)

    def _matches(self, item: ItemAnswers, key: str) -> set[str]:
        wanted, members = answer_label(key), _members(key)
        same = {text for text, answer in item.labels.items() if answer == wanted}
        self._check_not_blank(item, key, bool(same))
        if self.in_string and len(wanted) > 1:
            raise self._refusal(
                item, key, f"is not one character, as each answer in the string is.{_advice_for_several(key)}"
            )
        if " or " in key and not same and any(_is_option(part) or part in self.given for part in key.split(" or ")):
            raise self._refusal(item, key, f"is read as one answer, which nobody gave.{_advice_for_several(key)}")
        if not members:
            return same
        in_order = same | {text for text, named in item.members.items() if named == members}
        any_order = in_order | {text for text, named in item.members.items() if set(named) == set(members)}
        if ">" in key:
            return in_order
        if is_number(key):
            return any_order if self._number_is_set(item, key, any_order - same) else same
        if key.isalpha() and (words := item.share(text for text in item.given if _is_word(text))) > STRAY_MARKS:
            if words <= 0.5 and any_order != same:
                spelled, whole = ">".join(members).upper(), "+".join(members).upper()
                problem = f"could be a word or a set of options. For the word write {spelled}, and for the set {whole}."
                raise self._refusal(item, key, problem)
            return same
        self._check_sets_given(item, key, bool(any_order))
        return in_order if self._order_counts(item, key, any_order) else any_order

    def _check_not_blank(self, item: ItemAnswers, key: str, given: bool) -> None:
        """A key such as NA stands only where the file shows that it is an answer, and writes blanks otherwise."""
        wanted = answer_label(key)
        if wanted in item.missing_codes:
            problem = "is also a missing code. Correct it, or declare the code item by item: missing = { I1 = [9] }."
            raise self._refusal(item, key, problem)
        if wanted not in MISSING:
            return
        doubtful = self.items_with[wanted] > 1 if given else item.n < sum(item.counts.values())
        coded = item.n > 0 and all(_is_option(item.labels[text]) for text in item.given)
        if doubtful or coded or not wanted or self.in_string:
            problem = "cannot be told from a blank. Correct it, or spell that answer otherwise in the key and the data."
            raise self._refusal(item, key, problem)

    def _number_is_set(self, item: ItemAnswers, key: str, reordered: Collection[str]) -> bool:
        """Whether a key such as 1,5 is options 1 and 5. That matters only if somebody answered such as 5,1."""
        if not reordered:
            return False
        others = {text for text in item.given if text not in item.members}
        if any(not _is_option(item.labels[text]) for text in others) or any("0" in m for m in item.members.values()):
            return False
        if item.share(text for text in item.members if not is_number(text)) > 0 or self.sets_given:
            return True
        number, options = key.replace(",", "."), key.replace(",", ";")
        raise self._refusal(item, key, f"could be a decimal or two options. Write {number} or {options}.")

    def _check_sets_given(self, item: ItemAnswers, key: str, given: bool) -> None:
        """`A,C` is the whole set only where examinees give sets. Elsewhere it may mean either answer."""
        members, small = _members(key), item.n < SMALL_GROUP
        stated = "+" in key and (given or small)
        if not item.n or stated or item.share(item.members) >= STRAY_MARKS or (small and self.sets_given):
            return
        if all(map(_is_option, members)) or (not given and set(members) <= set(item.labels.values())):
            whole = f" If all are needed, write {'+'.join(members).upper()}." * ((given or small) and "+" not in key)
            problem = (
                f"names several options, but few or none of the answers do.{_advice_for_several('|'.join(members))}"
            )
            raise self._refusal(item, key, problem + whole * "".join(members).isalpha())

    def _order_counts(self, item: ItemAnswers, key: str, any_order: Collection[str]) -> bool:
        """Whether examinees put the options in order. Then nearly all name equally many, in several orders."""
        members, orders = _members(key), {item.members[text] for text in any_order if text in item.members}
        share = item.share(text for text in any_order if text in item.given)
        sizes = {text: len(item.members.get(text) or re.split("[,;]", text)) for text in item.given}
        equally_many = item.share(text for text in sizes if sizes[text] == len(members))
        if "+" in key or equally_many < 1 - STRAY_MARKS or orders <= set(map(_members, item.key)):
            return False
        if share < 1 - STRAY_MARKS and all(list(named) == sorted(named) for named in item.members.values()):
            return False  # an export that sorts each answer keeps no order
        if share == 1 and len(orders) >= 3 and item.n >= SMALL_GROUP:
            return True
        listed = "|".join(";".join(order) for order in sorted(orders | {members}))
        whole = "+".join(members) if all(len(member) == 1 and member.isalpha() for member in members) else listed
        problem = f"could be a sequence or a set. If order counts, write {'>'.join(members).upper()}; if not, "
        raise self._refusal(item, key, f"{problem}{whole.upper()}.")

    def _check_spelling(self, item: ItemAnswers, key: str, wrong: Iterable[str]) -> None:
        """Refuse where an answer that would be marked wrong may be the key, as a spreadsheet rewrote one of them."""
        wanted = answer_label(key)
        for answer in {item.labels[text] for text in wrong}:
            if made_from(answer, wanted) or made_from(wanted, answer):
                problem = "or its answers were turned into dates. Export both again, with the columns kept as text."
                raise self._refusal(item, key, problem)
            grouped, other = (wanted, answer) if _THOUSANDS.fullmatch(wanted) else (answer, wanted)
            if _THOUSANDS.fullmatch(grouped) and other in (label(grouped), grouped.replace(",", "")):
                problem = (
                    "and an answer differ only by a comma that could mark decimals or thousands. Write both "
                    "without commas, or list each right spelling, as in 1000|1,000."
                )
                raise self._refusal(item, key, problem)

    def _impossible(self, item: ItemAnswers, key: str) -> bool:
        """Whether a key that nobody gave is no answer to the item, and not just one that everybody missed."""
        wanted, answers = answer_label(key), {item.labels[text] for text in item.given}
        if _members(key) and not is_number(key) and (item.members or item.n < SMALL_GROUP):
            return False
        if is_date(wanted):
            return item.n >= SMALL_GROUP or not any(map(is_date, answers))
        if item.lettered and not (len(wanted) == 1 and wanted.isalpha()):
            return True
        if wanted in _OPTION_LETTERS and not any(len(answer) == 1 and answer.isalpha() for answer in self.given):
            return True
        if _is_option(wanted) and any(re.match(rf"\(?{wanted}[.):] ", answer) for answer in answers):
            return True  # the answers spell out their options, as in "B. Rome"
        options = item.share(text for text in item.given if _is_option(item.labels[text])) > 1 - STRAY_MARKS
        if not options and len(answers) > MOST_OPTIONS:
            return False
        unknown = wanted not in self.given and (options or not is_number(wanted))
        return item.n >= (SMALL_GROUP if unknown else LARGE_GROUP)

    def _refusal(self, item: ItemAnswers, key: str, problem: str) -> DataError:
        return DataError(f"{self.source}: the key '{key.upper():.60}' of item '{item.item}' {problem}")


def _is_option(answer: str) -> bool:
    return len(answer) == 1 and answer.isalnum()


def _is_word(text: str) -> bool:
    """Whether an answer is neither an option nor several, so that a key such as BED is a word too."""
    return not _is_option(answer_label(text)) and not _members(text)


def _advice_for_several(key: str) -> str:
    """How to write a key that may have been meant as several."""
    parts = re.findall(r"[^|]+", key.replace(" or ", "|"))
    if len(parts) == 1 and re.fullmatch(r"[a-h]{2,}|[1-9]{2,}|\w(\W+\w)+", key):
        parts = re.findall(r"\w", key)
    return f" If any one of them earns the credit, write {'|'.join(parts).upper()}." if len(parts) > 1 else ""
