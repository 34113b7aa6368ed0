"""The plan's `[scale]`: the reported scale and its cuts."""

import datetime
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from equichain.schemas.model import Model, Name, Number


class Cut(Model):
    """A cut on the reported scale, in force from a date."""

    score: Number
    since: datetime.date | None = Field(default=None, alias="from")
    """The first date on which this score applies. Left out, it applies from the start."""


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
    """Each cut's reported score, or a list of `{ score, from }` where it has changed."""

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

    def cuts_on(self, date: datetime.date) -> dict[str, float]:
        """The cuts in force on a date."""
        return {
            name: cut.score
            for name in self.cuts
            for cut in self.history(name)
            if cut.since is None or cut.since <= date
        }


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
