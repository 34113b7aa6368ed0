"""The calibrations that a plan's IRT links call for."""

from typing import NamedTuple

from equichain.equating.irt.items import IrtModel
from equichain.equating.samples.responses import responses_to
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan


class CalibrationSpec(NamedTuple):
    """One calibration. Links that call for the same one share it."""

    administrations: tuple[str, ...]
    scores: tuple[str, ...]
    """The sample columns whose items are calibrated: the total, and an external anchor."""
    kept: str | None
    model: IrtModel

    @property
    def label(self) -> str:
        """Such as `2026-04 by 2pl`, followed by whatever else sets it apart."""
        others = [column for column in (*self.scores, self.kept) if column and column != "total"]
        return f"{' + '.join(self.administrations)} by {self.model}" + (f" ({', '.join(others)})" if others else "")

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads from each of its samples."""
        return (*map(responses_to, self.scores), *filter(None, [self.kept]))


def calibration_specs(plan: Plan, link: Link) -> tuple[CalibrationSpec, ...]:
    """The calibration of a link's new group and that of its reference group. A classical link has none."""
    if not (link.model and link.anchor):
        return ()
    scores = link.item_scores[: 1 if plan.anchors[link.anchor].internal else 2]
    return tuple(
        CalibrationSpec((*sorted(side),), scores, link.kept, link.model) for side in (link.new, link.reference)
    )
