"""Linear links are computed from the stored moments, so a change to one moves the table or is caught."""

from dataclasses import replace

import numpy as np
import pytest

from equichain.audit.reproduce import reproduce
from equichain.errors import StoreError
from equichain.pipeline import link_steps
from tests.support.projects import Office


def run_with(tmp_path, monkeypatch, change, **link):
    """Run a program of two forms, in which the moments of the second administration are changed as they are stored."""
    real, office = link_steps.sample_moments, Office.new(tmp_path, forms=2)
    office.plan["links"][0] |= link

    def changed(sample, groups):
        return change(real(sample, groups)) if sample.name == "A2" else real(sample, groups)

    monkeypatch.setattr(link_steps, "sample_moments", changed)
    office.run()
    return office


def moved(name, by):
    return lambda moments: replace(moments, values=moments.values + by * (np.array(moments.names) == name))


def differences(office):
    return " ".join(text for each in reproduce(office.project().store) for text in each.differences)


def test_a_mean_that_is_one_point_higher_lowers_a_mean_link_by_one_point(tmp_path, monkeypatch):
    office = run_with(tmp_path, monkeypatch, moved("mean(total)", 1), method="chained-mean")
    np.testing.assert_allclose(office.table("F2").equated, office.evaluated("F2").equated - 1, atol=1e-10)


@pytest.mark.parametrize("name", ["mean(total)", "var(total)", "mean(V1_2)", "var(V1_2)", "cov(total, V1_2)"])
def test_each_moment_moves_a_tucker_link_and_is_caught_by_reproduce(tmp_path, monkeypatch, name):
    office = run_with(tmp_path, monkeypatch, moved(name, 0.5))
    assert np.abs(office.table("F2").equated - office.evaluated("F2").equated).max() > 1e-3
    assert "The stored moments of A2 are not those of its score patterns" in differences(office)


def test_a_changed_covariance_stops_a_linear_link(tmp_path, monkeypatch):
    with pytest.raises(StoreError, match="covariances of A2's moments"):
        run_with(tmp_path, monkeypatch, lambda moments: replace(moments, covariance=1.01 * moments.covariance))


def test_reproduce_checks_moments_that_no_link_uses(tmp_path, monkeypatch):
    def change(moments):
        return replace(moments, covariance=1.01 * moments.covariance)

    office = run_with(tmp_path, monkeypatch, change, method="chained-equipercentile")
    assert differences(office) == "The stored moments' covariances of A2 are not those of its score patterns."
