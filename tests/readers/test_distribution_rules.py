"""Great Expectations and the direct rules judge the same totals alike."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import equichain
from equichain.program.checks.totals import pile_findings
from equichain.readers.administration import ingest
from equichain.schemas.distribution import distribution_rules
from equichain.schemas.limits import Limits
from equichain.schemas.rules import row_faults
from equichain.schemas.suites import validate
from tests.support.data_files import sources_for, spec_for
from tests.support.projects import simulated


@pytest.mark.long
@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.tuples(*[st.integers(0, 12)] * 3).filter(any), st.integers(1, 100), st.booleans())
@example((29, 41, 30), 29, False)
@example((0, 7, 0), 10, True)
@example((10**8, 8 * 10**8 - 1, 10**8 + 1), 10, True)
def test_the_suite_the_rules_and_the_finding_agree(counts, percent, as_table):
    rows = list(zip(("0,0", "20,6", "36,12"), counts, strict=True))
    lines = [f"{row},{count}\n" if as_table else f"{row}\n" * count for row, count in rows]
    spec = spec_for(layout="frequencies" if as_table else "totals").model_copy(update={"pile": percent / 100})
    ingested = ingest(spec, sources_for(f"total,AB{',count' * as_table}\n" + "".join(lines)))
    expected = [sum(map(bool, counts)) > 1, *(100 * count <= percent * sum(counts) for count in counts[::2])]
    suite = [one["success"] for one in validate(spec, ingested)["expectations"] if one["suite"] == "distribution"]
    assert suite == [rule.met(ingested.summary) for rule in distribution_rules(ingested.summary, spec.pile)] == expected
    assert len(list(pile_findings("old", ingested, Limits(pile=spec.pile)))) == expected[1:].count(False)


@pytest.mark.long
@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 36), st.integers(0, 12))
@example(12, 12)
@example(11, 12)
@example(24, 0)
@example(25, 0)
def test_the_pair_expectations_and_the_rule_agree_on_an_internal_anchor(total, anchor):
    ingested = ingest(spec := spec_for(), sources_for(f"total,AB\n{total},{anchor}\n"))
    assert validate(spec, ingested)["success"] == (not row_faults(spec, ingested)) == (0 <= total - anchor <= 24)


def test_evaluate_shows_the_rules():
    program = simulated()
    table, totals = equichain.evaluate(program.plan, program.data).distribution("A1"), program.data["A1"].total
    assert table.observed.tolist() == [totals.nunique(), (totals == 0).sum(), (totals == 40).sum()]
    assert table.met.all()
