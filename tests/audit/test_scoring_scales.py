"""A published table never meets the cuts of another scale, even before a run has read the files again."""

import pytest

from equichain.audit.scoring import score
from equichain.errors import HeldError
from tests.support.projects import drafted


def decisions(office, number=None):
    return list(score(office.project(), office.file("A3"), "F3", number)["cut pass"])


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
