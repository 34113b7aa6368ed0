"""SPSS, Stata and SAS files."""

import struct

import pandas as pd
import pyreadstat
import pytest

from equichain.errors import DataError
from equichain.readers import readstat_process
from tests.support.data_files import patterns, read, read_items

FRAME = pd.DataFrame(
    {"id": ["a", "b", "c", "d"], "total": [20, 9, 31, 12], "AB": [7, 3, 11, 4], "status": [1, 1, 2, 9]}
)
EVERYONE = {(20, 7): 1, (9, 3): 1, (31, 11): 1, (12, 4): 1}
LABELS = {"status": {1: "Sat", 2: "Repeater", 9: "No show"}}


@pytest.fixture
def saved(tmp_path):
    def save(frame=FRAME, write=pyreadstat.write_sav, **options):
        write(frame, str(tmp_path / "data"), **options)
        return (tmp_path / "data").read_bytes()

    return save


def without(content, value):
    sample = read(content, exclude=[{"reason": "left out", "column": "status", "equals": value}])[0]
    return EVERYONE.keys() - patterns(sample).keys()


@pytest.mark.parametrize(
    "options",
    [
        {"compress": True},
        {"write": pyreadstat.write_dta},
        {"write": pyreadstat.write_dta, "version": 10},
        {"write": pyreadstat.write_xport},
    ],
    ids=["zsav", "dta", "old dta", "xpt"],
)
def test_each_format_is_read_and_refused_when_cut_short(saved, options):
    content = saved(**options)
    assert patterns(read(content)[0]) == EVERYONE
    with pytest.raises(DataError, match="damaged or cut short"):
        read(content[: len(content) // 2 + 1])


def test_declared_missing_values_are_blank(saved):
    spss = saved(missing_ranges={"total": [{"lo": 30, "hi": 36}, 9]})
    stata = saved(FRAME.assign(total=[20, "a", "a", 12]), pyreadstat.write_dta, missing_user_values={"total": ["a"]})
    for content in (spss, stata):
        assert patterns(read(content, blank="exclude")[0]) == {(20, 7): 1, (12, 4): 1}


def test_an_exclusion_may_name_a_code_or_a_label_even_of_a_missing_value(saved):
    content = saved(variable_value_labels=LABELS, missing_ranges={"status": [9]})
    assert without(content, 2) == without(content, "repeater") == {(31, 11)}
    assert without(content, 9) == without(content, "No show") == {(12, 4)}
    with pytest.raises(DataError, match="another way to write it"):
        without(content, "Repeaters")


def test_a_key_may_name_the_labels_of_an_items_options(saved):
    answers = pd.DataFrame({"I1": [4, 1, 4], "I2": [3, 2, 9], "I3": [2, 2, 1], "I4": [1, 4, 1]})
    labels = {item: {4: "A", 3: "B", 2: "C", 1: "D"} for item in answers}
    content = saved(answers, variable_value_labels=labels, missing_ranges={"I2": [9]})
    assert patterns(read_items(content, blank="zero")[0]) == {(5, 2): 1, (3, 1): 1, (2, 1): 1}


def test_a_links_exclusion_may_name_the_label_of_a_missing_value(saved):
    content = saved(variable_value_labels=LABELS, missing_ranges={"status": [9]})
    link = {"exclude": [{"reason": "absent", "column": "status", "equals": "No show"}]}
    assert list(read(content, link=link)[1].summary["link_excluded"].values()) == [{"absent": 1}]


def test_a_label_that_is_another_code_is_refused(saved):
    with pytest.raises(DataError, match="codes or its value labels"):
        without(saved(variable_value_labels={"status": {1: "2", 2: "1"}}), 2)


def test_too_many_cases_are_refused_from_the_header(saved):
    content = bytearray(saved(compress=True))
    content[80:84] = struct.pack("<i", 30_000_000)  # where the header has the number of cases
    with pytest.raises(DataError, match="30,000,000 rows"):
        read(bytes(content))


def test_a_crash_of_the_library_is_a_refusal(saved, monkeypatch):
    started, start = [], readstat_process.subprocess.Popen
    monkeypatch.setattr(
        readstat_process.subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[0]
    )
    with readstat_process.opened(saved(), "read_sav") as read_file:
        started[0].kill()
        with pytest.raises(readstat_process.Unreadable):
            read_file()


def test_a_library_that_hangs_is_stopped(saved, monkeypatch, tmp_path):
    (tmp_path / "pyreadstat.py").write_text("import time\ndef read_sav(file): time.sleep(600)\n", encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with readstat_process.opened(saved(), "read_sav") as read_file:
        monkeypatch.setattr(readstat_process, "SECONDS", 0)
        with pytest.raises(readstat_process.Unreadable):
            read_file()


def test_an_exclusion_may_name_an_extended_missing_value_of_stata(saved):
    labels = {"status": {1: "Sat", "a": "No show"}}
    frame, missing = FRAME.assign(status=[1, 1, "b", "a"]), {"status": ["a", "b"]}
    content = saved(frame, pyreadstat.write_dta, missing_user_values=missing, variable_value_labels=labels)
    assert without(content, "No show") == without(content, ".a") == {(12, 4)}
    assert without(content, ".b") == {(31, 11)}


def test_a_transport_file_must_be_one_whole_data_set(saved):
    content = saved(pd.DataFrame({"id": range(40), "total": 20, "AB": 7}), pyreadstat.write_xport)
    assert patterns(read(content)[0]) == {(20, 7): 40}
    with pytest.raises(DataError, match="cut short"):
        read(content[:-80])
    with pytest.raises(DataError, match="several SAS data sets"):
        read(content + content[240:])
