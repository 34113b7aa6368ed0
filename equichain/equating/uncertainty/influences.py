"""A fitted link: its values, and how each examinee moves them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from equichain.equating.complex_step import jacobian
from equichain.equating.curves import Curve, knots
from equichain.equating.flags import Flag, flags_at, no_flags
from equichain.equating.methods.estimators import Estimator
from equichain.equating.samples.groups import Group, GroupPart
from equichain.equating.samples.loglinear import LoglinearSummary
from equichain.equating.samples.summaries import Summary
from equichain.equating.scales import Array, ScoreScale

SMALL_SAMPLE = 200  # below this the delta method is too small, and `se` takes the jackknife
SPARSE_TAIL = 5  # a tail is sparse where fewer examinees than this are at or beyond the score


@dataclass(frozen=True, eq=False)
class Effects:
    """An examinee in cell k moves the link's knots by `loadings[k] @ jacobian`.

    The variance that a sample adds is the sum of those moves' squares over its examinees.
    """

    loadings: Array
    jacobian: Array


@dataclass(frozen=True, eq=False)
class Influence:
    """How one sample's `n` examinees move a link. `cells` index the cross-table of the sample's `columns`."""

    sample: str
    n: int
    columns: tuple[str, ...]
    cells: Array
    delta: Effects
    reported: Effects | None
    """What `se` takes in place of `delta`: a small sample's jackknife, or a ragged link's secants."""


@dataclass(frozen=True, eq=False)
class Side:
    """One group's totals: how many examinees earned each, and how many the smoothing model expects."""

    scale: ScoreScale
    observed: Array
    fitted: Array | None

    @property
    def n(self) -> int:
        return int(self.observed.sum())

    @property
    def mean(self) -> float:
        return float(self.observed @ self.scale.points / self.n)

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.observed @ (self.scale.points - self.mean) ** 2 / max(self.n - 1, 1)))


@dataclass(frozen=True, eq=False)
class LinkFit:
    """An unshrunk link from its new form to its reference form. `settings` records what the data chose."""

    name: str
    curve: Curve
    flags: Array
    influences: tuple[Influence, ...]
    new: Side
    reference: Side
    settings: Mapping[str, float]


def fit_link(name: str, legs: Sequence[Estimator]) -> LinkFit:
    """Fit a link that is one estimator, or several applied in turn."""
    fit = _fit(name, legs[0])
    for leg in legs[1:]:
        fit = _then(fit, _fit(name, leg))
    return fit


def _fit(name: str, estimator: Estimator) -> LinkFit:
    curve, sides = estimator.curve, (estimator.new, estimator.reference)
    influences = [influence for side in sides for influence in _influences(estimator, side)]
    new, reference = (_side(summary) for summary in sides)
    return LinkFit(name, curve, _flags(estimator), tuple(influences), new, reference, _settings(estimator))


def _influences(estimator: Estimator, summary: Summary[Any]) -> list[Influence]:
    """ψ(k) = J (F_k − T) / N for each sample in the group, centred on that sample's own mean."""
    if estimator.method.reads == "nothing":
        return []
    group = summary.group
    derivatives = jacobian(partial(estimator.varying, summary, n=group.n), summary.means, estimator.batch)
    left, right = _factored(derivatives)
    influences = []
    for part in group.parts:
        counts = group.counts[part.rows]
        if n := int(counts.sum()):
            delta = Effects(_centred(summary.spread(part.rows, left), counts) / group.n, right)
            reported = _corrected(estimator, summary, part, delta)
            influences.append(Influence(part.sample.name, n, part.columns, part.cells, delta, reported))
    return influences


def _factored(derivatives: Array) -> tuple[Array, Array]:
    """Whichever is narrower, the features or the knots, carries the loadings.

    A curve's are scaled alike, so that a score with a huge error cannot drown the others in rounding.
    """
    features, size = derivatives.shape
    if features < size:
        return np.eye(features), derivatives
    if size == 2:
        return derivatives, np.eye(size)
    lengths = np.maximum(np.abs(derivatives).max(axis=0), 1.0)
    return derivatives / lengths, np.diag(lengths)


