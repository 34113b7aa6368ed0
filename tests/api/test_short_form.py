"""`equichain.equate`, and how results display."""

import subprocess
import sys

import numpy as np
import pytest

import equichain
from tests.support.chains import groups, link, plan_of
from tests.support.public_data import case_data, expected


def test_columns_of_any_name_and_no_scale_give_rs_scores():
    new, old = (frame.set_axis(["Score", "Common"], axis=1) for frame in case_data("kb-anchor").values())
    result = equichain.equate(new, old, method="levine", internal=True, weight=0.5, total="Score", anchor="Common")
    want = expected("kb-anchor").query("method == 'levine' and options.notna()").equated.to_numpy()
    np.testing.assert_allclose(result.table().equated, want, atol=1e-8)
    np.testing.assert_allclose(result.convert([3, 20.5]), [want[3], want[20:22].mean()])
    assert "levine equating of the new form (N = 1,655, scores 0 to 36)" in repr(result)
    assert result._repr_html_().count("<tr>") == 37


@pytest.mark.parametrize(
    ("method", "message"),
    [("levine", "Give internal=True or False"), ("circle-arc", "Give scale"), ("linear", "would ignore anchor")],
)
def test_what_the_result_depends_on_is_not_guessed(method, message):
    with pytest.raises(equichain.PlanError, match=message):
        equichain.equate(*case_data("kb-anchor").values(), method)


def test_a_score_off_the_scale_is_not_converted():
    with pytest.raises(equichain.DataError, match="from 0 to 5"):
        equichain.equate([1, 2, 5], [2, 3, 4], "mean").convert([6])


def test_markup_in_names_displays_as_text():
    forms = ["<b>A", "<i>B"]
    results = equichain.evaluate(plan_of(forms, [link(*forms[::-1])], name="<script>"), groups(forms))
    html = results._repr_html_()
    assert "&lt;script&gt;" in html
    assert "&lt;i&gt;B" in html
    assert "<i>" not in html


def test_changing_a_table_leaves_the_results_alone():
    results = equichain.evaluate(plan_of("AB", [link("B", "A")]), groups("AB"))
    table, before = results.table("B"), results.table("B").to_csv()
    table.loc[:, ["raw", "equated"]] = 0.0
    assert results.table("B").to_csv() == before


def test_evaluating_loads_neither_prefect_nor_great_expectations():
    script = (
        "import sys, equichain; equichain.equate([1, 2, 5], [2, 3, 4], 'mean').table();"
        "print({'prefect', 'great_expectations'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
