"""A bootstrap draw, against the multinomial distribution."""

import numpy as np
import pytest
from scipy import stats

from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import ScoreScale
from equichain.equating.uncertainty.resampling import draw


@pytest.mark.parametrize(
    ("n", "scores", "reps"),
    [(7, 7, 4000), (255, 90, 600), (256, 256, 600), (4000, 4000, 300), (70_000, 9000, 12), (900, 5, 2000)],
)
def test_each_examinee_is_as_likely_as_any_other(n, scores, reps):
    sample = Sample.tally("A", {"total": ScoreScale(0, scores - 1)}, {"total": np.arange(n) % scores})
    counts = draw(sample, reps, np.random.default_rng(n))
    assert (counts.sum(axis=1) == n).all()
    assert stats.chisquare(counts.sum(axis=0), reps * sample.counts).pvalue > 1e-3
    assert counts.var(axis=0, ddof=1).sum() == pytest.approx(sample.counts @ (1 - sample.counts / n), rel=0.05)
