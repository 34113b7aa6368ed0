"""The store keeps every examinee, and a package holds neither those nor any hint of a key."""

import shutil
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import equichain
from equichain.audit.export import export
from equichain.pipeline.project import open_store
from equichain.readers.plan_file import parse_plan
from equichain.storage.history import History
from tests.support.data_files import plan_for
from tests.support.projects import Office, redone
from tests.support.stored_formats import FORMAT_1

ITEMS = [f"I{number}" for number in range(12)]


@pytest.fixture
def office(tmp_path):
    """Everyone who is right answers A, but the key of I11 says B."""
    columns, repeaters = {"weight": "W", "cluster": "School"}, {"reason": "repeaters", "column": "attempt", "above": 1}
    form, anchor = {"max": 12, "items": "key.csv"}, {"max": 5, "items": ITEMS[:5]}
    plan = plan_for(form, anchor, layout="responses", columns=columns, exclude=[repeaters])
    (tmp_path / "data").mkdir()
    pd.DataFrame({"item": ITEMS, "key": list("AAAAAAAAAAAB")}).to_csv(tmp_path / "key.csv", index=False)
    office, random = Office(tmp_path, plan), np.random.default_rng(1)
    for name, administration in plan["administrations"].items():
        right = random.random((400, 12)) < random.beta(3, 2, (400, 1))
        frame = pd.DataFrame(np.where(right, "A", random.choice(list("BCD"), (400, 12))), columns=ITEMS)
        schools = [f"Marker {number}" for number in random.integers(40, size=400)]
        attempts = random.choice([1, 1, 1, 2], 400)
        office.write(name, frame.assign(W=random.integers(1, 9, 400) / 3, School=schools, attempt=attempts))
        administration["file"] = f"data/{name}.csv"
    office.run()
    return office


def test_the_store_and_evaluate_keep_the_same_examinees(office):
    data, frame = office.history().inputs.data["new"], office.read("new")
    for examinees in (data.examinees, equichain.evaluate(office.path).details["new"].examinees):
        assert_array_equal(examinees.reason, frame.attempt - 1)
        assert_array_equal(examinees.item_scores["I3"], frame.I3 == "A")
        assert_array_equal(examinees.columns["AB"], (frame[ITEMS[:5]] == "A").sum(axis=1))
        assert_array_equal(examinees.clusters, frame.School.rank(method="dense") - 1)
        assert examinees.weights == pytest.approx(frame.W)
        np.testing.assert_equal(examinees.sample("new").to_table(), data.sample.to_table())
    assert not any(b"arker" in content for content in office.stored_files().values())


def test_a_file_in_another_order_redoes_only_its_ingest_step(office):
    office.write("new", office.read("new").sample(frac=1, random_state=0))
    assert redone(office.run()) == {"ingest new"}


def test_a_package_has_no_examinees_and_names_no_answer(office):
    history = office.history()
    message = next(each.message for each in history.current("B").findings if each.check == "wrong key")
    assert message.startswith("Item I11 correlates") and "and a wrong answer 0." in message
    assert not export(history.store, office.folder / "audit").keys
    names, outputs = (
        {path.name for path in (office.folder / "audit").rglob("*")},
        history.inputs.data["new"].record.outputs,
    )
    assert {name for name, ref in outputs.items() if ref.path.split("/")[-1] in names} == {
        "summary",
        "patterns",
        "items",
        "anchor items",
        "anchor items arrays",
    }
    assert '"A"' not in str(history.inputs.data["new"].summary).replace("'", '"')


@pytest.mark.parametrize(
    "form", [{"rekey": "ZQ"}, {"rekey": ["ZQ"]}, {"rekey": {"I1": [["ZQ"]]}}, {"items": [{"item": "I1", "key": "ZQ"}]}]
)
def test_a_mistyped_plan_quotes_no_key(form):
    with pytest.raises(equichain.PlanError, match=r"forms\.A\.") as error:
        parse_plan(plan_for({"max": 1, "items": ["I1"]} | form))
    assert "ZQ" not in str(error.value)


def test_format_1_gives_its_included_examinees(tmp_path):
    with zipfile.ZipFile(FORMAT_1 / "program.zip") as zipped:
        zipped.extractall(tmp_path)
    stored = History(open_store(tmp_path / "equating.toml")).inputs.data
    assert stored
    for name, data in stored.items():
        np.testing.assert_equal(data.examinees.sample(name).to_table(), data.sample.to_table())


def test_export_says_when_format_1_records_tell_of_a_key(office, monkeypatch):
    office.plan["forms"]["B"]["rekey"] = office.plan["forms"]["A"]["rekey"] = {"I11": "A"}
    office.run()
    assert "answer key" not in office.command("export", "--out", office.folder / "new.zip").output
    # As format 1 wrote them: records of that format, and a summary that names answers.
    monkeypatch.setattr("equichain.storage.store.FORMAT", 1)
    monkeypatch.setattr("equichain.pipeline.ingest.FORMAT", 1)
    monkeypatch.setattr("equichain.readers.administration.AdministrationSummary", partial(dict, rivals=["", "C"]))
    shutil.rmtree(office.folder / "store")
    office.run()
    monkeypatch.undo()
    said = office.command("export", "--out", office.folder / "old.zip").output
    assert "hold the rekey of form A; the rekey of form B; the wrong answers" in said
