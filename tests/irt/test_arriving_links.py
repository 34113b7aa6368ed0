"""What an IRT link that `[arrivals]` makes pools, and what it waits for."""

import pandas as pd

from tests.support.arrivals import Desk, pools
from tests.support.projects import assert_same_table

EARLIER = ["A_2025-01-10", "A_2025-02-10"]


def keep_only_totals(desk, name):
    right, common = desk.right(name), sorted(set(desk.items("A")) & set(desk.items("B")))
    desk.write(name, pd.DataFrame({"total": right.sum(axis=1), "A-B": right[common].sum(axis=1)}))


def test_a_new_form_waits_until_it_has_enough_examinees_for_the_model(tmp_path):
    desk = Desk(tmp_path, method="irt-true-score", model="2pl")
    desk.give("B", "2025-03-10", 120)
    assert desk.run().waiting == {"B": ["more examinees: form B has 120 of the 200 that its link needs"]}
    desk.give("B", "2025-04-10", 120)
    assert pools(desk.run(), "B") == (["B_2025-03-10", "B_2025-04-10"], EARLIER)
    assert_same_table(desk.table("B"), desk.evaluated("B"))


def test_windows_with_only_totals_are_not_pooled(tmp_path):
    desk = Desk(tmp_path, method="irt-true-score", model="rasch")
    desk.give("B", "2025-03-10", 120)
    keep_only_totals(desk, EARLIER[0])
    assert pools(desk.run(), "B") == (["B_2025-03-10"], EARLIER[1:])
    assert_same_table(desk.table("B"), desk.evaluated("B"))
    keep_only_totals(desk, EARLIER[1])
    assert "form A that has its file, with item scores" in desk.run().waiting["B"][0]


def test_a_small_reference_group_waits_for_a_link_by_hand(tmp_path):
    desk = Desk(tmp_path, method="irt-true-score", model="2pl")
    for name in EARLIER:
        desk.write(name, desk.read(name)[:60])
    desk.give("B", "2025-03-10", 200)
    desk.give("A", "2025-04-10", 200)
    assert "form A had 120 examinees with item scores, and the 2pl model needs 200" in desk.run().waiting["B"][0]
    link = {"new": "B_2025-03-10", "reference": "A_2025-04-10", "anchor": "V", "method": "irt-true-score"}
    desk.plan |= {"links": [link | {"model": "2pl"}], "anchors": {"V": {"max": 16, "internal": True}}}
    assert not desk.run().waiting
