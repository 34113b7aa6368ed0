"""Fitting a link by a classical method: its influences, the jackknife of a small sample, and its flags."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from equichain.equating.curves import Curve
from equichain.equating.flags import Flag, no_flags
from equichain.equating.methods.estimators import Estimator
from equichain.equating.samples.groups import Group, GroupPart
from equichain.equating.samples.summaries import Derivatives, Summary
from equichain.equating.scales import Array
from equichain.equating.sparse_rows import times
from equichain.equating.uncertainty.anchor_terms import AnchorTerm, anchor_terms
from equichain.equating.uncertainty.influences import Effects, Influence, LinkFit, Side

SMALL_SAMPLE = 200  # with fewer sampling units the delta method is too small, and `se` takes the jackknife
SPARSE_TAIL = 5  # a tail is sparse where fewer examinees than this are at or beyond the score


TermsOf = Callable[[Estimator], tuple[AnchorTerm, ...]]
"""Gives a link's error from its common items. A forecast has one that gives the error to expect."""


def fit_link(name: str, estimator: Estimator, stratified: bool = True, terms_of: TermsOf = anchor_terms) -> LinkFit:
    """Fit a link by a classical method.

    Without `stratified`, `se` does not allow for the degree of freedom that each pooled sample spends on its own
    mean. That is too small for small samples, and serves only to reproduce publications of store format 1.
    """
    curve, sides = estimator.curve, (estimator.new, estimator.reference)
    by_side = () if estimator.method.reads == "nothing" else zip(sides, estimator.derivatives(), strict=True)
    influences = [influence for side in by_side for influence in _influences(estimator, *side, stratified)]
    new, reference = (_side(summary) for summary in sides)
    flags, settings = _flags(estimator), _settings(estimator)
    return LinkFit(name, curve, flags, tuple(influences), new, reference, settings, anchor_terms=terms_of(estimator))


def _influences(
    estimator: Estimator, summary: Summary[Any], derivatives: Derivatives, stratified: bool
) -> list[Influence]:
    """ψ(k) = J (F_k − T) / N, times the examinee's weight and summed within each unit, for each sample in the group.

    F is centred on that sample's own mean.
    """
    group, influences = summary.group, []
    for part in group.parts:
        if n := int(group.counts[part.rows].sum()):
            delta = _sparse_effects(derivatives, group, part) or _dense_effects(derivatives, group, part)
            reported = _corrected(estimator, summary, part, delta, n if stratified else group.n)
            influence = Influence(part.sample.name, n, part.columns, part.cells, delta, reported)
            if units := part.units:
                influence = replace(influence, cells=units.keys, units=int(units.counts.sum()), kept=group.columns.kept)
            influences.append(influence)
    return influences


def _sparse_effects(derivatives: Derivatives, group: Group, part: GroupPart) -> Effects | None:
    """None unless each unit is in one cell, and the features are sparse and not far more than the knots.

    A group's only sample takes over the derivatives' Jacobian.
    """
    features, places, jacobian = derivatives
    if places is None or len(jacobian) > 2 * jacobian.shape[1] or part.sample.clusters is not None:
        return None
    features, places, weights = features[part.rows], places[part.rows], group.weights[part.rows]
    means = np.bincount(places.ravel(), (features * weights[:, None]).ravel(), len(jacobian)) / weights.sum()
    # Every cell has a 1 in one of the last features, so the sample's mean can be taken from their rows alone.
    centred = jacobian if len(group.parts) == 1 else jacobian.copy()
    centred[places[:, -1].min() :] -= means @ jacobian
    if part.units:
        cells = part.units.weights.indices
        features, places = features[cells] * part.units.weights.data[:, None], places[cells]
    return Effects(features / group.n, centred, places=places)


def _dense_effects(derivatives: Derivatives, group: Group, part: GroupPart) -> Effects:
    features, places, jacobian = derivatives
    features, places = features[part.rows], None if places is None else places[part.rows]
    if places is None or (features == 1).all():
        left, right = _factored(jacobian)
        moves = times(features, places, left)
    else:  # Reweighted margins can have huge derivatives that cancel, so each cell's are added up before scaling.
        moves, right = _factored(times(features, places, jacobian))
    loadings = _centred(moves, group.weights[part.rows]) / group.n
    return Effects(part.units.weights @ loadings if part.units else loadings, right)


def _factored(derivatives: Array) -> tuple[Array, Array]:
    """The derivatives (features × knots) as a product of two matrices, joined along whichever side is shorter.

    The first one's columns are scaled alike, so that one score's huge error cannot drown the others in rounding.
    """
    features, size = derivatives.shape
    if features < size:
        return np.eye(features), derivatives
    if size == 2:
        return derivatives, np.eye(size)
    lengths = np.maximum(np.abs(derivatives).max(axis=0), 1.0)
    return derivatives / lengths, np.diag(lengths)


