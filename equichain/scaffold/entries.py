"""The parts of the plan that `init` or `add` drafts, in which every guess has its reason."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from equichain.equating.scales import Array
from equichain.scaffold.file_names import FORM_CODE, named_form, positional
from equichain.scaffold.file_profile import FileProfile
from equichain.scaffold.steps import guessed_step, outward
from equichain.schemas.guesses import FormGuess, LinkGuess

MOST_IN_A_SHORT_PLAN = 4


@dataclass(eq=False)
class PlanTable:
    """One table of the plan, with the reason for each key that is a guess and a note for any other."""

    keys: dict[str, Any]
    guesses: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    unconfirmed: dict[FormGuess | LinkGuess, str] = field(default_factory=dict)
    """The guesses that hold the form until a person confirms them, each with what was found."""

    def guess(self, key: str, value: Any, reason: str) -> None:
        self.keys[key], self.guesses[key] = value, reason

    @property
    def written(self) -> dict[str, Any]:
        return self.keys | ({"unconfirmed": list(self.unconfirmed)} if self.unconfirmed else {})


@dataclass(eq=False)
class DataFile:
    """A data file as an administration. `item_max` has the top score of each of its items, by folded name."""

    name: str
    profile: FileProfile
    form: str = ""
    key: FileProfile | None = None
    item_max: dict[str, float] = field(default_factory=dict)
    code: str | None = None
    """What may be its form, in a name such as B_2025-04-12."""
    entry: PlanTable = field(default_factory=lambda: PlanTable({}))
    """Its entry, while `add` drafts it."""

    @property
    def sized(self) -> bool:
        """Whether its form's highest possible score is known, from its items or from the file."""
        return bool(self.item_max or self.profile.stated_max)

    @property
    def label(self) -> str | None:
        """The form that the file itself names, in a column or in its own name."""
        name = self.profile.name
        # Items that are only counted off cannot show that A.csv and B.csv are one form.
        lettered = name if FORM_CODE.fullmatch(name) and positional(self.profile.items) else None
        return (self.profile.form or "").removeprefix("Form ") or named_form(name) or lettered


@dataclass(eq=False)
class DraftPlan:
    base: str
    forms: dict[str, PlanTable] = field(default_factory=dict)
    anchors: dict[str, PlanTable] = field(default_factory=dict)
    administrations: dict[str, PlanTable] = field(default_factory=dict)
    links: list[PlanTable] = field(default_factory=list)
    data: PlanTable = field(default_factory=lambda: PlanTable({}))
    item_list: str = ""
    """The text of an item list that goes beside the plan, if it needs one."""
    unused: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """What was found in files of a form that the plan has already, and that so cannot be marked `unconfirmed`."""

    @property
    def long(self) -> bool:
        """Whether it has too many entries to give each a table of its own."""
        return len(self.administrations) > MOST_IN_A_SHORT_PLAN

    def entries(self) -> Iterator[tuple[str, str | None, PlanTable]]:
        """Each entry, with its table and its name. A link has no name there."""
        for table in ("forms", "anchors", "administrations"):
            yield from ((table, name, entry) for name, entry in getattr(self, table).items())
        yield from (("links", None, link) for link in self.links)


def exclude_blank(entry: PlanTable, column: str, reason: str) -> None:
    rules = [*entry.keys.get("exclude", []), {"reason": reason, "column": column, "blank": True}]
    entry.guess("exclude", rules, "these examinees are left out")


def guessed_scale(columns: list[Array], stated_max: float | None = None) -> PlanTable:
    step = guessed_step(columns, 1, stated_max)
    scores = np.concatenate([column[np.isfinite(column)] for column in columns])
    entry = PlanTable({})
    if stated_max:
        entry.keys["max"], entry.notes["max"] = stated_max, "as the file states"
    else:
        entry.guess("max", outward(scores.max(), step), "the highest seen; give the highest possible")
    if scores.min() < 0:
        whole = abs(1 / step - round(1 / step)) < 1e-9
        entry.guess(
            "min", outward(scores.min(), 1 if whole else step), "from the lowest seen; give the lowest possible"
        )
    if step != 1:
        entry.guess("step", step, "from the scores")
    return entry
