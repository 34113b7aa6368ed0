"""The error from the common items, in a store and in a package."""

import io

import numpy as np
import pandas as pd
import pytest

from equichain.audit.export import export
from equichain.audit.package import open_package
from equichain.audit.reproduce import reproduce
from tests.support.arrivals import Desk
from tests.support.projects import assert_same_table, drafted, redone


@pytest.fixture
def desk(tmp_path):
    """Two of B's common items are easier than they were, and two harder."""
    desk = Desk(tmp_path)
    desk.windows.keys["B"].loc[:3, "b"] += [0.6, -0.6, 0.6, -0.6]
    desk.give("B", "2025-03-10")
    return desk


def assert_reproduces(desk, tmp_path):
    export(desk.project().store, tmp_path / "audit.zip")
    with open_package(tmp_path / "audit.zip") as package:
        assert [each.differences for each in reproduce(package.store) if each.differences] == []


def test_a_run_gives_what_evaluate_does_and_a_package_reproduces_it(desk, tmp_path):
    desk.sign("B")
    assert_same_table(desk.table("B"), desk.evaluated("B"))
    assert desk.table("B").se_anchor[20] > 0.2
    assert_reproduces(desk, tmp_path)
    printed = pd.read_csv(io.StringIO(desk.command("table", "B", "--format", "csv").stdout))
    assert list(printed)[-4:] == ["flag", "se_anchor", "state", "version"]


def test_rows_in_another_order_redo_no_link(desk):
    desk.run()
    desk.write("B_2025-03-10", desk.read("B_2025-03-10").sample(frac=1, random_state=0))
    assert redone(desk.run()) == {"ingest B_2025-03-10"}


def test_a_passage_column_changes_a_drafts_errors_and_no_publication(desk):
    def name_passages():
        key = pd.read_csv(desk.key("B"))
        key.assign(passage=[f"P{row % 2}" if row < 4 else "" for row in key.index]).to_csv(desk.key("B"), index=False)

    desk.run()
    before, listed = desk.table("B"), desk.key("B").read_bytes()
    name_passages()
    desk.run()
    assert desk.table("B").se_anchor[20] > 1.1 * before.se_anchor[20]
    desk.key("B").write_bytes(listed)
    desk.sign("B")
    name_passages()
    assert not desk.run().holds
    assert_same_table(desk.table("B"), before)


@pytest.mark.long
def test_a_link_published_from_totals_keeps_its_table_and_later_forms_get_its_items_error(desk, tmp_path):
    desk.windows.add_form("C", "B")
    desk.give("C", "2025-04-10")
    names = {"A": "A_2025-01-10", "B": "B_2025-03-10", "C": "C_2025-04-10"}
    common = {"V": desk.items("B")[:16], "W": desk.items("C")[:16]}
    del desk.plan["arrivals"]
    desk.plan |= {
        "forms": {
            form: {"max": 40, "items": f"keys/{form}.csv", "unscored": desk.windows.keys[form]["item"].tolist()[-2:]}
            for form in names
        },
        "anchors": {name: {"max": 16, "internal": True, "items": items} for name, items in common.items()},
        "administrations": {
            name: {"form": form, "date": name[2:], "file": f"exports/{name}.csv"} for form, name in names.items()
        },
        "links": [
            {"new": names[new], "reference": names[old], "anchor": anchor, "method": "tucker"}
            for new, old, anchor in ("BAV", "CBW")
        ],
    }
    whole, with_items, right = desk.evaluated("C"), desk.read(names["A"]), desk.right(names["A"])
    desk.write(names["A"], pd.DataFrame({"total": right.sum(axis=1), "V": right[common["V"]].sum(axis=1)}))
    desk.sign("B")
    signed = desk.table("B")
    assert signed.se_anchor.isna().all()
    assert "not measured for 1 of the links" in " ".join(desk.command("table", "C").stdout.split())
    desk.write(names["A"], with_items)
    assert not desk.run().holds
    assert_same_table(desk.table("B"), signed)
    np.testing.assert_allclose(desk.table("C").se_anchor, whole.se_anchor)
    assert "not measured" not in desk.command("table", "C").stdout
    assert_reproduces(desk, tmp_path)


@pytest.mark.long
def test_why_and_the_report_show_the_anchors_share_and_what_would_help(desk, tmp_path):
    desk.run()
    share = next(each.share for each in desk.history().current("B").conversion.shares if each.items)
    desk.command("report", "--out", tmp_path / "page.html")
    page, why = (tmp_path / "page.html").read_text(encoding="utf-8"), desk.command("why", "B").stdout
    for text in (page, why):
        assert f"The common items cause {share:.0%} of the variance" in " ".join(text.split())
    assert "from the common items." in page
    assert "other common items" in page
    assert "not measured" not in page + why


@pytest.mark.long
def test_the_terminal_shows_the_term_beside_se_and_only_if_it_is_measured(desk, tmp_path):
    def header(office, form):
        return office.command("table", form).stdout.splitlines()[2].split()

    desk.run()
    assert header(desk, "B")[:5] == ["raw", "equated", "se", "se_anchor", "lower"]
    totals_only = header(drafted(tmp_path), "F2")
    assert (totals_only[:4], totals_only[-1]) == (["raw", "equated", "se", "lower"], "version")
