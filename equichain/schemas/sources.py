"""The plan's forms, anchors and administrations, and how their files are read."""

import datetime
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, StrictBool, model_validator

from equichain.equating.samples import ScoreScale
from equichain.schemas.model import Model, Name, Number

MAX_SCORE_POINTS = 2_001


class Scored(Model):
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


class Form(Scored):
    """One version of the test."""

    conversion: str | None = None
    """A `raw,equated` file from an earlier system that puts this form on the base form, in place of links."""
    average: Literal["equal", "minimum-variance"] = "equal"
    """How the routes are averaged when the form has several links."""


class Anchor(Scored):
    """Items that two or more forms share."""

    internal: StrictBool
    """Whether the anchor's items count toward the total."""


class Exclusion(Model):
    """Examinees to leave out."""

    reason: Name


class Reading(Model):
    """How data files are read. `[data]` sets these for every administration."""

    columns: dict[str, str] = Field(default_factory=dict)
    """The file's header for each column that the plan names."""


class Administration(Reading):
    """One occasion on which a form was given."""

    form: Name
    date: datetime.date
    file: str | None = None
    """The data file, relative to the plan."""
