"""The table of item parameters, and `equichain calibration`."""

import copy
import io

import numpy as np
import pandas as pd
import pytest

import equichain
from equichain.errors import DataError, PlanError
from equichain.program.item_parameters import item_parameters
from equichain.simulation.item_programs import item_program
from tests.irt.test_item_fit import lsat
from tests.support.projects import Office


def table(results, administration="A2"):
    return pd.DataFrame(item_parameters(results.program, administration, results.details))


def small(n=400, **options):
    return item_program(2, n, seed=2, items=8, anchor_items=4, most_steps=2, **options)


def test_parameters_and_errors_are_mirts():
    """From mirt 1.46.1 on R 4.5.3, with SE.type = "sandwich", IRTpars = TRUE and no prior."""
    found = table(lsat("2pl"))
    np.testing.assert_allclose(found["a"], [0.987546, 1.080837, 1.707477, 0.764990, 0.735673], rtol=0.01)
    np.testing.assert_allclose(found["b"], [-1.879260, -0.747541, -1.057236, -0.635302, -2.520764], rtol=0.01)
    np.testing.assert_allclose(found["a_se"], [0.060089, 0.056063, 0.104267, 0.043807, 0.049503], rtol=0.03)
    np.testing.assert_allclose(found["b_se"], [0.089344, 0.035703, 0.037087, 0.041580, 0.146393], rtol=0.03)
    assert found["c_se"].isna().all()


def test_items_keep_their_names_and_order_and_steps_have_their_own_columns():
    program = small(5000, truth="rasch")
    names = program.plan["forms"]["F2"]["items"]
    program.data["A2"] = program.data["A2"].rename(columns={names[-2]: "A_Late Item"})
    truth, names[-2] = program.form_items("A2"), "A_Late Item"
    found = table(equichain.evaluate(program.plan, program.data))
    assert list(found["item"]) == names
    assert list(found["model"]) == ["rasch", "rasch", "rasch", "partial credit"] * 2
    steps = found[["b", "b1", "b2"]].to_numpy().ravel()
    np.testing.assert_allclose(steps[~np.isnan(steps)], truth.difficulties - program.abilities["A2"], atol=0.15)


def test_a_fixed_anchor_has_the_reference_groups_parameters_and_errors():
    program = small(linking="fixed-anchor")
    results = equichain.evaluate(program.plan, program.data)
    found, columns = table(results), ["a", "a_se", "b", "b_se", "b1", "b1_se"]
    assert list(found["calibration"].unique()) == ["A2 by 2pl", "A2 by 2pl, fixed by A2 -> A1"]
    np.testing.assert_allclose(found[columns][8:12], table(results, "A1")[columns][4:], rtol=1e-6)


def test_an_administration_with_no_irt_link_or_no_data_is_refused():
    program = small(method="tucker")
    with pytest.raises(PlanError, match="No IRT link uses A2"):
        table(equichain.evaluate(program.plan, program.data))
    program = small()
    results = equichain.evaluate(program.plan, {"A1": program.data["A1"]})
    with pytest.raises(DataError, match="A2 cannot be calibrated yet"):
        table(results)
    assert len(table(results, "A1")) == 8


@pytest.mark.long
def test_the_command_gives_one_table_from_the_files_and_from_the_store(tmp_path):
    program = small()
    program.write(tmp_path)
    office, expected = (
        Office(tmp_path, copy.deepcopy(program.plan)),
        table(equichain.evaluate(program.plan, program.data)),
    )
    for stored in (False, True):
        done = office.command("calibration", "A2", "--format", "csv")
        assert ("not up to date" not in done.stderr) == stored
        pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.stdout)), expected, check_dtype=False, atol=1e-6)
        office.run()
    office.publish("F1", "checked", override=True)
    office.publish("F2", "checked", override=True)
    for options in ((), ("--format", "json"), ("--out", tmp_path / "items.xlsx")):
        assert office.command("calibration", "A1", *options).exit_code == 0
    assert office.command("calibration", "A9").exit_code == 2


def test_an_item_that_everyone_gets_right_is_not_shown_as_precise():
    program = small(truth="rasch")
    program.data["A2"]["i011"] = 1
    found = table(equichain.evaluate(program.plan, program.data)).set_index("item")
    assert found["b_se"]["i011"] > 1
    assert not found["flagged"]["i011"]
