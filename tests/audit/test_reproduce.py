"""`reproduce` follows whatever has happened to a program, and notices a result that its inputs do not give."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from equichain.audit.export import export
from equichain.audit.package import open_package
from equichain.audit.reproduce import reproduce
from equichain.pipeline import result_steps
from equichain.program import fitting
from equichain.storage.history import History
from tests.support.chains import group, groups, link
from tests.support.damage import command, contents
from tests.support.story import CONVERSIONS, Folder, plan_with_files, shared_story

WITHOUT_PIPELINE = """
import sys
sys.modules.update(prefect=None, great_expectations=None)
from equichain.cli.main import main
main()
"""


def assert_reproduces(folder):
    export(folder.store, folder.path / "audit.zip", replace=True)
    with open_package(folder.path / "audit.zip") as package:
        assert package.verify().lines == []
        results = reproduce(package.store)
    assert [(each.form, each.differences) for each in results if each.differences or each.largest > 1e-9] == []
    return [(each.form, each.version) for each in results]


@pytest.fixture
def chain(tmp_path):
    """A <- B <- C, and D beside C. B and C are published."""
    shrunk = link("C", "B", "chained-linear", anchor="W", shrink="hierarchical")
    plan = plan_with_files("ABCD", [link("B", "A", "levine"), shrunk, link("D", "B")])
    folder = Folder(tmp_path / "program").write(plan, **groups("ABCD", n=150))
    folder.run()
    folder.publish("C")
    return folder, plan


def test_every_version_comes_from_the_package_alone_without_prefect(tmp_path_factory, tmp_path):
    export(shared_story(tmp_path_factory).store, tmp_path / "audit.zip")
    arguments = [sys.executable, "-c", WITHOUT_PIPELINE, "reproduce", "audit.zip", "--format", "json"]
    results = json.loads(subprocess.run(arguments, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert [(each["form"], each["version"]) for each in results] == CONVERSIONS
    assert all(each["reproduced"] and each["largest_difference"] < 1e-9 for each in results)
    assert list(contents(tmp_path)) == ["audit.zip"]


def test_one_form_can_be_reproduced_from_the_store_which_is_not_written_to(tmp_path_factory):
    story = shared_story(tmp_path_factory)
    before, store = contents(story.path), story.path / "store"
    result = command("reproduce", "--form", "C", "--store", store, "--format", "csv")
    assert result.exit_code == 0
    assert [line.split(",")[:4] for line in result.stdout.splitlines()[1:]] == [
        ["C", "1", "superseded", "True"],
        ["C", "2", "published", "True"],
    ]
    assert command("reproduce", "--form", "Z", "--store", store).exit_code == 2
    assert contents(story.path) == before


def test_a_wrong_link_shows_in_every_form_after_it(tmp_path, monkeypatch):
    real, plan = fitting.fit, plan_with_files("ABC", [link("B", "A"), link("C", "B")])

    def mistaken(plan, given, *rest, **named):
        return real(plan, given.model_copy(update={"weight": 0.9}) if given.new == ("B",) else given, *rest, **named)

    folder = Folder(tmp_path).write(plan, **groups("ABC"))
    with monkeypatch.context() as patched:
        patched.setattr(fitting, "fit", mistaken)
        folder.run()
    result = command("reproduce", "--store", tmp_path / "store")
    assert result.exit_code == 4
    assert "Form C, draft: equated differs" in result.stdout
    assert "2 of 3 conversions did not reproduce" in result.stderr


@pytest.mark.parametrize(
    ("column", "change", "agrees"),
    [("equated", 5e-7, True), ("se", 2e-6, False), ("se", np.nan, False), ("reported", 1e-9, False)],
)
def test_the_tolerance_is_as_stated(tmp_path, monkeypatch, column, change, agrees):
    real = result_steps.put_table

    def altered(store, columns):
        return real(store, {**columns, column: columns[column] + np.where(np.arange(41) == 3, change, 0)})

    monkeypatch.setattr(result_steps, "put_table", altered)
    folder = Folder(tmp_path).write(plan_with_files("A", []))
    folder.run()
    (result,) = reproduce(folder.store)
    assert [text.split()[0] for text in result.differences] == ([] if agrees else [column])


def test_a_score_that_could_round_either_way_is_flagged_when_it_is_first_computed(tmp_path):
    old = groups("A")["A"][["total"]].clip(upper=39)
    new = old.assign(total=old.total + (np.arange(400) < 40))
    plan = plan_with_files("AB", [link("B", "A", "mean", design="random-groups")])
    folder = Folder(tmp_path).write(plan, A=old, B=new)
    folder.run()
    table = History(folder.store).draft("B").table
    assert table["scaled"][20] == pytest.approx(199.5)
    assert "near a rounding boundary" in table["flag"][20]
    assert_reproduces(folder)


@pytest.mark.long
def test_forms_that_rest_on_kept_settings(chain):
    folder, plan = chain
    plan["links"][0]["method"] = "chained-equipercentile"
    plan["anchors"]["V"]["internal"] = False
    plan["scale"]["points"] = [[0, 120], [40, 280]]
    folder.write(plan).run()
    assert ("B", None) in assert_reproduces(folder)
    folder.keep()
    assert_reproduces(folder)
    folder.run()
    folder.publish("D")
    assert assert_reproduces(folder) == [("A", 1), ("B", 1), ("C", 1), ("D", 1)]


@pytest.mark.long
def test_a_form_that_was_linked_to_a_changed_file_whose_stored_data_were_kept(tmp_path):
    data, plan = groups("ABCD", n=150), plan_with_files("ABC", [link("B", "A"), link("C", "B")])
    folder = Folder(tmp_path).write(plan, **{name: data[name] for name in "ABC"})
    folder.run()
    folder.publish("C")
    folder.write(B=pd.concat([data["B"][20:], group(np.random.default_rng(2), 40)])).run()
    folder.keep()
    more = [link("D", "B", anchor="W"), link("D", "C", anchor="W")]
    folder.write(plan_with_files("ABCD", plan["links"] + more), D=data["D"]).run()
    shares = History(folder.store).draft("D").conversion.shares
    assert any(share.source.startswith("B (as stored") for share in shares)
    assert_reproduces(folder)
    folder.publish("D")
    assert ("D", 1) in assert_reproduces(folder)


@pytest.mark.long
def test_versions_from_three_readings_of_one_file(chain):
    folder, _ = chain
    for _ in range(2):
        folder.write(B=folder.read("B")[10:]).run()
        assert_reproduces(folder)
        folder.publish("B", supersede=True)
        assert_reproduces(folder)
    folder.publish("C", supersede=True)
    assert assert_reproduces(folder) == [("A", 1), ("B", 1), ("B", 2), ("B", 3), ("C", 1), ("C", 2), ("D", None)]


@pytest.mark.long
def test_a_form_that_is_given_again_under_a_new_cut(chain):
    folder, plan = chain
    plan["administrations"]["again"] = {"form": "B", "date": "2030-01-01", "file": "again.csv"}
    plan["scale"]["cuts"] = {"pass": [{"score": 200}, {"score": 220, "from": "2029-01-01"}]}
    folder.write(plan, again=folder.read("D")).run()
    assert_reproduces(folder)
    with open_package(folder.path / "audit.zip") as package:
        assert b"conversions/B-v1.csv,last run,again,pass,220.0," in package.bag.read("data/cuts.csv")
