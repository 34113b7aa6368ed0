"""IRT links through `evaluate`: their errors, and how they mix with classical links."""

import copy

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.equating.irt import calibration
from equichain.equating.irt.true_scores import true_scores
from equichain.equating.sparse_rows import in_full
from equichain.errors import EquatingError, PlanError
from equichain.program import calibrations
from equichain.simulation.item_programs import item_program, response_frame

LINKINGS = ["stocking-lord", "haebara", "mean-mean", "mean-sigma", "fixed-anchor"]


def small(forms=2, n=500, **options):
    return item_program(forms, n, seed=4, items=16, anchor_items=6, **options)


def table(program, form="F2", plan=None, data=None):
    return equichain.evaluate(plan or program.plan, data or program.data).table(form)


@pytest.mark.parametrize("linking", LINKINGS)
def test_a_large_sample_gives_the_true_conversion(linking):
    program = small(3, 6000, most_steps=3, linking=linking)
    found = table(program, "F3")
    truth = true_scores(program.form_items("A3"), program.form_items("A1"))
    assert (np.abs(found["equated"] - truth) <= 3.5 * found["se_delta"] + 0.02).all()
    assert (np.abs(found["raw"] - truth) > 3.5 * found["se_delta"] + 0.02).any()


@pytest.mark.parametrize(
    ("truth", "options"),
    [
        ("rasch", {"linking": "mean-mean"}),
        ("2pl", {"method": "irt-observed-score", "weight": 0.3}),
        ("2pl", {"linking": "fixed-anchor"}),
        ("3pl", {"linking": "haebara"}),
    ],
)
def test_an_examinee_moves_a_chain_by_their_influence(truth, options):
    """The middle group is in both links. Two of its examinees trade a little weight."""
    program = small(3, 600, truth=truth, most_steps=2, **options)
    plan = program.plan | {"data": {"columns": {"weight": "w"}}}
    data = {name: frame.assign(w=1 + np.arange(len(frame)) / 1000) for name, frame in program.data.items()}
    results = equichain.evaluate(plan, data)
    sample, estimate, expected = results.program.samples["A2"], results.program.estimate("F3"), 0
    rows = [int(np.flatnonzero(sample.weights == data["A2"]["w"][each])[0]) for each in (0, 1)]
    (through,) = estimate.plain.tables.values()
    (first,) = results.program.estimate("F2").plain.links.items()
    for label, matrix in [*estimate.plain.links.items(), (first[0], through @ in_full(first[1]))]:
        (influence,) = (each for each in results.program.fit(label).influences if each.sample == "A2")
        per_weight = influence.delta.loadings[influence.rows(sample)[rows]] / sample.weights[rows, None]
        expected = expected + in_full(matrix) @ ((per_weight[0] - per_weight[1]) @ influence.delta.jacobian)

    def moved(by):
        frame = data["A2"].copy()
        frame.loc[[0, 1], "w"] += [by, -by]
        return table(program, "F3", plan, data | {"A2": frame})["equated"]

    np.testing.assert_allclose((moved(0.01) - moved(-0.01)) / 0.02, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("linking", ["stocking-lord", "fixed-anchor"])
def test_errors_of_a_mixed_chain_match_its_bootstrap(linking):
    program = small(3, truth="rasch", linking=linking)
    plan = copy.deepcopy(program.plan)
    plan["links"][0] = {"new": "A2", "reference": "A1", "anchor": "V2", "method": "chained-linear"}
    results = equichain.evaluate(plan, program.data)
    ratio = results.table("F3")["se_delta"] / results.bootstrap("F3", 300)["se"]
    assert ratio[4:13].mean() == pytest.approx(1, abs=0.1)


def test_each_group_is_calibrated_once(monkeypatch):
    names = []

    def counted(responses, weights, model, name):
        names.append(name)
        return calibration.calibrate(responses, weights, model, name)

    monkeypatch.setattr(calibrations, "calibrate", counted)
    table(small(4, truth="rasch"), "F4")
    assert sorted(names) == ["A1", "A2", "A3", "A4"]


def test_whole_weights_give_the_table_of_repeated_examinees():
    program = small(truth="rasch")
    weights = 1 + (program.data["A2"].sum(axis=1) > 8)
    weighted = {"A1": program.data["A1"].assign(w=1), "A2": program.data["A2"].assign(w=weights)}
    repeated = program.data | {"A2": program.data["A2"].loc[program.data["A2"].index.repeat(weights)]}
    found = table(program, plan=program.plan | {"data": {"columns": {"weight": "w"}}}, data=weighted)
    # The prior counts for less beside more examinees.
    np.testing.assert_allclose(found["equated"], table(program, data=repeated)["equated"], atol=0.005)
    assert np.abs(found["equated"] - table(program)["equated"]).max() > 0.01


def test_clusters_of_copies_have_the_error_of_the_originals():
    program = small(truth="rasch")
    copies = {name: pd.concat([frame.assign(school=frame.index)] * 3) for name, frame in program.data.items()}
    found = table(program, plan=program.plan | {"data": {"columns": {"cluster": "school"}}}, data=copies)
    np.testing.assert_allclose(found["se_delta"], table(program)["se_delta"], rtol=0.02)


def test_the_order_of_rows_columns_and_items_changes_nothing():
    program = small(most_steps=3)
    plan = copy.deepcopy(program.plan)
    plan["forms"]["F2"]["items"].reverse()
    shuffled = {name: frame.iloc[::-1, ::-1] for name, frame in program.data.items()}
    pd.testing.assert_frame_equal(table(program, plan=plan, data=shuffled), table(program), atol=1e-10)


def test_a_link_leaves_out_its_own_examinees():
    program = small(truth="rasch")
    data = {name: frame.assign(again=(frame.index % 5 == 0).astype(int)) for name, frame in program.data.items()}
    plan = copy.deepcopy(program.plan)
    plan["links"][0]["exclude"] = [{"column": "again", "equals": 1, "reason": "repeater"}]
    expected = table(program, data={name: frame[frame["again"] == 0] for name, frame in data.items()})
    pd.testing.assert_frame_equal(table(program, plan=plan, data=data), expected, atol=1e-8)


def test_an_external_anchor_is_calibrated_with_the_form_and_left_out_of_its_total():
    program = small(2, 6000)
    plan, common = copy.deepcopy(program.plan), program.plan["forms"]["F2"]["items"][:6]
    plan["anchors"]["V2"] |= {"internal": False, "items": common}
    for form in plan["forms"].values():
        form |= {"max": 10, "items": [name for name in form["items"] if name not in common]}
    found = table(program, plan=plan)
    truth = true_scores(*(program.items.only(plan["forms"][form]["items"]) for form in ("F2", "F1")))
    assert (np.abs(found["equated"] - truth) <= 3.5 * found["se_delta"] + 0.02).all()


def test_drifting_common_items_widen_the_error_as_they_do_a_classical_links():
    program = item_program(2, 4000, seed=1, truth="rasch", items=40, anchor_items=20)
    items = program.form_items("A2")
    items.intercepts[:20] += np.random.default_rng(0).normal(0, 0.3, 20)
    data = program.data | {"A2": response_frame(items, 4000, 0.1, np.random.default_rng(1))}
    plan = copy.deepcopy(program.plan)
    plan["links"][0] = {"new": "A2", "reference": "A1", "anchor": "V2", "method": "levine-true-score"}
    irt, classical = table(program, data=data).loc[20], table(program, plan=plan, data=data).loc[20]
    assert irt["se_anchor"] == pytest.approx(classical["se_anchor"], rel=0.2)
    assert irt["se_anchor"] > 3 * irt["se_delta"]


def test_an_item_that_everyone_gets_right_and_an_unused_score_are_ordinary():
    program = small(most_steps=3)
    data = {name: frame.copy() for name, frame in program.data.items()}
    for frame in data.values():
        frame["i011"] = 1
        frame["i012"] = frame["i012"].replace(1, 0)
    found = table(program, data=data)
    assert np.isfinite(found[["equated", "se"]]).all(axis=None)
    assert found["se"].max() < 1


def test_totals_alone_are_refused_by_the_name_of_their_administration():
    program = small()
    common = program.plan["forms"]["F2"]["items"][:6]
    totals = pd.DataFrame({"total": program.data["A1"].sum(axis=1), "V2": program.data["A1"][common].sum(axis=1)})
    with pytest.raises(EquatingError, match=r"A1 has only totals.*tucker"):
        table(program, data=program.data | {"A1": totals})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": None}, "needs a model"),
        ({"method": "tucker"}, "does not use model"),
        ({"method": "tucker", "model": None, "linking": "haebara"}, "does not use linking"),
        ({"weight": 0.5}, "does not use weight"),
        ({"anchor": None}, "needs an anchor"),
    ],
)
def test_keys_that_do_not_go_together_are_refused(keys, message):
    program = small(n=20)
    link = {key: value for key, value in (program.plan["links"][0] | keys).items() if value is not None}
    with pytest.raises(PlanError, match=message):
        equichain.evaluate(program.plan | {"links": [link]}, program.data)


