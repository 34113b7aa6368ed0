"""Several anchors and the counterbalanced design, beside computations that share no code with them."""

import numpy as np
import pandas as pd
import pytest

import equichain
from benchmarks.method_errors import LINKS, error_ratio
from equichain.equating.samples.groups import Group
from equichain.program.checks.anchors import anchor_findings, anchor_statistics
from equichain.program.comparison import compare
from equichain.scaffold.link_to_plan import carried_options
from equichain.schemas.links import Link
from equichain.simulation.programs import simulated_program
from tests.support.chains import OTHER_SETTINGS, group, link, one_link, plan_of
from tests.support.projects import Office

RAW = np.arange(41)
BOTH = {"design": "counterbalanced"}


@pytest.fixture(scope="module")
def data():
    """G is a 0/1 covariate that says little about the total."""
    random = np.random.default_rng(5)
    frames = {"B": group(random, 420, 0.3, 0.2), "A": group(random, 510)}
    return {name: x.assign(G=(x.total + random.normal(0, 20, len(x)) > 20) * 1) for name, x in frames.items()}


def evaluated(data, anchors, method="tucker", **keys):
    plan = plan_of("AB", [link("B", "A", method, anchor=anchors, **keys)])
    plan["anchors"]["G"] = {"max": 1, "internal": False}
    return equichain.evaluate(plan, data)


def percentile_rank_equivalents(x, y):
    return np.interp(x.cumsum() - x / 2, np.append(0, y.cumsum()), np.arange(len(y) + 1) - 0.5)


def post_stratified(new, reference, weight):
    """From tables of probabilities by total and stratum. Strata that a group lacks are left out."""
    shares = [table.sum(axis=0) for table in (new, reference)]
    both = (shares[0] > 0) & (shares[1] > 0)
    mixed = (weight * shares[0] + (1 - weight) * shares[1])[both]
    x, y = (table[:, both] / own[both] @ mixed for table, own in zip((new, reference), shares, strict=True))
    return percentile_rank_equivalents(x / x.sum(), y / y.sum())


def cross_table(frame):
    return np.histogramdd(frame[["total", "V", "G"]].to_numpy(), [np.arange(n) - 0.5 for n in (42, 12, 3)])[0]


@pytest.mark.parametrize("anchors", [["V", "W"], ["G", "V", "W"]])
def test_tucker_is_multiple_regression(data, anchors):
    """Each form's moments in the other group follow from its regression and its residual variance."""
    moments = []
    for own, other, share in (("B", "A", 0.3), ("A", "B", 0.7)):
        total, here, there = data[own].total, *(data[x][anchors].assign(one=1).to_numpy(float) for x in (own, other))
        slopes = np.linalg.lstsq(here, total)[0]
        mean, variance = (there @ slopes).mean(), (there @ slopes).var(ddof=1) + (total - here @ slopes).var()
        between = share * (1 - share) * (total.mean() - mean) ** 2
        moments.append(
            (share * total.mean() + (1 - share) * mean, share * total.var() + (1 - share) * variance + between)
        )
    (x_mean, x_variance), (y_mean, y_variance) = moments
    expected = y_mean + np.sqrt(y_variance / x_variance) * (RAW - x_mean)
    np.testing.assert_allclose(evaluated(data, anchors, weight=0.3).table("B").equated, expected, atol=1e-9)
    found = evaluated(data, anchors, "tucker-mean", weight=0.3).table("B").equated
    np.testing.assert_allclose(found, RAW + y_mean - x_mean, atol=1e-9)


@pytest.mark.parametrize("anchors", [["V", "G"], ["G", "V"]])
def test_frequency_estimation_is_post_stratified_on_the_cross_table(data, anchors):
    tables = (cross_table(data[name]).reshape(41, -1) / len(data[name]) for name in "BA")
    found = evaluated(data, anchors, "frequency-estimation", weight=0.3).table("B").equated
    np.testing.assert_allclose(found[6:36], post_stratified(*tables, 0.3)[6:36], atol=1e-9)


@pytest.mark.parametrize("anchors", [["V", "G"], ["G", "V"]])
def test_the_loglinear_model_is_a_poisson_regression(data, anchors):
    x, v, g = (np.indices((41, 11, 2)).reshape(3, -1).T / [20, 5, 0.5] - 1).T
    design = np.array([x**0, x, x**2, x**3, v, v**2, g, x * v, x * g, v * g]).T

    def smoothed(frame):
        counts = cross_table(frame).ravel()
        fitted = counts + 0.5
        for _ in range(30):  # iteratively reweighted least squares
            working, roots = np.log(fitted) + counts / fitted - 1, np.sqrt(fitted)
            fitted = np.exp(design @ np.linalg.lstsq(design * roots[:, None], working * roots)[0])
        return fitted.reshape(41, -1) / len(frame)

    found = evaluated(data, anchors, "frequency-estimation", weight=0.3, presmooth={"degree": 3, "anchor_degree": 2})
    expected = post_stratified(smoothed(data["B"]), smoothed(data["A"]), 0.3)
    np.testing.assert_allclose(found.table("B").equated, expected, atol=1e-7)


