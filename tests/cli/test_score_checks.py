"""`score` refuses a file that is not this form's, and writes and logs nothing when it does."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest

from equichain import PlanError
from tests.support.projects import Office, drafted

REPEATERS = {"reason": "repeaters", "column": "attempt", "above": 1}
NO_SHOWS = {"reason": "no-shows", "column": "total", "blank": True}
LETTERS = np.array(list("ABCD"))


@pytest.fixture
def office(tmp_path):
    office = drafted(tmp_path)
    office.publish("F3", "a test", override=True)
    return office


def score(office, content, form="F3", *options):
    file = office.folder / "sat.csv"
    file.write_text(content if isinstance(content, str) else content.to_csv(index=False))
    return office.command("score", file, "--form", form, "--format", "csv", *options)


def raw_scores(office, content, form="F3", *options):
    result = score(office, content, form, *options)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout)).raw.fillna(-1).tolist()


def refusal(office, content, form="F3"):
    before, out = office.stored_files(), office.folder / "scores.csv"
    result = score(office, content, form, "--out", out)
    assert (result.exit_code, out.exists(), office.stored_files() == before) == (2, False, True), result.output
    return " ".join(result.stderr.split())


def excluding(office, *rules):
    """The equating's own files have no such examinees, so its rules are given to later files alone."""
    office.plan["data"] = {"exclude": list(rules)}
    for administration in office.plan["administrations"].values():
        administration["exclude"] = []
    office.run()


def last_entry(office):
    return json.loads(office.command("log", "--format", "json").stdout)[-1]


def test_a_copy_of_another_forms_file_is_refused_however_it_was_saved(office):
    other = office.read("A2")
    assert "took form F2" in refusal(office, office.file("A2").read_text())
    assert "those of A2, count for count" in refusal(office, other[["total"]].sort_values("total"))
    assert "anchor V1_2" in refusal(office, other.head(3))
    shutil.move(office.file("A2"), office.folder / "moved.csv")
    assert "took form F2" in refusal(office, (office.folder / "moved.csv").read_text())


def test_any_part_of_the_forms_own_file_is_scored(office):
    own = office.read("A3")
    for part in (own, own.head(3), own.nsmallest(50, "total"), own[["total"]].iloc[::-1]):
        assert raw_scores(office, part) == part.total.tolist()


def test_the_form_column_must_name_this_form_or_a_code_that_the_plan_gives_it(office):
    assert "rows 3, 4, column 'form'" in refusal(office, "id,total,form\n1,20,F3\n2,21,F9\n3,22,\n")
    assert raw_scores(office, "id,total,form\n1,20,Form F3\n2,21,f3\n") == [20, 21]
    assert raw_scores(office, "id,total,form\n1,20,\n2,21,\n") == [20, 21]
    excluding(office, {"reason": "other forms", "column": "form", "other_than": "NX-3"})
    assert raw_scores(office, "id,total,form\n1,20,NX-3\n2,99,NX-2\n") == [20, -1]


def test_an_anchor_in_the_file_is_checked_as_in_a_run_but_may_be_blank(office):
    assert "anchor is above the total" in refusal(office, "id,total,V2_3\n1,5,12\n")
    assert raw_scores(office, "id,total,V2_3\n1,5,\n2,20,7\n") == [5, 20]


def test_exclusions_do_not_decide_who_is_scored(office):
    excluding(office, REPEATERS, NO_SHOWS)
    assert raw_scores(office, "id,total,attempt\n1,20,2\n1,25,3\n2,31,2\n") == [20, 25, 31]
    assert raw_scores(office, "id,total\n1,20\n") == raw_scores(office, "id,total,attempt\n1,20,\n") == [20]
    assert raw_scores(office, "id,total,attempt\n1,ABS,1\n") == [-1]
    result = score(office, "id,total,attempt\n1,20,1\n2,,1\n")
    assert "Scored 1 examinee" in result.stderr
    assert last_entry(office)["details"]["examinees"] == 1


@pytest.mark.parametrize("row", ["2,41,2", "2,2O,2", "2,20.5,2", ",20,2", "1,20,1"])
def test_exclusions_do_not_decide_who_is_checked(office, row):
    excluding(office, REPEATERS, NO_SHOWS)
    assert "row 3" in refusal(office, f"id,total,attempt\n1,20,1\n{row}\n")


