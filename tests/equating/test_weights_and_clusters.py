"""Weights and clusters, against definitions that are worked out here from the examinees."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks.sampling_designs import MIDDLE, SCALES, chain, examinees, ratios
from equichain.equating.methods import ANCHOR_METHODS, PLAIN_METHODS
from equichain.equating.methods.estimators import estimator
from equichain.equating.samples.groups import Group, GroupColumns
from equichain.equating.samples.moments import sample_moments
from equichain.equating.samples.patterns import Sample
from equichain.equating.samples.units import Units
from equichain.equating.scales import ScoreScale
from equichain.equating.uncertainty.carrying import carried_over
from equichain.equating.uncertainty.influences import Effects, Influence
from equichain.equating.uncertainty.link_fitting import fit_link
from equichain.errors import EquatingError, PlanError
from equichain.pipeline.views import pattern_digest
from equichain.planning.forecast import forecast
from equichain.planning.study import study
from equichain.program import fitting
from equichain.program.bootstrap import bootstrap
from equichain.program.program import Program
from equichain.schemas.plan import Plan
from equichain.storage.codec import value_digest
from tests.support.chains import NEEDED

OPTIONS = [{"method": name, **NEEDED.get(name, {})} for name in ANCHOR_METHODS] + [
    {"method": "kernel", "presmooth": {"degree": 3}},
    {"method": "chained-linear", "shrink": "hierarchical"},
    {"method": "chained-linear", "shrink": "pointwise"},
]


def raw(clusters=30, size=6, seed=1):
    random = np.random.default_rng(seed)
    return {name: examinees(clusters, size, random) for name in "abc"}


def tallied(data):
    return {name: Sample.tally(name, SCALES, x, weights=w, clusters=c) for name, (x, w, c) in data.items()}


def table(plan, data, form="C"):
    columns = Program(plan, tallied(data)).conversion(form).columns
    return {name: values for name, values in columns.items() if name != "flag"}


def rows(one, chosen):
    scores, weights, codes = one
    return {name: values[chosen] for name, values in scores.items()}, weights[chosen], codes[chosen]


def chained_linear(new, *pooled):
    """Each pooled sample's weights are scaled to its size, and a variance divides by Σw (n − 1) / n."""

    def moments(parts, column):
        x = np.concatenate([scores[column] for scores, _, _ in parts])
        w = np.concatenate([weights / weights.mean() for _, weights, _ in parts])
        mean = np.average(x, weights=w)
        return mean, np.sqrt(w @ (x - mean) ** 2 / (len(x) - 1))

    (x, sx), (v, sv), (u, su), (y, sy) = (
        moments(*each) for each in (([new], "total"), ([new], "V"), (pooled, "V"), (pooled, "total"))
    )
    return y + sy / su * (v + sv / sx * (np.arange(31) - x) - u)


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: " ".join(map(str, options.values())))
def test_the_scale_of_weights_changes_nothing_and_equal_weights_are_none(options):
    plan, data = chain(**options), raw()
    rescaled = {name: (x, w * factor, c) for (name, (x, w, c)), factor in zip(data.items(), (7, 1e-3, 1), strict=True)}
    equal = {name: (x, np.full(len(w), 2.5), np.arange(len(w))) for name, (x, w, _) in data.items()}
    plain = {name: (x, None, None) for name, (x, _, _) in data.items()}
    for first, second in ((data, rescaled), (equal, plain)):
        assert_allclose(list(table(plan, first).values()), list(table(plan, second).values()), atol=1e-6)


