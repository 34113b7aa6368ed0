"""Publishing a pre-equated form: what holds it, and what the audit trail says."""

import os
import zipfile

import pandas as pd
import pytest

from equichain.errors import DataError
from equichain.publishing.releasing import release_scores
from equichain.simulation.item_programs import item_program
from tests.support.projects import Office

pytestmark = pytest.mark.long
PROGRAM = item_program(2, 200, items=20, anchor_items=6)


def save_bank(office, change=lambda bank: bank, **options):
    items = PROGRAM.items
    bank = pd.DataFrame({"item": [*items.names, "spare"], "a": [*items.slopes, 1], "b": [*items.difficulties, 0]})
    change(bank).to_csv(office.folder / "bank.csv", index=False, **options)


@pytest.fixture
def office(tmp_path):
    """Form F2 is published, in a plan with no administration."""
    forms = PROGRAM.plan["forms"]
    plan = {"base": "F1", "bank": {"file": "bank.csv", "D": 1}, "scale": {"points": [[0, 0], [20, 100]]}}
    plan["scale"]["cuts"] = {"pass": 60}
    office = Office(tmp_path, plan | {"forms": {"F1": forms["F1"], "F2": forms["F2"] | {"pre_equated": True}}})
    save_bank(office)
    office.run()
    office.publish("F2")
    return office


def output(office, *arguments):
    result = office.command(*arguments)
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split())


def test_only_its_own_parameters_hold_it(office):
    def resaved(bank):
        more = pd.DataFrame({"item": ["pretest 1", "spare"], "a": [-0.2, 1], "b": [1, None]})
        return pd.concat([bank, more])[::-1].assign(item=lambda rows: rows.item.str.upper(), topic="x")

    save_bank(office, resaved, sep=";", decimal=",", float_format="%.12g")
    assert not office.run().holds
    save_bank(office, lambda bank: bank.assign(b=bank.b + 0.01 * (bank.item == "i001")))
    assert not office.state().recorded, "A watcher would not start a run."
    assert "The bank changed" in office.run().holds["F2"][0]
    assert "The bank changed" in " ".join(office.command("diff", "F2").output.split())
    save_bank(office)
    assert not office.run().holds
    office.plan["bank"]["D"] = 1.7
    assert list(office.run().holds) == ["F2"]


def test_a_deleted_bank_stops_a_run_and_holds_nothing(office):
    (office.folder / "bank.csv").unlink()
    with pytest.raises(DataError, match=r"bank\.csv"):
        office.run()
    assert not office.state().holds


def test_it_scores_examinees_and_stays_valid_when_they_join_the_plan(office):
    answers, out = PROGRAM.data["A2"], office.folder / "scores.csv"
    answers.to_csv(office.folder / "today.csv", index=False)
    output(office, "score", office.folder / "today.csv", "--form", "F2", "--out", out)
    assert pd.read_csv(out).reported.tolist() == office.table("F2").reported[answers.sum(axis=1)].tolist()
    office.plan["administrations"] = {"A2": PROGRAM.plan["administrations"]["A2"] | {"file": "today.csv"}}
    assert not office.run().holds


def test_a_file_that_arrives_makes_no_link_and_is_scored(office):
    office.plan |= {"arrivals": {"files": "exports/{form}_{date}.csv"}, "operations": {"scores": "scores"}}
    (office.folder / "exports").mkdir()
    for name, answers in (("F1_2026-01-10", PROGRAM.data["A1"]), ("F2_2026-06-10", PROGRAM.data["A2"])):
        answers.to_csv(file := office.folder / "exports" / f"{name}.csv", index=False)
        os.utime(file, (0, 0))
    office.plan["operations"]["settle_seconds"] = 0
    state = office.run()
    assert not state.holds and not state.plan.links
    assert release_scores(office.state()).scored == {"F2_2026-06-10": 200}


def test_the_report(office):
    output(office, "report", "--out", office.folder / "report.html")
    page = (office.folder / "report.html").read_text(encoding="utf-8")
    assert "pre-equated from the bank" in page and "given table" not in page


def test_the_audit_trail(office):
    for command in (["status"], ["why", "F2"], ["lineage"]):
        assert "pre-equated from the bank" in output(office, *command)
    output(office, "verify")
    output(office, "export", "--out", package := office.folder / "audit.zip")
    (office.folder / "bank.csv").unlink()
    assert "Reproduced 2 conversions" in output(office, "reproduce", package)
    with zipfile.ZipFile(package) as archive:
        assert not any(b"spare" in archive.read(name) for name in archive.namelist())
        exported = pd.read_csv(archive.open(next(name for name in archive.namelist() if name.endswith("bank.csv"))))
    assert exported.b1[exported.form == "F1"].tolist() == pytest.approx(PROGRAM.items.difficulties[:20])
