"""Each check, on data made to pass or fail it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import equichain
from equichain.program.checks.form_checks import form_checks
from equichain.program.checks.scope import HISTORY, checked_administrations
from equichain.readers.plan_file import parse_plan
from equichain.simulation.programs import simulated_program
from examples.pisa.prepare import responses
from tests.support.data_files import plan_for
from tests.support.public_data import case_data, case_plan


def group(n=2000, seed=0, mean=0.0, sd=1.0, anchor=30, easier=0.0, blind=0.0):
    """A 100-item form. A share `blind` of the examinees get an anchor score unrelated to their ability."""
    random = np.random.default_rng(seed)
    ability = random.normal(mean, sd, n)
    on_anchor = np.where(random.random(n) < blind, random.permutation(ability), ability)
    score = random.binomial(anchor, 1 / (1 + np.exp(-on_anchor)))
    return pd.DataFrame(
        {"total": score + random.binomial(100 - anchor, 1 / (1 + np.exp(-ability - easier))), "AB": score}
    )


def checks(plan, data, form="B"):
    results = equichain.evaluate(plan, data)
    return form_checks(results.program, form, results.details)


def levels(new, old=None, anchor=30, limits=None, **keys):
    plan = plan_for({"max": 100}, {"max": anchor}, **keys) | {"checks": limits or {}}
    old = group(len(new), 1, anchor=anchor) if old is None else old
    findings = checks(plan, {"new": new, "old": old}).findings
    assert all(finding.limit in finding.message for finding in findings)
    return {finding.check: finding.level for finding in reversed(findings)}


def test_a_sound_link_has_no_findings():
    assert levels(group()) == {}


def test_anchor_statistics_are_the_textbook_ones():
    new, old = (data := case_data("kb-anchor")).values()
    anchor = checks(case_plan("kb-anchor"), data, "X").links[0].anchor
    pooled = ((len(new) - 1) * new.anchor.var() + (len(old) - 1) * old.anchor.var()) / (len(new) + len(old) - 2)
    assert anchor.difference == pytest.approx((new.anchor.mean() - old.anchor.mean()) / pooled**0.5)
    assert anchor.variance_ratio == pytest.approx(new.anchor.var() / old.anchor.var())
    assert anchor.new.correlation == pytest.approx(new.total.corr(new.anchor))


@pytest.mark.parametrize(
    ("change", "check", "level"),
    [
        ({"mean": 0.4}, "anchor difference", "warning"),
        ({"mean": -0.8}, "anchor difference", "hold"),
        ({"sd": 1.4}, "anchor variance ratio", "warning"),
        ({"blind": 0.35}, "anchor correlation", "warning"),
        ({"blind": 0.8}, "anchor correlation", "hold"),
        ({"n": 60}, "sample size", "warning"),
        ({"mean": 5}, "score pile", "warning"),
        ({"easier": 1.0}, "unlike earlier", "warning"),
    ],
)
def test_a_planted_fault_gets_its_level(change, check, level):
    assert levels(group(**change))[check] == level


def test_a_short_anchor_warns_unless_the_plan_allows_it():
    assert levels(group(anchor=19), anchor=19) == {"anchor share": "warning"}
    assert levels(group(anchor=19), anchor=19, limits={"anchor_share": 0.15}) == {}


def test_a_difference_that_would_hold_a_large_group_does_not_hold_a_small_one():
    old = group(20, 1)
    new = (old + 4).clip(upper=pd.Series({"total": 100, "AB": 30}), axis=1)
    assert levels(new, old)["anchor difference"] != "hold"
    assert levels(pd.concat([new] * 50), pd.concat([old] * 50))["anchor difference"] == "hold"


@pytest.mark.parametrize(
    ("n", "link", "warned"),
    [
        (60, {"shrink": "hierarchical"}, False),
        (60, {"method": "circle-arc"}, False),
        (1400, {"method": "chained-equipercentile"}, True),
        (1400, {"method": "chained-equipercentile", "presmooth": {"degree": 4}}, False),
    ],
)
def test_the_sample_size_needed_depends_on_the_method(n, link, warned):
    assert ("sample size" in levels(group(n), link=link)) == warned


@pytest.mark.parametrize("n", [25, 2000])
def test_the_same_data_twice_is_held_in_any_order_or_layout(n):
    assert levels(group(n).value_counts().reset_index(), group(n))["same data"] == "hold"


def test_a_form_column_gives_a_swapped_file_away():
    assert levels(group().assign(form="Z"), group(seed=1).assign(form="Form A")) == {"swapped file": "warning"}


def test_counts_that_sum_to_100_may_be_percentages():
    assert levels(group(100).value_counts().reset_index(), group())["percentages"] == "warning"


def test_routes_that_disagree_hold_only_beyond_sampling_error():
    double = checks(case_plan("pisa-double-link"), case_data("pisa-double-link"), "B5")
    assert double.findings[0].level == "hold"
    small = simulated_program(3, 40, double=True)
    found = {one.check: one.level for one in checks(small.plan, small.data, "F3").findings}
    assert found["routes disagree"] == "note"


def test_a_prior_that_conflicts_with_the_data_warns():
    link = {"shrink": "hierarchical"}
    assert "prior conflict" in levels(group(200, easier=1.5), link=link)
    assert "prior conflict" not in levels(group(200), link=link)


@pytest.mark.parametrize(("easier", "level"), [(0, "note"), (0.4, "warning")])
def test_a_form_that_favours_a_subgroup_warns(easier, level):
    new = pd.concat([group(easier=easier).assign(sex="F"), group(seed=2).assign(sex="M")])
    old = pd.concat([group(seed=3).assign(sex="F"), group(seed=4).assign(sex="M")])
    keys = {"subgroups": {"sex": ["F", "M", "X"]}}
    assert levels(new, old, **keys)["subgroup difference"] == level
    women = checks(plan_for({"max": 100}, {"max": 30}, **keys), {"new": new, "old": old}).links[0].subgroups[0]
    alone, everyone = (
        equichain.evaluate(plan_for({"max": 100}, {"max": 30}), {"new": new[:rows], "old": old[:rows]}).table("B")
        for rows in (2000, 4000)
    )
    np.testing.assert_allclose(women.difference, alone.equated - everyone.equated, atol=1e-9)


def test_deltas_and_reliability_from_real_items():
    items = {name: responses(booklet, "r").dropna() for name, booklet in (("old", 7), ("new", 8))}
    plan = plan_for(anchor={"max": 16})
    plan["forms"] = {
        form: {"max": frame.max().sum(), "items": list(frame), "item_max": frame.max().to_dict()}
        for form, frame in zip("AB", items.values(), strict=True)
    }
    found = checks(plan, items)
    plot, new = found.links[0].delta_plot, items["new"]
    shares = ndtr((13 - plot.new) / 4)
    np.testing.assert_allclose(shares, (new.mean() / new.max())[list(plot.items)], atol=0.002)
    alpha = new.shape[1] / (new.shape[1] - 1) * (1 - new.var().sum() / new.sum(axis=1).var())
    assert found.reliability["new"] == pytest.approx(alpha)


def test_later_administrations_change_no_finding():
    program = simulated_program(5, 40, seed=3, group_sd=0.5, double=True)
    early = program.plan | {
        "forms": dict(list(program.plan["forms"].items())[:3]),
        "administrations": dict(list(program.plan["administrations"].items())[:3]),
        "links": program.plan["links"][:3],
    }
    before = checks(early, {name: program.data[name] for name in early["administrations"]}, "F3").findings
    assert before
    assert before == checks(program.plan, program.data, "F3").findings


def test_checks_read_a_bounded_history_and_nothing_else():
    program = simulated_program(HISTORY + 4, 30, items=20, anchor_items=6)
    results, form = equichain.evaluate(program.plan, program.data), f"F{HISTORY + 3}"
    names = checked_administrations(parse_plan(program.plan), form)
    assert set(names) == {f"A{number}" for number in range(3, HISTORY + 4)}
    named = {name: results.details[name] for name in names}
    assert (
        form_checks(results.program, form, named).findings
        == form_checks(results.program, form, results.details).findings
    )


@pytest.mark.parametrize(
    ("one_anchor", "shrunk", "warned"), [(True, 1, True), (True, 2, False), (True, 0, False), (False, 1, False)]
)
def test_shrinking_only_the_first_link_through_one_anchor_warns(one_anchor, shrunk, warned):
    program = simulated_program(3, n=[500, 25, 500], method="chained-linear", one_anchor=one_anchor)
    for link in program.plan["links"][:shrunk]:
        link["shrink"] = "hierarchical"
    findings = equichain.evaluate(program.plan, program.data).findings("F3")
    assert ("shrunk reference" in set(findings.check)) is warned
