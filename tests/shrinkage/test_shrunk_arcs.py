"""A circle-arc link with `shrink = "hierarchical"` or `"bayes-synthetic"`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import equichain
from equichain.equating.shrinkage.arcs import arc_through
from tests.equating.test_anchor_error import DRIFT, answers, evaluated
from tests.shrinkage.test_shrunk_programs import assert_sound, evaluate, program, record, with_collateral
from tests.support.projects import Office

ARC = {"method": "circle-arc", "shrink": "hierarchical"}


def circle(x, y, u):
    """The heights at `u` of the circle through (0, 0), (x, y) and (1, 0), from its centre and radius."""
    centre = (x * x - x + y * y) / (2 * y)
    return centre + np.sign(y) * np.sqrt(0.25 + centre**2 - (u - 0.5) ** 2)


@pytest.mark.parametrize("shrink", ["hierarchical", "bayes-synthetic"])
@pytest.mark.parametrize("design", ["random-groups", "single-group"])
def test_it_is_the_mean_of_the_shrunk_line_and_its_arc_on_forms_of_unequal_length(shrink, design):
    random = np.random.default_rng(1)
    ability = random.beta(8, 4, (2, 30))
    x, y = random.binomial(40, 0.85 * ability[0]), random.binomial(50, ability[int(design == "random-groups")])
    line, arc = (
        equichain.equate(x, y, method=method, design=design, scale=40, reference_scale=50, shrink=shrink).table()
        for method in ("linear", "circle-arc")
    )
    u, middle = line.raw.to_numpy() / 40, x.mean() / 40
    through = 50 * (u + circle(middle, np.interp(middle, u, line.equated) / 50 - middle, u))
    assert arc.equated.to_numpy() == pytest.approx((line.equated + through) / 2)
    # What is left of se is a bend of 0.03 standard deviations, times Q, which is −1/√2 at the mean.
    bend = np.sqrt(arc.se**2 - line.se**2 - (arc.equated - line.equated) ** 2)
    sd = 50 * np.sqrt((np.var(x / 40, ddof=1) + np.var(y / 50, ddof=1)) / 2)
    assert np.interp(middle, u, bend) == pytest.approx(0.03 * sd / np.sqrt(2), rel=0.03)
    assert arc.se_delta.to_numpy() == pytest.approx(line.se_delta)


@given(st.floats(0.02, 0.98), st.floats(-1, 1))
def test_the_arc_increases_and_meets_its_middle_point_however_far_that_is(centre, shift):
    centre, shift = np.array([centre]), np.array([shift])
    assert (np.diff(arc_through(centre, shift, np.linspace(0, 1, 201))) > 0).all()
    assert arc_through(centre, shift, centre) == pytest.approx(centre + shift)


def test_curved_priors_take_the_place_of_the_arc(tmp_path):
    def gap(bend):
        made = (
            program((400, 100), "hierarchical", method=each, drift=0.5) for each in ("chained-linear", "circle-arc")
        )
        line, arc = (evaluate(with_collateral(each, tmp_path, [-4, -2, 2, 3, 4] * 2, bend=bend)) for each in made)
        return abs(arc.table("F2").equated - line.table("F2").equated).max()

    assert gap(1.0) < 0.3 * gap(0.0)


def test_a_later_line_takes_shrunk_arcs_as_the_lines_that_they_measured():
    """So an assumed bend is never learned, and errors still cancel through one anchor."""
    lines, mixed = (program((2000, 25, 25, 2000), "hierarchical", shrunk=3, one_anchor=True) for _ in range(2))
    for link in mixed.plan["links"][:2]:
        link |= ARC
    lines, mixed = evaluate(lines), evaluate(mixed)
    assert abs(mixed.table("F3").equated - lines.table("F3").equated).max() > 0.1
    pd.testing.assert_frame_equal(*(each.table("F4")[["equated", "se"]] for each in (mixed, lines)))


@pytest.mark.parametrize("design", [{}, {"double": True}, {"one_anchor": True}], ids=str)
def test_the_bootstrap_agrees_in_a_run_of_lines_and_arcs(design):
    simulated = program((400, 400, 60, 60, 60), "hierarchical", shrunk=3, drift=0.3, **design)
    for link in simulated.plan["links"][-2:]:
        link |= ARC
    results = evaluate(simulated)
    assert_sound(results.table("F5"))
    assert record(results, "F5").priors
    assert results.bootstrap("F5", 2000).se.to_numpy() == pytest.approx(results.table("F5").se, rel=0.1)


@pytest.mark.parametrize("keys", [{}, {"unscored": ["v5"]}], ids=str)
def test_it_has_its_lines_error_from_the_common_items(keys):
    data = {"a": answers("A", 1), "b": answers("B", 2, 150, 2 * DRIFT), "c": answers("C", 3, 150)}
    line, arc = (evaluated(data, **keys, **options) for options in ({"shrink": "hierarchical"}, ARC))
    assert (line.table("B").se_anchor > 0.3).all()
    for form in "BC":
        assert_sound(arc.table(form))
        assert arc.table(form).se_anchor[10:22].to_numpy() == pytest.approx(line.table(form).se_anchor[10:22], rel=0.1)


def test_a_forecast_falls_with_the_size_of_the_group():
    table = equichain.forecast(
        evaluate(program((400, 400, 30), "hierarchical", method="circle-arc")), n=(200, 2000)
    ).table
    assert table.se[0] > table.se[1] > 0
    assert not table.failed.any()


def test_a_run_of_arcs_is_published_and_reproduced(tmp_path):
    office = Office.new(tmp_path, forms=1)
    for form in ("F2", "F3"):
        office.add_form(**ARC)
        office.run()
        office.publish(form)
    assert office.table("F3").equated.to_numpy() == pytest.approx(office.evaluated("F3").equated)
    for command in (["reproduce"], ["why", "F3"], ["report"]):
        assert office.command(*command).exit_code == 0
