"""Shrinkage as a plan asks for it."""

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.equating.methods import ANCHOR_METHODS
from equichain.simulation.programs import simulated_program

SHRINKS = ("hierarchical", "bayes-synthetic", "pointwise", "synthetic")


def program(sizes, shrink, shrunk=1, seed=3, method="chained-linear", **design):
    simulated = simulated_program(len(sizes), sizes, seed, items=60, anchor_items=14, method=method, **design)
    for link in simulated.plan["links"][-shrunk:] if shrink else ():
        link["shrink"] = shrink
    return simulated


def evaluate(simulated):
    return equichain.evaluate(simulated.plan, simulated.data)


def record(results, form):
    return results.program.estimate(form).routes[0].shrinkage


def with_collateral(simulated, folder, shifts, length=80, bend=0.0, rows=slice(None)):
    raw = np.arange(length + 1)[rows]
    hump = 1 - bend * (2 * raw / length - 1.3) ** 2
    tables = [
        pd.DataFrame({"equating": f"old {k}", "raw": raw, "equated": (raw + shift * hump).round(2), "se": 0.3})
        for k, shift in enumerate(shifts)
    ]
    pd.concat(tables).assign(date="2000-01-01", new_max=length, reference_max=length).to_csv(
        folder / "c.csv", index=False
    )
    simulated.plan["collateral"] = [{"file": str(folder / "c.csv")}]
    return simulated


def assert_sound(table):
    assert (np.diff(table.equated) >= 0).all()
    assert (table.se > 0).all()
    assert ((table.lower < table.equated) & (table.equated < table.upper)).all()


@pytest.mark.parametrize("shrink", SHRINKS)
@pytest.mark.parametrize("sizes", [(200, 10), (500, 500, 500, 500, 12)], ids=["no history", "history"])
def test_every_kind_gives_a_sound_table_and_names_its_priors(shrink, sizes):
    results, form = evaluate(program(sizes, shrink)), f"F{len(sizes)}"
    assert_sound(results.table(form))
    link = results.links(form).iloc[0]
    assert link.priors == ([] if shrink == "synthetic" else [f"A{k} -> A{k - 1}" for k in range(2, len(sizes))])
    assert 0 < link.own_weight <= 1


def test_synthetic_is_the_average_with_the_identity():
    plain, shrunk = (evaluate(program((200, 20), shrink)).table("F2") for shrink in (None, "synthetic"))
    assert shrunk.equated.to_numpy() == pytest.approx((plain.equated + plain.raw) / 2)
    assert shrunk.se_delta.to_numpy() == pytest.approx(plain.se_delta)


def test_pointwise_with_no_priors_is_the_link_itself():
    plain, shrunk = (evaluate(program((200, 20), shrink)).table("F2") for shrink in (None, "pointwise"))
    pd.testing.assert_frame_equal(plain, shrunk)


def test_pointwise_follows_the_papers_formula_on_percent_correct(tmp_path):
    shifts = np.array([-4.0, 1, 6])
    plain = evaluate(program((200, 20), None)).table("F2").iloc[39]
    shrunk = evaluate(with_collateral(program((200, 20), "pointwise"), tmp_path, shifts, length=120)).table("F2")
    values, variances = np.append(39 + shifts / 2, plain.equated), [0.15**2] * 3 + [plain.se_delta**2]
    between = values.var(ddof=1) - np.mean(variances)
    weight = between / (between + plain.se_delta**2)
    assert shrunk.equated[39] == pytest.approx(values.mean() + weight * (plain.equated - values.mean()))


@pytest.mark.parametrize("shrink", ["pointwise", "hierarchical"])
def test_the_error_is_not_zero_when_the_priors_agree_exactly(shrink, tmp_path):
    plain = evaluate(program((200, 10), None)).table("F2")
    results = evaluate(with_collateral(program((200, 10), shrink), tmp_path, [0.05] * 12))
    assert (results.table("F2").se > 0.05 * plain.se).all()
    assert record(results, "F2").own_weight < 0.1


def test_a_large_sample_outweighs_its_priors():
    plain, shrunk = (evaluate(program([30_000] * 4, shrink, matched=0)) for shrink in (None, "hierarchical"))
    plain, shrunk = plain.table("F4")[25:55], shrunk.table("F4")[25:55]
    assert (abs(shrunk.equated - plain.equated) < 0.3 * plain.se).all()
    assert shrunk.se.to_numpy() == pytest.approx(plain.se, rel=0.05)


def test_hierarchical_moves_toward_the_priors_and_bayes_synthetic_toward_the_identity(tmp_path):
    shifts = [3.5, 4, 4.5] * 4
    ours, theirs = (
        record(evaluate(with_collateral(program((200, 10), shrink), tmp_path, shifts, length=60)), "F2")
        for shrink in ("hierarchical", "bayes-synthetic")
    )
    assert ours.target.table[40] == pytest.approx(43, abs=0.1)  # twelve priors against four links' worth at 0
    assert theirs.target.table == pytest.approx(np.arange(61))
    assert ours.curve.table[40] > theirs.curve.table[40]


def test_an_outlier_keeps_most_of_its_shift_and_is_a_finding(tmp_path):
    plain = evaluate(program((200, 25), None, drift=1.5)).table("F2")
    results = evaluate(with_collateral(program((200, 25), "hierarchical", drift=1.5), tmp_path, [-1, 0, 1] * 4))
    assert results.table("F2").equated[28] - 28 > 0.75 * (plain.equated[28] - 28) > 6
    assert record(results, "F2").conflict > 4
    assert "prior conflict" in results.findings("F2").to_string()


