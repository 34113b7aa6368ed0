"""Items whose difficulty has changed by more than the group's ability explains.

Each item's earlier mean and discrimination predict its mean in a group of any ability. Three accounts of the means are
compared by likelihood, over a grid of abilities: nothing has changed; some share of the items has become known; or
these are other items altogether. Known items only get easier, so the second works even where half are known.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from equichain.equating.scales import Array
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import Finding, named
from equichain.program.checks.item_history import Earlier, ItemHistory, item_history
from equichain.program.checks.noise import critical
from equichain.program.checks.wrong_keys import FEWEST_ITEMS
from equichain.schemas.limits import Limits

ABILITIES = np.linspace(-2, 2, 41)[:, None]
"""The group's mean, in the earlier groups' standard deviations."""
ABILITY_SD = 0.5
KNOWING = np.array([0.4, 0.6, 0.8, 0.93])[:, None, None]
"""The share of those who would have missed a leaked item who now answer it."""
LEAKED = np.array([0.04, 0.12, 0.3, 0.5])[:, None, None]
"""The share of the items."""
STRAY = 0.003
"""Under every account, the chance that an item's mean is anything at all. So no one item decides between them."""
LOGITS_PER_DELTA = 1.7 / 4
DRIFT, DRIFT_BETWEEN_FORMS = 0.35, 0.5
"""The standard deviation of harmless change, in delta. On another form an item has another place and neighbours."""
UNRELATED = 0.6
"""Item means that correlate more with their history are the same form's."""
FEWEST_EXAMINEES = 10
FEWEST_EASIER = 2


@dataclass(frozen=True, eq=False)
class ItemChanges:
    """`change` is in delta and positive for an easier item, and `deviate` is the same in standard errors.

    `leak` and `unrelated` are the log likelihood ratios of those accounts to that of no change, and `known` is each
    item's probability of being known if there is a leak.
    """

    names: Array
    mean: Array
    expected: Array
    change: Array
    deviate: Array
    known: Array
    leak: float
    unrelated: float
    correlation: float


def form_item_findings(
    name: str, own: AdministrationDetails, earlier: Sequence[Earlier], limits: Limits
) -> list[Finding]:
    """Against earlier administrations of the same form."""
    if not (changes := _changes(own, earlier, DRIFT)):
        return []
    return list(_other_items(name, changes, limits)) or [
        *_easier(name, changes, limits),
        *_harder(name, changes, limits),
    ]


def common_item_findings(
    name: str, own: AdministrationDetails, earlier: Sequence[Earlier], limits: Limits
) -> list[Finding]:
    """Against other forms. A common item that has become harder bears only on the link, whose delta plot finds it."""
    if not (changes := _changes(own, earlier, DRIFT_BETWEEN_FORMS)):
        return []
    return list(_other_items(name, changes, limits)) or list(_easier(name, changes, limits))


def _other_items(name: str, changes: ItemChanges, limits: Limits) -> Iterator[Finding]:
    if changes.unrelated > max(_sure(limits), changes.leak) and changes.correlation < UNRELATED:
        limit = f"at least {UNRELATED:.2f}"
        message = (
            f"The means of {len(changes.names)} items correlate {changes.correlation:.2f} with their means in earlier "
            f"administrations (limit: {limit}). Check that the file is of this form, with the items in the same order."
        )
        yield Finding("swapped file", "hold", name, message, changes.correlation, limit)


def _easier(name: str, changes: ItemChanges, limits: Limits) -> Iterator[Finding]:
    easier = (changes.known > 0.5) & (changes.change > limits.easier_item_hold)
    if changes.leak > _sure(limits) and easier.sum() >= FEWEST_EASIER:
        limit = f"at most {FEWEST_EASIER - 1} by over {limits.easier_item_hold:g} in delta"
        message = (
            f"{easier.sum()} items are much easier than in earlier administrations, given how the group did on the "
            f"others (limit: {limit}): {_listed(changes, easier)}. If they have leaked, drop them from this date on."
        )
        yield Finding("easier items", "hold", name, message, int(easier.sum()), limit)


def _harder(name: str, changes: ItemChanges, limits: Limits) -> Iterator[Finding]:
    sure = critical(limits.hold_confidence, 4 * len(changes.names))
    if (harder := (changes.change < -limits.harder_item_hold) & (changes.deviate < -sure)).any():
        limit = f"none by over {limits.harder_item_hold:g} in delta"
        message = (
            f"Much harder than in earlier administrations, given how the group did on the others (limit: {limit}): "
            f"{_listed(changes, harder)}. Check the key, and that the booklet and the file are of this form."
        )
        yield Finding("harder items", "hold", name, message, int(harder.sum()), limit)


