"""A publication freezes how its form is scored, and the key stays in the store."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.support.projects import Office

OPTIONS = np.array(["maple", "birch", "cedar", "alder"])
SAT = f"id,Q0,Q1,Q2,Q3,Q4,Q5,Q6,Q7\n1{',maple' * 8}\n2,birch,{',maple' * 6}\n"


@pytest.fixture
def office(tmp_path):
    """A published base form of eight items, each keyed `maple`."""
    (tmp_path / "data").mkdir()
    plan = {"base": "A", "forms": {"A": {"max": 8, "items": "data/key.csv"}}}
    plan["data"] = {"layout": "responses", "blank": "zero"}
    plan["administrations"] = {"A1": {"form": "A", "date": "2026-01-01", "file": "data/A1.csv"}}
    office, random, items = Office(tmp_path, plan), np.random.default_rng(1), [f"Q{number}" for number in range(8)]
    knows = random.random((200, 8)) < random.beta(4, 2, (200, 1))
    office.write("key", pd.DataFrame({"item": items, "key": "maple"}))
    office.write("A1", pd.DataFrame(OPTIONS[np.where(knows, 0, random.integers(1, 4, (200, 8)))], columns=items))
    (tmp_path / "sat.csv").write_text(SAT)
    office.run()
    office.publish("A")
    return office


def score(office, *options):
    result = office.command("score", office.folder / "sat.csv", "--form", "A", "--format", "csv", *options)
    return pd.read_csv(io.StringIO(result.stdout)).raw.tolist() if result.exit_code == 0 else result.exit_code


def rekey_in_the_plan(office):
    office.plan["forms"]["A"]["rekey"] = {"Q0": "birch"}


def rekey_in_the_file(office):
    office.write("key", office.read("key").assign(key=["birch"] + ["maple"] * 7))


@pytest.mark.parametrize("rekey", [rekey_in_the_plan, rekey_in_the_file])
def test_a_rekey_holds_the_form_and_each_version_scores_by_its_own_key(office, rekey):
    rekey(office)
    assert (score(office), score(office, "--version", 1)) == (3, [8, 6])
    assert office.run().holds == {"A": ["The key, or the set of scored items, changed."]}
    office.publish("A", "A wrong key", supersede=True)
    assert (score(office), score(office, "--version", 1)) == ([7, 7], [8, 6])


def test_a_version_keeps_its_rule_for_blanks_and_needs_no_key_file(office):
    office.file("key").unlink()
    assert score(office) == [8, 6]
    office.write("key", pd.DataFrame({"item": [f"Q{number}" for number in range(8)], "key": "MAPLE"}))
    assert not office.run().holds
    office.plan["data"]["blank"] = "exclude"
    assert list(office.run().holds) == ["A"]
    assert score(office, "--version", 1) == [8, 6]


def test_no_key_reaches_a_package_a_report_or_the_log(office):
    rekey_in_the_plan(office)
    office.run()
    office.publish("A", "A wrong key", supersede=True)
    assert office.command("export", "--out", office.folder / "audit.zip").exit_code == 0
    assert office.command("reproduce", office.folder / "audit.zip").exit_code == 0
    assert office.command("report").exit_code == 0
    with zipfile.ZipFile(office.folder / "audit.zip") as package:
        files = {name: package.read(name) for name in package.namelist()}
    tables = [pd.read_parquet(io.BytesIO(content)).to_csv() for name, content in files.items() if "parquet" in name]
    shown = [office.command(*each, "--format", "json").stdout for each in (["log"], ["why", "A"], ["diff", "A"])]
    shown += [(office.folder / "report.html").read_text(), *tables, *(str(content) for content in files.values())]
    assert not [word for word in OPTIONS if word in "".join(shown).lower()]
