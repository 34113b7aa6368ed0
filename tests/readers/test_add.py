"""`add` appends what new files need to a plan, and leaves the rest of it alone."""

import datetime
import os
import shutil
import tomllib

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import equichain
from equichain.cli.main import main
from equichain.scaffold.entries import DraftPlan, PlanTable
from equichain.scaffold.plan_appending import appended
from equichain.simulation.demo import write_demo
from equichain.simulation.windows import Windows
from tests.readers.test_init import drafted
from tests.readers.test_init_guesses import guesses, totals

FORMS = "A = { max = 60 }", "B = { max = 60 }"
GIVEN = (
    'a = { form = "A", date = 2024-01-10, file = "data/a.csv" }',
    'b = { form = "B", date = 2024-06-10, file = "data/b.csv" }',
)
LINK = 'new = "b"', 'reference = "a"', 'anchor = "AB"', 'method = "tucker"', "weight = 1"
ANCHOR, N = "AB = { max = 20, internal = true }", "\n"
TABLES = f"""# Ours ] }}
base = "A"  # for good
[forms]
{N.join(FORMS)}
[anchors]
{ANCHOR}
[administrations]
{N.join(GIVEN)}
[[links]]
{N.join(LINK)}
"""
INLINE = f"""name = "links = [ # 'x'"
base = "A"
forms = {{ {", ".join(FORMS)} }}  # two
"anchors" = {{{ANCHOR}}}
administrations = {{ {", ".join(GIVEN)} }}
links = [  # ours ]
    {{ {", ".join(LINK)} }}  # the first
]
[data]"""
DOTTED = f"""base = "A"
{N.join(f"forms.{form}" for form in FORMS)}
anchors.{ANCHOR}
{N.join(f"administrations.{each}" for each in GIVEN)}
links = [{{ {", ".join(LINK)} }}]"""


def write(folder, name, frame):
    frame.to_csv(folder / "data" / f"{name}.csv", index=False)


def scores(seed, *anchors, n=200):
    frame = totals(60, n, seed, "V")
    return frame.assign(**dict.fromkeys(anchors, frame.V)).drop(columns="V")


def program(folder, text=TABLES):
    (folder / "data").mkdir(exist_ok=True)
    (folder / "equating.toml").write_bytes(text.encode())
    write(folder, "a", scores(1, "AB"))
    write(folder, "b", scores(2, "AB", "BC"))


def add(folder, *names, options=(), status=0):
    files = [os.path.normpath(folder / "data" / f"{name}.csv") for name in names] or [str(folder / "data")]
    result = CliRunner().invoke(main, ["add", *files, *options, "--plan", str(folder / "equating.toml")])
    assert result.exit_code == status, (result.output, result.exception)
    return tomllib.loads((folder / "equating.toml").read_text(encoding="utf-8-sig")), " ".join(result.output.split())


def is_within(old, new):
    rest = iter(new)
    return all(character in rest for character in old)


@pytest.mark.parametrize("text", [TABLES, INLINE, DOTTED, "\ufeff" + TABLES.replace("\n", "\r\n"), "\ufeff" + INLINE])
def test_a_new_form_is_linked_as_by_hand_in_any_style_of_plan(tmp_path, text):
    program(tmp_path, text)
    windows = {"B_2024-09-10": 2, "C_2025-01-10": 4, "C_2025-02-10": 4, "B_2025-03-10": 2}
    for size, (name, seed) in enumerate(windows.items(), 201):
        write(tmp_path, name, scores(seed, "BC", n=size))
    before = equichain.evaluate(tmp_path / "equating.toml").table("B")
    (tmp_path / "equating.toml").chmod(0o644)
    plan, _ = add(tmp_path)
    assert (tmp_path / "equating.toml").stat().st_mode & 0o777 == 0o644
    after = (tmp_path / "equating.toml").read_bytes().decode()
    assert is_within(text, after)
    assert after.count("\r\n") == (after.count("\n") if "\r" in text else 0)
    by_hand = tomllib.loads(TABLES)
    by_hand["forms"]["C"], by_hand["anchors"]["BC"] = {"max": 60}, {"max": 20, "internal": True}
    for name in windows:
        date = datetime.date.fromisoformat(name[2:])
        by_hand["administrations"][name] = {"form": name[0], "date": date, "file": f"data/{name}.csv"}
    pools = {"new": ["C_2025-01-10", "C_2025-02-10"], "reference": ["b", "B_2024-09-10"]}
    by_hand["links"].append(pools | {"name": "C -> B", "anchor": "BC", "method": "tucker", "weight": 1})
    assert {key: plan[key] for key in by_hand} == by_hand
    pd.testing.assert_frame_equal(equichain.evaluate(tmp_path / "equating.toml").table("B"), before)
    assert "no new data file" in add(tmp_path)[1]


