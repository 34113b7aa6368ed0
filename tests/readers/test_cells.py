"""Cells that software would take for a number or a date, though nobody meant that one."""

import datetime

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import equichain
from equichain import DataError
from equichain.readers.cells import endings, first_occurrence, highest_last_byte, id_texts, label
from equichain.readers.small_tables import read_collateral
from tests.support.data_files import patterns, read, read_items


@pytest.mark.parametrize("cell", ["0x1", "0X01", "1e0", "0_1", "1_", "inf", "TRUE", "1%", "2025-01-01", "0b1", "١"])
def test_what_is_not_typed_as_a_number_is_refused(cell):
    for content in (f"total,AB\n12,1\n{cell},1\n", f"total,AB,count\n12,1,3\n13,1,{cell}\n"):
        with pytest.raises(DataError, match="row 3"):
            read(content)
    with pytest.raises(DataError, match="row 3"):
        read_items(f"I1,I2,I3,I4\n1,1,1,1\n1,1,{cell},1\n")


def test_numbers_as_software_writes_them_are_read():
    content = "total,AB,count\n1.200000000000000000e+01,+4,1e+05\n013,4.0,1.00E+01\n"
    assert patterns(read(content)[0]) == {(12, 4): 100_000, (13, 4): 10}


def test_truth_values_are_not_totals():
    with pytest.raises(DataError, match="column 'total'"):
        equichain.equate(pd.Series([True, False, True]), [12, 20, 31], "linear", scale=36)


@given(st.integers(-(10**40), 10**40))
def test_a_number_keeps_every_digit_in_its_label(number):
    assert label(f"{number}.00") == label(f"{number:045}") == str(number)


def dates_of(*dates):
    rows = [f"e{at};{date};10;10;{raw};{raw};0.5\n" for at, date in enumerate(dates) for raw in (2, 8)]
    content = "equating;date;new_max;reference_max;raw;equated;se\n" + "".join(rows)
    return [prior.date for prior in read_collateral("history.csv", content.encode())]


@pytest.mark.parametrize(
    "date", ["120425", "250412", "45759", "45759.5", "25/04/12", "12 04 2025", "12. 4. 2025", "2025-04", "Apr-25"]
)
def test_a_date_with_several_readings_is_refused(date):
    with pytest.raises(DataError, match=r"rows 2, 3, column 'date'.*2025-04-12"):
        dates_of(date)


@pytest.mark.parametrize("date", ["04/25/21", "25/04/2021", "25-Apr-21", "20210425", "2021-04-25T09:30:00"])
def test_a_date_with_one_reading_is_read(date):
    assert dates_of(date) == [datetime.date(2021, 4, 25)]


def test_an_equating_named_in_two_cases_is_not_counted_twice():
    rows = [f"{'Spring' if raw < 5 else 'SPRING'},2021-04-25,10,10,{raw},{raw},0.5\n" for raw in (2, 4, 6, 8)]
    content = "equating,date,new_max,reference_max,raw,equated,se\n" + "".join(rows)
    assert [prior.name for prior in read_collateral("history.csv", content.encode())] == ["Spring"]


@settings(max_examples=60, deadline=None)
@given(st.lists(st.text("a1é\0 ", max_size=10)), st.integers(0, 3), st.sampled_from([pa.string(), pa.large_string()]))
def test_repeats_are_found_among_texts_however_they_are_held(texts, skipped, kind):
    texts = texts + texts[2:3]
    kept, sliced = texts[skipped:], pa.array(texts, kind)[skipped:]
    for cells in (sliced, pa.chunked_array([sliced[:2], sliced[2:]], kind)):
        assert endings(cells).tolist() == [int.from_bytes((bytes(8) + text.encode())[-8:], "little") for text in kept]
        assert first_occurrence(cells).tolist() == [kept.index(text) for text in kept]
        assert highest_last_byte(cells) == max((text.encode()[-1] for text in kept if text), default=0)


@settings(max_examples=60, deadline=None)
@given(st.lists(st.text("a1é \t\xa0\u3000", max_size=3), max_size=3), st.sampled_from([pa.string(), pa.large_string()]))
def test_ids_lose_every_kind_of_space_around_them(texts, kind):
    for cells in (pa.array(texts, kind), pa.chunked_array([["b"], texts], kind)[1:]):
        assert id_texts(cells).to_pylist() == [text.strip() for text in texts]
