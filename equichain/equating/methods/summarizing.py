"""Whether a group can bear a method, and which summary of it the method reads."""

from collections.abc import Mapping
from typing import Any, Literal

from equichain.equating.methods.definition import Method
from equichain.equating.samples.beta_binomial import BetaBinomialSummary
from equichain.equating.samples.covariances import CovarianceSummary
from equichain.equating.samples.distributions import MarginSummary
from equichain.equating.samples.groups import FEWEST_WITH_AN_ANCHOR, Group, GroupPart
from equichain.equating.samples.joints import JointSummary
from equichain.equating.samples.loglinear import Loglinear, LoglinearSummary, choose_by_aic
from equichain.equating.samples.moments import MomentSummary, SampleMoments
from equichain.equating.samples.summaries import Summary
from equichain.errors import EquatingError

Smoothing = Loglinear | Literal["aic", "beta4"] | None

MAX_UNSMOOTHED_CELLS = 20_000
MAX_UNSMOOTHED_NUMBERS = 30_000_000
MAX_TABLE_CELLS = 4_100_000


def summarize(
    group: Group, method: Method, smoothing: Smoothing, moments: Mapping[str, SampleMoments] | None
) -> Summary[Any]:
    """What the method reads of the group, from `moments` if those are given."""
    if method.reads in ("nothing", "moments"):
        return MomentSummary(group, moments)
    if method.reads == "covariances":
        return CovarianceSummary(group)
    if smoothing == "beta4":
        if method.reads != "margins":
            raise EquatingError('presmooth = "beta4" smooths one score at a time. Use a loglinear model.')
        return BetaBinomialSummary(group)
    cells, table = len(group.counts), group.scale.size * group.anchor_size
    if table > MAX_TABLE_CELLS:
        raise EquatingError(
            f"the total and the anchors of {group.name} have {table:,} combinations of scores, past the limit of "
            f"{MAX_TABLE_CELLS:,}. Leave out an anchor, or use tucker."
        )
    if smoothing:
        return choose_by_aic(group) if smoothing == "aic" else LoglinearSummary(group, smoothing)
    if cells > MAX_UNSMOOTHED_CELLS or cells * group.scale.size > MAX_UNSMOOTHED_NUMBERS:
        raise EquatingError(
            f"{group.name} has {cells:,} different pairs of scores on {group.scale.size:,} score points, which "
            'is past the limit for an unsmoothed method. Add presmooth = "aic", or use a linear method.'
        )
    return MarginSummary(group) if method.reads == "margins" else JointSummary(group)


def _check_units(part: GroupPart) -> None:
    """One unit shows no sampling variation, so its error would come out as 0."""
    assert part.units
    if (found := int(part.units.counts @ (part.units.weights.sum(axis=1) > 0))) < 2:
        unit, column = ("examinee", "weight") if part.sample.clusters is None else ("cluster", "cluster")
        raise EquatingError(
            f"the link uses {found} {unit}{'s' * (found != 1)} of {part.sample.name} with a weight above 0, and a "
            f"standard error needs at least 2. Check that the plan names the right {column} column."
        )


def check_group(group: Group, method: Method) -> None:
    """Refuse a group that cannot bear the method."""
    fewest = 1 if method.reads == "nothing" else FEWEST_WITH_AN_ANCHOR if group.anchor_scale else 2
    if group.n < fewest:
        raise EquatingError(
            f"{group.name} has {group.n} examinees, and the method needs at least {fewest}. Wait for more, "
            'pool reference administrations, or assume equal forms with method = "identity".'
        )
    if method.reads != "nothing":
        check_variation(group)


def check_variation(group: Group) -> None:
    """Refuse a group that has too little variation to equate with, or to give a standard error."""
    for part in (part for part in group.parts if part.units):
        _check_units(part)
    counted = group.weights > 0
    for name, cells in [("total", group.total), ("anchor score", group.anchor)][: 1 + bool(group.anchor_scales)]:
        if ((scores := cells[counted]) == scores[0]).all():
            raise EquatingError(
                f"everyone in {group.name} has the same {name}, so there is no variance to equate with. "
                "Check that the plan names the right column, or wait for more examinees."
            )