@pytest.mark.parametrize("method", ANCHOR_METHODS)
def test_whole_weights_count_as_copies_and_clones_add_no_precision(method):
    """In groups of one size the divisor n − 1 cancels, but for Tucker's and Levine's d², which moves by 1 / n."""
    rtol = 1 / 300 if method in ("tucker", "levine") else 1e-7
    options = {"presmooth": {"degree": 3}} if "presmooth" in ANCHOR_METHODS[method].options else {}
    plan, data, times = chain(method=method, **options, **NEEDED.get(method, {})), raw(300, 1), np.tile([1, 2, 3], 100)
    weighted = table(plan, {name: (x, times, None) for name, (x, _, _) in data.items()})
    copies = {name: rows(one, np.repeat(np.arange(300), times)) for name, one in data.items()}
    copied = table(plan, {name: (x, None, c) for name, (x, _, c) in copies.items()})
    for column in ("equated", "se_delta"):
        assert_allclose(weighted[column], copied[column], rtol, atol=1e-6)
    plain = table(plan, {name: (x, None, None) for name, (x, _, _) in data.items()})
    clones = {name: rows(one, np.repeat(np.arange(300), 4)) for name, one in data.items()}
    cloned = table(plan, {name: (x, None, c) for name, (x, _, c) in clones.items()})
    assert_allclose(cloned["se_delta"], plain["se_delta"], rtol, atol=1e-6)


@pytest.mark.parametrize("excluding", [False, True])
def test_a_pooled_link_takes_the_jackknife_and_degrees_of_freedom_of_its_clusters(excluding):
    link = {"new": "c", "reference": ["a", "b"], "anchor": "V", "method": "chained-linear"}
    link |= {"exclude": [{"column": "late", "equals": "yes", "reason": "late"}]} if excluding else {}
    written = chain(method="tucker").model_dump(exclude_defaults=True) | {"links": [link]}
    written["administrations"]["b"]["form"] = "A"
    del written["forms"]["B"]
    plan, data = Plan.model_validate(written), raw(12, 8)
    samples, kept = tallied(data), plan.links[0].kept
    for name, (x, w, c) in data.items() if kept else ():
        left_in = (c > 1) & (np.arange(len(c)) % 5 > 0)
        scores = {"total": x["total"], "V": np.where(left_in, x["V"], np.nan), kept: left_in * 1.0}
        samples[name] = Sample.tally(name, SCALES | {kept: ScoreScale(0, 1)}, scores, weights=w, clusters=c)
        data[name] = rows(data[name], left_in)
    variances = []
    for name, one in data.items():
        without = [data | {name: rows(one, one[2] != code)} for code in np.unique(one[2])]
        moves = np.array([chained_linear(*map(each.get, "cab")) for each in without])
        moves -= chained_linear(*map(data.get, "cab"))
        # In a stratified jackknife, the rest of a cluster's own sample makes up its weight in the pool.
        own, pool = len(one[2]), sum(len(data[each][2]) for each in ("c" if name == "c" else "ab"))
        sizes = np.unique(one[2], return_counts=True)[1][:, None]
        variances.append(np.var(moves * own / (own - sizes) * (pool - sizes) / pool, 0) * (len(without) - 1))
    variance, program = np.sum(variances, 0), Program(plan, samples)
    freedom = variance**2 / np.sum(np.square(variances) / (9 if excluding else 11), 0)
    found = program.conversion("C")
    assert_allclose(found.columns["equated"], chained_linear(*map(data.get, "cab")))
    assert_allclose(found.columns["se"], np.sqrt(variance))
    assert_allclose(found.columns["upper"] - found.columns["equated"], stats.t.ppf(0.975, freedom) * np.sqrt(variance))
    assert {share.source: share.n for share in found.shares} == {name: len(one[1]) for name, one in data.items()}
    moments = {name: sample_moments(one, [GroupColumns("total", "V", kept)]) for name, one in samples.items()}
    from_moments = fitting.fit(plan, plan.links[0], samples, moments=moments)
    assert_allclose(from_moments.curve.table, found.columns["equated"])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_order_labels_and_unread_columns_change_no_digest(seed, weighted, clustered):
    random, plan, found = np.random.default_rng(seed), chain(method="tucker"), []
    data = {name: (x, np.ceil(w) / 7, c) for name, (x, w, c) in raw(40, 2, seed).items()}
    for extra in ({}, {"W": ScoreScale(0, 3)}):
        samples = {}
        for name, one in data.items():
            x, w, c = rows(one, random.permutation(len(one[1])))
            design = {"weights": w if weighted else None, "clusters": random.permutation(99)[c] if clustered else None}
            sample = Sample.tally(name, SCALES | extra, x | {"W": random.integers(0, 4, len(w))}, **design)
            samples[name] = Sample.from_table(name, sample.scales, sample.to_table())
        program = Program(plan, samples)
        digests = pattern_digest(samples["b"], list(SCALES)), value_digest(program.fit(plan.links[0].label))
        found.append((digests, program.conversion("C").columns["se"]))
    assert found[0][0] == found[1][0]
    assert_allclose(found[0][1], found[1][1])