@pytest.mark.parametrize("name", OTHER_SETTINGS)
def test_half_points_only_relabel_the_scores(data, name):
    plan = plan_of("AB", [link("B", "A", **OTHER_SETTINGS[name])])
    whole = equichain.evaluate(plan, data).table("B")
    for scale in (*plan["forms"].values(), *plan["anchors"].values()):
        scale |= {"max": scale["max"] / 2, "step": 0.5}
    halves = equichain.evaluate(plan, {form: x.drop(columns="G") / 2 for form, x in data.items()}).table("B")
    np.testing.assert_allclose(halves[["equated", "se"]], whole[["equated", "se"]] / 2, atol=1e-6)


def test_a_weak_first_anchor_holds_nothing_beside_strong_ones(data):
    assert "anchor correlation" not in set(evaluated(data, ["G", "V", "W"]).findings("B").check)


def test_a_thinly_filled_cross_table_is_refused_until_it_is_smoothed(data):
    few = {name: frame[:100] for name, frame in data.items()}
    with pytest.raises(equichain.EquatingError, match="combination of anchor scores that nobody"):
        evaluated(few, ["V", "W"], "frequency-estimation").table("B")
    assert evaluated(few, ["V", "W"], "frequency-estimation", presmooth="aic").table("B").se[20] > 0


def test_collinear_anchors_are_refused(data):
    frames = {name: x.assign(W=x.V, total=x.total - x.W + x.V) for name, x in data.items()}
    with pytest.raises(equichain.EquatingError, match="One anchor may follow from the others"):
        evaluated(frames, ["V", "W"]).table("B")


def test_no_comparison_leaves_out_an_anchor(data):
    results = evaluated(data, ["G", "V"])
    compared = results.compare("B").set_index("method").equated
    assert set(compared.index) == {"tucker-mean", "frequency-estimation"}
    np.testing.assert_allclose(compared["tucker-mean"], evaluated(data, ["G", "V"], "tucker-mean").table("B").equated)
    assert "takes one anchor" in compare(results.program, "B", ["levine"]).undefined["levine"]
    with pytest.raises(equichain.PlanError, match="leaves out links with several anchors"):
        equichain.study(results)


@pytest.mark.long
def test_a_run_stores_a_link_with_several_anchors(data, tmp_path):
    office = Office(tmp_path, plan_of("AB", [link("B", "A", anchor=["V", "W"])], name="Two anchors"))
    (tmp_path / "data").mkdir()
    for name, frame in data.items():
        office.plan["administrations"][name]["file"] = f"data/{name}.csv"
        office.write(name, frame)
    office.run()
    np.testing.assert_allclose(office.table("B").equated, evaluated(data, ["V", "W"]).table("B").equated, atol=1e-9)


def test_several_anchors_are_judged_together(data):
    results = evaluated(data, ["G", "V", "W"])
    groups = (Group.of([results.program.samples[name]], "total", "G", None, ["V", "W"]) for name in "BA")
    statistics = anchor_statistics(["G", "V", "W"], *groups)
    predictors = data["B"][["G", "V", "W"]].assign(one=1)
    multiple = data["B"].total.corr(predictors @ np.linalg.lstsq(predictors, data["B"].total)[0])
    assert data["B"].total.corr(data["B"].G) < 0.4
    assert statistics.new.correlation == pytest.approx(multiple, abs=0.003)
    assert {each.check for each in anchor_findings("B -> A", statistics, results.plan.checks)} <= {"anchor difference"}


@pytest.fixture(scope="module")
def sittings():
    """Form B has 40 items and form A has 30. A second sitting gains from practice."""
    random = np.random.default_rng(3)

    def sat(n, first, second, other):
        ability = random.normal(0, 1, n)
        scores = (random.binomial(k, 1 / (1 + np.exp(-ability - gain))) for k, gain in ((first, 0), (second, 0.3)))
        return pd.DataFrame(dict(zip(("total", other), scores, strict=True)))

    return {"B": sat(300, 40, 30, "A"), "A": sat(260, 30, 40, "B")}


def counterbalanced(sittings, method, weight=None):
    plan = plan_of("AB", [link("B", "A", method, weight=weight, **BOTH)])
    plan["forms"]["A"]["max"] = 30
    return equichain.evaluate(plan, sittings)


