"""What the report and the run's summary say of a pre-equated form."""

import re

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

from equichain.cli.summary import print_summary
from equichain.report import figures
from equichain.report.bank_charts import bank_curves
from equichain.report.form_views import evaluated_form
from equichain.report.page import report_html
from equichain.report.plan_check import PlanCheck
from tests.support.banked_programs import Banked

ODD = "<b>$x^{&"


def test_information_at_the_cut_is_the_2pl_formula(tmp_path):
    office = Banked(tmp_path, length=12)
    office.sit(20)
    results = office.results()

    def right(items, ability):
        return expit(items.slopes * (ability - items.difficulties))

    ability = brentq(lambda x: right(office.scored, x).sum() - results.cuts("E")["raw_cut"][0], -5, 5)
    new, base = (it.slopes**2 @ (right(it, ability) * (1 - right(it, ability))) for it in (office.scored, office.base))
    charts = bank_curves(evaluated_form(results, "E"), results.plan, results.program.tables)
    assert f"it is {new:.2f} on form E and {base:.2f} on form A." in charts["information"].caption


def test_the_report_has_the_displaced_items_both_tables_and_the_changed_decisions(tmp_path):
    office = Banked(tmp_path, "rasch", length=20)
    frame = office.sit(800, dict.fromkeys(["i021", "i022", "i023", "i024", "i025"], -1.8))
    office.write("june", frame.rename(columns={"i021": ODD}))
    office.plan["forms"]["E"]["items"][0] = ODD
    bank = tmp_path / "bank.csv"
    bank.write_text(bank.read_text(encoding="utf-8").replace("i021", ODD), encoding="utf-8")
    table = office.run().post_equating("june").table
    before, after = (table[f"{each}_reported"][frame.sum(axis=1)] >= 600 for each in ("published", "post_equated"))
    failing = np.sum(before & ~after)
    for check in (PlanCheck(office.state(), None), PlanCheck()):
        html = report_html(office.history(), check)
        decisions = re.search(r'class="cuts post-equated".*?</table>', html, re.S)[0]
        assert failing > 0 and re.findall(r"<strong>(\d+)</strong>", decisions) == ["0", str(failing)]
        assert f"<td>12<td>{table['published'][12]:.2f}<td>{table['post_equated'][12]:.2f}<td>" in html
        assert "Displaced: &lt;b&gt;$x^{&amp;, i022" in html and ODD not in html
        assert "Test characteristic curves" in html and "Its table was given" not in html


def test_a_notebook_has_the_banks_figures(tmp_path):
    office = Banked(tmp_path, "rasch", length=12)
    office.sit(400, {"i013": 1.5})
    office.write("july", office.sit(50, name="july").sum(axis=1).to_frame("total"))
    office.run()
    results = office.results()
    shift = results.displacement("june").set_index("item").loc["i013"]
    for source in (results, tmp_path / "store"):
        drawn = figures(source, "E")
        assert list(drawn)[-4:] == ["characteristic curves", "information", "displacement: june", "post-equating: june"]
        (marked,) = (line for line in drawn["displacement: june"].axes[0].lines if line.get_marker() == "D")
        np.testing.assert_allclose(marked.get_xydata(), [[shift["bank_b"], shift["displacement"]]])
    assert "information" not in figures(results, "A")


@pytest.mark.long
def test_the_report_before_the_day_and_with_totals_alone(tmp_path):
    office = Banked(tmp_path, length=12)
    office.run()
    assert "Test information" in report_html(office.history())
    office.write("june", office.sit(50).sum(axis=1).to_frame("total"))
    office.run()
    assert "june has only totals" in report_html(office.history())


def test_the_summary_names_a_pre_equated_form_and_explains_no_absent_error(tmp_path, capsys):
    print_summary(Banked(tmp_path, length=12).run())
    printed = capsys.readouterr().out
    assert "Pre-equated from the bank, and so with no se: E." in printed and "sampling errors" not in printed
