"""The report's figures and text for an IRT link."""

import copy

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

import equichain
from equichain.report import figures
from equichain.report.form_views import evaluated_form
from equichain.report.link_charts import link_charts
from equichain.simulation.item_programs import item_program
from tests.irt.test_checks import drifted
from tests.support.projects import Office

OF_IRT = {"characteristic curves", "anchor curves", "information", "measurement error", "displacement", "item fit"}
SCALE = {"points": [[0, 100], [16, 260]], "cuts": {"pass": 200}}


def charts_of(program, scale=SCALE):
    results = equichain.evaluate(program.plan | {"scale": scale}, program.data)
    return results, link_charts(evaluated_form(results, "F2"), "A2 -> A1")


def test_information_at_the_cut_is_the_2pl_formula_at_the_ability_of_the_raw_cut():
    results, charts = charts_of(drifted("2pl", 600, count=1, by=1.5))
    linked, raw_cut = results.program.fit("A2 -> A1").irt, results.cuts("F2")["raw_cut"][0]

    def right(side, ability):
        return expit(side.items.slopes * (ability - side.items.difficulties))

    ability = brentq(lambda ability: right(linked.new, ability).sum() - raw_cut, -5, 5)
    new, old = (
        each.items.slopes**2 @ (right(each, ability) * (1 - right(each, ability)))
        for each in (linked.new, linked.reference)
    )
    assert f"“pass” it is {new:.2f} on form F2 and {old:.2f} on form F1." in charts["information"].caption
    assert f"{new**-0.5:.2f} on form F2 and {old**-0.5:.2f} on form F1." in charts["measurement error"].caption
    cut, own, _ = charts["characteristic curves"].marks
    assert cut.x[0] == pytest.approx(ability)
    np.testing.assert_allclose(own.y, [right(linked.new, x).sum() for x in own.x])
    assert charts["displacement"].caption.endswith("Drifting: i009.")


def test_a_cut_at_a_perfect_score_has_no_ability_and_a_fixed_anchor_has_no_two_curves():
    program = drifted(n=300, count=0, linking="fixed-anchor", unscored=[])
    _, charts = charts_of(program, SCALE | {"cuts": {"top": 260}})
    assert "“top” lies beyond the scores" in charts["information"].caption
    assert OF_IRT - charts.keys() == {"anchor curves"}


def test_unscored_items_hardly_move_the_cut_on_the_axis_of_ability():
    plain, shortened = (drifted(count=0, unscored=names) for names in ([], ["i022", "i023", "i024"]))
    at = [charts_of(each)[1]["information"].marks[0].x[0] for each in (plain, shortened)]
    assert at[1] == pytest.approx(at[0], abs=0.15)


def test_a_classical_link_has_none_of_them():
    _, charts = charts_of(item_program(2, 100, items=16, anchor_items=6, method="tucker"))
    assert OF_IRT.isdisjoint(charts)


@pytest.mark.long
def test_a_stored_report_describes_the_link_and_keeps_item_names_as_text(tmp_path):
    program, name = drifted("2pl", 600, count=1, by=1.5), "<b>$x$"
    for form in program.plan["forms"].values():
        form["items"] = [name if each == "i009" else each for each in form["items"]]
    program.data.update({key: frame.rename(columns={"i009": name}) for key, frame in program.data.items()})
    program.write(tmp_path)
    office = Office(tmp_path, copy.deepcopy(program.plan) | {"scale": SCALE})
    office.run()
    assert office.command("report", "--out", tmp_path / "r.html").exit_code == 0
    page, linked = (tmp_path / "r.html").read_text("utf-8"), office.history().current("F2").fits["A2 -> A1"].irt
    assert "calibrated by the 2PL model, with D = 1" in page
    assert f"A = {linked.constants[0]:.3f} (SE {linked.constants_se[0]:.3f}) and B = " in page
    assert "Drifting: &lt;b&gt;$x$." in page
    assert name not in page
    assert figures(tmp_path / "store", "F2").keys() >= OF_IRT
