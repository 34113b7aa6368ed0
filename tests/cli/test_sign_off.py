"""publish, diff, keep, score and log, as a person uses them."""

import datetime
import io
import json

import pandas as pd
import pytest

from tests.support.projects import drafted


@pytest.fixture
def office(tmp_path):
    office = drafted(tmp_path)
    assert office.command("publish", "F2", "--by", "psychometrician").exit_code == 0
    return office


def examinees(office, text="id,total,name\n007,40,Marker Name\n=1+1,3,Marker Name\nMARKER9,24,Marker Name\n"):
    (office.folder / "sat.csv").write_text(text)
    return office.folder / "sat.csv"


def scored(office, *options):
    result = office.command("score", office.folder / "sat.csv", "--form", "F2", "--format", "csv", *options)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout), dtype={"id": str})


@pytest.mark.long
def test_a_rescored_file_from_hold_to_new_version(office):
    first = office.command("table", "F2", "--format", "csv").stdout
    office.add_late_records("A2")
    office.run()
    held = office.command("run")
    assert (held.exit_code, "Held: F2. The data of A2 changed." in held.stdout) == (3, True)
    table = office.command("table", "F2", "--format", "csv")
    assert (table.exit_code, table.stdout, "is held" in table.stderr) == (0, first, True)
    assert office.command("table", "F2", "--draft").exit_code == office.command("table", "F3").exit_code == 3
    assert "400 examinees before, 440 after" in office.command("diff").stdout
    moves = json.loads(office.command("diff", "F2", "--format", "json").stdout)[0]["moves"]
    assert len(office.command("diff", "F2", "--format", "csv").stdout.splitlines()) == 1 + len(moves)

    signing = ["publish", "F2", "--by", "director"]
    assert [office.command(*signing).exit_code, office.command(*signing, "--supersede").exit_code] == [3, 2]
    assert "superseding version 1" in office.command(*signing, "--supersede", "--reason", "late records").stdout
    assert office.command("table", "F2", "--version", 1, "--format", "csv").stdout == first.replace(
        "published", "superseded"
    )
    assert "from version 1 to version 2" in office.command("diff", "F2").stdout
    assert "No published form's past has changed" in office.command("diff").stdout
    entries = json.loads(office.command("log", "--format", "json").stdout)
    assert [entry["action"] for entry in entries] == ["run", "publish", "run", "publish"]
    text = " ".join(office.command("log").stdout.split())
    assert "by director: F2 version 2. Reason: late records" in text
    assert text.endswith(entries[-1]["sha256"])


def test_keep_and_withdraw_are_logged(office):
    office.plan["links"][0]["method"] = "levine"
    office.run()
    assert "Kept form F2" in office.command("keep", "--by", "director", "--reason", "a typing slip").stdout
    assert office.command("keep", "--withdraw", "--by", "director", "--reason", "it was meant").exit_code == 0
    text = " ".join(office.command("log").stdout.split())
    assert "keep by director: F2, setting this aside: Link A2 -> A1 changed: method from tucker to levine." in text
    assert "withdraw by director" in text


def test_score_applies_the_published_table_and_records_the_version_but_no_examinee(office):
    examinees(office)
    result, table = scored(office), office.table("F2")
    assert result.id.tolist() == ["007", "'=1+1", "MARKER9"]
    assert result.reported.tolist() == table.reported[[40, 3, 24]].tolist()
    assert result["cut pass"].tolist() == ["pass" if score >= 210 else "fail" for score in result.reported]
    assert set(result.version) == {1}
    assert "3 examinees by F2 version 1" in office.command("log").stdout
    assert b"marker" not in b"".join(office.stored_files().values()).lower()
    assert office.state().recorded


def test_score_uses_the_cut_of_the_day_and_will_not_guess_it(office):
    file = examinees(office)
    office.plan["scale"]["cuts"]["pass"] = [{"score": 110}, {"score": 290, "from": datetime.date(2010, 1, 1)}]
    assert "--date" in office.command("score", file, "--form", "F2").stderr
    assert scored(office, "--administration", "A2")["cut pass"][2] == "pass"
    assert scored(office, "--date", "2010-01-01")["cut pass"][2] == "fail"


def test_score_refuses_drafts_bad_rows_the_wrong_form_and_a_held_form(office):
    def refusal(*arguments):
        result = office.command("score", *arguments)
        assert result.stdout == ""
        return result.exit_code, result.stderr

    for expected, arguments in {
        "not published": [examinees(office, "id,total\n1,41\n"), "--form", "F3"],
        "row 2": [office.folder / "sat.csv", "--form", "F2"],
        "took form F1": [office.file("A1"), "--form", "F2"],
        "write over": [office.file("A2"), "--form", "F2", "--out", office.file("A2")],
    }.items():
        status, message = refusal(*arguments)
        assert (status, expected in message) == (2, True), message
    office.plan["links"][0]["method"] = "levine"
    assert refusal(examinees(office), "--form", "F2")[0] == 3
    assert len(scored(office, "--version", 1)) == 3
