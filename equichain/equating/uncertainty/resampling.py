"""Bootstrap replicates of samples and links."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from equichain.equating.curves import Curve, knots
from equichain.equating.irt.estimators import CalibratedGroup, IrtEstimator
from equichain.equating.irt.items import Parameters
from equichain.equating.methods.estimators import Estimator
from equichain.equating.samples.groups import GroupPart, match_cells
from equichain.equating.samples.patterns import Sample, scaled_weights
from equichain.equating.scales import Array


def generator(seed: int, name: str) -> np.random.Generator:
    """A stream of its own for each name, so that adding a sample leaves the others' draws alone."""
    return np.random.default_rng([seed, int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])])


def draw(sample: Sample, reps: int, random: np.random.Generator) -> Array:
    """Each row's count in `reps` samples of as many sampling units as the sample has, drawn with replacement."""
    counts = _draw_units(sample.unit_counts, reps, random)
    return counts if sample.clusters is None else counts[:, sample.clusters] * sample.counts


def _draw_units(observed: Array, reps: int, random: np.random.Generator) -> Array:
    patterns, n = len(observed), int(observed.sum())
    if n > 12 * patterns:
        return random.multinomial(n, observed / n, reps)
    # With few examinees to a pattern, drawing them one by one is quicker than a binomial for each pattern.
    # The narrowest integers that can hold each number keep the work in the CPU's cache.
    counts = np.empty((patterns, reps), np.min_scalar_type(n))
    by_pattern, at_once = _adder(np.repeat(np.arange(patterns), observed), patterns, counts), max(1, 65_535 // n)
    for rows in batches(reps, at_once):
        size = rows.stop - rows.start
        times_drawn, replicate = np.zeros(n * size, counts.dtype), np.arange(size, dtype=np.min_scalar_type(n * size))
        places = _uniform(n, n * size, random).reshape(size, n) * replicate.dtype.type(size)
        places += replicate[:, None]
        np.add.at(times_drawn, places.ravel().astype(np.intp), counts.dtype.type(1))
        counts[:, rows] = by_pattern @ times_drawn.reshape(n, size)
    return counts.T


def _uniform(n: int, count: int, random: np.random.Generator) -> Array:
    """`count` independent integers from 0 to n − 1, all exactly as likely, from only as many random bits as they need.

    Each integer gets an equal share of a short word's values, and a word that falls in no share is drawn again.
    """
    word = np.min_scalar_type(16 * n)
    drawn: Array = random.integers(2**64, size=count * word.itemsize // 8 + 1, dtype=np.uint64).view(word)[:count]
    drawn //= word.type(np.iinfo(word).max // n)
    again = np.flatnonzero(drawn >= n)
    drawn[again] = random.integers(n, size=len(again))
    return drawn


def _adder(labels: Array, size: int, like: Array) -> Any:
    """The matrix that adds up the rows with each label from 0 to `size` − 1, in the number type of `like`."""
    from scipy.sparse import csc_array  # slow to import

    return csc_array((np.ones(len(labels), like.dtype), labels, np.arange(len(labels) + 1)), shape=(size, len(labels)))


def batches(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


@dataclass(eq=False)
class Replicates:
    """Links in each replicate of their samples. `draws` has each sample's pattern counts, from `draw`."""

    draws: dict[str, Array] = field(default_factory=dict)
    _calibrations: dict[CalibratedGroup, list[Parameters | None]] = field(default_factory=dict)

    def link(self, legs: Sequence[Estimator | IrtEstimator]) -> Curve:
        """A link that is some estimators in turn. A replicate that fails is NaN."""
        return follow([self._leg(leg) for leg in legs])

    def _leg(self, leg: Estimator | IrtEstimator) -> Curve:
        if isinstance(leg, Estimator):
            weights = (self._cell_weights(side.group.parts, None) for side in (leg.new, leg.reference))
            return Curve(leg.setting.new, leg.resampled(*weights))
        reference = self._calibrated(leg.reference)
        fixed = leg.link.linking == "fixed-anchor"
        new = leg.refitted(self._cell_weights(leg.new.group.parts), reference) if fixed else self._calibrated(leg.new)
        return Curve(leg.curve.scale, leg.resampled(new, reference))

    def _calibrated(self, side: CalibratedGroup) -> list[Parameters | None]:
        if side not in self._calibrations:
            self._calibrations[side] = side.resampled(self._cell_weights(side.group.parts))
        return self._calibrations[side]

    def _cell_weights(self, parts: Sequence[GroupPart], dtype: type | None = float) -> Array:
        """With no `dtype`, unweighted counts stay as the narrow integers in which they were drawn."""
        counts = [_part_weights(part, self.draws[part.sample.name]) for part in parts]
        return np.asarray(np.concatenate(counts, axis=1) if len(counts) > 1 else counts[0], dtype)


def follow(curves: Sequence[Curve]) -> Curve:
    """The curves applied in turn."""
    values = knots(curves[0].scale, all(curve.straight for curve in curves))
    for curve in curves:
        values = curve.at(values)
    return Curve(curves[0].scale, values)


def _part_weights(part: GroupPart, counts: Array) -> Array:
    rows = match_cells(part.sample, part.columns, part.cells)
    if part.sample.weights is not None:
        counts = scaled_weights(counts * (rows < len(part.cells)), part.sample.weights)
    return np.asarray(_adder(rows, len(part.cells) + 1, counts) @ counts.T)[:-1].T
