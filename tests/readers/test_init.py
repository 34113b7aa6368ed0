"""`init` writes a plan that equates as written, and `schema` describes every plan."""

import json
import tomllib
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import equichain
from benchmarks.checks import exports
from equichain.cli.main import main
from equichain.scaffold.file_names import named_date
from examples.pisa.prepare import responses
from tests.support.public_data import case_data, case_plan, expected

SCHEMA = Path(__file__).parents[2] / "docs" / "equating.schema.json"


def init(folder, *names):
    files = [str(folder / name) for name in names] or [str(folder)]
    return CliRunner().invoke(main, ["init", *files, "--plan", str(folder / "equating.toml")])


def drafted(folder, *names):
    result = init(folder, *names)
    assert result.exit_code == 0, result.output
    plan = tomllib.loads((folder / "equating.toml").read_text(encoding="utf-8"))
    jsonschema.validate(json.loads(json.dumps(plan, default=str)), json.loads(SCHEMA.read_text()))
    return plan, equichain.evaluate(folder / "equating.toml")


def test_totals_with_their_own_headers(tmp_path):
    for date, group in zip(("2026-04-11", "2025-10"), case_data("kb-anchor").values(), strict=True):
        group = group.rename(columns={"total": "Raw Score"}).assign(Attempt=1, Percent=group.total / 0.36)
        group.rename_axis("Candidate ID").to_csv(tmp_path / f"exam {date}.csv", sep=";", decimal=",")
    plan, results = drafted(tmp_path)
    assert (plan["base"], plan["anchors"]) == ("exam 2025-10", {"anchor": {"max": 12, "internal": True}})
    assert plan["data"]["columns"] == {"id": "Candidate ID", "total": "Raw Score"}
    assert plan["links"][0]["method"] == "chained-equipercentile"
    assert len(results.table("exam 2026-04-11")) == 37
    text = (tmp_path / "equating.toml").read_text(encoding="utf-8")
    assert all("GUESS" in line for line in text.splitlines() if line.startswith(("max", "internal", "date", "base")))
    assert "1,638 examinees" in text


def test_a_chain_is_found_whatever_the_order_of_its_files(tmp_path):
    for name, frame in case_data("pisa-chain").items():
        links = [link for link in case_plan("pisa-chain")["links"] if name in (link["new"], link["reference"])]
        frame[["id", "total", *(link["anchor"] for link in links)]].to_csv(tmp_path / f"{name}.csv", index=False)
    plan, _ = drafted(tmp_path, *(f"booklet{number}.csv" for number in (7, 1, 2, 4, 5, 6, 8, 13)))
    found, true = (
        {(one["new"], one["reference"], one["anchor"]) for one in each["links"]}
        for each in (plan, case_plan("pisa-chain"))
    )
    assert found == true


def test_frequency_tables_without_an_anchor(tmp_path):
    for name, frame in case_data("act-random-groups").items():
        frame.rename(columns={"total": "Score", "count": "Freq"}).to_excel(tmp_path / f"{name}.xlsx", index=False)
    plan, results = drafted(tmp_path, "old.xlsx", "new.xlsx")
    assert plan["links"][0]["design"] == "random-groups"
    assert results.program.samples["new"].n == 4329


@pytest.mark.parametrize("long", [False, True])
def test_scored_items(tmp_path, long):
    for booklet in (7, 8):
        items = responses(booklet, "r").dropna().reset_index()
        items = items.melt("id", var_name="item", value_name="score") if long else items
        items.to_csv(tmp_path / f"B{booklet}.csv", index=False)
    plan, _ = drafted(tmp_path)
    plan["links"][0]["method"] = "tucker"
    for administration in plan["administrations"].values():
        administration["file"] = str(tmp_path / administration["file"])
    wanted = expected("pisa-chain").query("form == 'B8'").equated
    np.testing.assert_allclose(equichain.evaluate(plan).table("B8").equated, wanted, rtol=0, atol=1e-8)


def test_responses_and_keys_of_a_small_program(tmp_path):
    program = exports(30, seed=1, forms=3)
    for number in range(3):
        program.frames[f"A{number}"].to_csv(tmp_path / f"202{number}.csv", index_label="id")
        key = program.keys[f"F{number}"].rename(columns={"item": "Item ID", "key": "Correct Answer"} if number else {})
        key.to_csv(tmp_path / f"key-202{number}.csv", index=False)
    plan, results = drafted(tmp_path)
    assert [form["items"] for form in plan["forms"].values()] == [f"key-202{number}.csv" for number in range(3)]
    assert [(link["method"], link["shrink"]) for link in plan["links"]] == [("circle-arc", "hierarchical")] * 2
    assert results.forms == ["2020", "2021", "2022"]


