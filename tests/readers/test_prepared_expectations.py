"""A prepared expectation judges each table afresh."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from equichain.schemas.suites import Declared, _checked_verdicts, _great_expectations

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


def test_verdicts_are_the_validators_for_every_type_that_we_use():
    _great_expectations()
    from great_expectations.expectations.row_conditions import Column

    from equichain.schemas.prepared_expectations import verdicts

    pair = {"column_A": "x", "column_B": "y", "ignore_row_if": "either_value_is_missing"}
    expectations = [
        *EXPECTATIONS,
        ("expect_column_values_to_be_increasing", {"column": "y", "strictly": True}),
        ("expect_column_pair_values_a_to_be_greater_than_b", pair),
        ("expect_column_unique_value_count_to_be_between", {"column": "x", "min_value": 3}),
    ]
    for score in (1.0, 3.0):
        at_score = {"row_condition": Column("x") == score, "max_value": 1}
        expectations.append(("expect_table_row_count_to_be_between", at_score))
        expectations.append(("expect_column_sum_to_be_between", at_score | {"column": "y"}))
    declared = [Declared("a rule", kind, arguments, {}) for kind, arguments in expectations]
    for x, y in (([0, 1, 2], [-1, 0.5, 1]), ([3, 3, np.nan], [3, 3, 1])):
        table = pd.DataFrame({"x": x, "y": y}, dtype=float)
        assert verdicts(table, expectations) == _checked_verdicts(table, declared)
