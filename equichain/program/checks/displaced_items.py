"""Common items that drift in an IRT link, by their displacement."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from equichain.equating.irt.displacement import displacement
from equichain.equating.irt.items import Parameters
from equichain.equating.irt.linked_items import LinkedItems
from equichain.equating.irt.linking import Linking, linking_constants
from equichain.equating.scales import Array
from equichain.errors import EquatingError
from equichain.program.checks.findings import Finding
from equichain.program.checks.item_drift import FEWEST_ITEMS, drift_remedy
from equichain.program.checks.noise import critical
from equichain.schemas.limits import Limits
from equichain.schemas.links import Link


class Displacements(NamedTuple):
    """How much harder each common item has become, when the groups are linked without the items that stand out."""

    values: Array
    se: Array
    flagged: Array


def displacements(
    link: Link, linked: LinkedItems, new: Parameters, reference: Parameters, limits: Limits
) -> Displacements:
    """`new` and `reference` are the groups' own calibrations.

    A drifting item pulls the linking constants after it, which displaces all the others. So such items are set aside
    one by one, the surest first, and the groups are linked again by the rest.
    """
    values, se = linked.displacement, np.maximum(linked.displacement_se, 1e-12)
    kept, sure = np.ones(len(values), bool), critical(limits.confidence, 2 * len(values))
    while kept.sum() > max(FEWEST_ITEMS - 1, (len(kept) + 1) // 2):
        # An item hides part of its own displacement, so it is set aside a little short of the limit.
        evidence = np.where(kept & (np.abs(values) > 0.6 * limits.displacement), np.abs(values) / se, 0)
        if evidence.max() <= sure:
            break
        fewer = kept & (np.arange(len(kept)) != evidence.argmax())
        try:
            values, kept = _linked_by(fewer, link, linked.common, new, reference), fewer
        except EquatingError:
            break
    # Each of k items takes about 1 / k of its own error into the link, and one that is set aside takes none.
    se = np.where(kept, se, se * np.sqrt((1 + 1 / kept.sum()) * len(kept) / max(len(kept) - 1, 1)))
    return Displacements(values, se, np.abs(values) > np.maximum(limits.displacement, sure * se))


def displacement_findings(link: Link, items: Sequence[str], found: Displacements, limits: Limits) -> Iterator[Finding]:
    limit = f"at most {limits.displacement:g}"
    for place in np.flatnonzero(found.flagged).tolist():
        value = float(found.values[place])
        message = (
            f"Anchor item {items[place]} has become {'harder' if value > 0 else 'easier'}: its displacement from the "
            f"others is {abs(value):.2f} ± {found.se[place]:.2f} logits (limit: {limit}). "
            f"{drift_remedy(str(link.anchor))}"
        )
        yield Finding("item drift", "warning", link.label, message, value, limit)


def _linked_by(kept: Array, link: Link, common: Sequence[str], new: Parameters, reference: Parameters) -> Array:
    """Every common item's displacement, when those marked `kept` give the linking constants."""
    names = [name for name, used in zip(common, kept, strict=True) if used]
    linking: Linking = "stocking-lord" if link.linking == "fixed-anchor" else link.linking
    sides = new.items.only(names), reference.items.only(names)
    linked = new.rescaled(*linking_constants(linking, *sides, reference.grid, unit_slope=link.model == "rasch"))
    return displacement(linked.items.only(common), reference.items.only(common), linked.grid)
