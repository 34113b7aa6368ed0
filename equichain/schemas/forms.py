"""The plan's forms, anchors and administrations, and how their files are read."""

import datetime
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, StrictBool, model_validator

from equichain.equating.scales import ScoreScale
from equichain.schemas.guesses import FormGuess
from equichain.schemas.model import Model, Name, Number
from equichain.schemas.reading import Reading, Values

MAX_SCORE_POINTS = 2_001


class RawScale(Model):
    """Something with a raw score scale."""

    max: Number
    """The highest possible score."""
    min: Number = 0.0
    """The lowest possible score."""
    step: Number = Field(default=1.0, gt=0)
    """The distance between possible scores."""

    @model_validator(mode="after")
    def _whole_steps(self) -> Self:
        steps = (self.max - self.min) / self.step
        if steps <= 0:
            raise ValueError(f"max ({self.max:g}) must be above min ({self.min:g}).")
        if steps + 1 > MAX_SCORE_POINTS:
            raise ValueError(f"{steps + 1:,.0f} score points are past the limit of {MAX_SCORE_POINTS:,}.")
        if abs(steps - round(steps)) > 1e-9:
            raise ValueError(f"steps of {self.step:g} from {self.min:g} miss max ({self.max:g}). Fix step.")
        return self

    @cached_property
    def scale(self) -> ScoreScale:
        return ScoreScale(self.min, self.max, self.step)


class ItemFile(Model):
    """Some rows of an item list that covers several forms."""

    file: str
    where: dict[Name, Values] = Field(default_factory=dict)
    """The values to keep in each named column, as in `{ cluster = ["r1", "r2"] }`."""


ItemSource = str | ItemFile | tuple[Name, ...]


class FormSettings(Model):
    """What a plan says of a form, besides its range of scores."""

    conversion: str | None = None
    """A `raw,equated` file from an earlier system that puts this form on the base form, in place of links."""
    pre_equated: StrictBool = False
    """Whether the form's table comes from the bank's parameters for its items, in place of links."""
    average: Literal["equal", "minimum-variance"] = "equal"
    """How the routes are averaged when the form has several links."""
    items: ItemSource | None = None
    """For item-level data: the items' names, or a file with `item` and optionally `key`, `max` and `min`."""
    item_max: dict[Name, Number] = Field(default_factory=dict)
    """The top score of each item that is not worth 1."""
    unscored: tuple[Name, ...] = ()
    """Items that count toward neither the total nor an internal anchor, such as pilot items."""
    rekey: dict[Name, Values] = Field(default_factory=dict)
    """The answers that earn an item's credit, in place of its key."""
    unconfirmed: tuple[FormGuess, ...] = ()
    """Guesses that hold the form until a person checks them and deletes them here. They change no number."""

    @property
    def has_own_table(self) -> bool:
        """Whether its table is given or comes from the bank, so that it takes no link."""
        return bool(self.conversion) or self.pre_equated


class Form(FormSettings, RawScale):
    """One version of the test. The keys here are set when a written plan is completed."""

    edition_of: Name | None = None
    """The printed form, if this is that form as scored `since` a date."""
    since: datetime.date | None = None
    scale_from: datetime.date | None = None
    """The date of the restart whose scale the form is on, if it is not on the first."""
    continues: Name | None = None
    """For a restart's base: the same form on the scale before, whose administrations later links may use."""
    waits_for: str | None = None
    """Why a form that arrived by itself has no link yet."""

    @model_validator(mode="after")
    def _items_given(self) -> Self:
        if self.items is None and (self.item_max or self.unscored or self.rekey):
            raise ValueError("item_max, unscored and rekey need the form's items. Add items = […].")
        return self


class Anchor(RawScale):
    """Items that two or more forms share."""

    internal: StrictBool
    """Whether the anchor's items count toward the total."""
    items: ItemSource | None = None
    """For item-level data. Unless given, the scored items that the two forms of its first link share."""
    without: tuple[Name, ...] = ()
    """Items that are out of the anchor but still in the total."""


class Administration(Reading):
    """One occasion on which a form was given."""

    form: Name
    date: datetime.date
    file: str | None = None
    """The data file, relative to the plan."""
