"""What a key credits, and keys that are refused."""

import datetime
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import equichain
from equichain import DataError
from equichain.readers.layouts import score_records
from tests.support.data_files import sources_for, spec_for, workbook

PROGRAMS = Path(__file__).parent / "keys"


def marks(key, answers, rekey=None, others="A", string=False, content=None, **reading):
    """Each examinee's score on an item with this key. Everyone gives `others` to a second item, whose key is A."""
    keys = pd.DataFrame({"item": ["I1", "I2"], "key": [key, "A"]}).to_csv(index=False)
    columns = {"responses": [answer + "A" for answer in answers]} if string else {"I1": list(answers), "I2": others}
    form = {"max": 2, "items": "key.csv"} | ({"rekey": {"I1": rekey}} if rekey else {})
    spec = spec_for(form=form, anchor={"max": 1, "items": ["I2"]}, layout="responses", blank="zero", **reading)
    sources = sources_for(content or pd.DataFrame(columns).to_csv(index=False), {"key.csv": keys})
    return score_records(spec, sources, None).item_scores.steps["i1"].clip(0).tolist()


def assert_converts_as_expected(folder):
    table = equichain.evaluate(folder / "equating.toml").table("B")
    np.testing.assert_allclose(table.equated, pd.read_csv(folder / "expected.csv").equated, atol=1e-6)


@pytest.mark.parametrize("name", ["key-with-punctuation", "select-all-key"])
def test_programs_with_such_keys_give_the_right_conversion(name):
    assert_converts_as_expected(PROGRAMS / name)


def test_a_double_key_run_together_is_refused_with_advice_that_works(tmp_path):
    folder = shutil.copytree(PROGRAMS / "double-key-run-together", tmp_path / "program")
    with pytest.raises(DataError, match=r"key 'BD' of item 'B6'.*write B\|D"):
        equichain.evaluate(folder / "equating.toml")
    (folder / "key-B.csv").write_text((folder / "key-B.csv").read_text().replace("BD", "B|D"))
    assert_converts_as_expected(folder)


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("-3", ["-3", "−3", "-3.0"], ["3"]),
        ("2.5", ["2.5", "2,50"], ["2", "5", "25"]),
        ("3/4", ["3/4", "3 / 4"], ["3", "4", "4/3"]),
        ("3/4|0.75", ["3/4", ".75"], ["3", "0", "75"]),
        ("1,5", ["1,5", "1.5"], ["1", "5", "5,1"]),
        ("1,3", ["1,3", "3,1", "1, 3"], ["1", "1,2,3"]),
        ("A.", ["A", "a.", "(A)"], ["B."]),
        ("B\u200b", ["B", "\uff22"], ["C"]),
        ("New York", ["new  york"], ["York", "New"]),
        ("true or false", ["True or False"], ["true", "false"]),
        ("or", ["OR"], ["and"]),
        ("B | C", ["B", "C"], ["A", "B,C"]),
        ("C, A", ["A,C", "C;A", "AC", "a c"], ["A", "C", "A,B,C"]),
        ("AC", ["AC", "CA"], ["A", "AB"]),
        ("red; blue", ["blue, red"], ["red", "red, green"]),
        ("A+C", ["A,C"], ["A", "C", "B"] * 20),
        ("B>A>C", ["B,A,C", "BAC"], ["A,B,C"]),
        ("BAC", ["BAC"] * 20, ["ABC", "CAB"] * 10),
        ("bed", ["bed"], ["deb", "sofa", "chair", "table"]),
        ("Na", ["Na"], ["Cl", "K", ""]),
        ("12345678901234567891", ["12345678901234567891"], ["12345678901234567892"]),
        ("1969-07-20", ["1969-07-20"], ["1969-07-21"]),
    ],
)
def test_what_a_key_credits(key, right, wrong):
    wanted = [1] * len(right) + [0] * len(wrong)
    assert marks(key, right + wrong) == wanted
    assert marks("D", right + wrong, rekey=key) == wanted


@pytest.mark.parametrize(
    ("key", "answers"),
    [
        ("D", "ABC"),
        ("E", "ABC" * 9),
        ("-3", "363"),
        ("3/4", "123"),
        ("2.5", [str(number) for number in range(200)]),
        ("A,C", ["A,B", "B", "C"]),
        ("A+C", "ABC"),
        ("Paris", ["Rome", "Oslo"]),
        ("B", ["", "", ""]),
        ("B", "***"),
    ],
)
def test_an_item_that_a_sound_group_all_missed_is_scored(key, answers):
    assert marks(key, answers) == [0] * len(answers)