def test_an_irt_method_is_compared_with_a_classical_link_as_if_the_plan_had_named_it():
    classical = small(3, method="tucker")
    plan = copy.deepcopy(classical.plan)
    plan["links"][1] |= {"method": "irt-observed-score", "model": "rasch"}
    one, other = (equichain.evaluate(each, classical.data) for each in (classical.plan, plan))
    there, back = one.compare("F3", "irt-observed-score", model="rasch"), other.compare("F3", "tucker")
    np.testing.assert_allclose(there["equated"], other.table("F3")["equated"], atol=1e-10)
    np.testing.assert_allclose(there["difference"], -back["difference"], atol=1e-10)
    np.testing.assert_allclose(there["se"], back["se"], atol=1e-8)
    assert there["se"][8] < one.table("F3")["se_delta"][8]


def test_calls_that_take_only_totals_say_what_to_use_instead():
    program = small(3, truth="rasch")
    with pytest.raises(PlanError, match=r"equichain\.evaluate"):
        equichain.equate([1, 2, 3], [1, 2, 3], "irt-true-score", model="rasch")
    with pytest.raises(PlanError, match='method = "chained-linear" and no model'):
        equichain.forecast(equichain.evaluate(program.plan, program.data), "F3")
    program.plan["links"][1] = {"new": "A3", "reference": "A2", "anchor": "V3", "method": "chained-linear"}
    results = equichain.evaluate(program.plan, program.data)
    forecast = equichain.forecast(results, "F3", n=500, raw=8)
    assert forecast.table["se"][0] == pytest.approx(results.table("F3")["se"][8], rel=0.15)


