"""Guesses of `init` that can move scores far and that no check can test. Each holds its form until confirmed."""

from typing import Literal

LinkGuess = Literal["design", "anchor", "lengths"]
FormGuess = Literal["same-form", "items", "blanks", "missing", "columns"]

TO_CONFIRM: dict[LinkGuess | FormGuess, str] = {
    "design": "the forms were given out at random, or both to a single group (if not, the link needs an anchor)",
    "anchor": "the anchor scores the same items in both forms, and is not a subscore or a chance match of names",
    "lengths": "each form's max is its highest possible score, since the link is shrunk toward equal percentages",
    "same-form": "its administrations took the same items, though their names may only be positions",
    "items": "its items are all of the scored ones and no other column, and hold points or have a key",
    "blanks": "its many blank items were asked and count as wrong",
    "missing": "a total that stands far from the others is a score, or else is listed in missing",
    "columns": "the columns taken for the raw total, the count of examinees and the weight are the right ones",
}
