"""What holds an administration, and what must not."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import equichain
from benchmarks.administration_checks import Simulated, Window, checks, sound, tallied
from equichain.program.checks.noise import student
from equichain.simulation.windows import Windows
from tests.support.arrivals import SCALE, Desk

LATE = "A_2025-03-10"


def named(message):
    return set(re.findall(r"IT\d+", message))


def program_with_history(seed, n=500, windows=3):
    program = Simulated(np.random.default_rng(seed), cohort_sd=0.1)
    return program, [program.window(program.answers(n)) for _ in range(windows)]


def test_a_run_holds_a_leak_of_30_in_70_and_another_forms_answers_and_goes_on(tmp_path):
    desk = Desk(tmp_path)
    desk.plan["scale"] = SCALE | {"points": [[0, 100], [70, 500]]}
    desk.windows = windows = Windows(tmp_path, seed=1, items=70)
    windows.add_form("A")
    windows.add_form("B", "A")
    for month in (1, 2, 5):
        windows.give("A", f"2025-0{month}-10")
    desk.sign("A")
    leaked = desk.items("A")[10:40]
    windows.give("A", "2025-03-10", leaked=leaked)
    desk.write("A_2025-04-10", windows.answers("B", 300).set_axis(desk.read(LATE).columns, axis=1))
    state = desk.run()
    reasons = state.held_administrations.reasons
    assert (list(reasons), state.of("A")) == ([LATE, "A_2025-04-10"], "published")
    (leak,), (swap,) = reasons.values()
    assert named(leak) <= set(leaked)
    assert len(named(leak)) >= 27
    assert "same form" in swap


def test_common_items_that_leaked_hold_a_new_forms_first_window(tmp_path):
    desk = Desk(tmp_path)
    leaked = desk.windows.keys["B"].head(16).nlargest(5, "b")["item"].tolist()
    desk.give("B", "2025-03-10", leaked=leaked)
    (message,) = desk.run().held_administrations.reasons["B_2025-03-10"]
    assert named(message) == set(leaked)


def test_keys_corrected_from_a_date_are_no_leak(tmp_path):
    desk = Desk(tmp_path)
    key = desk.windows.keys["A"].head(40).sort_values("b").set_index("item")["key"]
    for name in ("A_2025-01-10", "A_2025-02-10"):
        answers = desk.read(name)
        answers.loc[::2, key.index[:3]] = "E"
        desk.write(name, answers)
    desk.give("A", "2025-03-10")
    assert list(desk.run().held_administrations.reasons) == [LATE]
    rekey = {item: [key[item], "E"] for item in key.index[:3]}
    desk.plan["forms"] = {"A": {"changes": [{"from": "2025-03-01", "rekey": rekey}]}}
    assert not desk.run().held_administrations.reasons


def test_a_jump_in_totals_is_held_and_told_once():
    random = np.random.default_rng(0)
    data = {name: pd.DataFrame({"total": random.binomial(40, p, 400)}) for name, p in (("a", 0.6), ("b", 0.85))}
    plan = {
        "base": "A",
        "forms": {"A": {"max": 40}, "B": {"max": 40}},
        "administrations": {"a": {"form": "A", "date": "2025-01-01"}, "b": {"form": "B", "date": "2025-02-01"}},
        "links": [{"new": "b", "reference": "a", "method": "mean"}],
    }
    with warnings.catch_warnings(action="ignore"):
        found = equichain.evaluate(plan, data).findings("B")
    assert found.query("check == 'unlike earlier'").level.tolist() == ["hold"]


def test_a_pass_rate_that_jumps_under_an_unchanged_mean_is_held():
    def totals(*means):
        scores = np.random.default_rng(len(means)).binomial(60, np.resize(means, 2000))
        summary = {"examinees": 2000, "frequencies": np.bincount(scores, minlength=61).tolist()}
        return Window({}, summary | {"scales": {"total": [0, 60, 1]}})

    history = [totals(*[0.6] * count) for count in range(1, 13)]
    assert (checks(totals(*[0.6] * 13), history), checks(totals(0.35, 0.85), history)) == (set(), {"unlike earlier"})


def test_item_scores_alone_show_another_form_or_a_few_wrong_keys():
    program, history = program_with_history(1)
    other = Simulated(program.random).answers(500)
    assert checks(program.window(other, keyed=False), history) == {"swapped file"}
    assert checks(program.miskey(program.answers(100), 3, keyed=False), history) - {"wrong key"} == {"harder items"}


def test_a_wrong_key_is_told_once_and_holds_nothing_after_it_is_accepted():
    program, history = program_with_history(2)
    item = np.argmax(program.a * (np.abs(program.b + 0.5) < 0.5))

    def miskeyed():
        chosen = program.answers(500)
        chosen[:, item] = (chosen[:, item] + 1) % 4
        return program.window(chosen)

    assert checks(miskeyed(), history) == checks(miskeyed(), []) == {"wrong key"}
    assert checks(miskeyed(), [*history, miskeyed()]) == checks(miskeyed(), [miskeyed()]) == set()


def test_an_accepted_change_holds_no_later_window_but_a_further_one_does():
    program, history = program_with_history(3, windows=6)
    hardest, before = np.argsort(-program.b), program.window(program.answers(500))

    def leaked(count):
        chosen = program.answers(500)
        chosen[:400, hardest[:count]] = 0
        return program.window(chosen)

    assert checks(leaked(5), history) == {"easier items"}
    history.append(leaked(5))
    assert checks(leaked(5), history) == checks(before, history) == set()
    assert checks(leaked(10), history) == {"easier items"}


def test_items_of_two_forms_that_only_share_their_names_are_not_compared():
    _, history = program_with_history(4)
    _, (first,) = program_with_history(5, windows=1)
    assert checks(first, history, "B") == {"swapped file"}
    first.summary["anchors"] = []
    assert checks(first, history, "B") == set()


@pytest.mark.parametrize("n", [20, 300])
def test_a_sound_program_is_not_held(n):
    found = sound(n, np.random.default_rng(n))
    assert not any(held for kind in found.values() for held in kind)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(st.integers(1, 30), st.sampled_from([0, 0.02, 0.5, 1])), min_size=1, max_size=4))
def test_tiny_and_constant_groups_are_judged_without_a_numerical_fault(groups):
    random, names = np.random.default_rng(0), [f"Q{k}" for k in range(12)]
    *history, window = (tallied(random.random((n, 12)) < p, names) for n, p in groups)
    assert history or not checks(window, history)
    assert checks(window, history) <= {"same data", "swapped file", "easier items", "harder items", "unlike earlier"}


@pytest.mark.parametrize("freedom", [8, 20, 200])
def test_students_t_is_close_to_scipys(freedom):
    assert student(3.5, freedom) == pytest.approx(stats.t.isf(stats.norm.sf(3.5), freedom), rel=0.02)