@pytest.mark.parametrize("weight", [None, 0.8, 0])
def test_a_counterbalanced_line_and_its_error(sittings, weight):
    """The error is checked by the jackknife, which leaves out both of an examinee's scores."""
    w = 0.5 if weight is None else weight

    def line(b, a):
        (x_mean, x_sd), (y_mean, y_sd) = mixture(b[:, 0], a[:, 1]), mixture(a[:, 0], b[:, 1])
        return y_mean + y_sd / x_sd * (RAW - x_mean)

    def mixture(first, second):
        mean = w * first.mean() + (1 - w) * second.mean()
        first_square, second_square = (each.var(ddof=1) + (each.mean() - mean) ** 2 for each in (first, second))
        return mean, np.sqrt(w * first_square + (1 - w) * second_square)

    table, (b, a) = counterbalanced(sittings, "linear", weight).table("B"), (sittings[x].to_numpy() for x in "BA")
    np.testing.assert_allclose(table.equated, line(b, a), atol=1e-9)
    variance = (len(b) - 1) * np.var([line(np.delete(b, k, 0), a) for k in range(len(b))], axis=0)
    variance += (len(a) - 1) * np.var([line(b, np.delete(a, k, 0)) for k in range(len(a))], axis=0)
    np.testing.assert_allclose(table.se, np.sqrt(variance), rtol=0.015)


def test_counterbalanced_percentile_ranks(sittings):
    def shares(form, other, size):
        first, second = (np.bincount(x, minlength=size) / len(x) for x in (sittings[form].total, sittings[other][form]))
        return 0.8 * first + 0.2 * second

    expected = percentile_rank_equivalents(shares("B", "A", 41), shares("A", "B", 31))
    found = counterbalanced(sittings, "equipercentile", 0.8).table("B").equated
    np.testing.assert_allclose(found[4:], expected[4:], atol=1e-9)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"anchor": ["V", "W"], "method": "levine"}, "takes one anchor"),
        ({"anchor": ["V", "V"]}, "names one twice"),
        ({"anchor": ["V", "Z"]}, "Z"),
        ({"anchor": "V", **BOTH}, "uses no anchor"),
        ({"method": "linear", **BOTH}, "'A'|'B'"),
        ({"postsmooth": 0.2}, "does not use postsmooth"),
        ({"method": "frequency-estimation", "kernel": "uniform"}, "does not use kernel"),
        ({"method": "frequency-estimation", "presmooth": "beta4"}, "one score at a time"),
        ({"method": "modified-frequency-estimation"}, "anchor_reliability = "),
        ({"anchor_reliability": [0.7, 0.7]}, "does not use anchor_reliability"),
        ({"anchor": ["V", "W"], "method": "kernel", "presmooth": {"degree": 2, "impossible": "empty"}}, "one internal"),
    ],
)
def test_refusals(data, keys, message):
    with pytest.raises(equichain.EquichainError, match=message):
        one_link(data["B"], data["A"], **keys).table("B")


@pytest.mark.parametrize(
    ("keys", "carried"),
    [
        (BOTH | {"method": "kernel", "weight": 1, "presmooth": {"degree": 2, "cross": 1}}, {"degree": 2}),
        (
            {"anchor": "V", "method": "modified-frequency-estimation", "anchor_reliability": [0.6, 0.7]}
            | {"presmooth": {"degree": 3, "cross": 2, "impossible": "empty"}},
            {"degree": 3, "cross": 2},
        ),
    ],
)
def test_an_added_link_takes_no_option_that_belongs_to_the_last_ones_design_or_groups(keys, carried):
    last = Link.model_validate({"new": "b", "reference": "a"} | keys)
    assert carried_options(last, internal=False) == {"method": keys["method"], "presmooth": carried}


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "n", "within"),
    [("spline, S = 0.2", 1000, 0.03), ("spline, S = 0.2", 100, 0.08)]
    + [(name, 1000, 0.03) for name in ("beta4", "counterbalanced linear", "two anchors, Tucker")],
)
def test_errors_agree_with_monte_carlo_truth(name, n, within):
    """Without its secants, a spline's errors are 5% short at 1,000 and 18% at 100."""
    assert error_ratio(LINKS[name], n, 300, seed=7)[0] == pytest.approx(1, abs=within)


@pytest.mark.parametrize("seed", [25, 38])
def test_the_uniform_kernel_does_not_fall_across_scores_that_nobody_earned(seed):
    data = simulated_program(2, seed=seed).data
    link = equichain.equate(data["A2"].total, data["A1"].total, "kernel", scale=125, kernel="uniform")
    ranks = equichain.equate(data["A2"].total, data["A1"].total, "equipercentile", scale=125)
    np.testing.assert_allclose(link.convert(range(60, 110)), ranks.convert(range(60, 110)), atol=0.05)
