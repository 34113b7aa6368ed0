"""What a run and its report leave out for the earlier forms of a long program, and on a long scale."""

import equichain
from equichain.program import needs
from equichain.program.computed_results import quick_comparison
from equichain.report import page, sections
from equichain.simulation.programs import simulated_program
from tests.support.pages import text_of
from tests.support.projects import Office, assert_same_table, redone


def test_an_earlier_form_keeps_its_table_and_says_how_to_get_the_rest(tmp_path, monkeypatch):
    for module in (needs, sections):
        monkeypatch.setattr(module, "LATEST", 1)
    monkeypatch.setattr(page, "_draw_evidence", lambda section, slot, figures: f"[{section.form} {figures}]")
    monkeypatch.setattr(page, "_program_figure", lambda *_: "")
    office = Office.new(tmp_path)
    office.run()
    history = office.history()
    assert history.current("F2").comparison is None
    assert len(history.current("F3").comparison.alternatives) == 4
    assert_same_table(office.table("F2"), office.evaluated("F2"))

    text = text_of(page.report_html(history))
    assert all(
        each in text for each in ("[F3 True]", "[F2 False]", "compare F2", "equichain report --form=F2 --out form.html")
    )
    assert "[F2 True]" in page.report_html(history, all_figures=True)
    assert "[F2 True]" in page.report_html(history, forms=["F2"])


def test_a_latest_form_has_its_comparison_whatever_was_run_before(tmp_path, monkeypatch):
    monkeypatch.setattr(needs, "LATEST", 1)
    office = Office.new(tmp_path)
    office.run()
    del office.plan["forms"]["F3"], office.plan["administrations"]["A3"], office.plan["links"][-1]
    office.run()
    assert len(office.history().current("F2").comparison.alternatives) == 4

    office.add_form()
    assert "errors F2" not in redone(office.run())
    assert office.history().current("F2").comparison
    assert not redone(office.state())


def test_a_long_scale_is_compared_with_the_quick_methods_alone():
    program = simulated_program(2, 300, seed=1, items=300, anchor_items=60)
    found = quick_comparison(equichain.evaluate(program.plan, program.data).of("F2").program, "F2")
    assert [each.method for each in found.alternatives] == ["levine", "chained-linear", "circle-arc"]
    assert "equichain compare" in found.undefined["chained-equipercentile"]