def _corrected(estimator: Estimator, summary: Summary[Any], part: GroupPart, delta: Effects) -> Effects | None:
    if estimator.method.stages and (secants := estimator.secants):
        return Effects(delta.loadings, delta.jacobian * secants[summary is not estimator.new])
    small = summary.group.counts[part.rows].sum() < SMALL_SAMPLE
    return _jackknife(estimator, summary, part, delta) if small else None


def _jackknife(estimator: Estimator, summary: Summary[Any], part: GroupPart, delta: Effects) -> Effects:
    """Leave out one examinee of each cell. Where the link is then undefined, the delta method stands in."""
    group = summary.group
    counts, n = group.counts[part.rows], group.n
    features = summary.spread(part.rows, np.eye(summary.means.shape[1]))
    means = np.where(np.abs(totals := summary.means * n - features) < 1e-11, 0, totals) / (n - 1)
    batches = np.array_split(means, -(-len(means) // estimator.batch))
    moves = estimator.curve.values - np.concatenate([estimator.varying(summary, rows, n - 1) for rows in batches])
    failed = ~np.isfinite(moves).all(axis=1, keepdims=True)
    moves = np.where(failed, delta.loadings @ delta.jacobian * (n / (n - 1)), moves)
    return Effects(_centred(moves, counts) * np.sqrt(1 - 1 / counts.sum()), np.eye(moves.shape[1]))


def _centred(values: Array, counts: Array) -> Array:
    centred: Array = values - counts @ values / counts.sum()
    return centred


def _side(summary: Summary[Any]) -> Side:
    group = summary.group
    fitted = summary.observed.total[0] * group.n if isinstance(summary, LoglinearSummary) else None
    return Side(group.scale, group.frequencies, fitted)


def _settings(estimator: Estimator) -> dict[str, float]:
    settings = {"weight": estimator.setting.weight} if "weight" in estimator.method.options else {}
    for role, summary in (("new", estimator.new), ("reference", estimator.reference)):
        settings |= {f"{role} {name}": value for name, value in summary.settings.items()}
    return settings | {f"{role} bandwidth": value for role, value in estimator.setting.bandwidths.items()}


def _flags(estimator: Estimator) -> Array:
    """In a sparse tail a curved link rests on a few examinees, and unsmoothed its errors are far too small."""
    new, reference = estimator.new.group, estimator.reference.group
    if estimator.method.reads == "nothing":
        return no_flags(new.scale) | Flag.IDENTITY
    if estimator.method.reads == "moments" or estimator.method.straight:
        return no_flags(new.scale)
    nearest = np.clip(reference.scale.index(estimator.curve.table), 0, reference.scale.size - 1)
    smoothed = isinstance(estimator.new, LoglinearSummary)
    sparse: Array = _sparse(new) | _sparse(reference)[nearest]
    return sparse * int(Flag.SPARSE if smoothed else Flag.SPARSE | Flag.NO_ERROR)


def _sparse(group: Group) -> Array:
    at_or_below = group.frequencies.cumsum()
    sparse: Array = np.minimum(at_or_below, group.n - at_or_below + group.frequencies) < SPARSE_TAIL
    return sparse


def _then(first: LinkFit, second: LinkFit) -> LinkFit:
    """One link followed by another."""
    scale = first.curve.scale
    x = knots(scale, first.curve.straight and second.curve.straight)
    y = first.curve.at(x)
    maps = (first, second.curve.slope(y)[:, None] * first.curve.weights(x)), (second, second.curve.weights(y))
    return replace(
        first,
        curve=Curve(scale, second.curve.at(y)),
        flags=first.flags | flags_at(second.flags, second.curve.scale, first.curve.table),
        influences=tuple(_mapped(influence, matrix) for fit, matrix in maps for influence in fit.influences),
        reference=second.reference,
        settings={**first.settings, **second.settings},
    )


def _mapped(influence: Influence, matrix: Array) -> Influence:
    def moved(effects: Effects) -> Effects:
        return Effects(effects.loadings, effects.jacobian @ matrix.T)

    return replace(influence, delta=moved(influence.delta), reported=influence.reported and moved(influence.reported))
