"""A publication freezes how its form is scored, and the key stays in the store."""

import io
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

from equichain.errors import DataError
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


def rekey_in_another_file(office):
    office.write("key2", office.read("key").assign(key=["birch"] + ["maple"] * 7))
    office.plan["forms"]["A"]["items"] = "data/key2.csv"


def other_rule_for_blanks(office):
    office.plan["data"]["blank"] = "exclude"


@pytest.mark.parametrize("edit", [rekey_in_the_plan, rekey_in_the_file, rekey_in_another_file, other_rule_for_blanks])
def test_other_scoring_is_refused_once_the_answers_are_gone(office, edit):
    office.file("A1").unlink()
    office.run()
    edit(office)
    with pytest.raises(DataError, match="cannot be applied"):
        office.run()


def test_a_key_may_move_after_the_answers_are_gone(office):
    office.file("A1").unlink()
    office.file("key").rename(office.file("key2"))
    office.plan["forms"]["A"]["items"] = "data/key2.csv"
    assert office.run().of("A") == "published"


@pytest.fixture
def unfrozen(office, monkeypatch):
    """As 0.1.0 published it, with no key."""
    shutil.rmtree(office.folder / "store")
    with monkeypatch.context() as patch:
        patch.setattr("equichain.flows.order._scoring", lambda *_: {})
        office.run()
        office.publish("A")
    assert not office.run().holds
    return office


@pytest.mark.parametrize(("rekey", "scores"), [(rekey_in_the_plan, [8, 6]), (rekey_in_another_file, 3)])
def test_a_version_that_froze_no_key_is_never_scored_by_another(unfrozen, rekey, scores):
    rekey(unfrozen)
    assert score(unfrozen) == scores
    assert list(unfrozen.run().holds) == ["A"]
    assert unfrozen.command("keep", "A", "--by", "psychometrician", "--reason", "The key was right").exit_code == 0
    assert not unfrozen.run().holds
    assert score(unfrozen) == scores


def test_such_a_version_takes_its_key_saved_again(unfrozen):
    unfrozen.write("key", unfrozen.read("key"), lineterminator="\r\n")
    assert not unfrozen.run().holds
    assert score(unfrozen) == [8, 6]


def test_a_rekey_cannot_be_found_by_trying_answers_against_digests(office, tmp_path_factory):
    """Another store of the same files and plan shares no digest that the rekey went into."""
    rekey_in_the_plan(office)
    other = office.copy(tmp_path_factory.mktemp("guess") / "program")
    states = office.run(), other.run()
    assert len({state.setup[-1].rekeys for state in states}) == 2
    for step in (lambda now: now.data["A1"], lambda now: now.scoring["A"]):
        assert len({step(state.status.now).record.ingredients["option"] for state in states}) == 2
