"""Where other programs' results are, in ../shared/cases, and a mark that skips a test without them."""

from pathlib import Path

import pytest

CASES = Path(__file__).parents[3] / "shared" / "cases"
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason="needs the reference cases in ../shared/cases")
