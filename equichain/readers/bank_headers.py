"""Which column of a bank holds what, and which other columns may hold a parameter that must not be ignored."""

import re
from collections.abc import Collection, Sequence

from equichain.readers.item_lists import ITEM_HEADERS
from equichain.schemas.reading import fold

_ROW_NAMES = ("", "x", "...1", "unnamed: 0")
"""What R and pandas put above a first column of row names."""
ITEM_NAMES = ("item", *ITEM_HEADERS["item"], "name", "id")
_STEP = re.compile(r"b[ .]?([1-9][0-9]{0,3})")
_QUALIFIERS = {"irt", "item", "items", "par", "parm", "param", "parameter", "est", "estimate", "value", "pl", "logit"}
_ERRORS = {"se", "sd", "err", "error", "stderr"}
_SLOPE = re.compile(r"a|disc|.*(slope|discr|dscr|alpha|loading).*|b cat dim")
_GUESSING = re.compile(r"[cg]|lower|.*(guess|guss|chance|asymp|pseudo).*")
_LOCATION = re.compile(r"b|diff|loc|.*(measure|location|diffic|dffclt|xsi|beta|delta|rasch).*")
_OTHER_STEPS = re.compile(r"[bdf]|.*(tau|step|thresh|cat|delta|xsi|beta).*")
_NEVER_USED = re.compile(r"[du]|upper|.*(intercept|easiness|slip|upper asymp).*")


def column_places(header: Sequence[str]) -> dict[str, int]:
    """The place of each of `item`, `a`, `b`, `c`, `u`, `model` and the steps `b1`, `b2`… that a header has."""
    folded = [fold(cell) for cell in header]
    headers = {"item": ITEM_NAMES, "a": ("a",), "b": ("b",), "c": ("c", "g"), "u": ("u",), "model": ("model",)}
    places = {
        column: folded.index(found)
        for column, names in headers.items()
        if (found := next((name for name in names if name in folded), None))
    }
    if "item" not in places and folded and folded[0] in _ROW_NAMES:
        places["item"] = 0
    return places | {f"b{step[1]}": place for place, cell in enumerate(folded) if (step := _STEP.fullmatch(cell))}


def step_columns(columns: Collection[str]) -> list[str]:
    """`b1`, `b2`… up to the highest of them that is among the columns."""
    last = max((int(step[1]) for column in columns if (step := _STEP.fullmatch(column))), default=0)
    return [f"b{number}" for number in range(1, last + 1)]


def doubt(header: str, columns: Collection[str]) -> str | None:
    """Why numbers under a header that is not read cannot just be left out, in a bank that has these `columns`."""
    text = re.sub("[1-4] ?pl", " ", fold(re.sub("(?<=[a-z])(?=[A-Z])|(?<=IRT)", " ", header)))
    words = [word for word in re.findall("[a-z]+", text) if word not in _QUALIFIERS]
    name, numbered = " ".join(words), bool(re.search("[0-9]", text))
    if _ERRORS.intersection(words):
        return None
    if name == "a" and numbered:
        return (
            "looks like a slope of the slope-intercept form, or of one of several dimensions. Save the bank with one "
            "slope a and the difficulty b = -intercept / a"
        )
    if _NEVER_USED.fullmatch(name) and not numbered:
        return (
            "may be an intercept, an upper asymptote or a scaling constant. Give b = -intercept / a in place of an "
            "intercept, and D in the plan. An upper asymptote cannot be used"
        )
    if "a" not in columns and _SLOPE.fullmatch(name):
        return "may be the items' slopes. If so, head it 'a'"
    if fold(header) == "g":
        return "stands beside 'c', and either may be the guessing parameter. Keep only that one, as 'c'"
    if "c" not in columns and _GUESSING.fullmatch(name):
        return "may be the guessing parameters. If so, head it 'c'"
    if numbered and _OTHER_STEPS.fullmatch(name):
        return (
            "may be steps, as intercepts or as distances from the item's location. Give each step's own difficulty "
            "under b1, b2…"
        )
    if _LOCATION.fullmatch(name) and "b1" in columns:
        return "may be a location from which b1, b2… are measured. They must be the steps' own difficulties"
    if _LOCATION.fullmatch(name) and "b" not in columns:
        return "may be the items' difficulties. If so, head it 'b'"
    return None
