"""A shrunk circle-arc is fitted as a line, which must never be taken for the plain arc."""

import re
import tomllib

import pytest

from tests.shrinkage.test_shrunk_arcs import ARC
from tests.shrinkage.test_shrunk_programs import evaluate, program
from tests.support.projects import Office, assert_same_table


def test_a_run_follows_shrink_as_it_is_added_and_removed(tmp_path):
    office = Office.new(tmp_path, forms=2)
    bare = office.plan["links"][0] | {"method": "circle-arc"}
    for link in (bare, bare | ARC, bare):
        office.plan["links"][0] = link
        office.run()
        assert_same_table(office.table("F2"), office.evaluated("F2"))


def test_a_published_plain_arc_reproduces_after_it_is_shrunk(tmp_path):
    office = Office.new(tmp_path, forms=1)
    office.add_form(method="circle-arc")
    office.add_form(**ARC)
    office.run()
    office.publish("F2")
    office.plan["links"][0] |= ARC
    office.run()
    assert_same_table(office.table("F3"), office.evaluated("F3"))
    assert office.command("reproduce").exit_code == 0


@pytest.mark.parametrize("method", ["chained-linear", "circle-arc"])
def test_compare_gives_the_plain_arc(method):
    found = evaluate(program((200, 20), "hierarchical", method=method)).compare("F2", ["circle-arc"])
    plain = evaluate(program((200, 20), None, method="circle-arc")).table("F2")
    assert found.equated.to_numpy() == pytest.approx(plain.equated)


@pytest.mark.parametrize(
    "keys",
    [
        {"method": "tucker", "weight": 1},
        {"method": "chained-kernel", "presmooth": {"degree": 3}, "bandwidth": 1},
    ],
    ids=str,
)
def test_the_advice_for_a_small_group_works(keys):
    simulated = program((400, 60), None)
    link = simulated.plan["links"][0]
    link |= keys
    (edits,) = re.findall(r"ive it ([^.]+)", " ".join(evaluate(simulated).findings("F2").message))
    for edit in edits.split(", "):
        link.pop(edit[3:]) if edit.startswith("no ") else link.update(tomllib.loads(edit))
    assert link.items() >= ARC.items()
    assert "sample size" not in set(evaluate(simulated).findings("F2").check)