def test_expectations_of_single_rows_apply_and_those_of_an_administration_do_not(office):
    between = {"type": "expect_column_values_to_be_between", "column": "minutes", "max_value": 90}
    office.plan["data"] = {"expect": [between, {"type": "expect_table_row_count_to_be_between", "min_value": 100}]}
    for administration in office.plan["administrations"].values():
        administration["expect"] = []
    office.run()
    assert raw_scores(office, "id,total,minutes\n1,20,80\n") == [20]
    assert "is not met" in refusal(office, "id,total,minutes\n1,20,800\n")


def answers(key, n, seed, ability=0.0):
    """Those who do not know an item guess among the wrong answers, and favour one of them."""
    random = np.random.default_rng(seed)
    knows = random.random((n, 40)) < 1 / (1 + np.exp(np.linspace(-2, 0, 40) - random.normal(ability, 1, (n, 1))))
    given = np.where(knows, key, (key + random.choice([1, 2, 3], (n, 40), p=[0.5, 0.3, 0.2])) % 4)
    return pd.DataFrame({"id": range(seed * 1000, seed * 1000 + n), "responses": list(map("".join, LETTERS[given]))})


KEYS = dict(zip("BCX", np.random.default_rng(1).integers(4, size=(3, 40)), strict=True))


@pytest.fixture
def keyed(tmp_path):
    (tmp_path / "data").mkdir()
    plan = {"base": "B", "forms": {}, "administrations": {}}
    plan["links"] = [{"new": "C", "reference": "B", "method": "linear", "design": "random-groups"}]
    office = Office(tmp_path, plan)
    for year, form in enumerate("BC"):
        office.write(
            f"key-{form}", pd.DataFrame({"item": [f"{form}{n}" for n in range(40)], "key": LETTERS[KEYS[form]]})
        )
        office.write(form, answers(KEYS[form], 300, year))
        plan["forms"][form] = {"max": 40, "items": f"data/key-{form}.csv"}
        plan["administrations"][form] = {"form": form, "date": f"202{year}-01-01", "file": f"data/{form}.csv"}
    office.run()
    office.publish("C")
    return office


def test_another_forms_answers_are_refused_in_a_file_of_any_size(keyed):
    for n in (3, 200):
        assert "right by B's" in refusal(keyed, answers(KEYS["B"], n, 5), "C")
    assert "more popular than the key" in refusal(keyed, answers(KEYS["X"], 60, 5), "C")
    mixed = pd.concat([answers(KEYS["C"], 50, 6), answers(KEYS["B"], 1, 7, ability=4)])
    assert "row 52: the answers fit the key of form B" in refusal(keyed, mixed, "C")


def test_sound_answers_are_scored_however_few_or_weak(keyed):
    for seed, (n, ability) in enumerate([(1, -3), (3, 0), (3, -2), (30, -1), (400, -1), (400, 1)], 10):
        file = answers(KEYS["C"], n, seed, ability)
        right = [int((np.array(list(each)) == LETTERS[KEYS["C"]]).sum()) for each in file.responses]
        assert raw_scores(keyed, file, "C") == right


def test_an_override_needs_a_reason_and_is_logged(keyed):
    file = answers(KEYS["B"], 30, 5)
    assert score(keyed, file, "C", "--override").exit_code == 2
    assert len(raw_scores(keyed, file, "C", "--override", "--reason", "Checked against the booklets")) == 30
    entry = last_entry(keyed)
    assert (entry["reason"], entry["details"]["overridden"]) == ("Checked against the booklets", ["swapped file"])


def test_a_row_of_means_is_refused_and_once_excluded_gets_no_score(office):
    file = "id,total\n1,20\n2,30\n3,25\nMean,25\n"
    assert "row 5" in refusal(office, file)
    excluding(office, {"reason": "means", "column": "id", "equals": "Mean"})
    assert raw_scores(office, file) == [20, 30, 25, -1]


def test_a_cut_that_was_mistyped_after_signing_fails_nobody(office):
    office.plan["scale"]["cuts"]["pass"] = 2100
    assert "no score" in refusal(office, "id,total\n1,20\n")


def test_a_name_in_columns_that_the_plan_does_not_use(keyed):
    keyed.plan["data"] = {"columns": {"banana": "x"}}
    with pytest.raises(PlanError, match="banana"):
        keyed.run()
    with pytest.raises(PlanError, match="banana"):
        keyed.evaluated("C")


