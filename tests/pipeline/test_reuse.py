"""Exactly which steps run again when each ingredient of a key changes."""

import datetime
import os

import numpy as np
import pytest

from equichain.errors import DataError, EquatingError
from equichain.pipeline import digests
from equichain.storage.records import StepRecord
from tests.support.projects import Office, assert_same_table, drafted, redone


@pytest.fixture
def office(tmp_path):
    return drafted(tmp_path)


def of_forms(*forms, stages=("chain", "errors", "checks", "cuts")):
    return {f"{stage} {form}" for stage in stages for form in forms}


def reasons(found):
    return {f"{step.stage} {step.subject}": step.reasons for step in found.steps}


def test_stored_tables_are_those_of_evaluate(office):
    for form in ("F1", "F2", "F3"):
        assert_same_table(office.table(form), office.evaluated(form))


def test_an_unchanged_program_does_nothing_and_writes_nothing(office):
    before = office.stored_files()
    assert office.state().recorded
    assert redone(office.run()) == set()
    assert office.stored_files() == before


def test_changed_data_redo_their_links_and_what_follows(office):
    office.add_late_records("A3")
    foreseen = reasons(office.state())
    assert (foreseen["ingest A3"], foreseen["link A3 -> A2"]) == (("data",), ("upstream step",))
    own = {"ingest A3", "screening A3", "moments A3", "link A3 -> A2"}
    assert redone(office.run()) == own | of_forms("F3") == set(foreseen)
    assert_same_table(office.table("F3"), office.evaluated("F3"))


def test_content_decides_and_not_the_modification_time(office):
    path = office.file("A3")
    stat, frame = path.stat(), office.read("A3")
    office.file("A2").touch()
    frame.loc[(frame.total == 25).idxmax(), "total"] = 26
    office.write("A3", frame)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert path.stat().st_size == stat.st_size
    assert {step for step in redone(office.state()) if step.startswith("ingest")} == {"ingest A3"}


def test_a_file_saved_again_with_equal_values_is_only_read_again(office):
    office.write("A2", office.read("A2").sample(frac=1, random_state=1), sep=";")
    assert redone(office.run()) == {"ingest A2"}


def test_a_changed_option_redoes_its_link_and_what_follows(office):
    office.plan["links"][0]["method"] = "chained-linear"
    assert reasons(office.state())["link A2 -> A1"] == ("option",)
    assert redone(office.run()) == {"link A2 -> A1"} | of_forms("F2", "F3")
    assert_same_table(office.table("F3"), office.evaluated("F3"))


def test_undoing_a_change_reuses_the_earlier_steps(office):
    before = office.table("F3")
    office.plan["links"][1]["method"] = "levine"
    office.run()
    office.plan["links"][1]["method"] = "tucker"
    assert not office.state().recorded
    assert redone(office.run()) == set()
    assert office.table("F3").equals(before)


def test_shrinking_a_link_keeps_its_fit(office):
    office.plan["links"][1]["shrink"] = "hierarchical"
    assert redone(office.run()) == {"empirical-bayes A3 -> A2"} | of_forms("F3")
    assert_same_table(office.table("F3"), office.evaluated("F3"))


def test_a_cut_redoes_only_the_decisions_and_a_scale_the_tables_too(office):
    office.plan["scale"]["cuts"]["pass"] = 220
    assert redone(office.run()) == of_forms("F1", "F2", "F3", stages=["cuts"])
    office.plan["scale"]["round"] = 5
    assert redone(office.run()) == of_forms("F1", "F2", "F3", stages=["errors", "checks", "cuts"])


@pytest.mark.parametrize(
    ("changed", "value", "reason"),
    [("source_digest", lambda: "edited", "source code"), ("installed", lambda name: "99", "library version")],
)
def test_other_software_redoes_everything(office, monkeypatch, changed, value, reason):
    everything = {f"{stage} {each}" for stage, steps in office.history().snapshot.steps.items() for each in steps}
    monkeypatch.setattr(digests, changed, value)
    assert all(reason in why for why in reasons(office.state()).values())
    assert redone(office.run()) == everything
    assert len(everything) == 23


def test_the_source_digest_sees_a_helper_function_change(tmp_path, monkeypatch):
    helper = tmp_path / "equating" / "deep" / "helper.py"
    helper.parent.mkdir(parents=True)
    monkeypatch.setattr(digests, "__file__", str(tmp_path / "pipeline" / "digests.py"))
    helper.write_text("x = 1")
    before = digests.source_digest.__wrapped__()
    helper.write_text("x = 2")
    assert digests.source_digest.__wrapped__() != before


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-9])])
def test_a_missing_or_damaged_output_is_rebuilt_alone(office, harm):
    history = office.history()
    ref = history.store.get(history.snapshot.steps["link"]["A2 -> A1"], StepRecord).outputs["fit arrays"]
    harm(office.folder / "store" / ref.path)
    assert reasons(office.state())["link A2 -> A1"] == ("missing or damaged output",)
    assert redone(office.run()) == {"link A2 -> A1"}
    assert history.store.sound(ref)


def test_a_lost_snapshot_or_draft_record_is_written_again(office):
    history = office.history()
    lost = [history.entry.snapshot, history.snapshot.forms["F2"]]
    for ref in lost:
        (office.folder / "store" / ref.path).unlink()
    assert redone(office.run()) == set()
    assert all(map(history.store.sound, lost))


