"""`init` and `add` on files as scanners, course systems and surveys export them."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import equichain
from equichain.cli.main import main
from examples.pisa.prepare import dataset
from tests.readers.test_init import drafted, init
from tests.readers.test_init_guesses import guesses

EXAMPLES = {path.parent.name: path.parent for path in Path(__file__).parents[1].rglob("expected.csv")}
N, LENGTH = 40, 12


def linear(plan, folder, monkeypatch):
    """The conversion of the last form, with each link's method a plain line."""
    monkeypatch.chdir(folder)
    kept = ("new", "reference", "design")
    links = [{key: link[key] for key in kept} | {"method": "linear"} for link in plan["links"]]
    results = equichain.evaluate(plan | {"links": links})
    return results.table(results.forms[-1])


@pytest.mark.long
@pytest.mark.parametrize(
    "name",
    [
        *(f"{kind}-init" for kind in ("two-forms-one-file", "moodle", "canvas-quiz", "zipgrade", "select-all")),
        *("aligned-columns", "blank-exclude-second-score", "fixed-width", "key-file-shape", "moodle-rounded-grades"),
        *("no-header", "r-rownames", "sampling-weights", "stats-package-file", "true-false-scores", "uneven-steps"),
    ],
)
def test_the_examples_give_their_conversions_with_no_edit(tmp_path, monkeypatch, name):
    shutil.copytree(EXAMPLES[name], tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.toml", "expected*"))
    plan, _ = drafted(tmp_path)
    assert sorted(set(guesses(plan))) == {
        "no-header": ["design", "items"],
        "sampling-weights": ["columns", "design"],
    }.get(name, ["design"])
    wanted = pd.read_csv(EXAMPLES[name] / "expected.csv")
    np.testing.assert_allclose(linear(plan, tmp_path, monkeypatch).equated, wanted.equated, rtol=0, atol=1e-6)


def group(seed):
    """Item scores, the key, and answers that earn those scores."""
    random = np.random.default_rng(seed)
    scores = (random.normal(size=(N, 1)) + random.logistic(size=(N, LENGTH)) > 0).astype(int)
    key = random.integers(4, size=LENGTH)
    answers = np.where(scores, key, (key + random.integers(1, 4, scores.shape)) % 4)
    return scores, np.array(list("ABCD"))[key], np.array(list("ABCD"))[answers]


def columns(pattern, values):
    return {pattern.format(at + 1): column for at, column in enumerate(values.T)}


PEOPLE = {"Last Name": [f"Name{at}" for at in range(N)], "First Name": "Tova"}
IDS = np.arange(5001, 5001 + N)


def key_list(key, name="Q{}"):
    return pd.DataFrame({"item": [name.format(at + 1) for at in range(LENGTH)], "key": key}).to_csv(index=False)


def gradebook(scores, key, answers):
    header = f"Quiz 1 [Total Pts: {LENGTH} Score] |48213"
    return pd.DataFrame(PEOPLE | {"Username": [f"u{one}" for one in IDS], header: scores.sum(1)}), None


def grade_item(scores, key, answers):
    header = f"Midterm Points Grade <Numeric MaxPoints:{LENGTH} Weight:20>"
    return pd.DataFrame({"OrgDefinedId": IDS, **PEOPLE, header: scores.sum(1), "End-of-Line Indicator": "#"}), None


def scanner_report(scores, key, answers):
    totals = {"Total Score": scores.sum(1), "Percent Score": scores.mean(1) * 100, "Grade": "B"}
    return pd.DataFrame({"Student ID": IDS, **columns("Question{}", answers), **totals}), None


def number_correct(scores, key, answers):
    totals = {"# Correct": scores.sum(1), "# Incorrect": LENGTH - scores.sum(1), "% Correct": scores.mean(1) * 100}
    return pd.DataFrame({"Exam Taker ID": IDS, **totals, "Max Score": LENGTH, "Time Taken": IDS % 50}), None


def graded_questions(scores, key, answers):
    frame = pd.DataFrame(
        PEOPLE | {"ID number": "", f"Grade/{LENGTH}.00": scores.sum(1)} | columns("Q. {} /1.00", scores)
    )
    frame = frame.astype(dict.fromkeys(frame.columns[3:], float))
    frame.loc[N] = ["Overall average", "", "", *frame.iloc[:, 3:].mean().round(2)]
    return frame, None


def second_attempts(scores, key, answers):
    frame = pd.DataFrame({"Participant ID": IDS, "Attempt": 1, "Points Earned": scores.sum(1), "Out Of": LENGTH})
    return pd.concat([frame, frame[:5].assign(**{"Attempt": 2, "Points Earned": LENGTH})]), None


def row_for_each_answer(scores, key, answers):
    who, question = (places.ravel() for places in np.indices(scores.shape))
    frame = pd.DataFrame({"Username": IDS[who], "Question": [f"Q{at + 1}" for at in question]})
    return frame.assign(**{"Response": answers.ravel(), "Auto Score": scores.ravel(), "Manual Score": ""}), None


def columns_for_each_question(scores, key, answers):
    frame = {"Username": IDS}
    for at in range(LENGTH):
        cells = {"Question ID": f"Question ID {at}", "Answer": answers[:, at], "Possible Points": 1, "Tries": IDS % 3}
        frame |= {f"{name} {at + 1}": one for name, one in (cells | {"Auto Score": scores[:, at]}).items()}
    return pd.DataFrame(frame), None


def score_in_percent(scores, key, answers):
    return pd.DataFrame(
        {"id": IDS, "Score": (100 * scores.mean(1)).round(), "Points": scores.sum(1), "Out Of": 12}
    ), None


def items_headed_by_numbers(scores, key, answers):
    return pd.DataFrame({"Name": PEOPLE["Last Name"], **columns("{}", answers)}), key_list(key, "{}")


def keys_alone(scores, key, answers):
    return pd.DataFrame({"id": IDS, **columns("Q{}", answers)}), "".join(key)


def numbered_options(scores, key, answers):
    return pd.DataFrame({"id": IDS, **columns("Q{}", np.searchsorted(list("ABCD"), answers) + 1)}), key_list(key)


def answers_without_header(scores, key, answers):
    return "".join(f"{one},{','.join(row)}\n" for one, row in zip(IDS, answers, strict=True)), key_list(key)


def strings_without_header(scores, key, answers):
    return "".join(f"S{one}\t{''.join(row)}\r\n" for one, row in zip(IDS, answers, strict=True)), key_list(key)


def records_with_names(scores, key, answers):
    names = np.resize(["ABADA DEB", "COBB ED", "WU LI", "OKONKWO RUTH"], N)
    rows = zip(IDS, names, answers, strict=True)
    return "".join(f"{one} {name:<14}F{''.join(row)} 07\n" for one, name, row in rows), key_list(key)


def records_of_digits(scores, key, answers):
    digits = str.maketrans("ABCD", "1234")
    text = "".join(f"{one}{''.join(row)}\n" for one, row in zip(IDS, answers, strict=True))
    return text.translate(digits), key_list([one.translate(digits) for one in key])


def write(folder, export, name, seed):
    data, key = export(*group(seed))
    (folder / f"{name}.csv").write_text(data if isinstance(data, str) else data.to_csv(index=False), newline="")
    if key:
        (folder / f"{name} key.csv").write_text(key)
    return group(seed)[0].sum(1)


EXPORTS = [gradebook, grade_item, scanner_report, number_correct, graded_questions, second_attempts, keys_alone]
EXPORTS += [numbered_options, answers_without_header, strings_without_header, records_with_names, records_of_digits]
EXPORTS += [row_for_each_answer, columns_for_each_question, score_in_percent, items_headed_by_numbers]


@pytest.mark.parametrize("export", EXPORTS)
def test_other_exports_are_drafted_and_added(tmp_path, monkeypatch, export):
    old, new = (write(tmp_path, export, f"Form {form} 2025-0{seed}-11", seed) for seed, form in enumerate("AB", 1))
    plan, _ = drafted(tmp_path)
    table = linear(plan, tmp_path, monkeypatch)
    np.testing.assert_allclose(table.equated, old.mean() + (table.raw - new.mean()) * old.std() / new.std())
    assert guesses(plan) == ["design"]
    third = write(tmp_path, export, "Form C 2025-03-11", 3)
    result = CliRunner().invoke(main, ["add", "."])
    assert result.exit_code == 0, result.output
    table = linear(tomllib.loads(Path("equating.toml").read_text(encoding="utf-8")), tmp_path, monkeypatch)
    np.testing.assert_allclose(table.equated, old.mean() + (table.raw - third.mean()) * old.std() / third.std())


@pytest.mark.parametrize(
    ("row", "option"), [("{},{}\n", ["--names", "id,total"]), ("{}{:02}\n", ["--positions", "id=1-4,total=5-6"])]
)
def test_what_cannot_be_told_is_asked_for(tmp_path, row, option):
    totals = group(1)[0].sum(1)
    (tmp_path / "A.txt").write_text("".join(map(row.format, IDS, totals)))
    result = init(tmp_path, "A.txt")
    assert (result.exit_code, option[0] in result.output, (tmp_path / "equating.toml").exists()) == (2, True, False)
    result = CliRunner().invoke(main, ["init", str(tmp_path), *option, "--plan", str(tmp_path / "equating.toml")])
    assert result.exit_code == 0, result.output
    assert equichain.evaluate(tmp_path / "equating.toml").program.samples["A"].n == N


@pytest.mark.parametrize("key_file", ["lists essays", "lacks essays", "one for both", "a row for each"])
def test_answers_beside_points(tmp_path, monkeypatch, key_file):
    totals, keys = [], {}
    for seed, form in enumerate("AB"):
        scores, keys[form], answers = group(seed)
        essay = scores[:, :4].sum(1)
        pd.DataFrame({"id": IDS, **columns("Q{}", answers), "Essay": essay}).to_csv(
            tmp_path / f"{form}.csv", index=False
        )
        if key_file.endswith("essays"):
            (tmp_path / f"key-{form}.csv").write_text(key_list(keys[form]) + "Essay,\n" * key_file.startswith("lists"))
        totals.append(scores.sum(1) + essay)
    across = pd.DataFrame({"Form": list(keys), **columns("Q{}", np.array(list(keys.values())))})
    if not key_file.endswith("essays"):
        shaped = across.melt("Form", var_name="item", value_name="key") if key_file == "one for both" else across
        shaped.to_csv(tmp_path / "keys.csv", index=False)
    plan, _ = drafted(tmp_path)
    table, (old, new) = linear(plan, tmp_path, monkeypatch), totals
    assert (guesses(plan), table.raw.max()) == (["design"], LENGTH + 4)
    np.testing.assert_allclose(table.equated, old.mean() + (table.raw - new.mean()) * old.std() / new.std())


@pytest.mark.parametrize(("extra", "guess"), [("Points", "columns"), ("Q{} sure", "items")])
def test_columns_that_may_not_be_scores_hold_the_form(tmp_path, extra, guess):
    frame = {"id": IDS}
    for at, scores in enumerate(group(1)[0].T, 1):
        frame |= {f"Q{at}": scores, extra.format(at): (IDS + at) % 4}
    pd.DataFrame(frame).to_csv(tmp_path / "A.csv", index=False)
    assert guesses(drafted(tmp_path)[0]) == [guess]


@pytest.mark.parametrize(("code", "length"), [(7, 8), (99, 8), (0, 12)])
def test_a_code_for_the_items_of_other_booklets(tmp_path, code, length):
    first, second = (pd.DataFrame(columns("M{}0", group(seed)[0])) for seed in (1, 2))
    wide = pd.concat([first.iloc[:, :8].assign(Booklet=1), second.iloc[:, 4:].assign(Booklet=2)]).fillna(code)
    wide.to_csv(tmp_path / "all.csv", index=False)
    plan, _ = drafted(tmp_path)
    assert ([form["max"] for form in plan["forms"].values()], "items" in guesses(plan)) == ([length] * 2, not code)


def test_files_named_by_a_letter_are_two_forms(tmp_path):
    for seed, form in enumerate("AB"):
        pd.DataFrame(columns("Q{}", group(seed)[0])).to_csv(tmp_path / f"{form}.csv", index=False)
    plan, _ = drafted(tmp_path)
    assert (list(plan["forms"]), guesses(plan)) == (["A", "B"], ["design"])


@pytest.mark.long
def test_one_wide_file_of_weighted_booklets(tmp_path):
    students = dataset("PISAstudents").groupby("bookid").head(120)
    items = list(dataset("PISAitems").itemid)
    wide = students[["stidstd", "schoolid", "bookid", "langn", *items, "pv1read"]]
    wide = wide.assign(W_FSTUWT=np.random.default_rng(1).uniform(0.5, 3, len(wide)).round(4))
    wide.to_csv(tmp_path / "students.csv", index=False)
    (tmp_path / "items.csv").write_text("mine")
    plan, results = drafted(tmp_path, "students.csv")
    assert list(plan["forms"]) == [str(number) for number in range(1, 14)]
    assert plan["data"]["columns"] == {"id": "stidstd", "weight": "W_FSTUWT", "cluster": "schoolid", "form": "bookid"}
    assert (guesses(plan), (tmp_path / "items.csv").read_text()) == ([], "mine")
    listed, layout = pd.read_csv(tmp_path / "items-2.csv"), dataset("PISAbooklets")
    assert set(zip(listed.form, listed.item, strict=True)) == set(zip(layout.bookid, layout.itemid, strict=True))
    own = wide[(wide.bookid == 5) & wide[items].notna().any(axis=1)]
    counts = results.program.frequencies("5")
    mean = np.average(own[items].sum(axis=1), weights=own.W_FSTUWT)
    assert np.average(np.arange(len(counts)), weights=counts) == pytest.approx(mean)
    lines = (tmp_path / "equating.toml").read_text(encoding="utf-8").splitlines()
    assert (len(lines) <= 100, max(map(len, lines)) <= 120) == (True, True)


@pytest.mark.long
@pytest.mark.parametrize("keyed", [False, True])
def test_a_ring_of_14_booklets_takes_two_screens(tmp_path, keyed):
    random, frames = np.random.default_rng(3), {}
    for booklet in range(14):
        names = [f"M{block % 14:02}{item:02}" for block in (booklet, booklet + 1) for item in range(10, 18)]
        scores = random.normal(size=(150, 1)) + random.logistic(size=(150, 16)) > 0
        frames[booklet + 1] = pd.DataFrame(np.where(scores, "A", "B") if keyed else scores * 1, columns=names)
    if keyed:
        wide = pd.concat(frames, names=["Booklet", None]).reset_index(level=0).reset_index(drop=True)
        wide.to_csv(tmp_path / "all.csv", index_label="Student ID")
        pd.DataFrame({"item": wide.columns[1:], "key": "A"}).to_csv(tmp_path / "bank.csv", index=False)
    for booklet, frame in () if keyed else frames.items():
        frame.to_csv(tmp_path / f"booklet{booklet}.csv", index_label="Student ID")
    plan, _ = drafted(tmp_path)
    pairs = {
        frozenset(int(link[side].removeprefix("booklet")) for side in ("new", "reference")) for link in plan["links"]
    }
    assert pairs == {frozenset([booklet, booklet % 14 + 1]) for booklet in frames}
    assert (guesses(plan), plan["data"]["columns"]["id"]) == ([], "Student ID")
    lines = (tmp_path / "equating.toml").read_text(encoding="utf-8").splitlines()
    assert (len(lines) <= 100, max(map(len, lines)) <= 120) == (True, True)
