"""The trend check on every kind of chain, and in a store."""

import numpy as np
import pytest

import equichain
from benchmarks.checks import chain_scores, item_chain, trends
from tests.support.projects import Office, redone


def drifting(forms=7, totals=False):
    """Equal groups, whose common items are much easier at each link."""
    return item_chain(chain_scores(400, 1, forms, shift=0.35, cohorts="equal", drift=0.05), totals=totals)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "chained-equipercentile"},
        {"method": "chained-equipercentile", "presmooth": {"degree": 3}, "shrink": "pointwise"},
        {"shrink": "hierarchical"},
        {"method": "circle-arc", "shrink": "hierarchical"},
    ],
    ids=lambda options: " ".join(map(str, options.values())),
)
def test_curved_and_shrunk_chains_show_the_trend_of_a_linear_one(options):
    plan, data = drifting()
    linear = trends(plan, data)[-1]
    found = trends(plan | {"links": [link | options for link in plan["links"]]}, data)[-1]
    assert (linear.level, found.level) == ("hold", "hold")
    assert found.value == pytest.approx(linear.value, rel=0.2)


def test_two_links_for_each_form_show_the_trend_of_one():
    plan, data = drifting()
    twice = [link | {"name": f"{link['anchor']} {copy}"} for link in plan["links"] for copy in "xy"]
    single, double = (trends(each, data)[-1] for each in (plan, plan | {"links": twice}))
    assert (double.value, double.message) == (pytest.approx(single.value), single.message)


@pytest.fixture
def office(tmp_path):
    plan, data = drifting(totals=True)
    (tmp_path / "data").mkdir()
    office = Office(tmp_path, plan | {"name": "Drifting"})
    for name, frame in data.items():
        office.write(name, frame)
        plan["administrations"][name]["file"] = f"data/{name}.csv"
    return office


def stored_trend(office, form="F6"):
    return [each for each in office.history().current(form).findings if each.check == "trend"]


def test_a_change_far_back_in_the_chain_renews_the_stored_trend(office):
    office.run()
    (before,) = stored_trend(office)
    frame = office.read("A1")
    office.write("A1", frame.assign(V1=np.maximum(frame.V1 - frame.index % 2, np.maximum(frame.total - 25, 0))))
    assert "checks F6" in redone(office.run())
    (after,) = stored_trend(office)
    assert after.value < before.value
    assert after.message in equichain.evaluate(office.path).findings("F6").message.tolist()


def test_stricter_limits_for_a_trend_hold_no_published_form(office):
    office.plan["checks"] = {"trend": 5, "trend_hold": 5}
    office.run()
    office.publish("F6", "Reviewed")
    del office.plan["checks"]
    state = office.run()
    assert (state.holds, state.of("F6"), stored_trend(office)) == ({}, "published", [])