def test_a_weighted_linear_link_gives_the_table_worked_out_apart():
    files = {
        name: pd.read_csv(Path(__file__).parent / f"sampling-weights/{name}.csv") for name in ("A", "B", "expected")
    }
    new, reference = (
        Sample.tally(
            name, {"total": ScoreScale(0, 10)}, {"total": each.total.to_numpy()}, weights=each.weight.to_numpy()
        )
        for name, each in (("b", files["B"]), ("a", files["A"]))
    )
    link = estimator(PLAIN_METHODS["linear"], Group.of([new]), Group.of([reference]))
    assert_allclose(link.curve.table, files["expected"].equated, atol=5e-7)


@pytest.mark.parametrize("shrink", ["hierarchical", "pointwise"])
def test_clones_do_not_lessen_shrinkage(shrink):
    plan, data = chain(method="chained-linear", shrink=shrink), raw(15, 3)
    clones = {name: rows(one, np.repeat(np.arange(len(one[1])), 5)) for name, one in data.items()}
    once, cloned = (Program(plan, tallied(each)).estimate("C").routes[0].shrinkage for each in (data, clones))
    assert cloned.own_weight == pytest.approx(once.own_weight, abs=0.02)


def test_a_subgroup_with_one_examinee_in_each_cluster_is_unclustered():
    plan, data = chain(method="tucker"), raw(60)
    firsts = {name: one.where(np.unique(one.clusters, return_index=True)[1]) for name, one in tallied(data).items()}
    assert all(one.n == 60 and one.clusters is None for one in firsts.values())
    assert (Program(plan, firsts).conversion("C").columns["se"] > 0).all()


