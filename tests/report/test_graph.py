from hypothesis import given
from hypothesis import strategies as st

from equichain.report.plan_graph import lane_count, lay_out


@st.composite
def plans(draw):
    count = draw(st.integers(1, 14))
    earlier = {form: st.lists(st.integers(0, form - 1), max_size=3, unique=True) for form in range(1, count)}
    return {str(form): list(map(str, draw(earlier[form]))) if form else [] for form in reversed(range(count))}


def followed(rows, start, lane):
    """The form that a reader reaches by following a line down."""
    for row in rows[start + 1 :]:
        if lane in row.arriving:
            return row.form
        assert lane in row.passing
        assert lane != row.lane
    return None


@given(plans())
def test_every_line_leads_to_a_reference_form_and_through_no_other(references):
    rows = lay_out(references)
    for place, row in enumerate(rows):
        assert sorted(followed(rows, place, lane) for lane in row.leaving) == sorted(references[row.form])


def test_long_plans_stay_narrow():
    forms = list(reversed(range(200)))
    star = {str(form): ["0"] if form else [] for form in forms}
    braid = {str(form): [str(form - back) for back in (1, 2) if form >= back] for form in forms}
    assert lane_count(lay_out(star)) == 2
    assert lane_count(lay_out(braid)) == 3