@pytest.mark.parametrize("double", [False, True])
def test_a_later_administration_changes_no_earlier_conversion(tmp_path, double):
    office = Office.new(tmp_path, double=True) if double else drafted(tmp_path)
    office.plan["links"][-1]["shrink"] = "pointwise"
    office.run()
    before = {form: office.history().current(form).record.steps["errors"] for form in ("F1", "F2", "F3")}
    office.add_form()
    computed = {step for step in redone(office.run()) if step.split()[0] in ("link", "chain", "errors", "cuts")}
    links = {"link A4 -> A3", "link A4 -> A2"} if double else {"link A4 -> A3"}
    assert computed == links | of_forms("F4", stages=["chain", "errors", "cuts"])
    assert {form: office.history().current(form).record.steps["errors"] for form in before} == before
    assert_same_table(office.table("F4"), office.evaluated("F4"))


def test_errors_follow_the_joint_patterns_even_where_each_link_sees_the_same_data(office):
    frame, before = office.read("A2"), office.table("F3")
    shuffle = np.random.default_rng(1).permutation
    frame["V2_3"] = frame.groupby("total")["V2_3"].transform(lambda scores: shuffle(scores.to_numpy()))
    office.write("A2", frame)
    steps = redone(office.run())
    assert {step for step in steps if step.split()[0] in ("link", "chain")} == {"chain F3"}
    assert np.abs(office.table("F3").se - before.se).max() > 1e-4
    assert_same_table(office.table("F3"), office.evaluated("F3"))


def test_a_form_waits_for_its_file_and_so_does_what_rests_on_it(office):
    office.add_form(arrived=False)
    office.add_form()
    done = office.run()
    assert done.waiting == {"F4": ["A4"], "F5": ["A4"]}
    assert [done.of(form) for form in ("F3", "F4", "F5")] == ["draft", "waiting", "waiting"]
    assert done.overdue(office.plan["administrations"]["A4"]["date"] + datetime.timedelta(9)) == {"A4": 9}
    assert office.state().recorded


def test_bad_files_are_reported_together_and_change_no_conversion(office):
    head, before = office.history().entry, office.stored_files()
    for name in ("A1", "A3"):
        frame = office.read(name)
        frame.loc[4, "total"] = 987
        office.write(name, frame)
    with pytest.raises(DataError, match=r"(?s)A1.csv.*row 6.*A3.csv.*row 6"):
        office.run()
    assert office.history().entry == head
    assert office.stored_files() == before


def test_a_link_that_cannot_be_computed_changes_no_conversion(office):
    head = office.history().entry
    office.plan["links"][0]["method"] = "chained-linear"
    office.write("A3", office.read("A3").assign(total=20, V2_3=7))
    with pytest.raises(EquatingError, match="A3"):
        office.run()
    assert office.history().entry == head
    assert office.state().draft("F2").state == "outdated"


def test_given_tables_scale_files_and_collateral_are_stored_and_keyed(office):
    def write_history(shift):
        rows = [f"old {k},2000-01-0{k},40,40,{raw},{raw + shift * k},0.4" for k in (1, 2, 3) for raw in range(41)]
        (office.folder / "history.csv").write_text(
            "\n".join(["equating,date,new_max,reference_max,raw,equated,se", *rows])
        )

    write_history(0.2)
    (office.folder / "scale.csv").write_text("raw,scaled\n0,100\n40,300\n")
    (office.folder / "old.csv").write_text("raw,equated\n" + "\n".join(f"{raw},{2 * raw}" for raw in range(21)))
    office.plan["forms"]["Old"] = {"max": 20, "conversion": "old.csv"}
    office.plan["scale"] = {"file": "scale.csv", "cuts": {"pass": 210}}
    office.plan["collateral"] = [{"file": "history.csv"}]
    office.plan["links"][1]["shrink"] = "pointwise"
    assert redone(office.run()) == {"tables of the plan", "empirical-bayes A3 -> A2"} | of_forms("F3") | of_forms(
        "Old"
    ) - {"cuts Old"}
    write_history(0.3)
    assert redone(office.run()) == {"tables of the plan", "empirical-bayes A3 -> A2"} | of_forms("F3")
    for form in ("F3", "Old"):
        assert_same_table(office.table(form), office.evaluated(form))


def test_ids_and_unused_columns_are_never_stored(office):
    frame = office.read("A3")
    ids = [f"7310{row:05}" for row in range(len(frame))]
    office.write("A3", frame.assign(id=ids, name="Marker Surname", badge=ids))
    office.plan["administrations"]["A3"]["expect"] = [{"type": "expect_column_values_to_be_unique", "column": "badge"}]
    office.run()
    assert set(office.history().inputs.data["A3"].table("examinees")) == {
        "rows",
        "reason",
        "score: total",
        "score: V2_3",
    }
    everything = b"".join(office.stored_files().values())
    assert not any(marker in everything for marker in (b"Marker", b"731000", str(office.folder).encode()))


def test_stored_moments_are_the_samples(office):
    frame, moments = office.read("A3"), office.history().inputs.moments("A3").table("moments")
    values = dict(zip(moments["moment"], moments["value"], strict=True))
    assert values["cov(total, V2_3)"] == pytest.approx(frame.total.cov(frame.V2_3))
    assert moments["mean(total)"][0] == pytest.approx(frame.total.var(ddof=0) / len(frame))
