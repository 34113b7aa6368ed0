"""What is expected of the distribution of an administration's totals, defined once.

A run checks these rules with Great Expectations. `evaluate` and the finding of a score pile apply them directly.
"""

from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import ScoreScale
from equichain.schemas.examinee_data import AdministrationSummary


@dataclass(frozen=True)
class DistributionRule:
    """At most `limit` examinees have the total `score`. With no `score`, at least `limit` different totals occur."""

    name: str
    limit: int
    score: float | None = None

    def observed(self, summary: AdministrationSummary) -> int:
        """The number of examinees, or of different totals, that the limit applies to."""
        if self.score is None:
            return int(np.count_nonzero(summary["frequencies"]))
        return summary["frequencies"][ScoreScale(*summary["scales"]["total"]).index(np.array(self.score))]

    def met(self, summary: AdministrationSummary) -> bool:
        return self.observed(summary) >= self.limit if self.score is None else self.observed(summary) <= self.limit


def pile_rules(summary: AdministrationSummary, pile: float) -> dict[str, DistributionRule]:
    """At most the share `pile` of the examinees is at the "floor" of the scale, and as many at its "ceiling"."""
    points = ScoreScale(*summary["scales"]["total"]).points
    most = int(pile * summary["examinees"] * (1 + 1e-14))  # 0.29 * 100 falls just short of 29
    ends = {"floor": float(points[0]), "ceiling": float(points[-1])}
    return {end: DistributionRule(f"totals are not piled at the {end}", most, score) for end, score in ends.items()}


def distribution_rules(summary: AdministrationSummary, pile: float) -> list[DistributionRule]:
    return [DistributionRule("totals vary", 2), *pile_rules(summary, pile).values()]
