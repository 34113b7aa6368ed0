"""IRT links in a store: what a run reuses, and what a package holds."""

import copy
import io
import subprocess
import sys
import tomllib
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.audit import bounds
from equichain.audit.export import export
from equichain.audit.package import open_package
from equichain.audit.provenance import provenance
from equichain.audit.reproduce import reproduce
from equichain.simulation.item_programs import item_program
from equichain.storage.stored_steps import StoredAdministration, StoredTables
from tests.support.banked_programs import Banked, moved
from tests.support.projects import Office, assert_same_table, redone


@pytest.fixture
def office(tmp_path):
    program = item_program(3, 300, seed=2, truth="rasch", items=14, anchor_items=5, most_steps=2)
    program.write(tmp_path)
    return Office(tmp_path, copy.deepcopy(program.plan))


def calibrated(state):
    return {step for step in redone(state) if step.startswith("calibration")}


def test_a_run_calibrates_each_group_once_and_again_only_when_its_responses_change(office):
    assert calibrated(office.run()) == {f"calibration A{k} by rasch" for k in (1, 2, 3)}
    assert_same_table(office.table("F3"), office.evaluated("F3"))
    office.plan["links"][1]["linking"] = "fixed-anchor"
    office.write("A1", office.read("A1").iloc[::-1, ::-1])
    assert calibrated(office.run()) == set()
    frame = office.read("A3")
    frame.loc[:50, ["i029", "i030"]] = frame.loc[:50, ["i030", "i029"]].to_numpy()  # No total or anchor score changes.
    office.write("A3", frame)
    assert calibrated(office.run()) == {"calibration A3 by rasch"}
    assert_same_table(office.table("F3"), office.evaluated("F3"))


def test_a_package_reproduces_a_published_chain_from_sorted_response_patterns(office):
    office.plan["links"][1] |= {"method": "irt-observed-score", "linking": "fixed-anchor"}
    office.run()
    for form in ("F1", "F2", "F3"):
        office.publish(form, "checked", override=True)
    package = office.folder / "package.zip"
    assert office.command("export", "--out", package).exit_code == 0
    for command in ("verify", "reproduce"):
        assert office.command(command).exit_code == 0
        assert office.command(command, package).exit_code == 0
    with zipfile.ZipFile(package) as archive:
        tables = [pd.read_parquet(io.BytesIO(archive.read(n))) for n in archive.namelist() if n.endswith(".parquet")]
    with_items = [table for table in tables if "i011" in table]
    assert len(with_items) == 4
    for table in with_items:
        assert table.equals(table.drop_duplicates().sort_values(list(table)))


def test_a_later_irt_link_holds_no_classical_publication_and_shares_its_errors(office):
    later = office.plan["links"].pop()
    form, given = office.plan["forms"].pop("F3"), office.plan["administrations"].pop("A3")
    office.plan["links"][0] = {"new": "A2", "reference": "A1", "anchor": "V2", "method": "tucker"}
    office.run()
    for name in ("F1", "F2"):
        office.publish(name, "checked", override=True)
    office.plan["links"].append(later)
    office.plan["forms"]["F3"], office.plan["administrations"]["A3"] = form, given
    assert not office.run().changed
    assert_same_table(office.table("F3"), office.evaluated("F3"))


@pytest.mark.long
def test_a_late_record_in_a_kept_irt_link_barely_moves_the_next_forms_errors(office):
    office.run()
    before = office.table("F3")
    for name in ("F1", "F2"):
        office.publish(name, "checked", override=True)
    frame = office.read("A2")
    office.write("A2", pd.concat([frame, 0 * frame[:1]]))
    assert "F2" in office.run().changed
    assert office.command("keep", "F2", "--by", "psychometrician", "--reason", "late record").exit_code == 0
    office.run()
    assert office.table("F3")["se_delta"].to_numpy() == pytest.approx(before["se_delta"], rel=0.02)
    assert items_exported(office)


def test_an_added_form_is_linked_as_the_last_one_was(office):
    items = office.plan["forms"].pop("F3")["items"]
    del office.plan["administrations"]["A3"], office.plan["anchors"]["V3"], office.plan["links"][1]
    new = office.file("A3").rename(office.file("F3_2001-02-01"))
    assert office.command("add", new).exit_code == 0
    plan = tomllib.loads(office.path.read_text(encoding="utf-8"))
    assert (plan["links"][1]["method"], plan["links"][1]["model"]) == ("irt-true-score", "rasch")
    assert equichain.evaluate(office.path).program.fit("F3_2001-02-01 -> A2").irt.common == tuple(items[:5])