def test_rows_of_another_booklet_get_no_score_by_this_forms_table(tmp_path):
    office = drafted(tmp_path)
    own, other = office.read("A3"), office.read("A2")
    office.write("both", both := pd.concat([other.assign(Book=2), own.assign(Book=3)]))
    for number in (2, 3):
        rule = {"reason": "other booklets", "column": "booklet", "other_than": number}
        reading = {"file": "data/both.csv", "exclude": [rule], "columns": {"booklet": "Book"}}
        office.plan["administrations"][f"A{number}"] |= reading
    office.run()
    office.publish("F3", "a test", override=True)
    assert raw_scores(office, both) == [-1] * len(other) + own.total.tolist()
    mixed = "id,total,Book\n1,20,2\n2,21,3\n"
    assert "row 2, column 'Book'" in refusal(office, mixed)
    assert raw_scores(office, mixed, "F3", "--administration", "A3") == [-1, 21]
    assert raw_scores(office, "id,total,Book\n2,21,3\n") == raw_scores(office, "id,total\n2,21\n") == [21]


def test_the_columns_that_the_forms_administration_reads_are_not_passed_over(tmp_path):
    office = drafted(tmp_path)
    office.write("A3", office.read("A3").rename(columns={"total": "final"}).assign(Version="F3"))
    office.plan["administrations"]["A3"]["columns"] = {"total": "final", "form": "Version"}
    office.run()
    office.publish("F3", "a test", override=True)
    both = "id,total,final,Version\n1,20,30,F3\n"
    assert "--administration A3" in refusal(office, both)
    assert raw_scores(office, both, "F3", "--administration", "A3") == [30]
    assert "row 2, column 'Version'" in refusal(office, "id,total,Version\n1,20,F2\n")
    assert raw_scores(office, "id,total,Version\n1,20,F3\n") == raw_scores(office, "id,total\n1,20\n") == [20]


def test_a_malformed_total_is_refused_though_an_exclusion_of_low_scores_covers_it(office):
    excluding(office, {"reason": "low scores", "column": "total", "below": 8})
    assert "row 2" in refusal(office, "id,total\n1,5.5\n2,20\n")
    assert raw_scores(office, "id,total\n1,5\n2,-9\n") == [5, -1]


def test_examinees_who_were_chosen_by_their_scores_are_scored(keyed):
    everyone = answers(KEYS["C"], 5000, 20)
    right = (np.array([list(each) for each in everyone.responses]) == LETTERS[KEYS["C"]]).sum(axis=1)
    for chosen in (abs(right - 23) <= 2, right >= 34, right < 23):
        assert raw_scores(keyed, everyone[chosen], "C") == right[chosen].tolist()


def test_one_wrongly_keyed_item_is_refused(keyed):
    assert "Item C7" in refusal(keyed, answers((KEYS["C"] + (np.arange(40) == 7)) % 4, 300, 21), "C")


def item_scores(form, n, seed, ability=0.0):
    difficulty, random = np.random.default_rng(ord(form)).normal(-0.5, 1, 40), np.random.default_rng(seed)
    right = random.random((n, 40)) < 1 / (1 + np.exp(difficulty - random.normal(ability, 1, (n, 1))))
    return pd.DataFrame(right.astype(int), columns=[f"Q{number}" for number in range(40)])


def test_another_forms_item_scores_are_refused_though_the_items_have_the_same_names(tmp_path):
    (tmp_path / "data").mkdir()
    link = {"new": "C", "reference": "B", "method": "linear", "design": "random-groups"}
    office = Office(tmp_path, {"base": "B", "forms": {}, "administrations": {}, "links": [link]})
    for year, form in enumerate("BC"):
        office.write(form, scores := item_scores(form, 300, year))
        office.plan["forms"][form] = {"max": 40, "items": list(scores)}
        office.plan["administrations"][form] = {"form": form, "date": f"202{year}-01-01", "file": f"data/{form}.csv"}
    office.run()
    office.publish("C", "a test", override=True)
    for n in (10, 200):
        assert "with form B's" in refusal(office, item_scores("B", n, 5), "C")
    for seed, (n, ability) in enumerate([(1, 0), (3, -2), (30, -3), (400, -2), (400, 2)], 10):
        file = item_scores("C", n, seed, ability)
        assert raw_scores(office, file, "C") == file.sum(axis=1).tolist()


def test_answers_that_slipped_one_place_are_not_taken_for_a_weak_groups(keyed):
    slipped = np.concatenate([KEYS["C"][:20], np.roll(KEYS["C"][20:], 1)])
    assert "more popular than the key" in refusal(keyed, answers(slipped, 400, 3, ability=-1), "C")
