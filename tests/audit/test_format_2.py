"""Every version must open, verify, print, reproduce and carry on from stores of format 2.

A failure here means that users' stores would break. Change the code, never the fixture.
"""

import io
import json
import re
import zipfile

import pandas as pd
import pytest

from equichain.audit.package import open_package
from equichain.audit.reproduce import reproduce
from equichain.storage.codec import get_result
from tests.support.damage import command, reported_problems
from tests.support.stored_formats import FORMAT_1, FORMAT_2, REQUIRED, STORIES, contract
from tests.support.story import Folder


def opened(story, folder, monkeypatch):
    with zipfile.ZipFile(FORMAT_2 / f"{story}.zip") as zipped:
        zipped.extractall(folder)
    monkeypatch.chdir(folder)
    return Folder(folder)


def signed_tables(story):
    """Each publication's table as the package printed it, by form and version."""
    with zipfile.ZipFile(FORMAT_2 / f"{story}-audit.zip") as zipped:
        found = (re.fullmatch(r".*/conversions/(\w+)-v(\d+)\.csv", name) for name in zipped.namelist())
        return {(each[1], each[2]): pd.read_csv(zipped.open(each[0])) for each in found if each}


@pytest.mark.parametrize("fixture", [FORMAT_1, FORMAT_2], ids=lambda path: path.name)
def test_names_and_defaults_that_stores_rely_on_still_hold(fixture):
    was, now = json.loads((fixture / "contract.json").read_text()), contract()
    for kind, members in was.items():
        assert kind in now, f"{kind} is in users' stores, so it cannot be renamed or removed."
        for name, default in members.items():
            assert name in now[kind], f"{kind}.{name} is in users' stores, so it cannot be renamed or removed."
            assert default in (REQUIRED, now[kind][name]), f"Old stores assume that {kind}.{name} is {default!r}."
        added = [name for name, default in now[kind].items() if default == REQUIRED and name not in members]
        assert not added, f"Old stores lack {kind}.{added[0]}, so it needs a default."


@pytest.mark.parametrize("story", STORIES)
def test_it_verifies_and_prints_what_was_signed(story, tmp_path, monkeypatch):
    store = opened(story, tmp_path, monkeypatch).store
    assert reported_problems() == reported_problems(FORMAT_2 / f"{story}-audit.zip") == {}
    results = [ref for ref, _ in store.walk(store.pointer("head.json")) if ref.is_json]
    assert "LinkFit" in {
        type(get_result(store, ref)).__name__ for ref in results if store.json(ref)["kind"] == "result"
    }
    tables = signed_tables(story)
    assert len(tables) == {"totals": 6, "bank": 2, "survey": 4}[story]
    for (form, number), signed in tables.items():
        table = pd.read_csv(io.StringIO(command("table", form, "--version", number, "--format", "csv").stdout))
        pd.testing.assert_frame_equal(table[list(signed)], signed, check_exact=True)


@pytest.mark.parametrize("story", STORIES)
def test_every_version_still_reproduces(story):
    with open_package(FORMAT_2 / f"{story}-audit.zip") as package:
        results = reproduce(package.store)
    assert {(each.form, str(each.version)) for each in results} >= signed_tables(story).keys()
    assert [each.differences for each in results] == [[]] * len(results)


@pytest.mark.long
@pytest.mark.parametrize("story", STORIES)
def test_a_run_holds_no_publication(story, tmp_path, monkeypatch):
    assert opened(story, tmp_path, monkeypatch).run().status.still_valid.keys() == {
        form for form, _ in signed_tables(story)
    }


def test_released_scores_can_be_made_again(tmp_path, monkeypatch):
    opened("bank", tmp_path, monkeypatch)
    for name in ("E_2026-01-10.csv", "F_2026-02-14.csv"):
        assert command("regenerate", f"exports/{name}", "--out", f"again {name}").exit_code == 0
        assert (tmp_path / f"again {name}").read_bytes() == (tmp_path / f"scores {name}").read_bytes()
