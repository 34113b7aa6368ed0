"""What `init` guesses is right, or holds its form until a person confirms it."""

import re

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.simulation.programs import simulated_program
from tests.readers.test_init import drafted, init


def items(names, n=200, seed=0):
    random = np.random.default_rng(seed)
    logit = random.normal(0.4, 1.2, (n, 1)) - random.normal(0, 0.6, len(names))
    return pd.DataFrame((random.random(logit.shape) < 1 / (1 + np.exp(-logit))).astype(int), columns=names)


def numbered(first, last, stem="Q"):
    return [f"{stem}{number}" for number in range(first, last + 1)]


def totals(length, n, seed, anchor="anchor"):
    scores = items(numbered(1, length), n, seed)
    return pd.DataFrame({"total": scores.sum(axis=1), anchor: scores.iloc[:, :20].sum(axis=1)})


def draft(folder, **frames):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return drafted(folder)


def guesses(plan):
    return [
        guess for entry in (*plan["forms"].values(), *plan.get("links", [])) for guess in entry.get("unconfirmed", [])
    ]


def holds(results):
    return [message for form in results.forms for message in results.findings(form).query("level == 'hold'").message]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("sizes", [(500, 15), (15, 500)])
def test_a_small_group_does_not_shorten_its_form(tmp_path, seed, sizes):
    plan, _ = draft(tmp_path, a=totals(80, sizes[0], seed), b=totals(80, sizes[1], seed + 100))
    assert plan["forms"]["a"]["max"] == plan["forms"]["b"]["max"] >= 78
    assert "it moves scores" in (tmp_path / "equating.toml").read_text()


@pytest.mark.parametrize(("n", "held"), [(15, ["lengths"]), (500, [])])
def test_clearly_different_lengths_stay_apart(tmp_path, n, held):
    plan, _ = draft(tmp_path, a=totals(80, 500, 1), b=totals(40, n, 2))
    assert plan["forms"]["b"]["max"] <= 42 < 78 <= plan["forms"]["a"]["max"]
    assert guesses(plan) == held


def test_the_drafted_scale_has_limits(tmp_path):
    draft(tmp_path, a=totals(60, 200, 1), b=totals(60, 200, 2))
    path = tmp_path / "equating.toml"
    path.write_text(re.sub(r"(?m)^# (\[scale|points|min =|max =|cuts)", r"\1", path.read_text()))
    assert (equichain.evaluate(path).plan.scale.min, equichain.evaluate(path).plan.scale.max) == (200, 800)


def coded(right, options=4):
    """Answers from 1 to `options` that earn these scores, and their key."""
    key = np.arange(right.shape[1]) % options + 1
    wrong = (key + np.random.default_rng(3).integers(options - 1, size=right.shape)) % options + 1
    return right * key + (1 - right) * wrong, pd.DataFrame({"item": right.columns, "key": key})


@pytest.mark.parametrize(("options", "with_total"), [(4, False), (2, False), (5, True)])
def test_answers_coded_as_numbers_are_scored_by_their_key(tmp_path, options, with_total):
    right = items(numbered(1, 30))
    answers, key = coded(right, options)
    plan, results = draft(tmp_path, a=answers.assign(total=right.sum(axis=1)) if with_total else answers, a_key=key)
    assert (plan["forms"]["a"]["max"], guesses(plan)) == (30, [])
    assert list(results.program.samples["a"].frequencies()) == list(np.bincount(right.sum(axis=1), minlength=31))


def test_numbers_go_with_a_key_of_letters_only_if_they_start_at_1(tmp_path):
    answers, key = coded(right := items(numbered(1, 30)))
    _, results = draft(tmp_path, a=answers, a_key=key.assign(key=["ABCD"[code - 1] for code in key.key]))
    assert list(results.program.samples["a"].frequencies()) == list(np.bincount(right.sum(axis=1), minlength=31))
    (tmp_path / "equating.toml").unlink()
    (answers - 1).to_csv(tmp_path / "a.csv", index=False)
    result = init(tmp_path)
    assert (result.exit_code, "has letters" in result.output) == (2, True)


