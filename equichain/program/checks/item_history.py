"""An administration's scored items, beside the same items in earlier administrations."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array
from equichain.program.checks.details import AdministrationDetails
from equichain.schemas.reading import fold

STATISTICS = ("mean", "correlation", "rival_correlation")


@dataclass(frozen=True, eq=False)
class Earlier:
    """An earlier administration, and the folded names of its items that are not the same as those now so named."""

    details: AdministrationDetails
    other_items: Collection[str] = ()


@dataclass(frozen=True, eq=False)
class ItemHistory:
    """For each scored item that has a history: its place in the administration, and its pooled earlier statistics."""

    places: Array
    examinees: Array
    mean: Array
    correlation: Array
    rival_correlation: Array


def item_history(own: AdministrationDetails, earlier: Iterable[Earlier]) -> ItemHistory:
    names = own.summary["items"]
    examinees, sums = np.zeros(len(names)), np.zeros((len(STATISTICS), len(names)))
    for each in (each for each in earlier if each.details.items):
        summary, values = each.details.summary, np.array([each.details.items[name] for name in STATISTICS])
        n = summary["examinees"]
        if each.other_items or summary["items"] != names:
            theirs = {item: at for at, item in enumerate(map(fold, summary["items"])) if item not in each.other_items}
            places = np.array([theirs.get(fold(name), -1) for name in names])
            n, values = n * (places >= 0), values[:, places]
        examinees, sums = examinees + n, sums + n * values
    known = np.flatnonzero((examinees > 0) & (own.items["scored"] > 0))
    return ItemHistory(known, examinees[known], *(sums[:, known] / examinees[known]))


def through_anchors(own: AdministrationDetails, other: AdministrationDetails) -> Earlier | None:
    """Another form's administration, with only the items of anchors that both have. Names such as Q1 prove nothing."""
    ours, theirs = own.summary.get("parts", {}), other.summary.get("parts", {})
    anchors = [name for name in own.summary["anchors"] if name in ours and name in theirs]
    common = {fold(item) for anchor in anchors for item in ours[anchor]}
    return Earlier(other, set(map(fold, other.summary["items"])) - common) if common else None
