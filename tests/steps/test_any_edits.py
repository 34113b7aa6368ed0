"""Whatever was run or published before, the store's tables are those of a computation from scratch."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.projects import Office, assert_same_table, redone

METHODS = st.sampled_from(["tucker", "levine", "chained-linear", "nominal-weights"])
SHRINKS = st.sampled_from([None, "pointwise", "hierarchical", "synthetic", "bayes-synthetic"])
EDITS = st.lists(
    st.tuples(st.integers(0, 4), METHODS, SHRINKS, st.sampled_from([None, "F2", "F3", "F4"])), min_size=1, max_size=3
)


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
            foreseen = redone(office.survey())
            done = office.run()
            assert redone(done) <= foreseen
            assert office.survey().recorded
            if signed in done.drafts:
                office.publish(signed, "a test", supersede=True, override=True)
        newest = office.survey().draft("F4") or office.history().published("F4")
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