@pytest.mark.parametrize(
    ("key", "answers", "keys", "message"),
    [
        ("BD", "ABD", {}, r"write B\|D"),
        ("BD", "ABD", {"string": True}, r"not one character.*write B\|D"),
        ("A,C", [*"ABCD" * 10, "A,C"], {}, r"write A\|C.*write A\+C"),
        ("B/C", "ABC", {}, r"write B\|C"),
        ("B-C", "ABC", {}, r"write B\|C"),
        ("B or C", "ABC", {}, r"write B\|C"),
        ("2 or 3", "123", {}, r"write 2\|3"),
        ("24", "1234" * 10, {}, r"write 2\|4"),
        ("A|BD", "ABD", {}, r"write B\|D"),
        ("1,3", ["1,3", "3,1", "2"], {}, "Write 1.3 or 1;3"),
        ("B,A,C", ["B,A,C", "A,B,C"], {}, r"B>A>C; if not, B\+A\+C"),
        ("Ca", ["Ca", "Ac", "Fe", "Cl"], {}, "a word or a set"),
        ("NA", ["A", "B", "NA"], {}, "cannot be told from a blank"),
        ("null", ["null", "zero"], {"others": ["A", "NULL"]}, "cannot be told from a blank"),
        ("-", "AB-", {"string": True}, "cannot be told from a blank"),
        ("9", "789", {"missing": [9]}, "also a missing code"),
        ("9", "789", {"missing": {"I1": [9]}}, "also a missing code"),
        ("4-Mar", ["3/4", "1/2"], {}, "turned into dates"),
        ("3/4", ["04-Mar", "02-Jan"], {}, "turned into dates"),
        ("3/4", ["3/4", "3/4/2025"], {}, "turned into dates"),
        ("2.5", ["02. Mai", "3"], {}, "turned into dates"),
        ("45720", ["3/4", "1/2"], {}, "turned into dates"),
        ("1,000", ["1000", "1"], {}, "decimals or thousands"),
        ("2", "ABC", {}, "answers' own code"),
        ("2", "ABC", {"string": True}, "answers' own code"),
        ("B", "012", {"others": "1"}, "write the keys as numbers"),
        ("T", "12", {"others": "1"}, "answers' own code"),
        ("0", "1234" * 10, {}, "can have given"),
        ("E", "ABCD" * 10, {}, "can have given"),
        ("Pariss", ["Paris", "Rome"] * 20, {}, "can have given"),
    ],
)
def test_a_key_that_cannot_mean_what_it_says_is_refused(key, answers, keys, message):
    with pytest.raises(DataError, match=message):
        marks(key, answers, **keys)


def test_answers_that_a_workbook_holds_as_dates_are_refused():
    rows = [["I1", "I2"], [datetime.datetime(2025, 3, 4), "A"], [2, "A"]]
    with pytest.raises(DataError, match="turned into dates"):
        marks("3/4", "", content=workbook(Answers=rows))


OPTIONS = st.lists(st.sampled_from("ABCDE"), min_size=1, max_size=4, unique=True)


@given(OPTIONS, st.lists(OPTIONS, max_size=4), *[st.sampled_from([",", ", ", ";", " ", ""])] * 2)
def test_a_select_all_key_is_its_set_however_it_is_typed(key, answers, in_key, in_answers):
    answers = [*answers, key[::-1], list("ABCDE"), list("ABCDE")]
    found = marks(in_key.join(key), [in_answers.join(answer) for answer in answers])
    assert found == [int(set(answer) == set(key)) for answer in answers]


@pytest.mark.parametrize(
    ("key", "answers", "in_order", "in_any_order"),
    [
        ("face", ["face", "cafe", "bead"], "F>A>C>E", "F+A+C+E"),
        ("1;2", ["1;2", "2;1", "1;1"], "1>2", "1;2|2;1"),
        ("B,A,D", ["B,A,D", "A,B,D", "C,A,D"], "B>A>D", "B+A+D"),
    ],
)
def test_a_key_that_may_be_a_sequence_is_refused_with_advice_that_works(key, answers, in_order, in_any_order):
    with pytest.raises(DataError, match="could be a sequence or a set") as refusal:
        marks(key, answers * 20)
    assert f"write {in_order}; if not, {in_any_order}." in str(refusal.value)
    assert marks(in_order, answers * 20) == [1, 0, 0] * 20
    assert marks(in_any_order, answers * 20) == [1, 1, 0] * 20


def test_answers_that_list_their_options_with_bars():
    answers = ["A|C", "A", "B|C", "C"] * 10
    with pytest.raises(DataError, match="write A;C"):
        marks("A|C", answers)
    assert marks("A;C", answers) == [1, 0, 0, 0] * 10


def test_a_letter_is_not_the_key_to_answers_that_spell_out_their_options():
    with pytest.raises(DataError, match="own code"):
        marks("B", ["A. Paris", "B. Rome"])
    assert marks("B. Rome", ["A. Paris", "B. Rome"]) == [0, 1]


def test_a_space_before_a_percent_sign_does_not_count():
    assert marks("50%", ["50 %", "50%", "5%"]) == [1, 1, 0]


def test_a_set_may_end_in_a_period_as_one_option_may():
    assert marks("A+C", ["AC.", "A, C.", "A."]) == [1, 1, 0]