def test_the_bend_comes_only_from_curved_priors(tmp_path):
    def bend(amount):
        simulated = program((400, 100), "hierarchical", drift=0.5)
        table = evaluate(with_collateral(simulated, tmp_path, [-4, -2, 2, 3, 4], bend=amount)).table("F2")
        assert_sound(table)
        return table.equated[35] - (table.equated[20] + table.equated[50]) / 2

    assert bend(0.0) == pytest.approx(0, abs=1e-9)
    assert bend(1.0) > 0.3


@pytest.mark.parametrize("shrink", ["pointwise", "hierarchical"])
def test_collateral_that_covers_part_of_the_scale(shrink, tmp_path):
    results = evaluate(
        with_collateral(program((200, 10), shrink), tmp_path, [-1, -1.1, -1.2] * 4, rows=slice(45, 65, 3))
    )
    assert_sound(results.table("F2"))
    assert set(record(results, "F2").priors) == {f"old {k}" for k in range(12)}
    assert ("levelled" in "".join(results.table("F2").flag)) == (shrink == "pointwise")


def test_collateral_that_misses_the_examinees_is_not_listed(tmp_path):
    results = evaluate(with_collateral(program((200, 10), "hierarchical"), tmp_path, [6, 7], rows=slice(0, 10)))
    assert not record(results, "F2").priors
    pd.testing.assert_frame_equal(results.table("F2"), evaluate(program((200, 10), "hierarchical")).table("F2"))


def test_another_programs_plan_gives_what_its_table_would(tmp_path):
    other = simulated_program(4, 800, 9, items=90, matched=0)
    for administration in other.plan["administrations"].values():
        administration["date"] = administration["date"].replace(year=2000)
    path, ours = other.write(tmp_path), program((200, 15), "hierarchical")
    tables = [
        equichain.equate(
            other.data[f"A{k}"],
            other.data[f"A{k - 1}"],
            method="tucker",
            anchor=f"V{k - 1}_{k}",
            scale=90,
            anchor_scale=30,
            internal=True,
        )
        .table()
        .assign(equating=k, date="2000-01-01", new_max=90, reference_max=90)
        for k in (2, 3, 4)
    ]
    pd.concat(tables).to_csv(tmp_path / "c.csv", index=False)
    by_plan, by_table = (
        equichain.evaluate(ours.plan | {"collateral": [source]}, ours.data)
        for source in ({"plan": str(path)}, {"file": str(tmp_path / "c.csv")})
    )
    assert by_plan.links("F2").priors[0] == [f"Simulated program: A{k} -> A{k - 1}" for k in (2, 3, 4)]
    pd.testing.assert_frame_equal(by_plan.table("F2"), by_table.table("F2"))


@pytest.mark.parametrize("method", [name for name, method in ANCHOR_METHODS.items() if method.straight])
def test_any_linear_method_can_be_shrunk_in_a_run(method):
    table = evaluate(program((200, 40, 40), "hierarchical", shrunk=2, method=method)).table("F3")
    assert_sound(table)
    if method.endswith("mean") or method == "nominal-weights":
        assert np.diff(table.equated) == pytest.approx(1)


@pytest.mark.parametrize("design", ["random-groups", "single-group"])
def test_designs_with_no_anchor(design):
    random = np.random.default_rng(1)
    ability = random.beta(8, 4, (2, 30))
    x, y = random.binomial(40, ability[0]), random.binomial(50, ability[int(design == "random-groups")])
    plain, shrunk = (
        equichain.equate(x, y, method="linear", design=design, scale=40, reference_scale=50, shrink=shrink).table()
        for shrink in (None, "hierarchical")
    )
    assert_sound(shrunk)
    assert abs(shrunk.equated[27] - 27 * 1.25) < abs(plain.equated[27] - 27 * 1.25)
    assert shrunk.se[27] < plain.se[27]


def test_the_units_of_the_scale_change_nothing():
    simulated = program((300, 20, 20), "hierarchical", shrunk=2)
    before = evaluate(simulated).table("F3")
    for form in simulated.plan["forms"].values():
        form |= {"min": -10, "max": 20, "step": 0.5}
    for anchor in simulated.plan["anchors"].values():
        anchor["internal"] = False
    for frame in simulated.data.values():
        frame["total"] = frame.total / 2 - 10
    after = evaluate(simulated).table("F3")
    assert after.equated.to_numpy() == pytest.approx(before.equated / 2 - 10)
    assert after.se.to_numpy() == pytest.approx(before.se / 2)


def test_a_later_link_of_the_run_leaves_earlier_conversions_alone():
    short, long = (evaluate(program([20] * forms, "hierarchical", forms - 1, one_anchor=True)) for forms in (4, 6))
    pd.testing.assert_frame_equal(short.table("F4"), long.table("F4"))


def test_one_anchor_throughout_keeps_errors_from_adding_up():
    fresh, one = (evaluate(program([25] * 9, "hierarchical", 8, one_anchor=each)) for each in (False, True))
    assert one.table("F9").se[40] < 1.5 * one.table("F2").se[40] < fresh.table("F9").se[40]


def test_double_links_and_runs_past_the_limit():
    table = evaluate(program([25] * 18, "hierarchical", 33, double=True)).table("F18")
    assert_sound(table)


def test_the_bootstrap_agrees_with_the_reported_error():
    results = evaluate(program((400, 400, 60, 60), "hierarchical", shrunk=2))
    assert results.bootstrap("F4", 2000).se.to_numpy() == pytest.approx(results.table("F4").se, rel=0.1)


def test_too_few_examinees_are_told_what_would_work():
    with pytest.raises(equichain.EquatingError, match=r"at least 5.*identity"):
        evaluate(program((200, 4), "hierarchical"))