def test_scores_beside_a_key_stay_scores_and_the_key_is_named(tmp_path):
    right = items(numbered(1, 30))
    plan, _ = draft(tmp_path, a=right, key=coded(right)[1])
    assert (plan["forms"]["a"]["items"], guesses(plan)) == (list(right), [])
    assert '"key.csv" is not used' in (tmp_path / "equating.toml").read_text()


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (numbered(29, 58), "shares 2 items with a"),
        (numbered(31, 60), "no common item"),
        (numbered(1, 25), "named as in a"),
    ],
)
def test_a_guessed_design_is_held_until_confirmed(tmp_path, names, found):
    plan, results = draft(tmp_path, a=items(numbered(1, 30)), b=items(names, seed=1))
    assert (plan["links"][0]["design"], guesses(plan), len(holds(results))) == ("random-groups", ["design"], 1)
    path = tmp_path / "equating.toml"
    assert found in path.read_text()
    path.write_text(re.sub(r"(?m)^unconfirmed.*\n", "", path.read_text()))
    confirmed = equichain.evaluate(path)
    assert not holds(confirmed)
    pd.testing.assert_frame_equal(confirmed.table("b"), results.table("b"), check_exact=True)


def test_ten_common_items_are_an_anchor(tmp_path):
    plan, _ = draft(tmp_path, a=items(numbered(1, 30)), b=items(numbered(21, 50), seed=1))
    assert (plan["anchors"]["a+b"]["max"], guesses(plan)) == (10, [])


@pytest.mark.parametrize(
    ("files", "first", "forms", "held"),
    [
        (("Form A", "Form B"), 1, ["A", "B"], ["design"]),
        (("april", "may"), 1, ["april"], ["same-form"]),
        (("Form A april", "Form A may"), 1, ["A"], []),
        (("april", "may"), 7001, ["april"], []),
    ],
)
def test_files_whose_items_have_the_same_names(tmp_path, files, first, forms, held):
    scores = items(numbered(first, first + 29), 400)
    plan, results = draft(tmp_path, **{name: scores[half::2] for half, name in enumerate(files)})
    assert (list(plan["forms"]), guesses(plan), len(holds(results))) == (forms, held, len(held))


def test_items_numbered_alike_with_different_keys_are_two_forms(tmp_path):
    (a, a_key), (b, b_key) = coded(items(numbered(1, 30))), coded(items(numbered(1, 30), seed=1), 5)
    plan, _ = draft(tmp_path, april=a, april_key=a_key, june=b, june_key=b_key)
    assert [form["items"] for form in plan["forms"].values()] == ["april_key.csv", "june_key.csv"]
    assert guesses(plan) == ["design"]


@pytest.mark.parametrize(("column", "held"), [("Algebra", ["anchor"]), ("Common items", []), ("AB", [])])
def test_a_subscore_is_not_trusted_as_an_anchor(tmp_path, column, held):
    plan, _ = draft(tmp_path, a=totals(60, 200, 1, column), b=totals(60, 200, 2, column))
    assert guesses(plan) == held


ITEMS, TOTALS = items(numbered(1, 30)), totals(80, 300, 1)[["total"]].clip(20, 72)


