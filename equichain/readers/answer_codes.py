"""What digits mean in a file of answers: an option's number, or the points earned on a constructed-response item."""

from collections.abc import Collection

from equichain.errors import DataError, PlanError
from equichain.readers.answer_keys import SMALL_GROUP, STRAY_MARKS, ItemAnswers, answer_label
from equichain.readers.cells import is_number
from equichain.readers.item_lists import Item

POINTS_KEYS = (("points",), ("cr",))
"""In place of a key, these say that the file has the item's score."""
OPTION_LETTERS = dict(zip("12345", "abcde", strict=True))


def has_points(item: Item) -> bool:
    """Whether its item list gives it no answer, so that a file has its score."""
    return not item.key or item.key in POINTS_KEYS


def stated_as_points(item: ItemAnswers) -> bool:
    """Whether the key says that the cells are scores, and is not an answer that somebody typed."""
    return item.key in POINTS_KEYS and item.key[0] not in item.labels.values()


def check_unkeyed(form: str, item: Item, cells: ItemAnswers, keyed: Collection[Item], numbered: bool) -> None:
    """Refuse to take an item without a key as scores where it may be a choice item that lost its key.

    `numbered` says that the keyed items' letters stand as numbers in the file.
    """
    given = {cells.labels[text] for text in cells.given}
    keys = {answer_label(key) for other in keyed for key in other.key}
    digits = [int(key) for key in keys if len(key) == 1 and key.isdecimal()]
    if numbered:
        digits = [int(code) for code, letter in OPTION_LETTERS.items() if letter in keys]
    codes = {str(code) for code in range(min([1, *digits]), max(digits, default=0) + 1)}
    worth_the_same = any(other.max == item.max for other in keyed)
    like_answers = given <= codes and (cells.n >= SMALL_GROUP or (worth_the_same and len(given) > 1))
    if like_answers or cells.share(text for text in cells.given if not is_number(text)) > 0.5:
        raise PlanError(
            f"forms.{form}: item '{item.name}' has no key, and its cells look like answers. Give it one, or make it "
            "unscored. If they are scores, write 'points' as its key."
        )


def options_are_numbered(source: str, items: Collection[ItemAnswers]) -> bool:
    """Whether every key is a letter from A to E and nearly every answer a number, so that 1 stands for A."""
    keys = {answer_label(key) for item in items for key in item.key}
    given = {item.labels[text] for item in items for text in item.given}
    letters = set(OPTION_LETTERS.values())
    if not (keys <= letters and given.isdisjoint(letters)):
        return False
    as_numbers = sum(count for item in items for text, count in item.given.items() if is_number(text))
    if as_numbers <= (1 - STRAY_MARKS) * sum(item.n for item in items):
        return False
    if "0" in given:
        raise DataError(
            f"{source}: the keys are letters, but the answers are numbers, and 0 is among them. If 0 marks an omitted "
            "item and 1 is A, say missing = [0]. If 0 is A, write the keys as numbers. If these are item scores, say "
            'layout = "items".'
        )
    return not given.isdisjoint(list(OPTION_LETTERS)[1:])