def test_each_bad_file_is_named_with_its_cause_and_the_others_are_added(tmp_path):
    program(tmp_path)
    shutil.copy(tmp_path / "data" / "a.csv", tmp_path / "data" / "A_2024-02-10.csv")
    causes = {
        "b": "is in the plan already, as administration b",
        "A_2024-02-10": "is a copy of data/a.csv",
        "absent": "No such file",
        "export 2024-07-01": "its name gives no form",
        "A B 2024-07-01": "its name could stand for form A or B",
        "B_03-04-2025": "its date is ambiguous: it could be 2025-03-04 or 2025-04-03",
        "B_2025": "its name gives no date",
        "B_2025-05-01": "",
    }
    for size, name in enumerate([*list(causes)[3:], "B_2025-06-01"], 150):
        write(tmp_path, name, scores(2, n=size) + 50 * (name == "B_2025-05-01"))
    _, output = add(tmp_path, *causes, status=2)
    assert [name for name, cause in causes.items() if f"data/{name}.csv: {cause}".strip(": ") not in output] == []
    assert (tmp_path / "equating.toml").read_text() == TABLES
    assert list(add(tmp_path, *causes, "B_2025-06-01", status=2)[0]["administrations"]) == ["a", "b", "B_2025-06-01"]
    add(tmp_path, "export 2024-07-01", options=["--form", "b"])
    plan, _ = add(tmp_path, "B_03-04-2025", options=["--date", "2025-04-03"])
    added = [(each["form"], str(each["date"])) for each in plan["administrations"].values()][3:]
    assert (added, len(plan["links"])) == ([("B", "2024-07-01"), ("B", "2025-04-03")], 1)


def test_the_plans_reading_keys_are_followed(tmp_path):
    program(
        tmp_path,
        TABLES + '[data]\ncolumns = { total = "Größe" }\nencoding = "cp1252"\nmissing = 77\nblank = "exclude"\n',
    )
    write(tmp_path, "C_2025-01-10", scores(4, "BC"))
    for path in (tmp_path / "data").iterdir():
        frame = pd.read_csv(path).rename(columns={"total": "Größe"})
        frame.iloc[5] = 77
        frame.to_csv(path, index=False, encoding="cp1252")
    plan, _ = add(tmp_path)
    assert (plan["forms"]["C"], plan["anchors"]["BC"]["max"]) == ({"max": 60}, 20)
    assert set(plan["administrations"]["C_2025-01-10"]) == {"file", "form", "date"}


def test_a_held_administration_is_not_pooled(tmp_path):
    program(tmp_path)
    write(tmp_path, "B_2024-10-10", scores(2, "AB", "BC")[::-1])  # The examinees of b again.
    write(tmp_path, "C_2025-01-10", scores(4, "BC"))
    assert add(tmp_path)[0]["links"][1]["reference"] == "b"


def test_the_demos_plan_takes_a_form_through_an_anchor_that_it_has(tmp_path):
    before = write_demo(tmp_path).read_text(encoding="utf-8")
    write(tmp_path, "M_2026-04-11", pd.read_csv(tmp_path / "data" / "2025-10.csv")[["total", "KL"]][:40])
    plan, _ = add(tmp_path)
    assert (tmp_path / "equating.toml").read_text(encoding="utf-8").startswith(before)
    assert (plan["forms"]["M"], plan["links"][-1]) == ({"max": 125}, plan["links"][-2] | {"new": "M_2026-04-11"})


def test_a_form_with_no_anchor_awaits_confirming(tmp_path):
    program(tmp_path)
    write(tmp_path, "C_2025-01-10", scores(4))
    plan, _ = add(tmp_path)
    assert (guesses(plan), plan["links"][1]["method"]) == (["design"], "linear")


def test_a_stray_total_does_not_pass_for_a_new_forms_length(tmp_path):
    program(tmp_path)
    frame = scores(4, "BC")
    frame.loc[7, "total"] = 4500
    write(tmp_path, "C_2025-01-10", frame)
    assert "row 9" in add(tmp_path, status=2)[1]
    frame.loc[7, "total"] = 450
    write(tmp_path, "C_2025-01-10", frame)
    assert guesses(add(tmp_path)[0]) == ["missing"]


def test_a_keyed_form_joins_a_plan_of_init(tmp_path):
    windows = Windows(tmp_path, items=30, common=12, pretest=2)
    for form, earlier, date in (("A", None, "2024-01-10"), ("B", "A", "2024-06-10"), ("C", "B", "2025-01-10")):
        windows.add_form(form, earlier)
        windows.answers(form, 150).to_csv(tmp_path / "exports" / f"Form {form} {date}.csv", index=False)
    drafted(tmp_path, "keys/A.csv", "keys/B.csv", "exports/Form A 2024-01-10.csv", "exports/Form B 2024-06-10.csv")
    before = (tmp_path / "equating.toml").read_text()
    assert "no key fits" in add(tmp_path, "../exports/Form C 2025-01-10", status=2)[1]
    plan, _ = add(tmp_path, "../exports/Form C 2025-01-10", "../keys/C")
    assert (tmp_path / "equating.toml").read_text().startswith(before)
    assert (plan["forms"]["C"]["max"], plan["anchors"]["B+C"]["max"], guesses(plan)) == (30, 12, [])
    assert len(equichain.evaluate(tmp_path / "equating.toml").table("C")) == 31


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.sampled_from([TABLES, INLINE, DOTTED]), st.text(st.characters(codec="utf-8"), min_size=2))
def test_any_name_is_appended_as_text(text, name):
    draft = DraftPlan("", {name: PlanTable({"max": 5})}, links=[PlanTable({"new": name})])
    plan = tomllib.loads(appended(text, draft))
    assert (plan["forms"][name], plan["links"][1]) == ({"max": 5}, {"new": name})
