"""The technical tables from the command line, as a workbook and in the report."""

import io
import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

import equichain
from equichain.report.page import report_html
from equichain.storage.stored_steps import StoredAdministration
from tests.support.arrivals import Desk
from tests.support.projects import drafted

FIRST, LATEST = "A_2025-01-10", "A_2025-02-10"


def table(desk, *arguments):
    done = desk.command(*arguments, "--format", "csv")
    assert done.exit_code == 0, done.output
    return pd.read_csv(io.StringIO(done.stdout)), " ".join(done.stderr.split())


def with_groups(desk):
    desk.plan["data"] = {"subgroups": {"group": ["R", "=1+1"]}}
    for name in (FIRST, LATEST):
        desk.write(name, desk.read(name).assign(group=["R", "=1+1"] * 150))
    return desk


def test_commands_give_what_python_does_before_any_run(tmp_path):
    desk = with_groups(Desk(tmp_path))
    desk.project()
    results = equichain.evaluate(desk.path)
    for name in ("items", "dif", "reliability"):
        rows = json.loads(desk.command(name, LATEST, "--format", "json").stdout)
        pd.testing.assert_frame_equal(pd.DataFrame(rows), getattr(results, name)(LATEST))
    assert list(results.items(LATEST)["key"]) == list(desk.windows.keys["A"]["key"])
    assert re.search(r"IT1000 +True +[A-D] ", desk.command("items", LATEST).stdout)
    mistyped = desk.command("items", "A_2025-02-1")
    assert mistyped.exit_code == 2 and f"Did you mean '{LATEST}'" in mistyped.stderr
    assert not desk.stored_files()


def test_stored_scores_stand_in_for_a_file_that_has_gone(tmp_path):
    desk = with_groups(Desk(tmp_path))
    desk.sign("A")
    before = {name: table(desk, name, LATEST)[0] for name in ("items", "dif", "reliability")}
    desk.file(LATEST).unlink()
    for _ in range(2):
        for name, expected in before.items():
            found, notes = table(desk, name, LATEST)
            pd.testing.assert_frame_equal(found, expected.filter(regex="^(?!share_|correlation_)"))
            assert "no statistics of options" in notes
        desk.run()


@pytest.mark.long
def test_a_held_administration_and_a_waiting_form_have_tables(tmp_path):
    desk = Desk(tmp_path)
    desk.sign("A")
    held, answers = "A_2025-03-10", desk.windows.answers("A", 300)
    answers[desk.items("A")] = answers[desk.items("A")[::-1]].to_numpy()
    desk.write(held, answers)
    desk.windows.add_form("C")
    waiting = desk.give("C", "2025-04-10").stem
    state = desk.run()
    assert held in state.held_administrations.reasons and "C" in state.waiting
    found, notes = table(desk, "reliability", held)
    assert found["raw_cut"].item() == 24 and "held" in notes
    found, notes = table(desk, "reliability", waiting)
    assert found["alpha"].item() > 0.7 and np.isnan(found["raw_cut"].item()) and "no raw cut" in notes
    for name in (held, waiting):
        np.testing.assert_allclose(table(desk, "items", name)[0]["mean"][:40], desk.right(name).mean())


def test_raw_cuts_are_the_published_tables_and_totals_need_a_reliability(tmp_path):
    office = drafted(tmp_path)
    refused = office.command("reliability", "A2")
    assert refused.exit_code == 2 and "--reliability 0.9" in refused.stderr
    for form in ("F1", "F2"):
        office.publish(form, "Reviewed")
    signed = office.history().published("F2").decisions[0].raw_cut
    frame = office.read("A2")
    office.write("A2", frame.assign(total=np.maximum(frame["total"] - 3, frame[["V1_2", "V2_3"]].max(axis=1))))
    office.run()
    assert office.history().draft("F2").decisions[0].raw_cut < signed
    found, notes = table(office, "reliability", "A2", "--reliability", 0.85)
    assert found["raw_cut"].item() == signed and "published table, version 1" in notes
    assert office.command("workbook", "A2", "--out", tmp_path / "t.xlsx", "--reliability", 0.85).exit_code == 0
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").sheetnames == ["Reliability", "Notes"]


def test_the_workbook_has_each_table_and_text_stays_text(tmp_path):
    desk, out = with_groups(Desk(tmp_path)), tmp_path / "technical.xlsx"
    assert desk.command("workbook", LATEST, "--out", out).exit_code == 0
    book = openpyxl.load_workbook(out)
    assert book.sheetnames == ["Items", "DIF", "Reliability", "Notes"]
    assert (book["DIF"]["C2"].value, book["DIF"]["C2"].data_type) == ("=1+1", "s")
    np.testing.assert_allclose(pd.read_excel(out, "Items", engine="openpyxl")["mean"][:40], desk.right(LATEST).mean())
    assert desk.command("workbook", LATEST, "--out", desk.file(FIRST)).exit_code == 2


@pytest.mark.long
def test_the_report_summarizes_the_latest_window_only_and_is_the_same_under_any_key(tmp_path, monkeypatch):
    def summary(desk):
        desk.run()
        return re.search(r'<div class="together technical">.*?<h3>Conversion table', report_html(desk.history()), re.S)[
            0
        ]

    desk = with_groups(Desk(tmp_path))
    frame = desk.read(LATEST)
    desk.write(LATEST, frame.assign(IT1041=frame["IT1041"].to_numpy()[::-1]))
    read, examinees = [], StoredAdministration.examinees
    monkeypatch.setattr(StoredAdministration, "examinees", property(lambda s: read.append(s.name) or examinees.fget(s)))
    shown, right = summary(desk), desk.right(LATEST)
    assert f"<strong>{40 / 39 * (1 - right.var().sum() / right.sum(axis=1).var()):.3f}</strong>" in shown
    assert LATEST in shown and "IT1041" in shown and "group: =1+1 against R" in shown
    assert f"{table(desk, 'reliability', LATEST)[0]['accuracy'].item():.3f}" in shown
    read.clear()
    report_html(desk.history())
    assert not read

    turned = dict(zip("ABCD", "BCDA", strict=True))
    for path in (desk.file(FIRST), desk.file(LATEST), desk.key("A"), desk.key("B")):
        pd.read_csv(path).replace(turned).to_csv(path, index=False)
    desk.run()
    read.clear()
    assert summary(desk) == shown and read == [LATEST]


@pytest.mark.parametrize("name", ["items", "dif", "reliability"])
def test_a_refused_file_gives_its_faults(tmp_path, name):
    desk = Desk(tmp_path)
    desk.write(LATEST, desk.read(LATEST).drop(columns="IT1003"))
    done = desk.command(name, LATEST)
    assert done.exit_code == 2 and "IT1003" in done.stderr
