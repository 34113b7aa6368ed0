"""Looking up codes of one byte."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from equichain.readers.small_codes import looked_up


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.integers(-128, 127), min_size=1, max_size=14), st.sampled_from([np.int8, np.uint8, bool, np.int16]))
def test_a_lookup_is_numpys_indexing(values, kind):
    table = np.array(values).astype(kind)
    codes = np.random.default_rng(0).integers(len(table), size=50, dtype=np.uint8)
    np.testing.assert_array_equal(looked_up(table, codes), table[codes], strict=True)
