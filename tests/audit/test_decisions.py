"""Pass decisions by a published table, after the plan or files have changed."""

import pytest

from equichain.errors import HeldError, PlanError
from equichain.pipeline import digests
from equichain.publishing.compared_versions import latest_change
from equichain.publishing.scoring import score
from tests.support.projects import drafted


def decisions(office, number=None):
    return list(score(office.state(), office.file("A3"), "F3", number).columns()["cut pass"])


@pytest.fixture
def office(tmp_path):
    office = drafted(tmp_path)
    office.publish("F3", "a test", override=True)
    return office


def test_a_new_scale_that_comes_with_a_new_form(office):
    before = decisions(office)
    office.plan["scale"] = {"points": [[0, 0], [40, 100]], "cuts": {"pass": 55}}
    office.add_form()
    assert "fail" in before
    assert decisions(office, 1) == before


def test_a_new_scale_in_a_file(office):
    (office.folder / "scale.csv").write_text("raw,scaled\n0,0\n40,100\n", encoding="utf-8")
    office.plan["scale"] = {"file": "scale.csv", "cuts": {"pass": 55}}
    with pytest.raises(HeldError, match="equichain run"):
        decisions(office)


def test_a_changed_file_must_be_read_first_but_new_software_need_not(office, monkeypatch):
    before = decisions(office)
    with monkeypatch.context() as patch:
        patch.setattr(digests, "source_digest", lambda: "a later version")
        assert decisions(office) == before
    office.add_late_records("A2")
    with pytest.raises(HeldError, match="equichain run"):
        decisions(office)
    assert decisions(office, 1) == before


def test_diff_counts_those_above_a_forms_earlier_maximum(office):
    frame = office.read("A3")
    frame.loc[frame.total.idxmax(), "total"] = 41
    office.write("A3", frame)
    office.plan["forms"]["F3"]["max"] = 41
    office.plan["anchors"]["V2_3"]["internal"] = False
    office.run()
    (outcome,) = latest_change(office.state(), "F3")[0].outcomes
    assert outcome.examinees == len(frame)
    assert outcome.pass_after == (frame.total >= outcome.raw_cut_after).sum()


def test_a_file_that_serves_several_administrations(office):
    before, given = decisions(office), office.plan["administrations"]
    office.plan["administrations"] = {"other": given["A3"] | {"form": "F2"}} | given
    office.run()  # A file that two forms share is read again, since a form column would now divide its rows.
    assert decisions(office) == before
    office.plan["administrations"]["other"]["form"] = "F3"
    with pytest.raises(PlanError, match=r"other, A3.*--administration"):
        decisions(office)