def items_exported(office):
    """Checks a package, and gives the first item of each of its tables of item scores."""
    package = office.folder / "package.zip"
    assert office.command("export", "--out", package, "--force").exit_code == 0
    assert office.command("reproduce", package).exit_code == 0
    with zipfile.ZipFile(package) as archive:
        tables = [pd.read_parquet(io.BytesIO(archive.read(n))) for n in archive.namelist() if n.endswith(".parquet")]
    return sorted(table.columns[0] for table in tables if table.columns[0][1:].isdecimal())


def test_a_package_has_no_item_scores_for_a_link_that_waits_or_has_left_the_plan(office):
    office.plan["links"][0] = {"new": "A2", "reference": "A1", "anchor": "V2", "method": "tucker"}
    late = office.file("A3").rename(office.folder / "late.csv")
    office.run()
    for name in ("F1", "F2"):
        office.publish(name, "checked", override=True)
    assert items_exported(office) == []
    late.rename(office.file("A3"))
    office.run()
    assert items_exported(office) == ["i010", "i019", "i019", "i019"]  # A2's and A3's totals and anchors.
    office.plan["links"][1] = {"new": "A3", "reference": "A2", "anchor": "V3", "method": "tucker"}
    office.run()
    assert items_exported(office) == []


def test_verify_names_the_conversions_whose_response_patterns_a_package_has_lost(office):
    office.run()
    export(office.history().store, folder := office.folder / "package")
    lost = office.history().inputs.data["A3"].record.outputs["responses to total"]
    (folder / "data" / "records" / lost.path).unlink()
    with open_package(folder) as package:
        (problem,) = package.verify().problems
    assert problem.affects == ("the draft of form F3",)


@pytest.mark.long
def test_a_package_with_many_item_scores_is_not_taken_for_one_that_would_exhaust_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(bounds, "ALLOWANCE", 0)  # As good as none, beside a large program's item scores.
    program = item_program(2, 3_000, truth="rasch", items=125)
    program.write(tmp_path)
    (office := Office(tmp_path, program.plan)).run()
    assert len(items_exported(office)) == 4


def test_why_and_lineage_show_a_links_model_constants_and_calibrations(office):
    office.run()
    history = office.history()
    (link,) = provenance(history, history.current("F2"))["forms"][0]["links"]
    shift = equichain.evaluate(office.path).links("F2")["B"].item()
    assert link["chosen"] == {"linking": "stocking-lord", "common_items": 5, "A": 1, "B": pytest.approx(shift)}
    calibrations = {each["calibration"]: each["items"] for each in link["calibrations"]}
    assert calibrations == {"A1 by rasch": 14, "A2 by rasch": 14}
    assert "A2 -> A1 (irt-true-score, rasch)" in office.command("lineage").output


def test_reproduce_notices_response_patterns_that_were_changed_with_their_digests(office, monkeypatch):
    office.run()
    honest = StoredAdministration.table

    def forged(self, name):
        table = honest(self, name)
        if (self.name, name) == ("A3", "responses to total"):
            table["i030"] = np.append(1 - table["i030"][0], table["i030"][1:])
        return table

    monkeypatch.setattr(StoredAdministration, "table", forged)
    assert [each.form for each in reproduce(office.history().store) if each.differences] == ["F3"]


def test_reproduce_notices_a_bank_parameter_that_was_changed_with_its_digest(tmp_path, monkeypatch):
    (office := Banked(tmp_path)).run()
    tables = office.history().inputs.tables.tables
    forged = replace(tables, bank=replace(tables.bank, items=moved(tables.bank.items, {"i031": 0.001})))
    monkeypatch.setattr(StoredTables, "load", lambda *_: forged)
    assert [each.form for each in reproduce(office.history().store) if each.differences] == ["E"]


def test_a_change_to_irt_is_not_blamed_on_the_data_and_why_and_export_tell_of_it(office):
    irt = office.plan["links"][0]
    office.plan["links"][0] = {"new": "A2", "reference": "A1", "anchor": "V2", "method": "tucker"}
    office.run()
    for name in ("F1", "F2"):
        office.publish(name, "checked", override=True)
    office.plan["links"][0] = irt
    reasons = " ".join(office.run().changed["F2"].reasons)
    assert "A2 is now read by its item scores" in reasons
    assert "The data of" not in reasons
    assert "Calibration of A1 by rasch: 14 items" in office.command("why", "F2", "--draft").output
    assert "score on each item" in office.command("export", "--out", office.folder / "package.zip").output


def test_help_does_not_load_numpy():
    script = "import sys; from equichain.cli.main import main; main(['--help'], standalone_mode=False); "
    subprocess.run([sys.executable, "-c", script + "assert 'numpy' not in sys.modules"], check=True)
