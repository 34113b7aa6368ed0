"""Carrying a link's errors over to a sample that has changed since the link was fitted.

Ids are not kept, so of each kind of sampling unit, the m = min(n_was, n_now) that could be the same are taken
to be. The link keeps its variance, Σ n_was ψ², and its covariance with a link on today's sample is Σ m ψ ψ̄′.
"""

from dataclasses import replace

import numpy as np

from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array
from equichain.equating.uncertainty.influences import Influence, LinkFit


def carried_over(fit: LinkFit, name: str, was: Sample, now: Sample | None) -> LinkFit:
    """The link with its dependence on sample `name` split between `now` and `was`, which has a name of its own."""
    influences = [
        part for each in fit.influences for part in (_split(each, was, now) if each.sample == name else [each])
    ]
    return replace(fit, influences=tuple(influences))


def _split(influence: Influence, was: Sample, now: Sample | None) -> list[Influence]:
    apart = replace(influence, sample=was.name)
    if now is None or not all(was.measures_alike(now, column) for column in influence.columns):
        return [apart]
    before, after = _counts(influence, was), _counts(influence, now)
    if not after.any():
        return [apart]
    same = np.minimum(before, after)
    share = same / np.maximum(after, 1)
    n, units = round(influence.n * after.sum() / before.sum()), influence.units and int(after.sum())
    shared = replace(influence.scaled(share[:, None]), n=n, units=units)
    return [shared, apart.scaled(np.sqrt(1 - share * same / before)[:, None])]


def _counts(influence: Influence, sample: Sample) -> Array:
    return np.bincount(influence.rows(sample), sample.unit_counts, len(influence.cells) + 1)[:-1]
