"""A drafted plan gives each examinee's true total, or its form is held."""

import os
import tomllib

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import equichain
from equichain.arrivals.plan_loading import load_plan
from equichain.cli.main import main
from equichain.errors import DataError
from equichain.readers.examinees import read_examinees
from tests.readers.test_init import drafted, init
from tests.readers.test_init_exports import IDS, LENGTH, N, columns, group
from tests.readers.test_init_guesses import guesses

SCORES, KEY, ANSWERS = group(1)
TOTAL, ESSAY, CODES = SCORES.sum(1), SCORES[:, :3].sum(1) + IDS % 2, np.searchsorted(list("ABCD"), ANSWERS)
LETTERS, STRING, POINTS = columns("Q{}", ANSWERS), {"Answers": list(map("".join, ANSWERS))}, columns("Q{}", SCORES)
LIST = pd.DataFrame({"item": list(LETTERS), "key": KEY})
WITH_ESSAY = pd.concat([LIST, pd.DataFrame({"item": ["E1"]})])
DOUBLE = [2] + [1] * (LENGTH - 1)
PARTS = {f"Part {at + 1}": SCORES[:, at::4].sum(1) for at in range(4)}


def write(folder, cells, key, name="A"):
    pd.DataFrame({"Candidate No": IDS, **cells}).to_csv(folder / f"{name}.csv", index=False)
    if key is not None:
        text = key if isinstance(key, str) else key.to_csv(index=False)
        (folder / f"key-{name}.csv").write_text(text)


def totals(folder, name="A"):
    plan = load_plan(folder / "equating.toml")
    each = plan.administrations[name]
    return read_examinees(plan, each.form, each.file, (folder / each.file).read_bytes(), folder, name).totals.tolist()


RIGHT = {
    "a string of numbered keys": (columns("V{}", CODES + 1), "".join(str("ABCD".index(k) + 1) for k in KEY), TOTAL),
    "the answers' own points": (LETTERS | columns("Q{}_pts", SCORES), LIST, TOTAL),
    "an essay's grade": (LETTERS | {"Essay Grade": ESSAY}, LIST, TOTAL + ESSAY),
    "an essay beside a string": (STRING | {"Essay": ESSAY, "Raw Score": TOTAL + ESSAY}, LIST, TOTAL + ESSAY),
    "a listed essay beside a string": (STRING | {"E1": ESSAY}, WITH_ESSAY, TOTAL + ESSAY),
    "a string with a total and no key": (STRING | {"Raw Score": TOTAL}, None, TOTAL),
    "a space before each string": ({"Answers": [f" {one}" for one in STRING["Answers"]]}, LIST, TOTAL),
    "a percentage beside answers": (LETTERS | {"Score": (100 * TOTAL / LENGTH).round()}, LIST, TOTAL),
    "points in the key": (LETTERS, LIST.assign(points=DOUBLE), TOTAL + SCORES[:, 0]),
    "points in a copied key": (LETTERS | {"CR1": ESSAY}, LIST.assign(points=DOUBLE), TOTAL + SCORES[:, 0] + ESSAY),
    "numbered answers and keys alone": (columns("V{}", CODES + 1), "".join(KEY), TOTAL),
    "a total that is the maximum": ({"Correct Answers": TOTAL, "Total Points": LENGTH}, None, TOTAL),
}


@pytest.mark.parametrize("case", RIGHT)
def test_totals_are_right_with_no_edit(tmp_path, case):
    cells, key, expected = RIGHT[case]
    write(tmp_path, cells, key)
    assert (guesses(drafted(tmp_path)[0]), totals(tmp_path)) == ([], expected.tolist())


HELD = {
    "subscores beside answers": (LETTERS | PARTS, LIST, "items"),
    "subscores beside points": (POINTS | PARTS, None, "items"),
    "a fact beside points": (POINTS | {"L2": IDS % 2}, None, "items"),
    "an essay's total beside points": (POINTS | {"Essay Total": ESSAY}, None, "items"),
    "two ratings": (LETTERS | {"Essay Rater1": ESSAY, "Essay Rater2": ESSAY[::-1]}, LIST, "items"),
    "an essay not yet scored": (LETTERS | {"Essay": None}, LIST, "items"),
    "lost columns": (columns("Q{}", ANSWERS[:, :8]), LIST, "items"),
    "a second key": (LETTERS | {"CR1": ESSAY}, LIST.assign(key2=KEY[::-1]), "items"),
    "answers from 0 with no key": (columns("V{}", CODES), None, "items"),
    "more points than the key's": (LETTERS | columns("Points{}", SCORES * DOUBLE), LIST, "items"),
    "another total than the key's": (LETTERS | {"Points Earned": TOTAL + ESSAY}, LIST, "columns"),
    "two parts of a total": ({"Auto Score": TOTAL, "Manual Score": ESSAY}, None, "columns"),
    "a body's weight": ({"Score": TOTAL, "Weight": 60 + IDS % 17 * 1.3}, None, "columns"),
}