def test_a_digest_notices_weights_and_clusters():
    x, w, c = raw()["a"]
    designs = [(None, None), (w, None), (w[::-1], None), (None, c), (None, c // 2), (w, c)]
    samples = [Sample.tally("a", SCALES, x, weights=weights, clusters=codes) for weights, codes in designs]
    assert len({pattern_digest(sample, ["total"]) for sample in samples}) == len(designs)


@pytest.mark.long
def test_errors_meet_the_monte_carlo_truth():
    assert_allclose(ratios(chain(method="tucker"), 100, 4, True, reps=400), 1, atol=0.08)  # the truth is known to 3%


@pytest.mark.parametrize("clustered", [False, True])
def test_the_bootstrap_draws_sampling_units(clustered):
    plan, data = (
        chain(method="tucker"),
        {name: (x, w, c if clustered else None) for name, (x, w, c) in raw(250).items()},
    )
    found = bootstrap(Program(plan, tallied(data)), "C", 2000, 0).se
    assert_allclose(found[MIDDLE], table(plan, data)["se_delta"][MIDDLE], rtol=0.05)
    rescaled = tallied({name: (x, 3 * w, c) for name, (x, w, c) in data.items()})
    assert_allclose(bootstrap(Program(plan, rescaled), "C", 2000, 0).se, found)


@pytest.mark.parametrize("clustered", [False, True])
def test_a_carried_link_keeps_its_variance_and_the_units_that_stay(clustered):
    plan, data = (
        chain(method="tucker"),
        {name: (x, w, c if clustered else None) for name, (x, w, c) in raw(250).items()},
    )
    (x, w, c), label, samples = data["b"], plan.links[0].label, tallied(data)
    now = tallied({"b": ({name: x[name][3:] for name in x}, 2 * w[3:], c[3:] if clustered else None)})
    before, was = Program(plan, samples), replace(samples["b"], name="b as it was")
    fit = carried_over(before.fit(label), "b", was, now["b"])
    after = Program(plan, samples | now | {was.name: was}, fits={label: fit})
    for form, tolerance in (("B", 1e-9), ("C", 0.02)):
        assert_allclose(after.conversion(form).columns["se"], before.conversion(form).columns["se"], rtol=tolerance)


def test_an_influence_on_response_patterns_shares_a_sample_with_a_classical_link():
    """Eighty items have more patterns than a cross-table can index. Their sum moves as the mean link does."""
    random, items = np.random.default_rng(0), tuple(f"item {number}" for number in range(80))
    (x, _, codes), plan = raw(250)["b"], chain(method="chained-mean")
    responses = random.integers(0, 2, (80, len(codes)))
    scales = SCALES | dict.fromkeys(items, ScoreScale(0, 1))
    sample = Sample.tally("b", scales, x | dict(zip(items, responses, strict=True)), clusters=codes)
    program = Program(plan, tallied(raw(250)) | {"b": sample})
    classical, units = program.fit(plan.links[0].label), Units.of(sample, items, None, np.arange(len(sample.counts)))
    moves = (sum(sample.scores(item) for item in items) - responses.sum(0).mean()) / sample.n
    effects = Effects(units.weights @ moves[:, None], np.ones((1, 2)))
    influence = Influence("b", sample.n, items, units.keys, effects, None, units=250)
    program.errors.add(replace(classical, name="items", influences=(influence,)))
    first, second = program.errors.factors([replace(classical, name="items").function, classical.function], "delta")
    own, other = (np.bincount(codes, each - each.mean()) / sample.n for each in (responses.sum(0), x["V"] - x["total"]))
    assert_allclose([first[0] @ first[0], first[0] @ second[0]], [own @ own, own @ other])


def test_counts_of_examinees_stay_counts():
    x, w, c = raw()["a"]
    sample = Sample.tally("a", SCALES, x, weights=w, clusters=c)
    assert_allclose([sample.frequencies(), Group.of([sample]).frequencies], [np.bincount(x["total"], None, 31)] * 2)


def test_an_unsmoothed_link_allows_for_few_clusters():
    """Clusters change neither the estimate nor the secants, so only the factor C / (C − 1) differs."""
    x, _, c = raw(4, 100)["a"]
    group = Group.of([Sample.tally("a", SCALES, x, clusters=c)])
    plain = Group.of([Sample.tally("a", SCALES, x)])
    clustered, simple = (
        fit_link("link", estimator(PLAIN_METHODS["equipercentile"], each, plain)).influences[0]
        for each in (group, plain)
    )
    by_clusters, by_examinees = (
        np.linalg.norm(each.reported.moves[:, MIDDLE], axis=0) / np.linalg.norm(each.delta.moves[:, MIDDLE], axis=0)
        for each in (clustered, simple)
    )
    assert_allclose(by_clusters, by_examinees * np.sqrt(4 / 3))


def test_one_cluster_is_refused():
    data = raw()
    with pytest.raises(EquatingError, match="uses 1 cluster of b"):
        table(chain(method="tucker"), data | {"b": (*data["b"][:2], data["b"][2] * 0)})


@pytest.mark.parametrize("feature", [study, forecast])
def test_planning_refuses_weights(feature):
    program = Program(chain(method="tucker"), tallied(raw(100)))
    with pytest.raises(PlanError, match="has sampling weights or clusters"):
        feature(SimpleNamespace(program=program, plan=program.plan), "C")
