"""Every version must open, verify, print and chain through a store of format 1.

A failure here means that users' stores would break. Change the code, never the fixture.
"""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from equichain.audit.package import open_package
from equichain.audit.reproduce import reproduce
from equichain.storage.codec import get_result
from equichain.storage.history import History
from tests.support.chains import one_link
from tests.support.damage import command, reported_problems
from tests.support.stored_formats import FORMAT_1
from tests.support.story import CONVERSIONS, Folder

PUBLISHED = [(form, number) for form, number in CONVERSIONS if number]


@pytest.fixture
def old(tmp_path, monkeypatch):
    with zipfile.ZipFile(FORMAT_1 / "program.zip") as zipped:
        zipped.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    return Folder(tmp_path)


def as_signed(form, number):
    with zipfile.ZipFile(FORMAT_1 / "audit.zip") as zipped:
        return pd.read_csv(zipped.open(f"audit/data/conversions/{form}-v{number}.csv"))


def assert_prints_as_signed():
    for form, number in PUBLISHED:
        text, signed = command("table", form, "--version", number, "--format", "csv").stdout, as_signed(form, number)
        table = pd.read_csv(io.StringIO(text))
        pd.testing.assert_frame_equal(table[list(signed)], signed, check_exact=True)


def test_the_store_and_its_package_verify(old):
    with open_package(FORMAT_1 / "audit.zip") as package:
        head = package.bag.info()["Equichain-Log-Head"]
    assert reported_problems("--head", head) == reported_problems(FORMAT_1 / "audit.zip", "--head", head) == {}


def test_every_result_and_plan_in_it_can_be_read(old):
    store = old.store
    history, kinds = (
        History(store),
        {ref: store.json(ref)["kind"] for ref, _ in store.walk(store.pointer("head.json")) if ref.is_json},
    )
    results = [get_result(store, ref) for ref, kind in kinds.items() if kind == "result"]
    assert {type(each).__name__ for each in results} >= {
        "LinkFit",
        "Estimate",
        "Drift",
        "Comparison",
        "FormChecks",
        "Tables",
    }
    assert {history.inputs_of(ref).plan.base for ref, kind in kinds.items() if kind == "setup"} == {"A"}


def test_it_prints_what_was_signed(old):
    assert_prints_as_signed()
    versions, scoring = ["diff", "C", "--from", "1", "--to", "2"], ["score", "E.csv", "--form", "E"]
    for arguments in (["why", "E"], ["log"], versions, scoring, ["lineage"]):
        assert command(*arguments).exit_code == 0, arguments
    assert command("export", "--out", "again.zip").exit_code == command("verify", "again.zip").exit_code == 0


def test_every_version_still_reproduces():
    with open_package(FORMAT_1 / "audit.zip") as package:
        results = reproduce(package.store)
    assert [(each.form, each.version) for each in results] == CONVERSIONS
    assert [each.differences for each in results] == [[]] * len(CONVERSIONS)


@pytest.mark.parametrize("files_gone", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_new_form_chains_through_it(old, files_gone):
    reference = old.read("E")
    old.add_form("H", "E")
    for name in "ABCD" * files_gone:
        (old.path / f"{name}.csv").unlink()
    assert old.run().status.still_valid.keys() == set("ABCDE")
    old.publish("H")
    table, signed = History(old.store).published("H").table, as_signed("E", 1)
    link = one_link(old.read("H"), reference, method="tucker").table("B")
    inside = link.equated.between(0, 40).to_numpy()
    assert inside.sum() > 30
    np.testing.assert_allclose(table["equated"][inside], np.interp(link.equated, signed.raw, signed.equated)[inside])
    # As if independent, the variance is the reference's plus the new link's, both taken at the linked score.
    slope, middle = np.gradient(signed.equated), round(link.equated[20])
    independent = np.hypot(
        np.interp(link.equated[20], signed.raw, signed.se_independent), slope[middle] * link.se_delta[20]
    )
    assert table["se_independent"][20] == pytest.approx(independent, rel=0.02)
    assert table["se_delta"][20] != pytest.approx(table["se_independent"][20], rel=0.02)
    assert reported_problems() == {}
    assert_prints_as_signed()
