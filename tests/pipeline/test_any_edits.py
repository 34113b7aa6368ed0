"""Whatever was run or published before, the store's tables are those of a computation from scratch."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.projects import Office, assert_same_table, drafted, redone

METHODS = st.sampled_from(["tucker", "levine", "chained-linear", "nominal-weights"])
SHRINKS = st.sampled_from([None, "pointwise", "hierarchical", "synthetic", "bayes-synthetic"])
EDITS = st.lists(
    st.tuples(st.integers(0, 4), METHODS, SHRINKS, st.sampled_from([None, "F2", "F3", "F4"])), min_size=1, max_size=3
)


@pytest.mark.long
def test_a_braid_after_any_edits_and_publications(tmp_path_factory):
    braid = Office.new(tmp_path_factory.mktemp("braid"), forms=4, double=True)
    braid.run()

    @settings(max_examples=12)
    @given(EDITS)
    def check(edits):
        office = braid.copy(tmp_path_factory.mktemp("edited") / "program")
        for position, method, shrink, signed in edits:
            link = office.plan["links"][position]
            link.pop("shrink", None)
            link |= {"method": method} | ({"shrink": shrink} if shrink else {})
            foreseen = redone(office.state())
            done = office.run()
            assert redone(done) <= foreseen
            assert office.state().recorded
            if signed in done.drafts:
                office.publish(signed, "a test", supersede=True, override=True)
        newest = office.state().draft("F4") or office.history().published("F4")
        assert_same_table(pd.DataFrame(newest.conversion.columns), office.evaluated("F4"), 1e-8)

    check()


def test_routes_that_meet_depend_on_the_joint_patterns_of_the_sample_they_share(tmp_path):
    """F2 and F3 each link to A1 by an anchor of their own, and F4 links to both."""
    office = Office.new(tmp_path, forms=4, double=True)
    office.plan["links"] = [link for link in office.plan["links"] if link["anchor"] != "V2_3"]
    office.run()
    frame, shuffle = office.read("A1"), np.random.default_rng(1).permutation
    frame["V1_3"] = frame.groupby("total")["V1_3"].transform(lambda scores: shuffle(scores.to_numpy()))
    office.write("A1", frame)
    assert {step for step in redone(office.run()) if step.split()[0] in ("link", "chain")} == {"chain F4"}
    assert_same_table(office.table("F4"), office.evaluated("F4"))


def test_a_draft_follows_the_joint_patterns_behind_a_published_reference(tmp_path):
    """No link of F4's reads A1, and what F2's and F3's links see of it stays the same."""
    office = Office.new(tmp_path, forms=4, double=True)
    office.run()
    office.publish("F3", "a test", override=True)
    frame, shuffle = office.read("A1"), np.random.default_rng(1).permutation
    frame["V1_3"] = frame.groupby("total")["V1_3"].transform(lambda scores: shuffle(scores.to_numpy()))
    office.write("A1", frame)
    office.run()
    assert_same_table(office.table("F4"), office.evaluated("F4"))


def test_pass_rates_follow_two_administrations_whose_names_were_mixed_up(tmp_path):
    office = drafted(tmp_path)
    given = office.plan["administrations"]
    for name, rows, day in (("X", 50, 1), ("Y", 80, 2)):
        office.write(name, office.read("A3").head(rows))
        given[name] = {"form": "F3", "date": datetime.date(2030, 1, day), "file": f"data/{name}.csv"}
    office.run()
    given["X"], given["Y"] = given["Y"], given["X"]
    office.run()
    assert {each.administration: each.n for each in office.history().current("F3").decisions}["X"] == 80