@pytest.mark.parametrize("case", HELD)
def test_a_total_in_doubt_holds_the_form(tmp_path, case):
    cells, key, guess = HELD[case]
    write(tmp_path, cells, key)
    assert guesses(drafted(tmp_path)[0]) == [guess]


def test_weighting_is_said(tmp_path):
    write(tmp_path, {"Score": TOTAL, "Sampling Weight": 1 + IDS % 17 * 0.13}, None)
    assert "Examinees are weighted by Sampling Weight." in init(tmp_path).output


def test_a_re_use_is_not_weighted_on_a_guess(tmp_path):
    write(tmp_path, {"Score": TOTAL}, None, "Form A 2025-04-12")
    drafted(tmp_path)
    write(tmp_path, {"Score": TOTAL, "Weight": 60 + IDS % 17 * 1.3}, None, "Form A 2025-10-12")
    result = CliRunner().invoke(main, ["add", str(tmp_path), "--plan", str(tmp_path / "equating.toml")])
    assert (result.exit_code, "'Weight' was not taken for a sampling weight" in result.output) == (0, True)
    assert "Weight" not in (tmp_path / "equating.toml").read_text(encoding="utf-8")


def test_one_keys_max_is_not_anothers(tmp_path):
    scores, key, answers = group(2)
    write(tmp_path, LETTERS, LIST.assign(max=DOUBLE))
    write(tmp_path, columns("Q{}", answers), LIST.assign(key=key), "B")
    drafted(tmp_path)
    assert (totals(tmp_path), totals(tmp_path, "B")) == ((TOTAL + SCORES[:, 0]).tolist(), scores.sum(1).tolist())


def test_points_after_the_answers_of_a_fixed_width_record(tmp_path):
    records = zip(IDS, STRING["Answers"], ESSAY, strict=True)
    (tmp_path / "A.dat").write_text("".join("{} {}{}\n".format(*record) for record in records))
    (tmp_path / "key.txt").write_text("".join(KEY))
    assert guesses(drafted(tmp_path)[0]) == ["items"]


def test_attempts_counted_from_0(tmp_path):
    first = pd.DataFrame({"id": IDS, "Attempt": 0, "Score": TOTAL})
    pd.concat([first, first[:5].assign(Attempt=1)]).to_csv(tmp_path / "A.csv", index=False)
    assert drafted(tmp_path)[1].program.samples["A"].n == N


def test_a_file_on_another_drive(tmp_path, monkeypatch):
    def across_drives(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    write(tmp_path, {"Score": TOTAL}, None)
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", across_drives)
        assert init(tmp_path).exit_code == 0
    plan = tomllib.loads((tmp_path / "equating.toml").read_text(encoding="utf-8"))
    assert plan["administrations"]["A"]["file"] == (tmp_path / "A.csv").resolve().as_posix()


@pytest.mark.long
@pytest.mark.parametrize("booklets", [2, 5])  # Few are told apart by exclusions, and more by the form column.
def test_a_row_marked_as_another_booklet_is_refused(tmp_path, booklets):
    parts = [
        pd.DataFrame(group(at)[0], columns=[f"M{100 + 6 * at + item}" for item in range(LENGTH)]).assign(Booklet=at + 1)
        for at in range(booklets)
    ]
    wide = pd.concat(parts, ignore_index=True)
    wide.loc[3, [f"M{item}" for item in range(100, 106)]] = None  # This examinee only skipped a block.
    wide.to_csv(tmp_path / "all.csv", index_label="id")
    drafted(tmp_path)
    wide.loc[N, "Booklet"] = 1
    wide.to_csv(tmp_path / "all.csv", index_label="id")
    with pytest.raises(DataError, match=f"row {N + 2}: is marked as form 1, but has another form's items"):
        equichain.evaluate(tmp_path / "equating.toml")