def _sure(limits: Limits) -> float:
    """With no change, a likelihood ratio passes 1 / α with a probability of at most α."""
    return -log(1 - limits.hold_confidence)


def _listed(changes: ItemChanges, chosen: Array) -> str:
    shares = f"{changes.mean[chosen].mean():.0%} right, where {changes.expected[chosen].mean():.0%} was expected"
    return f"{named(changes.names[chosen].tolist())} ({shares})"


def _changes(own: AdministrationDetails, earlier: Sequence[Earlier], drift: float) -> ItemChanges | None:
    """Means are compared as angles, arcsin √p, whose sampling variance is at most 1 / 4n whatever p is."""
    n = own.summary["examinees"]
    if not own.items or n < FEWEST_EXAMINEES:
        return None
    history = item_history(own, earlier)
    if len(history.places) < FEWEST_ITEMS or history.examinees.max() < FEWEST_EXAMINEES:
        return None
    mean = _inside(own.items["mean"][history.places], n)
    expected, spread = _expected(history, drift)
    angle, variance = _angle(mean), 0.25 / n + 0.25 / history.examinees + spread**2 * expected * (1 - expected) / 4
    stray = STRAY / (np.pi / 2)
    same = _density(angle - _angle(expected), variance)
    known = _density(angle - _angle(expected + KNOWING * (1 - expected)), variance).mean(axis=0)
    prior = -0.5 * (ABILITIES[:, 0] / ABILITY_SD) ** 2
    prior -= np.logaddexp.reduce(prior)
    unchanged = np.logaddexp.reduce(np.log(same + stray).sum(axis=1) + prior)
    mixed = (1 - LEAKED) * same + LEAKED * known + stray
    leaks = np.log(mixed).sum(axis=2) + prior - log(len(LEAKED))
    share, ability = np.unravel_index(leaks.argmax(), leaks.shape)
    unrelated = np.log(_density(angle - angle.mean(), max(angle.var(), variance[ability].mean())) + stray).sum()
    varied = np.ptp(mean) > 0 and np.ptp(history.mean) > 0
    return ItemChanges(
        names=np.array(own.summary["items"])[history.places],
        mean=own.items["mean"][history.places],
        expected=expected[ability],
        change=(_logit(mean) - _logit(expected[ability])) / LOGITS_PER_DELTA,
        deviate=(angle - _angle(expected[ability])) / np.sqrt(variance[ability]),
        known=LEAKED[share, 0] * known[ability] / mixed[share, ability],
        leak=float(np.logaddexp.reduce(leaks.ravel()) - unchanged),
        # Two fitted parameters are paid for as in Schwarz's criterion.
        unrelated=float(unrelated - log(len(mean)) - unchanged),
        correlation=float(np.corrcoef(mean, history.mean)[0, 1]) if varied else 1.0,
    )


def _expected(history: ItemHistory, drift: float) -> tuple[Array, Array]:
    """Each item's mean at each of `ABILITIES`, and the standard deviation of its logit about that.

    As normal abilities shift, an item's mean moves by its covariance with ability. Correlations from few examinees are
    drawn toward their average, and the further the group is from the earlier ones, the less sure the prediction.
    """
    mean, trust = _inside(history.mean, history.examinees), history.examinees / (history.examinees + 100)
    slopes = history.correlation / np.sqrt(np.maximum(mean * (1 - mean), 0.04)) / 0.92  # a usual √reliability
    slopes = trust * slopes + (1 - trust) * max(slopes.mean(), 0.3)
    expected = 1 / (1 + np.exp(-_logit(mean) - slopes * ABILITIES))
    return expected, np.hypot(drift * LOGITS_PER_DELTA, (0.35 - 0.2 * trust) * ABILITIES)


def _inside(mean: Array, n: Array | int) -> Array:
    """Anscombe's correction, which keeps a mean off 0 and 1."""
    return np.asarray((n * mean + 3 / 8) / (n + 3 / 4))


def _angle(mean: Array) -> Array:
    return np.asarray(np.arcsin(np.sqrt(mean)))


def _logit(mean: Array) -> Array:
    return np.asarray(np.log(mean / (1 - mean)))


def _density(difference: Array, variance: Array | float) -> Array:
    return np.asarray(np.exp(-np.minimum(difference**2 / (2 * variance), 50)) / np.sqrt(2 * np.pi * variance))
