"""Anchor item drift, by Angoff's delta plot."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from equichain.equating.scales import Array
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import Finding
from equichain.program.checks.noise import critical
from equichain.schemas.limits import Limits
from equichain.schemas.reading import fold

FEWEST_ITEMS = 4


@dataclass(frozen=True, eq=False)
class DeltaPlot:
    """Each anchor item's delta, 13 − 4 Φ⁻¹(p), in both groups. The line is new = intercept + slope × reference.

    `distance` is perpendicular to the line, and positive where the item has become harder. The line leaves
    out the items that stand far from it.
    """

    items: tuple[str, ...]
    reference: Array
    new: Array
    slope: float
    intercept: float
    distance: Array
    se: Array
    flagged: Array


def delta_plot(
    column: str, new: Sequence[AdministrationDetails], reference: Sequence[AdministrationDetails], limits: Limits
) -> DeltaPlot | None:
    """None without item data on both sides. Drifting items are set aside one by one, the surest first."""
    parts = [side.summary.get("parts", {}).get(column) for side in (*new, *reference)]
    if not all(parts):
        return None
    shared = set.intersection(*(set(map(fold, part)) for part in parts))
    items = tuple(item for item in parts[0] if fold(item) in shared)
    if len(items) < FEWEST_ITEMS:
        return None
    (x, x_variance), (y, y_variance) = _deltas(items, reference), _deltas(items, new)
    flagged, sure = np.zeros(len(items), bool), critical(limits.confidence, 2 * len(items))
    while True:
        slope, intercept = _major_axis(x[~flagged], y[~flagged], 1 / (x_variance + y_variance)[~flagged])
        distance = (y - intercept - slope * x) / np.hypot(1, slope)
        se = np.sqrt((y_variance + slope**2 * x_variance) / (1 + slope**2))
        # An item pulls the line toward itself, so it is set aside a little short of the limit.
        evidence = np.where(~flagged & (np.abs(distance) > 0.75 * limits.item_drift), np.abs(distance) / se, 0)
        if evidence.max() <= sure or (~flagged).sum() <= max(FEWEST_ITEMS - 1, len(items) / 2):
            break
        flagged[evidence.argmax()] = True
    drifting = np.abs(distance) > np.maximum(limits.item_drift, sure * se)
    return DeltaPlot(items, x, y, slope, intercept, distance, se, drifting)


def drift_findings(
    link: str, anchor: str, plot: DeltaPlot, limits: Limits, reported: Collection[str] = ()
) -> Iterator[Finding]:
    """Items among `reported` have a finding already."""
    limit = f"at most {limits.item_drift:g}"
    for place in (place for place in np.flatnonzero(plot.flagged) if plot.items[place] not in reported):
        distance = float(plot.distance[place])
        message = (
            f"Anchor item {plot.items[place]} has become {'harder' if distance > 0 else 'easier'}: it lies "
            f"{abs(distance):.2f} ± {plot.se[place]:.2f} from the delta plot's line (limit: {limit}). "
            f"{drift_remedy(anchor)}"
        )
        yield Finding("item drift", "warning", link, message, distance, limit)


def drift_remedy(anchor: str) -> str:
    return f"If review finds a cause, add it to anchor {anchor}'s without, and lower that anchor's max."


def _deltas(items: Sequence[str], sides: Sequence[AdministrationDetails]) -> tuple[Array, Array]:
    """Deltas and their variances in pooled administrations. Half an examinee keeps p off 0 and 1."""
    n, first, second = 1, np.full(len(items), 0.5), np.full(len(items), 0.5)
    for side in sides:
        places = {fold(item): place for place, item in enumerate(side.summary["items"])}
        at, size = [places[fold(item)] for item in items], side.summary["examinees"]
        mean = side.items["mean"][at]
        n, first, second = n + size, first + size * mean, second + size * (side.items["variance"][at] + mean**2)
    z = np.array([NormalDist().inv_cdf(p) for p in first / n])
    return 13 - 4 * z, 16 * (second / n - (first / n) ** 2) / n * 2 * np.pi * np.exp(z**2)


def _major_axis(x: Array, y: Array, weights: Array) -> tuple[float, float]:
    """Weighted by precision, so that an item nearly everyone passes does not swing the line."""
    (xx, xy), (_, yy) = np.cov(x, y, aweights=weights, ddof=0)
    slope = (yy - xx + np.hypot(yy - xx, 2 * xy)) / (2 * xy) if xy > 1e-9 else 1.0
    return float(slope), float(np.average(y - slope * x, weights=weights))