@pytest.mark.parametrize(("truth", "linking"), [("rasch", "mean-mean"), ("2pl", "mean-mean"), ("2pl", "mean-sigma")])
def test_a_common_item_that_everyone_gets_right_does_not_decide_a_linking_by_moments(truth, linking):
    program = small(truth=truth, linking=linking)
    data = {name: frame.assign(i011=1) for name, frame in program.data.items()}
    data["A1"].loc[:2, "i011"] = 0
    plan = copy.deepcopy(program.plan)
    plan["anchors"]["V2"] |= {"max": 5, "without": ["i011"]}
    found, expected = (table(program, plan=each, data=data) for each in (program.plan, plan))
    np.testing.assert_allclose(found[["equated", "se_delta"]], expected[["equated", "se_delta"]], atol=1e-8)


def test_a_3pl_table_is_flagged_up_to_the_chance_score_and_not_in_its_middle():
    program = item_program(2, 1000, seed=4, truth="3pl", items=24, anchor_items=8)
    flagged = table(program)["flag"].str.contains("priors")
    assert flagged[1 : int(program.form_items("A2").guessing.sum()) + 1].all()
    assert not flagged[10:21].any()


@pytest.mark.parametrize("option", ["methods", "criterion"])
def test_a_study_says_why_it_takes_no_irt_method(option):
    program = small(n=1200, truth="rasch")
    with pytest.raises(PlanError, match=r"only totals and anchor scores.*equichain compare"):
        equichain.study(equichain.evaluate(program.plan, program.data), **{option: "irt-true-score"})
