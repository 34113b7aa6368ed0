import io
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import equichain
from equichain.report import drawing, figures, main_plot_svg
from equichain.report.charts import Axis, Chart, Note
from equichain.storage.history import History
from equichain.storage.store import Store
from tests.support.awkward import LONG, MARKUP
from tests.support.chains import groups, link, plan_of


@pytest.fixture(scope="module")
def results(awkward):
    return equichain.evaluate(awkward / "equating.toml")


def lines(figure):
    return [line.get_xydata() for line in figure.axes[0].lines]


def test_the_main_plot_is_the_table_minus_raw(results):
    table, found = results.table(MARKUP), figures(results, MARKUP)
    np.testing.assert_allclose(lines(found["conversion"])[-1], np.c_[table.raw, table.equated - table.raw])
    band = found["conversion"].axes[0].collections[-1].get_paths()[0].vertices
    assert sorted(set(band[band[:, 0] == 15, 1])) == pytest.approx([table.lower[15] - 15, table.upper[15] - 15])
    assert {"shares", "methods", "scores", "anchor", "delta plot", "subgroups"} < found.keys()
    assert all(each.axes[0].get_xlabel() for each in found.values())


def test_a_store_and_evaluate_give_the_same_figures(results, awkward):
    stored, evaluated = figures(awkward / "store", LONG), figures(results, LONG)
    assert list(stored) == list(evaluated)
    for name in stored:
        for first, second in zip(lines(stored[name]), lines(evaluated[name]), strict=True):
            np.testing.assert_allclose(first, second, atol=1e-9)


def test_the_programs_figures_show_its_means_and_errors():
    data = groups("ABC")
    results = equichain.evaluate(plan_of("ABC", [link("B", "A"), link("C", "B")]), data)
    found, tables = figures(results), {form: results.table(form) for form in "ABC"}
    assert list(found) == ["plan", "means", "errors"]
    means = [tables[form].equated[data[form].total].mean() for form in "ABC"]
    np.testing.assert_allclose(lines(found["means"])[-1][:, 1], means)
    at_means = [tables[form].iloc[round(data[form].total.mean())] for form in "ABC"]
    np.testing.assert_allclose(lines(found["errors"])[-1][:, 1], [row.se for row in at_means])
    np.testing.assert_allclose(lines(found["errors"])[2][:, 1], [row.se_independent for row in at_means])
    found["plan"].savefig(saved := io.BytesIO(), format="png")
    assert saved.getvalue().startswith(b"\x89PNG")
    assert "C  (draft)" in found["plan"]._repr_svg_()


def test_a_waiting_form_has_no_figures(results, awkward):
    for source in (results, awkward / "store"):
        with pytest.raises(equichain.PlanError, match="Form Next is waiting for next"):
            figures(source, "Next")


def test_the_main_plot_stands_alone_as_svg(awkward):
    svg = ElementTree.fromstring(main_plot_svg(History(Store(str(awkward / "store"))).current(MARKUP)))
    assert {"Equated minus raw score", "95% interval", "Cut: <em>pass</em> at 15"} <= set(svg.itertext())


@given(st.text(st.sampled_from("<>&\"'$^_\\{}#%=d1.2345看"), min_size=1, max_size=20))
def test_text_in_a_figure_stays_text(text):
    chart = Chart(text, "", Axis(text, (0, 1), {0.5: text}), Axis("", (0, 1), {}), [Note(0.5, 0.5, text)])
    svg = ElementTree.fromstring(drawing.plot_svg(chart, "a"))
    assert list(svg.itertext()) == [text] * 3
    assert svg.get("aria-label") == text