def test_blanks_and_odd_names_still_give_a_plan_that_runs(tmp_path):
    for name, group in zip(('a "b" #1', "é [2]"), case_data("kb-anchor").values(), strict=True):
        absent = pd.DataFrame({"total": ["ABS", 20], "anchor": ["ABS", "."]})
        pd.concat([group[:150], absent], ignore_index=True).to_csv(tmp_path / f"{name}.csv", index_label="id")
    _, results = drafted(tmp_path)
    assert results.details["é [2]"].summary["excluded"] == {"no-shows": 1, "no anchor": 1}


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("Form A (April 2025)", "2025-04-01"),
        ("2024_fall", "2024-10-01"),
        ("exam 20250412", "2025-04-12"),
        ("4/25/2025", "2025-04-25"),
        ("25.04.2025", "2025-04-25"),
        ("scores_10-2025", "2025-10-01"),
        ("11-04-2026", "2026-01-01"),
        ("mayor 2025", "2025-01-01"),
        ("booklet 12", "None"),
    ],
)
def test_dates_as_people_type_them(name, date):
    assert str(named_date(name)) == date


def test_a_workbook_with_a_sheet_for_each_administration(tmp_path):
    new, old = (group[:150] for group in case_data("kb-anchor").values())
    with pd.ExcelWriter(tmp_path / "scores.xlsx") as workbook:
        pd.DataFrame({"Notes": ["From the vendor"]}).to_excel(workbook, sheet_name="Read me", index=False)
        new.to_excel(workbook, sheet_name="Form B Fall 2024", index=False, startrow=2)
        old.to_excel(workbook, sheet_name="Form A Spring 2024", index=False, startrow=2)
    _, results = drafted(tmp_path)
    assert results.forms == ["A", "B"]
    wanted = equichain.equate(new, old, "chained-linear").convert(20)
    assert results.table("B").equated[20] == pytest.approx(wanted)
    assert "sheet 'Read me'" in (tmp_path / "equating.toml").read_text(encoding="utf-8")


def test_one_export_that_holds_both_forms(tmp_path):
    new, old = (group[:150] for group in case_data("kb-anchor").values())
    both = pd.concat([new.assign(Form="Y"), old.assign(Form="X")], ignore_index=True).sample(frac=1, random_state=1)
    both.to_csv(tmp_path / "april.csv", index_label="id")
    _, results = drafted(tmp_path)
    assert results.table("Y").equated[20] == pytest.approx(equichain.equate(new, old, "chained-linear").convert(20))


def test_stray_files_are_skipped_unless_named_and_a_missing_code_is_no_score(tmp_path):
    for name, group in zip(("new", "old"), case_data("kb-anchor").values(), strict=True):
        absent = pd.DataFrame({"total": [999], "anchor": [999]})
        pd.concat([group[:150], absent]).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "README.txt").write_text("Exports from the vendor.")
    assert init(tmp_path, "README.txt", "old.csv").exit_code == 2
    plan, results = drafted(tmp_path)
    assert (plan["base"], plan["anchors"]["anchor"]["max"]) == ("old", 12)
    assert results.details["new"].summary["excluded"] == {"no-shows": 1}


def test_running_counts_are_no_anchor_and_9_comes_before_10(tmp_path):
    for name, table in zip(("Form 10", "Form 9"), case_data("act-random-groups").values(), strict=True):
        table.assign(below=table["count"].cumsum()).to_csv(tmp_path / f"{name}.csv", index=False)
    plan, _ = drafted(tmp_path)
    assert (plan["base"], plan["links"][0]["design"]) == ("9", "random-groups")


def test_an_existing_plan_is_left_alone(tmp_path):
    (tmp_path / "equating.toml").write_text("mine")
    (tmp_path / "a.csv").write_text("total\n1\n2\n")
    assert init(tmp_path).exit_code == 2
    assert (tmp_path / "equating.toml").read_text() == "mine"


def test_a_fault_in_the_data_is_reported_with_the_draft(tmp_path):
    (tmp_path / "a.csv").write_text("id,total\n1,3\n2,4\nMean,3.4\n")
    result = init(tmp_path)
    assert (result.exit_code, (tmp_path / "equating.toml").exists()) == (2, True)
    assert "row 4" in result.output


def test_the_published_schema_is_current():
    printed = CliRunner().invoke(main, ["schema"]).output
    assert json.loads(printed) == json.loads(SCHEMA.read_text()), "equichain schema > docs/equating.schema.json"
    with pytest.raises(jsonschema.ValidationError, match="wieght"):
        link = {"new": "a", "reference": "b", "method": "tucker", "wieght": 1}
        jsonschema.validate({"base": "A", "forms": {}, "links": [link]}, json.loads(printed))
