"""How `init` names forms from files such as B_2025-11-08.csv, and what it says when their keys are not given."""

import pytest

from equichain.simulation.item_demos import GIVEN, write_monthly_demo
from tests.readers.test_init import drafted, init


@pytest.fixture
def folder(tmp_path):
    plan = write_monthly_demo(tmp_path / "program")
    plan.unlink()
    return plan.parent


@pytest.mark.parametrize(
    ("codes", "forms"),
    [
        ("AABB", ["A", "A", "B", "B"]),
        ("AAAA", ["A_2025-09-13", "A_2025-09-13", "A_2025-11-08", "A_2025-11-08"]),
        ("AZBB", ["A_2025-09-13", "A_2025-09-13", "B", "B"]),
    ],
)
def test_a_form_is_named_by_a_code_that_all_its_files_have_and_no_others(folder, codes, forms):
    for name, code in zip(GIVEN, codes, strict=True):
        (folder / "exports" / name).rename(folder / "exports" / (code + name[1:]))
    plan, results = drafted(folder, "exports", "keys")
    assert [entry["form"] for entry in plan["administrations"].values()] == forms
    assert [plan["forms"][form]["items"] for form in results.forms] == ["keys/A.csv", "keys/B.csv"]
    assert not any("unconfirmed" in entry for entry in plan["forms"].values())


def test_answers_without_keys_are_met_first_with_advice_to_name_the_keys(folder):
    result = init(folder, "exports")
    assert result.exit_code == 2
    assert "no key fits them. Name its key, or the keys' folder, in the same command." in result.output
    assert not (folder / "equating.toml").exists()