def _corrected(estimator: Estimator, summary: Summary[Any], part: GroupPart, delta: Effects, n: int) -> Effects | None:
    """The effects that `se` takes, where they are not the delta method's. `n` of the group are in this sample."""
    units, whole = summary.group.unit_counts(part).sum(), summary.group.n
    if secants := estimator.secants:
        pooled = np.sqrt(n / (n - 1) * (whole - 1) / whole) if 1 < n < whole else 1
        unbiased = pooled if part.sample.clusters is None else np.sqrt(units / (units - 1))  # clusters can be very few
        return replace(delta, secants=secants[summary is not estimator.new] * unbiased)
    return _jackknife(estimator, summary, part, delta, n) if units < SMALL_SAMPLE else None


def _jackknife(estimator: Estimator, summary: Summary[Any], part: GroupPart, delta: Effects, own: int) -> Effects:
    """Leave out one sampling unit of each kind. Where the link is then undefined, the delta method stands in.

    In a pooled group, the rest of the unit's `own` sample makes up its weight, as in a stratified jackknife. To first
    order that multiplies the move by (own / (own − size)) / (whole / (whole − size)).
    """
    counts, (means, n), whole = summary.group.unit_counts(part), _without_each_unit(summary, part), summary.group.n
    batches = np.array_split(np.arange(len(means)), -(-len(means) // estimator.batch))
    moves = estimator.curve.values - np.concatenate([estimator.varying(summary, means[k], n[k]) for k in batches])
    failed = ~np.isfinite(moves).all(axis=1, keepdims=True)
    moves = np.where(failed, delta.moves * (whole / n), moves)
    if own < whole:
        if counts.sum() == 1:  # It has no spread of its own, so it is measured from the whole group's mean.
            return Effects(moves, np.eye(moves.shape[1]))
        moves = moves * own / (own - (whole - n)) * n / whole
    return Effects(_centred(moves, counts) * np.sqrt(1 - 1 / counts.sum()), np.eye(moves.shape[1]))


def _without_each_unit(summary: Summary[Any], part: GroupPart) -> tuple[Array, Array]:
    """The group's T and size, with a row for each unit left out. The rest of its sample is scaled to mean weight 1."""
    group, sums = summary.group, summary.means * summary.group.n
    if units := part.units:
        weights = np.zeros((len(units.keys), len(group.weights)))
        weights[:, part.rows] = units.weights.toarray()
        own, weight, size = summary.totals(weights), weights.sum(axis=1, keepdims=True), units.sizes[:, None]
        rest = (units.counts @ own - own) / (units.counts @ weight - weight)
        sums, n = sums - own + (weight - size) * rest, group.n - size
    else:
        sums = sums - summary.totals(np.eye(len(part.cells), len(group.weights), part.rows.start))
        n = np.full((len(sums), 1), group.n - 1)
    return np.where(np.abs(sums) < 1e-11, 0, sums) / n, n


def _centred(values: Array, counts: Array) -> Array:
    centred: Array = values - counts @ values / counts.sum()
    return centred


def _side(summary: Summary[Any]) -> Side:
    group = summary.group
    fitted = summary.observed.total[0] * group.n if summary.smoothed else None
    return Side.of(group, fitted)


def _settings(estimator: Estimator) -> dict[str, float]:
    settings = {"weight": estimator.setting.weight} if "weight" in estimator.method.options else {}
    for role, summary in (("new", estimator.new), ("reference", estimator.reference)):
        settings |= {f"{role} {name}": value for name, value in summary.settings.items()}
    return settings | {f"{role} bandwidth": value for role, value in estimator.fitted_setting.bandwidths.items()}


def _flags(estimator: Estimator) -> Array:
    """In a sparse tail a curved link rests on a few examinees, and unsmoothed its errors are far too small."""
    new, reference = estimator.new.group, estimator.reference.group
    if estimator.method.reads == "nothing":
        return no_flags(new.scale) | Flag.IDENTITY
    if estimator.method.reads == "moments" or estimator.method.straight:
        return no_flags(new.scale)
    smoothed = estimator.new.smoothed or not estimator.method.stages
    return sparse_tails(estimator.curve, new, reference) * int(Flag.SPARSE if smoothed else Flag.SPARSE | Flag.NO_ERROR)


def sparse_tails(curve: Curve, new: Group, reference: Group) -> Array:
    """Whether each score, or its equivalent, lies in a sparse tail of its group."""
    nearest = reference.scale.index(curve.table)
    return np.asarray(_sparse(new) | _sparse(reference).take(nearest, mode="clip"))


def _sparse(group: Group) -> Array:
    at_or_below = group.frequencies.cumsum()
    sparse: Array = np.minimum(at_or_below, group.n - at_or_below + group.frequencies) < SPARSE_TAIL
    return sparse
