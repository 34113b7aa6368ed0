"""Results as DataFrames."""

from collections.abc import Iterable
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pandas as pd

from equichain.equating.routes import Drift
from equichain.program.bootstrap import Bootstrap
from equichain.program.comparison import Comparison


def drift_frame(drift: Drift, link: int) -> pd.DataFrame:
    gap = drift.differences[link]
    frame = pd.DataFrame({"raw": gap.raw, "difference": gap.difference, "se": gap.se})
    frame.attrs = {
        "first": gap.first,
        "second": gap.second,
        "statistic": drift.statistic,
        "df": drift.freedom,
        "p_value": drift.p_value,
    }
    return frame


def bootstrap_frame(result: Bootstrap) -> pd.DataFrame:
    frame = pd.DataFrame({"raw": result.raw, "se": result.se, "lower": result.lower, "upper": result.upper})
    frame.attrs = {"reps": result.reps, "failed": result.failed, "seed": result.seed}
    return frame


def comparison_frame(comparison: Comparison) -> pd.DataFrame:
    others = comparison.alternatives
    columns = {
        "method": np.repeat([other.method for other in others], len(comparison.raw)),
        "raw": np.tile(comparison.raw, len(others)),
    }
    for name in ("equated", "difference", "se"):
        columns[name] = np.ravel([getattr(other, name) for other in others])
    frame = pd.DataFrame(columns)
    frame.attrs = {"undefined": comparison.undefined}
    return frame


def records_frame(kind: type, records: Iterable[Any]) -> pd.DataFrame:
    """A row for each dataclass, with the columns even if there is none."""
    return pd.DataFrame(map(asdict, records), columns=[field.name for field in fields(kind)])
