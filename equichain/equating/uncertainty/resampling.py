"""Bootstrap replicates of samples and links."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from equichain.equating.curves import Curve, knots
from equichain.equating.methods.estimators import Estimator
from equichain.equating.samples.groups import Group, GroupPart, match_cells
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array


def generator(seed: int, name: str) -> np.random.Generator:
    """A stream of its own for each name, so that adding a sample leaves the others' draws alone."""
    return np.random.default_rng([seed, int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])])


def draw(sample: Sample, reps: int, random: np.random.Generator) -> Array:
    """Each pattern's count in `reps` samples of the same size, drawn with replacement."""
    patterns = len(sample.counts)
    if sample.n > 12 * patterns:
        return random.multinomial(sample.n, sample.counts / sample.n, reps).astype(float)
    # With few examinees to a pattern, drawing them one by one is quicker than a binomial for each pattern.
    pattern_of, counts = np.repeat(np.arange(patterns), sample.counts), np.empty((patterns, reps))
    for rows in batches(reps, max(1, 32_000 // sample.n)):
        size = rows.stop - rows.start
        drawn = (pattern_of * size).take(random.integers(sample.n, size=(size, sample.n)))
        drawn += np.arange(size)[:, None]
        counts[:, rows] = np.bincount(drawn.ravel(), minlength=size * patterns).reshape(patterns, size)
    return counts.T


def batches(count: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def replicate_link(legs: Sequence[Estimator], draws: Mapping[str, Array]) -> Curve:
    """The link in each replicate of its samples' pattern counts. A replicate that fails is NaN."""
    curves = [
        Curve(
            leg.setting.new,
            leg.resampled(_cell_counts(leg.new.group, draws), _cell_counts(leg.reference.group, draws)),
        )
        for leg in legs
    ]
    return follow(curves)


def follow(curves: Sequence[Curve]) -> Curve:
    """The curves applied in turn."""
    values = knots(curves[0].scale, all(curve.straight for curve in curves))
    for curve in curves:
        values = curve.at(values)
    return Curve(curves[0].scale, values)


def _cell_counts(group: Group, draws: Mapping[str, Array]) -> Array:
    counts = [_part_counts(part, draws[part.sample.name]) for part in group.parts]
    return np.concatenate(counts, axis=1) if len(counts) > 1 else counts[0]


def _part_counts(part: GroupPart, counts: Array) -> Array:
    from scipy.sparse import csc_array  # slow to import

    rows = match_cells(part.sample, part.columns, part.cells)
    merge = csc_array((np.ones(len(rows)), rows, np.arange(len(rows) + 1)), shape=(len(part.cells) + 1, len(rows)))
    return np.asarray(merge @ counts.T)[:-1].T
