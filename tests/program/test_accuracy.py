"""Quick, seeded versions of benchmarks/accuracy.py."""

import pytest

from benchmarks.accuracy import error_ratios, false_alarms


@pytest.mark.long
@pytest.mark.parametrize("method", ["tucker", "chained-equipercentile"])
def test_the_mean_error_of_a_chain_is_its_monte_carlo_truth(method):
    assert error_ratios({"method": method}, reps=400).mean() == pytest.approx(1, abs=0.05)


@pytest.mark.long
def test_the_drift_test_keeps_its_level():
    assert 0.03 <= false_alarms({"method": "tucker"}, n=300, reps=500) <= 0.07  # 5% ± 2 standard errors
