"""The stored count of those who get a score agrees with what `score` does."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from equichain import DataError
from equichain.readers.examinees import read_examinees
from equichain.readers.plan_file import parse_plan
from tests.support.data_files import plan_for, read

RULES = [
    {"reason": "repeaters", "column": "attempt", "above": 1},
    {"reason": "other forms", "column": "form", "other_than": "A"},
    {"reason": "voided", "column": "status", "equals": "V", "scored": False},
]
ROWS = st.tuples(st.integers(5, 9), st.integers(1, 2), st.sampled_from("AABZ"), st.sampled_from(["ok", "V"]))


def to_score(text):
    return read_examinees(parse_plan(plan_for(exclude=RULES)), "A", "f.csv", text.encode(), Path(tempfile.gettempdir()))


@settings(max_examples=25)
@given(st.lists(ROWS, max_size=8))
def test_the_summary_counts_exactly_those_who_get_a_score(rows):
    rows = [(5, 1, "A", "ok"), *rows]
    text = "AB,total,attempt,form,status\n" + "".join(f"2,{','.join(map(str, row))}\n" for row in rows)
    expected = [total if (form, status) == ("A", "ok") else np.nan for total, _, form, status in rows]
    np.testing.assert_array_equal(to_score(text).totals, expected)
    summary = read(text, exclude=RULES)[1].summary
    assert summary["scored_frequencies"] == [expected.count(total) for total in range(37)]


def test_a_voided_repeater_is_listed_as_voided_even_alone():
    examinees = to_score("total,attempt,status\n7,2,V\n")
    assert (np.isnan(examinees.totals[0]), examinees.reasons[examinees.reason[0]]) == (True, "voided")


def test_a_file_that_cannot_show_who_was_voided_is_refused():
    with pytest.raises(DataError, match=r"(?s)no column 'status'.*voided"):
        to_score("total,attempt\n7,2\n")
