"""A plan in the making, in which every guess has its reason."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from equichain.equating.samples import Array
from equichain.readers.drafting.names import named_form
from equichain.readers.drafting.survey import Survey
from equichain.schemas.guesses import FormGuess, LinkGuess

STEPS = (1, 0.5, 0.25, 0.2, 0.1, 0.05)


@dataclass(eq=False)
class Entry:
    """One table of the plan, with the reason for each key that is a guess and a note for any other."""

    keys: dict[str, Any]
    guesses: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    unconfirmed: dict[FormGuess | LinkGuess, str] = field(default_factory=dict)
    """The guesses that hold the form until a person confirms them, each with what was found."""

    def guess(self, key: str, value: Any, reason: str) -> None:
        self.keys[key], self.guesses[key] = value, reason


@dataclass(eq=False)
class Sitting:
    """A data file as an administration. `worth` is the top score of each of its items, by folded name."""

    name: str
    survey: Survey
    form: str = ""
    key: Survey | None = None
    worth: dict[str, float] = field(default_factory=dict)

    @property
    def label(self) -> str | None:
        """The form that the file itself names, in a column or in its own name."""
        return (self.survey.form or "").removeprefix("Form ") or named_form(self.survey.name)


@dataclass(eq=False)
class Draft:
    base: str
    forms: dict[str, Entry] = field(default_factory=dict)
    anchors: dict[str, Entry] = field(default_factory=dict)
    administrations: dict[str, Entry] = field(default_factory=dict)
    links: list[Entry] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)


def exclude_blank(entry: Entry, column: str, reason: str) -> None:
    rules = [*entry.keys.get("exclude", []), {"reason": reason, "column": column, "blank": True}]
    entry.guess("exclude", rules, "these examinees are left out")


def guessed_scale(columns: list[Array]) -> Entry:
    step = guessed_step(columns, strays=1)
    scores = np.concatenate([column[np.isfinite(column)] for column in columns])
    entry = Entry({})
    entry.guess("max", round(np.ceil(scores.max() / step) * step, 6), "the highest seen; give the highest possible")
    if scores.min() < 0:
        entry.guess("min", round(np.floor(scores.min() / step) * step, 6), "the lowest seen; give the lowest possible")
    if step != 1:
        entry.guess("step", step, "from the scores")
    return entry


def guessed_step(columns: list[Array], strays: int) -> float:
    """The coarsest step that fits, overlooking each column's last `strays` rows, which may hold means."""
    body = np.concatenate([column[: len(column) - strays] for column in columns])
    ends = np.concatenate([column[len(column) - strays :] for column in columns])
    fits = (step for step in STEPS if _on_grid(body, step))
    step = next(fits, 1)
    return 0.5 if step == 1 and not _on_grid(ends, 1) and _on_grid(ends, 0.5) else step


def _on_grid(scores: Array, step: float) -> bool:
    steps = scores[np.isfinite(scores)] / step
    return bool(np.allclose(steps, np.rint(steps), rtol=0, atol=1e-6))
