"""Exclusions, subgroups, what a spec depends on, and files to be scored."""

import subprocess
import sys

import numpy as np
import pytest

from equichain import DataError, PlanError
from equichain.readers.examinees import read_examinees
from equichain.readers.plan_file import parse_plan
from equichain.readers.source_files import source_spec
from tests.support.data_files import ITEM_ANCHOR, ITEM_FORM, KEY, patterns, plan_for, read, spec_for

FILE = "id,total,AB,attempt,sex\n007,5,2,1,F\n007,9,2,2,F\n008,ABS,,1,M\n009,VOID,3,1,M\n010,7,3,1,m\n011,8,3,1,\n"
RULES = [
    {"reason": "repeaters", "column": "attempt", "above": 1},
    {"reason": "no-shows", "column": "total", "blank": True},
    {"reason": "voided", "column": "total", "equals": "void"},
]


def test_exclusions_are_counted_by_reason():
    rules = [*RULES, {"reason": "voided", "ids": "voided.csv"}]
    sample, ingested = read(FILE, {"voided.csv": "ID\n11\n"}, exclude=rules)
    assert patterns(sample) == {(5, 2): 1, (7, 3): 1}
    assert ingested.summary["excluded"] == {"repeaters": 1, "no-shows": 1, "voided": 2}


def test_a_frequency_table_counts_examinees_not_rows():
    _, ingested = read("total,AB,count,attempt\n5,2,4,1\n5,2,7,2\n", exclude=RULES[:1])
    assert ingested.summary["excluded"] == {"repeaters": 7}


def test_a_missing_code_is_a_score_until_declared():
    content, form = "total,AB\n99,9\n50,9\n", {"max": 100}
    assert read(content, form=form, anchor={"internal": False})[0].n == 2
    assert read(content, form=form, missing={"total": 99}, blank="exclude")[0].n == 1


def test_a_rule_that_cannot_be_judged_refuses_the_row():
    with pytest.raises(DataError, match="row 3, column 'attempt': is no number"):
        read("total,AB,attempt\n5,2,1\n6,2,second\n", exclude=RULES[:1])


def test_ids_cannot_be_written_in_the_plan():
    with pytest.raises(PlanError, match="list the ids in a file"):
        spec_for(exclude=[{"reason": "voided", "column": "id", "equals": "007"}])


def test_a_links_own_exclusion_keeps_the_examinee_in_the_sample():
    link = {"name": "L", "exclude": [{"reason": "no anchor", "column": "AB", "blank": True}]}
    sample, ingested = read("total,AB\n5,2\n30,\n", link=link)
    assert patterns(sample, ["total", "kept for L"]) == {(5, 1): 1, (30, 0): 1}
    assert ingested.summary["link_excluded"] == {"kept for L": {"no anchor": 1}}


def test_subgroups_are_coded_by_their_declared_labels():
    sample, _ = read(FILE, exclude=RULES, subgroups={"sex": ["F", "M"]})
    assert patterns(sample, ["total", "subgroup sex"]) == {(5, 1): 1, (7, 2): 1, (8, 0): 1}


def test_a_mapped_form_column_refuses_another_forms_rows():
    with pytest.raises(DataError, match="row 3, column 'Booklet': is not 'A'"):
        read("total,AB,Booklet\n5,2,a\n6,2,B\n", columns={"form": "Booklet"})


def test_an_administration_adds_to_the_shared_exclusions_or_clears_them():
    plan = plan_for(exclude=RULES[:1], columns={"total": "Score"})
    plan["administrations"]["old"] |= {"exclude": RULES[1:2], "columns": {"AB": "V"}}
    plan["administrations"]["new"] |= {"exclude": []}
    old, new = (source_spec(parse_plan(plan), name).reading for name in ("old", "new"))
    assert ([rule.reason for rule in old.exclude], new.exclude) == (["repeaters", "no-shows"], ())
    assert old.columns == {"total": "Score", "AB": "V"}


def test_unrelated_edits_leave_a_spec_alone():
    plan = plan_for()
    before = source_spec(parse_plan(plan), "old").model_dump_json()
    plan["forms"]["C"], plan["anchors"]["BC"] = {"max": 40}, {"max": 9, "internal": False}
    plan["administrations"]["next"] = {"form": "C", "date": "2027-01-01"}
    plan["links"][0]["method"] = "levine"
    plan["links"].append({"new": "next", "reference": "new", "anchor": "BC", "method": "tucker"})
    assert source_spec(parse_plan(plan), "old").model_dump_json() == before
    assert spec_for(blank="zero").model_dump_json() != before


def test_what_keys_a_step_loads_no_table_library():
    modules = "equichain.readers.source_files, equichain.program.checks.scope, equichain.cli.spreadsheets"
    code = f"import sys, {modules}; assert not {{'pandas', 'pyarrow'}} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_examinees_keep_their_ids_rows_and_reasons(tmp_path):
    examinees = read_examinees(parse_plan(plan_for(exclude=RULES)), "B", "f.csv", FILE.encode(), tmp_path)
    assert examinees.ids.to_pylist() == ["007", "007", "008", "009", "010", "011"]
    assert examinees.rows.tolist() == [2, 3, 4, 5, 6, 7]
    assert [examinees.reasons[place] for place in examinees.reason] == ["", "repeaters", "no-shows", "voided", "", ""]
    np.testing.assert_array_equal(examinees.totals, [5, 9, np.nan, np.nan, 7, 8])


def test_examinees_of_another_form_are_not_given_this_forms_scores(tmp_path):
    mixed = b"id,total,Form\n1,5,Form B\n2,6,A\n3,7,pilot\n"
    with pytest.raises(DataError, match="rows 3, 4, column 'form': does not name form B"):
        read_examinees(parse_plan(plan_for()), "B", "f.csv", mixed, tmp_path)
    plan = parse_plan(plan_for(exclude=[{"reason": "other forms", "column": "Form", "other_than": "Form B"}]))
    np.testing.assert_array_equal(read_examinees(plan, "B", "f.csv", mixed, tmp_path).totals, [5, np.nan, np.nan])


def test_examinees_are_scored_from_responses_and_validated(tmp_path):
    (tmp_path / "key.csv").write_text(KEY)
    plan = parse_plan(plan_for(ITEM_FORM, ITEM_ANCHOR))
    assert read_examinees(plan, "B", "f.csv", b"id,responses\n01,ABAD\n", tmp_path).totals.tolist() == [3]
    with pytest.raises(DataError, match=r"f.csv: row 2.*found 6"):
        read_examinees(plan, "B", "f.csv", b"id,total\n01,6\n", tmp_path)
    with pytest.raises(DataError, match="frequency table"):
        read_examinees(plan, "B", "f.csv", b"total,count\n3,6\n", tmp_path)
