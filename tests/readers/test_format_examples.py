"""Programs whose files are in each format, with the conversions that were computed apart from the readers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import equichain

PROGRAMS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("name", sorted(folder.name for folder in PROGRAMS.iterdir()))
def test_a_program_gives_the_expected_conversion(name):
    table = equichain.evaluate(PROGRAMS / name / "equating.toml").table("B")
    np.testing.assert_allclose(table.equated, pd.read_csv(PROGRAMS / name / "expected.csv").equated, atol=1e-6)
