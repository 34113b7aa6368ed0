"""A plan as its author may write it, with parts left to be worked out from item lists and arriving files."""

import datetime
import re
from typing import Self

from pydantic import Field, StrictBool, field_validator, model_validator

from equichain.schemas.forms import FormSettings, ItemSource
from equichain.schemas.links import METHOD, Link, LinkOptions
from equichain.schemas.model import Model, Name, Number
from equichain.schemas.plan import MAX_FORMS, PlanSettings
from equichain.schemas.reading import Values


class Arrivals(LinkOptions):
    """Files that become administrations, forms and links by themselves. The other keys are those of each new link."""

    files: Name
    """Such as "exports/{form}_{date}.csv". Each match is an administration, named by its file's stem."""
    items: Name | None = None
    """Such as "keys/{form}.csv". A new form's item list gives its maximum and its common items."""
    examinees: int = Field(default=1, strict=True, ge=1)
    """Pool a new form's first administrations until they have this many examinees."""
    method: str = Field(default="tucker", json_schema_extra=METHOD)

    @field_validator("files", "items")
    @classmethod
    def _from_the_plan(cls, pattern: str | None) -> str | None:
        return pattern and pattern.removeprefix("./")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sorted(re.findall(r"{.*?}", self.files)) != ["{date}", "{form}"]:
            raise ValueError('files needs {form} and {date}, once each, as in "exports/{form}_{date}.csv".')
        if self.items and set(re.findall(r"{.*?}", self.items)) != {"{form}"}:
            raise ValueError('items needs {form}, and nothing else in braces, as in "keys/{form}.csv".')
        if self.design in ("single-group", "counterbalanced"):
            raise ValueError(f"a {self.design} link cannot be made from file names. List it under [[links]].")
        self.link("new", ("new",), ("reference",), None if self.design == "random-groups" else "anchor").check()
        return self

    def link(self, name: str, new: tuple[str, ...], reference: tuple[str, ...], anchor: str | None) -> Link:
        """A link with these options."""
        options = {key: getattr(self, key) for key in {"method", *self.model_fields_set} if key in Link.model_fields}
        return Link.model_construct(name=name, new=new, reference=reference, anchor=anchor, **options)


class ScoringChange(Model):
    """A correction to a form's scoring for the administrations from a date onward. Earlier scores stand."""

    since: datetime.date = Field(alias="from")
    dropped: tuple[Name, ...] = ()
    """Items that no longer count."""
    rekey: dict[Name, Values] = Field(default_factory=dict)
    """The answers that now earn an item's credit."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.dropped or self.rekey):
            raise ValueError("give dropped or rekey.")
        return self


class WrittenForm(FormSettings):
    """One version of the test."""

    max: Number | None = None
    """The highest possible score. For a form with items, the sum of its scored items' unless given."""
    min: Number | None = None
    """The lowest possible score. 0, or the sum of its scored items', unless given."""
    step: Number = Field(default=1.0, gt=0)
    """The distance between possible scores."""
    dropped: tuple[Name, ...] = ()
    """Items to take out of the total and of every anchor, in all administrations. Each `max` is lowered to fit."""
    changes: tuple[ScoringChange, ...] = ()
    """Corrections that apply from a date onward."""


class WrittenAnchor(Model):
    """Items that two or more forms share. For an anchor that `[arrivals]` makes, give only `without`."""

    max: Number | None = None
    """The highest possible score."""
    min: Number | None = None
    """The lowest possible score."""
    step: Number = Field(default=1.0, gt=0)
    """The distance between possible scores."""
    internal: StrictBool | None = None
    """Whether the anchor's items count toward the total."""
    items: ItemSource | None = None
    """For item-level data. Unless given, the scored items that the two forms of its first link share."""
    without: tuple[Name, ...] = ()
    """Items that are out of the anchor but still in the total."""


class WrittenPlan(PlanSettings):
    """An Equichain plan, usually saved as `equating.toml`."""

    forms: dict[Name, WrittenForm] = Field(default_factory=dict, max_length=MAX_FORMS)
    anchors: dict[Name, WrittenAnchor] = Field(default_factory=dict)
    arrivals: Arrivals | None = None
