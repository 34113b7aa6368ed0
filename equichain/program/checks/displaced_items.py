"""Common items that drift in an IRT link, by their displacement."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from equichain.equating.irt.displacement import displacement
from equichain.equating.irt.estimators import IrtEstimator
from equichain.equating.irt.linked_items import LinkedItems
from equichain.equating.irt.linking import Linking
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


def displacements(linked: LinkedItems, estimator: IrtEstimator, limits: Limits) -> Displacements:
    """`linked` is what `estimator` found.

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
            values, kept = _linked_without(~fewer, estimator), fewer
        except EquatingError:
            break
    # Each of k items takes about 1 / k of its own error into the link, and one that is set aside takes none.
    se = np.where(kept, se, se * np.sqrt((1 + 1 / kept.sum()) * len(kept) / max(len(kept) - 1, 1)))
    se = np.maximum(se, _least_errors(estimator))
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


def _linked_without(aside: Array, estimator: IrtEstimator) -> Array:
    """Every common item's displacement, when those marked `aside` have no part in the linking constants."""
    link, common = estimator.link, estimator.link.common
    new, reference = estimator.new.calibration.parameters, estimator.reference.calibration.parameters
    linking: Linking = "stocking-lord" if link.linking == "fixed-anchor" else link.linking
    link = replace(link, linking=linking, left_out=(*link.left_out, *compress(common, aside)))
    if len(link.linked_by) < 2:
        raise EquatingError("too few common items are left.")
    linked = new.rescaled(*link.constants(new, reference))
    return displacement(linked.items.only(common), reference.items.only(common), linked.grid)


def _least_errors(estimator: IrtEstimator) -> Array:
    """The model's own error for an item whose difficulty the data leave open, and 0 for any other.

    No examinee moves an item that everyone gets right, so its sandwich error is near 0 while its prior places it.
    """
    fits = estimator.new.calibration, estimator.reference.calibration
    vague = fits[0].undetermined | fits[1].undetermined
    if not (marked := np.isin(estimator.link.common, list(vague))).any():
        return np.zeros(len(marked))
    derivatives = estimator.separate.displacement_by_new, estimator.separate.displacement_by_reference
    variances = sum((fit.covariance @ by * by).sum(axis=0) for fit, by in zip(fits, derivatives, strict=True))
    return np.asarray(np.sqrt(variances) * marked)
