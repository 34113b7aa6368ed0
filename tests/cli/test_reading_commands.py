"""status, table and why."""

import hashlib
import io
import json
import shutil
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from equichain.cli.main import main
from equichain.pipeline.digests import source_digest
from tests.support.projects import drafted


@pytest.fixture
def office(tmp_path):
    return drafted(tmp_path)


def test_table_is_at_full_precision_in_every_format_and_says_it_is_a_draft(office):
    expected = office.table("F3")
    as_csv = pd.read_csv(io.StringIO(office.command("table", "F3", "--format", "csv").stdout))
    as_json = pd.DataFrame(json.loads(office.command("table", "F3", "--format", "json").stdout))
    office.command("table", "F3", "--out", office.folder / "F3.xlsx")
    assert list(as_csv) == list(as_json) == [*expected, "state", "version"]
    assert as_json.se.tolist() == expected.se.tolist()
    assert as_csv.se.tolist() == pytest.approx(expected.se.tolist(), rel=1e-14)
    assert set(as_csv.state) == {"draft"}
    assert openpyxl.load_workbook(office.folder / "F3.xlsx").active["B2"].value == pytest.approx(expected.equated[0])
    text = office.command("table", "F3")
    assert (text.exit_code, "not signed" in text.stdout, "sampling errors only" in text.stdout) == (0, True, True)


def test_an_outdated_draft_is_printed_with_status_3(office):
    office.add_late_records("A3")
    result = office.command("table", "F3", "--format", "json")
    assert (result.exit_code, json.loads(result.stdout)[0]["state"]) == (3, "outdated")
    assert office.command("table", "F2").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["f3"], "Did you mean 'F3'?"),
        (["F4"], "waiting for A4 (data/A4.csv"),
        (["F3", "--version", 1], "not published"),
        (["F2", "--version", 0], "no version 0"),
        (["F2", "--draft", "--version", 1], "not both"),
        (["F2", "--out", "/no/such/folder/table.csv"], "--out"),
    ],
)
def test_table_refuses_clearly(office, arguments, words):
    office.publish("F2")
    office.add_form(arrived=False)
    result = office.command("table", *arguments)
    assert (result.exit_code, words in result.stderr) == (2, True), result.output


def test_a_publication_needs_only_its_store_which_can_move(office, tmp_path):
    office.publish("F3")
    before = office.command("table", "F3", "--format", "csv").stdout
    shutil.move(office.folder / "store", tmp_path / "archive")
    shutil.rmtree(office.folder)
    moved = ["--store", str(tmp_path / "archive"), "--plan", str(office.path)]
    assert CliRunner().invoke(main, ["table", "F3", "--format", "csv", *moved]).stdout == before
    assert "data/A1.csv" in CliRunner().invoke(main, ["why", "F3", *moved]).stdout


def test_a_damaged_publication_is_never_printed(office):
    office.publish("F3")
    path = office.folder / "store" / office.history().published("F3").errors.record.outputs["table"].path
    path.write_bytes(path.read_bytes()[:-1])
    result = office.command("table", "F3")
    assert (result.exit_code, result.stdout, "is damaged" in result.stderr) == (4, "", True)


def test_why_leads_to_every_file_and_shares_out_the_variance(office):
    office.plan["links"][1]["shrink"] = "pointwise"
    office.plan["administrations"]["A3"]["exclude"] = [{"reason": "walked out", "column": "total", "below": 12}]
    office.run()
    text = " ".join(office.command("why", "F3").stdout.split())
    found = json.loads(office.command("why", "F3", "--format", "json").stdout)
    table = office.command("why", "F3", "--format", "csv").stdout
    for name in ("A1", "A2", "A3"):
        digest = hashlib.sha256(office.file(name).read_bytes()).hexdigest()
        assert digest in text
        assert digest in table
    assert f"{(office.read('A3').total < 12).sum()} walked out" in text
    assert all(words in text for words in ("1 prior: A2 -> A1", "method = tucker", "numpy", "sampling errors only"))
    assert sum(share["share"] for share in found["shares"]) == pytest.approx(1)
    assert 0 < found["forms"][0]["links"][0]["own_weight"] <= 1


def test_status_names_states_reasons_and_overdue_files_and_changes_nothing(office):
    office.publish("F2")
    office.add_form(arrived=False)
    office.plan["links"][1]["method"] = "levine"
    before = office.stored_files()
    found = json.loads(office.command("status", "--format", "json").stdout)
    assert [form["state"] for form in found["forms"]] == ["published", "published", "outdated", "waiting"]
    assert {"stage": "ingest", "subject": "A3", "reasons": ["option"]} in found["steps"]
    assert f"{found['days_overdue']['A4']:,} days overdue" in office.command("status").stdout
    assert len(office.command("status", "--format", "csv").stdout.splitlines()) == 5
    assert office.stored_files() == before


def test_names_stay_text(office):
    office.plan["name"] = "[bold]{program}[/bold]"
    office.plan["forms"]["=F3()"] = office.plan["forms"].pop("F3")
    office.plan["administrations"]["A3"]["form"] = "=F3()"
    assert "[bold]{program}[/bold]" in office.command("status").stdout
    assert "\n'=F3()," in office.command("status", "--format", "csv").stdout


def test_light_commands_load_nothing_heavy(office):
    office.command("run")  # This writes the report, which a later run finds up to date.
    script = f"""
import sys
from equichain.cli.main import main
from equichain.pipeline import digests
digests.source_digest = lambda: {source_digest()!r}
def loaded(*arguments):
    assert not main([*arguments, "--plan", {str(office.path)!r}], standalone_mode=False)
    return [name for name in ("prefect", "great_expectations", "pandas", "scipy", "pyarrow") if name in sys.modules]
print([loaded("run"), loaded("status"), loaded("table", "F3"), loaded("why", "F3")], file=sys.stderr)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.startswith("Nothing to do")
    assert result.stderr.strip() == str([[], [], ["pyarrow"], ["pyarrow"]])
