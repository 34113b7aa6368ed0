"""Reported scores are regenerated, and followed from one version to the next."""

import hashlib
import io
import json
import shutil
import zipfile

import pandas as pd
import pytest
from click.testing import CliRunner

from equichain.cli.main import main
from equichain.publishing import score_log
from tests.support.arrivals import Desk

LATE = "A_2025-03-10"


@pytest.fixture
def desk(tmp_path):
    """Form A is published, and a window has come since. It has repeaters, and one sitting was voided."""
    desk = Desk(tmp_path)
    (tmp_path / "voided.csv").write_text("id\nC0000601\n", encoding="utf-8")
    voided = {"reason": "voided", "ids": "voided.csv", "scored": False}
    desk.plan["data"] = {"exclude": [{"reason": "repeaters", "column": "attempt", "above": 1}, voided]}
    desk.sign("A")
    desk.give("A", "2025-03-10")
    desk.run()
    return desk


def rekey(desk):
    """Credit a second answer to an item that B does not share. Returns the item, and who gains a point."""
    item, key = desk.windows.keys["A"].loc[0, ["item", "key"]]
    other = "A" if key != "A" else "B"
    desk.plan["forms"] = {"A": {"rekey": {item: [key, other]}}}
    desk.run()
    return item, desk.read(LATE)[item] == other


def regenerate(desk, *options):
    arguments = ["regenerate", desk.file(LATE), "--store", desk.folder / "store", *options]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_scores_are_regenerated_from_the_file_and_the_store_alone(desk):
    desk.plan["scale"]["cuts"] = {"pass": 360}
    first = desk.command("score", desk.file(LATE), "--format", "csv").stdout_bytes
    logged = desk.history().entry
    assert logged.details["output"]["sha256"] == hashlib.sha256(first).hexdigest()
    rekey(desk)
    desk.sign("A", supersede=True)
    assert desk.score(LATE, "--version", 1).stdout_bytes == first != desk.score(LATE).stdout_bytes
    assert desk.command("score", desk.file(LATE), "--out", desk.folder / "s.xlsx").exit_code == 0
    package = desk.folder / "audit.zip"
    assert desk.command("export", "--out", package).exit_code == desk.command("verify").exit_code == 0
    assert CliRunner().invoke(main, ["verify", str(package)]).exit_code == 0
    secret = desk.history().store.json(logged.details["reading"])["outputs"].values()
    assert not any(ref.name in name for ref in secret for name in zipfile.ZipFile(package).namelist())
    assert not any(b"C00006" in content for content in desk.stored_files().values())
    shutil.rmtree(desk.folder / "keys")
    for name in ("equating.toml", "voided.csv"):
        (desk.folder / name).unlink()
    result = regenerate(desk, "--id", "C0000601")
    assert (result.exit_code, result.stdout.count("matches"), result.stdout.count("voided")) == (0, 4, 4)
    assert regenerate(desk, "--entry", logged.number, "--out", desk.folder / "again.csv").exit_code == 0
    assert (desk.folder / "again.csv").read_bytes() == first
    assert regenerate(desk, "--id", "nobody").exit_code == 2


def test_an_output_that_differs_and_a_file_that_was_never_scored(desk, monkeypatch):
    assert regenerate(desk).exit_code == 2
    desk.score(LATE)
    read = score_log.read_totals
    monkeypatch.setattr(score_log, "read_totals", lambda *given: (*read(*given)[:2], read(*given)[2][::-1]))
    assert regenerate(desk).exit_code == 4


def test_diff_and_rescore_follow_each_examinee_through_a_rekey(desk):
    before = desk.right(LATE).sum(axis=1)
    item, gains = rekey(desk)
    gains &= desk.read(LATE).id != "C0000601"
    now_pass = gains & (before == 23)  # 24 points report 340
    (changes,) = json.loads(desk.command("diff", "A", "--format", "json").stdout)
    rescored, outcome = changes["rescored"][-1], changes["outcomes"][-1]
    assert changes["items"] == {"rekeyed": [item], "dropped": [], "added": []}
    assert list(rescored.values()) == [LATE, 299, gains.sum(), gains.sum()]
    assert (outcome["now_pass"], outcome["now_fail"], outcome["examinees"]) == (now_pass.sum(), 0, 299)
    assert outcome["pass_after"] - outcome["passed_before"] == now_pass.sum() > 0
    drafted = desk.command("rescore", desk.file(LATE), "--to", "draft", "--format", "csv").stdout
    listed = pd.read_csv(io.StringIO(drafted))
    assert listed.id.tolist() == desk.read(LATE).id[gains].tolist()
    assert (listed["cut pass before"] != listed["cut pass after"]).tolist() == now_pass[gains].tolist()
    desk.sign("A", supersede=True)
    assert desk.command("rescore", desk.file(LATE), "--from", 1, "--to", 2, "--format", "csv").stdout == drafted


def test_a_dropped_item_is_named_and_the_first_version_still_scores(desk):
    desk.give("B", "2025-04-10")
    desk.sign("B")
    first, item = desk.score("B_2025-04-10").stdout, desk.items("B")[20]
    desk.windows.add_form("C", "B")
    desk.give("C", "2025-05-10")
    desk.plan["forms"] = {"B": {"dropped": [item]}}
    desk.sign("B", supersede=True)
    shown = desk.command("diff", "B").stdout
    assert (f"Dropped: {item}." in shown, "no such file" in shown) == (True, False)
    assert desk.score("B_2025-04-10", "--version", 1).stdout == first