@pytest.mark.parametrize(
    ("frame", "held"),
    [
        (ITEMS, []),
        (TOTALS, []),
        (coded(ITEMS)[0], ["items"]),
        (ITEMS.assign(Essay=ITEMS.sum(axis=1) // 2), ["items"]),
        (ITEMS.assign(Room2=ITEMS.index % 3 + 1), ["items"]),
        (ITEMS.assign(Q1=ITEMS.Q1.mask(ITEMS.index < 5, 8)), ["items"]),
        (ITEMS.assign(Q1=ITEMS.Q1.mask(ITEMS.index < 100)), ["blanks"]),
        (ITEMS.assign(Q1=ITEMS.Q1.mask(ITEMS.index < 5)), []),
        *((TOTALS.assign(total=TOTALS.total.mask(TOTALS.index < 4, code)), ["missing"]) for code in (99, -1, 0)),
        (TOTALS.assign(Score=TOTALS.total * 10), ["columns"]),
        (TOTALS.assign(N=TOTALS.index + 1), ["columns"]),
    ],
)
def test_a_doubtful_reading_of_a_file_is_held(tmp_path, frame, held):
    plan, results = draft(tmp_path, a=frame)
    assert (guesses(plan), len(holds(results))) == (held, len(held))


@pytest.mark.parametrize(
    ("sizes", "references", "shrunk"),
    [
        ([2000, 25, 2000, 2000], ["A1", "A1", "A3"], [True, False, False]),
        ([2000, 25, 25, 500], ["A1", "A1", "A1"], [True, True, False]),
        ([25, 2000, 2000], ["A1", "A2"], [True, True]),
    ],
)
def test_no_unshrunk_link_rests_on_a_shrunk_one(tmp_path, sizes, references, shrunk):
    data = simulated_program(len(sizes), sizes, items=40, anchor_items=14, one_anchor=True).data
    plan, results = draft(tmp_path, **{name: frame.rename(columns={"V": "anchor"}) for name, frame in data.items()})
    assert [link["reference"] for link in plan["links"]] == references
    assert ["shrink" in link for link in plan["links"]] == shrunk
    assert not any("shrunk reference" in set(results.findings(form).check) for form in results.forms)


def test_the_same_common_items_are_one_anchor(tmp_path):
    sizes = {"a": 300, "b": 25, "c": 300}
    frames = {name: items(numbered(1, 10, "V") + numbered(1, 20, name), n, n) for name, n in sizes.items()}
    plan, _ = draft(tmp_path, **frames)
    assert [(link["reference"], link["anchor"]) for link in plan["links"]] == [("a", "a+b")] * 2


def test_a_draft_does_not_declare_a_tables_rows_to_be_examinees(tmp_path):
    for seed, name in enumerate("ab"):
        table = totals(40, 3000, seed).value_counts().rename("aantal").reset_index()
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    result = init(tmp_path)
    assert result.exit_code == 2
    assert 'count = "aantal"' in " ".join(result.output.split())


@pytest.mark.parametrize(("name", "held"), [("Form {}", []), ("{}", ["same-form"] * 2)])
@pytest.mark.long
def test_windows_are_pooled_on_both_sides(tmp_path, name, held):
    groups = {"A": totals(60, 2000, 1), "B": totals(60, 2000, 2)}
    dates = iter(pd.date_range("2020-01-06", periods=200, freq="7D").date)
    windows = {
        f"{name.format(form)}_{next(dates)}": frame[start : start + 20]
        for form, frame in groups.items()
        for start in range(0, 2000, 20)
    }
    plan, _ = draft(tmp_path, **windows)
    (link,) = plan["links"]
    assert (link["reference"] + link["new"], guesses(plan)) == (list(windows), held)
    whole = plan | {
        "administrations": {form: {"form": form, "date": "2020-01-06"} for form in groups},
        "links": [link | {"new": "B", "reference": "A"}],
    }
    pooled, expected = (
        equichain.evaluate(tmp_path / "equating.toml").table("B"),
        equichain.evaluate(whole, groups).table("B"),
    )
    assert pooled.equated.to_numpy() == pytest.approx(expected.equated.to_numpy())
    # Each window is a sample of its own, so the errors agree only roughly. One window a side would give ten times this.
    assert pooled.se.to_numpy() == pytest.approx(expected.se.to_numpy(), rel=0.03)


def test_random_groups_are_pooled_only_over_the_dates_that_both_forms_have(tmp_path):
    names = ["Form A 2025-01", "Form A 2025-02", "Form A 2025-03", "Form B 2025-02", "Form B 2025-03"]
    plan, _ = draft(tmp_path, **{name: totals(60, 80, seed)[["total"]] for seed, name in enumerate(names)})
    assert [(link["reference"], link["new"]) for link in plan["links"]] == [(names[1:3], names[3:])]
