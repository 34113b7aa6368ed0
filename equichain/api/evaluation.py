"""`equichain.evaluate`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from equichain.api.results import Results
from equichain.errors import DataError
from equichain.program.loading import load_samples, load_tables
from equichain.program.program import Program
from equichain.readers.plan import load_plan, parse_plan


def evaluate(
    plan: str | PathLike[str] | Mapping[str, Any] = "equating.toml",
    data: Mapping[str, pd.DataFrame] | None = None,
) -> Results:
    """Equate a program in memory, with no Prefect and no store.

    `plan` is a plan file, or the same as a dictionary whose paths are relative to the current folder.
    `data` gives administrations as DataFrames, in place of their files.
    """
    if isinstance(plan, Mapping):
        parsed, folder = parse_plan(plan), Path()
    else:
        parsed, folder = load_plan(Path(plan)), Path(plan).parent
    for name, frame in (data or {}).items():
        if not isinstance(frame, pd.DataFrame):
            raise DataError(f"data['{name}']: found a {type(frame).__name__}. Give a pandas DataFrame.")
    samples, details = load_samples(parsed, folder, data)
    return Results(Program(parsed, samples, load_tables(parsed, folder)), details)
