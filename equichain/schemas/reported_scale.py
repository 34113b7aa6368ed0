"""The plan's `[scale]`: the reported scale and its cuts."""

import datetime
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from equichain.schemas.model import Model, Name, Number


class Cut(Model):
    """A cut, in force from a date: a reported `score`, or what a `raw` score reports on some `form`."""

    score: Number | None = None
    raw: Number | None = None
    form: Name | None = None
    since: datetime.date | None = Field(default=None, alias="from")
    """The first date on which this score applies. Left out, it applies from the start."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.raw is None) != (self.form is None) or (self.score is None) == (self.raw is None):
            raise ValueError('give a reported score, as in score = 600, or a raw one, as in raw = 42, form = "B".')
        return self


CutScores = Annotated[
    Annotated[Number, Tag("steady")] | Annotated[tuple[Cut, ...], Tag("dated")],
    Discriminator(lambda given: "dated" if isinstance(given, list | tuple) else "steady"),
]


class Overrides(Model):
    """Reported scores that the ends of every form's raw scale get, whatever the equating says."""

    top: Number | None = None
    """What a perfect score reports."""
    bottom: Number | None = None
    """What the lowest possible score reports."""


class ReportedScale(Model):
    """The reported scale, defined on the base form."""

    points: tuple[tuple[Number, Number], ...] | None = None
    """Pairs of a base-form raw score and its scaled score. The scale is linear between them."""
    file: str | None = None
    """A `raw,scaled` file, in place of `points`."""
    round: Number = Field(default=1.0, gt=0)
    """Reported scores are multiples of this."""
    min: Number | None = None
    max: Number | None = None
    overrides: Overrides = Overrides()
    cuts: dict[Name, CutScores] = Field(default_factory=dict)
    """Each cut's reported score, or a list of `{ score, from }` or `{ raw, form, from }` where it has changed."""

    @field_validator("cuts", mode="before")
    @classmethod
    def _lists(cls, cuts: Any) -> Any:
        if not isinstance(cuts, dict):
            return cuts
        return {name: [cut] if isinstance(cut, dict) else cut for name, cut in cuts.items()}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.points is None) == (self.file is None):
            raise ValueError("give either points or file, as in points = [[0, 200], [125, 800]].")
        if self.points is not None:
            check_points(self.points)
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(f"max ({self.max:g}) must be above min ({self.min:g}).")
        for name in self.cuts:
            history = self.history(name)
            if len({cut.since for cut in history}) < len(history):
                raise ValueError(f"cut '{name}' has two scores for one date. Give each change its own from.")
        return self

    def history(self, name: str) -> list[Cut]:
        """A cut's scores, oldest first."""
        given = self.cuts[name]
        cuts = given if isinstance(given, tuple) else (Cut(score=given),)
        return sorted(cuts, key=lambda cut: cut.since or datetime.date.min)

    def in_force(self, date: datetime.date) -> dict[str, Cut]:
        """The cuts in force on a date, as they are written."""
        return {name: cut for name in self.cuts for cut in self.history(name) if not cut.since or cut.since <= date}


class Restart(ReportedScale):
    """A reported scale that starts afresh on a date. Its `points` are on the raw scores of its own `form`."""

    since: datetime.date = Field(alias="from")
    """Administrations from this date on are reported on this scale, and judged by its cuts."""
    form: Name
    """The new base form. The errors of later forms run from it."""

    @model_validator(mode="after")
    def _has_points(self) -> Self:
        if self.file:
            raise ValueError("give a restart's points in the plan, as in points = [[0, 200], [125, 800]].")
        return self


def check_points(points: tuple[tuple[float, float], ...]) -> None:
    """Refuse points that do not make a scale."""
    if len(points) < 2:
        raise ValueError("a scale needs at least two points.")
    for (raw, scaled), (next_raw, next_scaled) in pairwise(points):
        if next_raw <= raw or next_scaled < scaled:
            raise ValueError(
                f"[{next_raw:g}, {next_scaled:g}] follows [{raw:g}, {scaled:g}]. "
                "Raw scores must rise, and scaled scores must not fall."
            )


def overridden_ends(scale: ReportedScale | None) -> tuple[float | None, float | None]:
    """What the lowest raw score and a perfect one report, or None where the equating decides."""
    return (scale.overrides.bottom, scale.overrides.top) if scale else (None, None)
