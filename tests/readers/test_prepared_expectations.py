"""A prepared expectation judges each table afresh."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from equichain.schemas.suites import _great_expectations

EXPECTATIONS = [
    ("expect_column_values_to_not_be_null", {"column": "x"}),
    ("expect_column_values_to_be_in_set", {"column": "x", "value_set": [0.0, 1.0, 2.0]}),
    ("expect_column_values_to_be_between", {"column": "x", "min_value": 0.0, "max_value": 2.0}),
]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([0.0, 1.0, 2.0, 0.5, 3.0, np.nan]), min_size=1, max_size=6))
def test_verdicts_count_the_rows_at_fault(values):
    _great_expectations()
    from equichain.schemas.prepared_expectations import verdicts

    faults = [int(np.isnan(values).sum()), values.count(0.5) + values.count(3.0), values.count(3.0)]
    assert verdicts(pd.DataFrame({"x": values}), EXPECTATIONS) == [(not count, count) for count in faults]
