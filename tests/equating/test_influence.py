"""Each method's one definition gives derivatives, a jackknife and a bootstrap that agree with brute force."""

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.program.fitting import legs
from tests.support.chains import OTHER_SETTINGS, SETTINGS, SMOOTH, groups, one_link, setting_name


def fitted(setting, n):
    data = groups("AB", n)
    data["A"] = data["A"][:-3]  # with equal sizes, ranks tie exactly, and a tie has no derivative
    program = one_link(data["B"], data["A"], **setting).program
    (estimator,) = legs(program.plan, program.plan.links[0], program.samples)
    return estimator, program.fit("B -> A"), data


@pytest.mark.parametrize("setting", [*SETTINGS, *OTHER_SETTINGS.values()], ids=setting_name)
def test_jacobian_agrees_with_finite_differences(setting):
    estimator, fit, _ = fitted(setting, 500)
    counts, step = [estimator.new.group.counts, estimator.reference.group.counts], 1e-3
    usable = slice(None) if fit.curve.straight else fit.flags == 0
    for side, influence in enumerate(fit.influences):
        cells = np.arange(0, len(counts[side]), 7)
        toward_cell = np.eye(len(counts[side]))[cells] - counts[side] / counts[side].sum()
        moved = []
        for sign in (1, -1):
            rows = [np.tile(each, (len(cells), 1)).astype(float) for each in counts]
            rows[side] += sign * step * toward_cell
            moved.append(estimator.resampled(*rows))
        exact = influence.delta.moves[cells]
        assert np.abs(exact[:, usable]).max() > 1e-3
        np.testing.assert_allclose(exact[:, usable], (moved[0] - moved[1])[:, usable] / (2 * step), atol=2e-5)


@pytest.mark.parametrize("method", ["tucker", "levine", "chained-linear", "circle-arc"])
def test_small_samples_report_the_jackknife(method):
    data = groups("AB", 15)
    options = {"method": method} | ({"weight": 0.5} if method in ("tucker", "levine") else {})
    variances = []
    for name, frame in data.items():
        left_out = [
            one_link(**{"new": rest["B"], "reference": rest["A"]}, **options).table("B").equated
            for rest in ({**data, name: frame.drop(row)} for row in frame.index)
        ]
        variances.append(np.var(left_out, axis=0) * (len(frame) - 1))
    table = one_link(data["B"], data["A"], **options).table("B")
    np.testing.assert_allclose(table.se, np.sqrt(sum(variances)), atol=1e-7)


@pytest.mark.parametrize("setting", [*SETTINGS, *OTHER_SETTINGS.values()], ids=setting_name)
def test_bootstrap_agrees_with_the_delta_method(setting):
    data = groups("AB", 2000)
    results = one_link(data["B"], data["A"], **setting)
    middle = slice(12, 30)
    ratio = results.bootstrap("B", reps=300, seed=2).se[middle] / results.table("B").se_delta[middle]
    assert ratio.mean() == pytest.approx(1, abs=0.1)  # 300 replicates give a standard error to 4%


@pytest.mark.parametrize("spread", [60, 4])
def test_loglinear_refits_on_a_long_scale_keep_their_moments(spread):
    """A few nodes can stand for the totals of a wide group, but not for those of a narrow one."""
    random = np.random.default_rng(5)
    anchor = random.binomial(12, 0.5, 60)
    data = pd.DataFrame({"total": np.round(150 + 8 * anchor + random.normal(0, spread, 60)), "V": anchor})
    link = equichain.equate(
        data, data, method="frequency-estimation", anchor="V", scale=400, anchor_scale=12, internal=False, **SMOOTH
    )
    program = link.results.program
    summary = legs(program.plan, program.plan.links[0], program.samples)[0].new
    group = summary.group
    weights = (group.counts - np.eye(len(group.counts))) / (group.n - 1)
    tables = summary.view(summary.totals(weights), group.n - 1).table()
    x, v = (np.arange(401) - 200) / 30, (np.arange(13) - 6) / 2
    for i, j in [(1, 0), (2, 0), (3, 0), (4, 0), (0, 4), (1, 1)]:
        expected = weights @ (x[group.total] ** i * v[group.anchor] ** j)
        np.testing.assert_allclose(x**i @ tables @ v**j, expected, atol=1e-7)
