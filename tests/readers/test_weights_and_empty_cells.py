"""Weights, clusters and full cross-tables, from a plan to the published table."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from equichain.readers.administration import ingest
from equichain.schemas.rules import row_faults
from equichain.schemas.suites import validate
from tests.support.data_files import patterns, read, sources_for, spec_for
from tests.support.projects import Office, assert_same_table

WEIGHTED = Path(__file__).parents[1] / "equating/sampling-weights"
DESIGN = {"weight": "weight", "cluster": "school"}


@pytest.mark.parametrize("cell", ["3,12,{},2,x", "36,0,{},2,x", "9,3,{},,x", "9,3,{},0,x", "9,3,{},2,"])
@pytest.mark.parametrize("count", [0, 1])
def test_an_impossible_row_is_a_fault_only_if_someone_is_in_it(cell, count):
    content = f"total,AB,count,weight,school\n20,6,5,1,x\n{cell.format(count)}\n30,9,4,2,y\n"
    ingested = ingest(spec := spec_for(columns=DESIGN), sources_for(content))
    assert validate(spec, ingested)["success"] == (not row_faults(spec, ingested)) == (count == 0)
    if count == 0:
        assert patterns(read(content, columns=DESIGN)[0]) == {(20, 6): 5, (30, 9): 4}


def test_a_full_cross_table_gives_the_same_table_as_its_examinees(tmp_path):
    office = Office.new(tmp_path, forms=2)
    expected, anchor = office.evaluated("F2"), office.plan["links"][0]["anchor"]
    cells = pd.MultiIndex.from_product([range(41), range(15)], names=["total", anchor])
    for name in ("A1", "A2"):
        counts = office.read(name).value_counts(["total", anchor])
        office.write(name, counts.reindex(cells, fill_value=0).reset_index())
    office.run()
    assert_same_table(office.evaluated("F2"), expected)
    assert_same_table(office.table("F2"), expected)


def test_a_plan_with_weights_and_clusters_publishes_the_table_worked_out_apart(tmp_path):
    folder = shutil.copytree(WEIGHTED, tmp_path / "program")
    for form in "AB":
        examinees = pd.read_csv(folder / f"{form}.csv")
        examinees.assign(school=examinees.id % 10).to_csv(folder / f"{form}.csv", index=False)
    plan = {
        "base": "A",
        "forms": {form: {"max": 10} for form in "AB"},
        "administrations": {form.lower(): {"form": form, "date": "2026-01-15", "file": f"{form}.csv"} for form in "AB"},
        "links": [{"new": "b", "reference": "a", "method": "linear", "design": "random-groups"}],
        "data": {"columns": DESIGN},
    }
    office, expected = Office(folder, plan), pd.read_csv(WEIGHTED / "expected.csv").equated
    assert_allclose(office.evaluated("B").equated, expected, atol=5e-7)
    office.run()
    office.publish("B")
    assert_same_table(office.table("B"), office.evaluated("B"))
    assert office.command("score", folder / "B.csv", "--form", "B", "--out", tmp_path / "scores.csv").exit_code == 0
    assert_allclose(pd.read_csv(tmp_path / "scores.csv").equated, expected[examinees.total], atol=5e-7)
    assert office.command("reproduce").exit_code == 0
