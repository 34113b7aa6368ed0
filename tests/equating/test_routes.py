"""The drift test, pooled groups and links with unscored items, worked out from docs/statistics.md."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import equichain
from tests.equating.definitions import as_frame, counts_of, effects, fitted, quantile, rank
from tests.support.chains import link, plan_of

RAW = np.arange(13)


def linear(new, old):
    means = [np.average(RAW, weights=counts) for counts in (new, old)]
    x, y = (counts @ (RAW - mean) ** 2 / (counts.sum() - 1) for counts, mean in zip((new, old), means, strict=True))
    return means[1] + np.sqrt(y / x) * (RAW - means[0])


def smoothed(new, old):
    return quantile(fitted(old[:, None], 3)[:, 0], rank(fitted(new[:, None], 3)[:, 0], RAW))


def evaluate(counts, links):
    """Form A is given as A and as A2, and form B is linked to it."""
    plan = plan_of("AB", links, top=12)
    del plan["anchors"]
    plan["administrations"]["A2"] = plan["administrations"]["A"]
    return equichain.evaluate(plan, {name: as_frame(each[:, None]) for name, each in counts.items()})


def test_the_drift_of_two_mean_links_is_welchs_test():
    counts = {"A": counts_of(1, 5, 3, 3), "A2": counts_of(2, 30, 9, 2), "B": counts_of(3, 50, 3, 3)}
    drift = evaluate(counts, [link("B", old, "mean", design="random-groups") for old in ("A", "A2")]).drift("B")
    welch = stats.ttest_ind(np.repeat(RAW, counts["A"]), np.repeat(RAW, counts["A2"]), equal_var=False)
    np.testing.assert_allclose(drift.difference / drift.se, welch.statistic)
    assert [drift.attrs[name] for name in ("statistic", "df", "p_value")] == pytest.approx(
        [welch.statistic**2, 1, welch.pvalue]
    )


@pytest.mark.parametrize(
    ("function", "keys", "terms"),
    [(linear, {"method": "linear"}, 2), (smoothed, {"method": "equipercentile", "presmooth": {"degree": 3}}, 3)],
    ids=["level and slope", "and bend"],
)
def test_drift_is_a_wald_test_over_the_examinees(function, keys, terms):
    a, a2, b = counts_of(1, 200, 5, 4), counts_of(2, 300, 7, 5), counts_of(3, 250, 6, 5)
    results = evaluate(
        {"A": a, "A2": a2, "B": b}, [link("B", old, design="random-groups", **keys) for old in ("A", "A2")]
    )
    sparse = results.table("B").flag.str.contains("sparse").to_numpy()
    assert sparse.any() == (terms == 3)

    gap = function(b, a) - function(b, a2)
    parts = [
        effects(lambda moved: function(b, moved), a),
        effects(lambda moved: function(b, moved), a2),
        effects(lambda moved: function(moved, a) - function(moved, a2), b),
    ]
    contrasts, moves = np.vander(RAW, terms).T * b * ~sparse, np.hstack(parts)
    statistic = contrasts @ gap @ np.linalg.solve(contrasts @ moves @ moves.T @ contrasts.T, contrasts @ gap)
    variances, sizes = np.array([(part**2).sum(axis=1) for part in parts]), np.sum([a, a2, b], axis=1)
    freedom = np.median((variances.sum(axis=0) ** 2 / (1 / (sizes - 1) @ variances**2))[~sparse])
    p_value = stats.f.sf(statistic * (freedom - terms + 1) / (freedom * terms), terms, freedom - terms + 1)

    drift = results.drift("B")
    np.testing.assert_allclose(drift.difference, gap, rtol=0, atol=1e-7)
    np.testing.assert_allclose(drift.se**2, variances.sum(axis=0), rtol=1e-5)
    assert [drift.attrs[name] for name in ("statistic", "df", "p_value")] == pytest.approx(
        [statistic, terms, p_value], rel=1e-5
    )


def test_the_bootstrap_draws_pooled_administrations_apart():
    counts = {"A": counts_of(1, 300, 3, 9), "A2": counts_of(2, 500, 9, 3), "B": counts_of(3, 4000, 5, 5)}
    results = evaluate(counts, [link("B", ["A", "A2"], "mean", design="random-groups")])
    a, a2, b = (np.repeat(RAW, each) for each in counts.values())
    se = np.sqrt((len(a) * a.var() + len(a2) * a2.var()) / (len(a) + len(a2)) ** 2 + b.var() / len(b))
    shift, drawn = np.concatenate([a, a2]).mean() - b.mean(), results.bootstrap("B", reps=4000)
    np.testing.assert_allclose(drawn.se, se, rtol=0.04)  # 4,000 replicates give a standard error to 1.1%
    np.testing.assert_allclose(drawn.lower, RAW + shift - 1.96 * se, rtol=0, atol=0.15 * se)
    np.testing.assert_allclose(drawn.upper, RAW + shift + 1.96 * se, rtol=0, atol=0.15 * se)


def test_a_link_with_unscored_items_converts_the_full_totals(tmp_path):
    """From the full total to the shortened one by a line, across by the link, and back by a line."""
    random, names = np.random.default_rng(1), [f"I{k}" for k in range(1, 13)]
    items = {
        form: (random.random((n, 12)) < random.beta(a, 3, (n, 1))).astype(int)
        for form, n, a in (("A", 300, 4), ("B", 250, 3))
    }
    pd.DataFrame({"item": names}).to_csv(tmp_path / "items.csv", index=False)
    plan = plan_of("AB", [link("B", "A", "mean", design="random-groups", unscored=names[:4])])
    del plan["anchors"]
    plan |= {
        "forms": {form: {"max": 12, "items": str(tmp_path / "items.csv")} for form in "AB"},
        "data": {"layout": "items"},
    }
    results = equichain.evaluate(plan, {form: pd.DataFrame(each, columns=names) for form, each in items.items()})

    def moments(form, weights):
        totals = np.array([items[form].sum(axis=1), items[form][:, 4:].sum(axis=1)])
        variances = np.diag(np.cov(totals, aweights=weights, ddof=0))
        return np.average(totals, axis=1, weights=weights), np.sqrt(variances[1] / variances[0])

    def convert(new, old):
        ((x, short_x), x_slope), ((y, short_y), y_slope) = moments("B", new), moments("A", old)
        shortened = short_x + x_slope * (RAW - x)
        return y + (shortened + (short_y - short_x) - short_y) / y_slope

    new, old, table = np.ones(250), np.ones(300), results.table("B")
    moves = np.hstack([effects(lambda x: convert(x, old), new), effects(lambda y: convert(new, y), old)])
    np.testing.assert_allclose(table.equated, convert(new, old))
    np.testing.assert_allclose(table.se, np.linalg.norm(moves, axis=1), rtol=1e-6)
    drawn = results.bootstrap("B", reps=2000)
    np.testing.assert_allclose(drawn.se, table.se, rtol=0.06)  # 2,000 replicates give a standard error to 1.6%
    np.testing.assert_allclose((drawn.lower + drawn.upper) / 2, table.equated, rtol=0, atol=0.1)
