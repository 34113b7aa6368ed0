"""An administration of a pre-equated form, against the parameters from which it was simulated."""

import io
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.program import post_equating, pre_equating
from tests.support.banked_programs import Banked, bank_frame, moved
from tests.support.projects import redone

LEAK = dict.fromkeys([f"i0{number}" for number in range(31, 37)], -1.2)


def true_table(new, base):
    """By interpolation between the two test characteristic curves."""
    abilities = np.linspace(-12, 12, 4001)
    curves = [items.expected_scores(abilities).sum(axis=1) for items in (new, base)]
    return np.interp(np.arange(new.maxima.sum() + 1), *curves)


def levels(results):
    found = results.findings("E").query("check in ('displacement', 'post-equating')")
    return dict(zip(found["check"], found["level"], strict=True))


@pytest.mark.parametrize(("model", "most_steps"), [("rasch", 3), ("2pl", 3), ("3pl", 1)])
def test_displaced_items_are_found_and_do_not_spread(tmp_path, model, most_steps):
    office = Banked(tmp_path, model, most_steps=most_steps)
    office.sit(3000, LEAK)
    results = office.results()
    items, table = results.displacement("june").set_index("item"), results.post_equating("june")
    assert list(items.index[items["displaced"]]) == list(LEAK)
    assert (abs(items["displacement"] - [LEAK.get(name, 0) for name in items.index]) < 4 * items["se"]).all()
    middle = table.index[len(table) // 3 : -3]
    truth = true_table(moved(office.scored, LEAK), office.base)[middle]
    assert (abs(table["post_equated"][middle] - truth) < 4 * table["se"][middle]).all()
    np.testing.assert_allclose(table["published"][middle], true_table(office.scored, office.base)[middle], atol=1e-3)
    assert levels(results) == {"displacement": "warning", "post-equating": "hold"} and list(results.held) == ["june"]


def test_changed_decisions_are_counted_among_the_examinees(tmp_path):
    office = Banked(tmp_path)
    totals = office.sit(1000, LEAK).sum(axis=1)
    results = office.results()
    table, (cut,) = results.post_equating("june"), results.post_equated_cuts("june").itertuples()
    before, after = (table[f"{which}_reported"].to_numpy()[totals] >= 600 for which in ("published", "post_equated"))
    assert (cut.pass_to_fail, cut.fail_to_pass) == ((before & ~after).sum(), 0) and cut.pass_to_fail > 0
    assert (cut.published_pass_rate, cut.post_equated_pass_rate) == (before.mean(), after.mean())
    assert f"{cut.pass_to_fail} of 1,000 examinees would go from pass to fail" in results.held["june"][0]


@pytest.mark.parametrize("n", [30, 1000])
def test_a_sound_administration_changes_nothing(tmp_path, n):
    office = Banked(tmp_path, "3pl")
    office.sit(n)
    results = office.results()
    assert levels(results) == {} and not results.post_equating("june")["difference"].any()


def test_a_miskeyed_item_and_one_that_everyone_knows_are_named(tmp_path):
    office = Banked(tmp_path, "3pl")
    frame = office.sit(400)
    office.write("june", frame.assign(i040=1 - frame["i040"], i041=1, i042=0))
    items = office.results().displacement("june").set_index("item")
    assert list(items.index[items["displaced"]]) == ["i040", "i041", "i042"]
    assert list(items.index[items["reversed"]]) == ["i040"]


def test_a_bank_of_other_items_holds(tmp_path):
    office = Banked(tmp_path, "rasch")
    office.sit(3000, dict(zip(office.scored.names, np.linspace(-3, 3, 30), strict=True)))
    assert levels(office.results())["displacement"] == "hold"


@pytest.mark.long
@pytest.mark.parametrize(("n", "totals", "words"), [(6, False, "too few examinees"), (200, True, "only totals")])
def test_data_that_cannot_be_checked_get_a_note_and_scores(tmp_path, n, totals, words):
    office = Banked(tmp_path)
    frame = office.sit(n)
    office.write("june", frame.sum(axis=1).to_frame("total") if totals else frame)
    (note,) = (state := office.run()).bank_findings("E")
    assert note.level == "note" and words in note.message and not state.held_administrations.reasons
    office.publish("E")
    assert office.command("score", office.file("june"), "--out", tmp_path / "scores.csv").exit_code == 0
    refused = office.command("postequate", "june")
    assert refused.exit_code == 2 and words in refused.stderr


@pytest.mark.long
def test_a_run_holds_the_scores_and_knows_when_to_check_again(tmp_path):
    office = Banked(tmp_path)
    office.sit(800, LEAK)
    state = office.run()
    assert state.held_administrations.reasons == office.results().held != {}
    pd.testing.assert_frame_equal(
        pd.DataFrame(state.post_equating("june").table), office.results().post_equating("june")
    )
    office.publish("E")
    assert not office.state().steps
    assert office.command("score", office.file("june"), "--out", tmp_path / "scores.csv").exit_code == 3

    office.plan["scale"]["cuts"]["pass"] = 700
    assert "post-equating june" in redone(office.run())
    published = office.table("E")["equated"]
    bank_frame(moved(office.items, {"i050": 1}), 1.7).to_csv(tmp_path / "bank.csv", index=False)
    for _ in ("before a run", "after it"):
        shown = pd.read_csv(io.StringIO(office.command("postequate", "june", "--format", "csv").stdout))
        np.testing.assert_allclose(shown["published"], published)
        state = office.run()
    assert "i050" in state.post_equating("june").displaced_items


@pytest.mark.long
def test_the_post_equated_table_can_be_adopted(tmp_path):
    office = Banked(tmp_path)
    office.sit(800, LEAK)
    office.run()
    office.publish("E")
    assert office.command("postequate", "june", "--out", tmp_path / "bank.csv").exit_code == 2
    office.command("postequate", "june", "--show", "conversion", "--out", tmp_path / "E.csv")
    expected = office.results().post_equating("june")["post_equated_reported"]
    office.plan["forms"]["E"] |= {"pre_equated": False, "conversion": "E.csv"}
    office.run()
    assert office.command("publish", "E", "--supersede", "--by", "me", "--reason", "a leak").exit_code == 0
    assert office.command("score", office.file("june"), "--out", tmp_path / "scores.csv").exit_code == 0
    assert list(office.table("E")["reported"]) == list(expected)


@pytest.mark.long
@pytest.mark.parametrize("clustered", [False, True])
def test_standard_errors_match_repeated_samples(tmp_path, clustered):
    """Schools differ in ability and in how well they know one item, and their examinees have unequal weights."""
    office, shifts, tables = Banked(tmp_path, length=20), [], []
    leak = dict.fromkeys(["i021", "i022", "i023"], -1.5)
    office.plan["data"] = {"columns": {"weight": "w", "cluster": "school"}} if clustered else {}
    for _ in range(150):
        spread = office.random.normal(0, 0.5 * clustered, (40, 2))
        schools = [
            office.sit(20, leak | {"i021": own - 1.5}, mean).assign(school=k) for k, (mean, own) in enumerate(spread)
        ]
        frame = pd.concat(schools).assign(w=office.random.uniform(0.3, 3, 800))
        office.write("june", frame if clustered else frame.drop(columns=["w", "school"]))
        results = office.results()
        shifts.append(results.displacement("june")[["displacement", "se"]].to_numpy())
        tables.append(results.post_equating("june")[["post_equated", "se"]].to_numpy()[8:14])
    for values, within in ((np.array(shifts), 0.06), (np.array(tables), 0.18)):
        ratios = values[..., 1].mean(axis=0) / values[..., 0].std(axis=0, ddof=1)
        assert abs(ratios.mean() - 1) < within and abs(ratios[0] - 1) < 0.18


@pytest.mark.long
def test_a_file_that_no_run_has_checked_is_checked_when_it_is_scored(tmp_path):
    office = Banked(tmp_path)
    office.run()
    office.publish("E")
    office.sit(800, LEAK)
    refused = office.command("score", office.file("june"), "--out", tmp_path / "scores.csv")
    assert refused.exit_code == 3 and "from pass to fail" in refused.stderr


def test_evaluate_reads_the_bank_once_and_post_equates_once(tmp_path):
    office = Banked(tmp_path, length=12)
    office.sit(100)
    office.project()
    with (
        patch.object(pre_equating, "read_bank", wraps=pre_equating.read_bank) as read,
        patch.object(post_equating, "bank_displacement", wraps=post_equating.bank_displacement) as checked,
    ):
        results = equichain.evaluate(office.path)
        assert len(results.displacement("june")) == 12 and not results.held
    assert (read.call_count, checked.call_count) == (1, 1)
