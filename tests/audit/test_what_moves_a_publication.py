"""Edits that must, or must not, reach a stored result."""

import numpy as np
import pytest

from equichain.errors import DataError
from tests.support.projects import Office, drafted


def test_another_anchor_is_refused_once_its_file_is_gone(tmp_path):
    office = drafted(tmp_path)
    office.publish("F2")
    office.file("A1").unlink()
    office.run()
    office.plan["anchors"][office.plan["links"][0]["anchor"]]["max"] += 1
    with pytest.raises(DataError, match=r"anchor.*cannot be applied"):
        office.run()


def test_a_collateral_plan_without_its_files_is_checked_at_once(tmp_path):
    office = drafted(tmp_path)
    office.plan["links"][1] |= {"method": "chained-linear", "shrink": "hierarchical"}
    office.run()
    other = Office.new(office.folder / "other", 2)
    other.project()
    other.file("A2").unlink()
    office.plan["collateral"] = [{"plan": "other/equating.toml"}]
    assert "absent collateral" in [finding.check for finding in office.run().warnings("F3")]


def test_weights_in_other_units_hold_nothing(tmp_path):
    office = Office.new(tmp_path, 2)
    office.plan["administrations"]["A2"]["columns"] = {"weight": "w"}
    frame = office.read("A2")
    weights = np.random.default_rng(0).integers(1, 4, len(frame))
    office.write("A2", frame.assign(w=weights))
    office.run()
    office.publish("F2", "Reviewed", override=True)
    office.write("A2", frame.assign(w=10 * weights))
    assert not office.run().holds
    office.write("A2", frame.assign(w=weights + 1))
    assert list(office.run().holds) == ["F2"]
