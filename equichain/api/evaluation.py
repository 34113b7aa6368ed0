"""`equichain.evaluate`."""

import datetime
import warnings
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from equichain.api.results import Results
from equichain.arrivals.plan_loading import load_plan, whole_plan
from equichain.arrivals.unclaimed import unclaimed_files
from equichain.errors import DataError, PlanError
from equichain.program.loading import load_samples
from equichain.program.program import Program
from equichain.program.table_loading import load_tables


def evaluate(
    plan: str | PathLike[str] | Mapping[str, Any] = "equating.toml",
    data: Mapping[str, pd.DataFrame] | None = None,
) -> Results:
    """Equate a program in memory, with no Prefect and no store.

    `plan` is a plan file, or the same as a dictionary whose paths are relative to the current folder.
    `data` gives administrations as DataFrames, in place of their files.
    """
    if isinstance(plan, Mapping):
        parsed, folder = whole_plan(in_plain_types(plan), Path()), Path()
    elif isinstance(plan, str | PathLike):
        parsed, folder = load_plan(Path(plan)), Path(plan).parent
    else:
        raise PlanError(f"plan: found a {type(plan).__name__}. Give a plan file's path, or a dictionary.")
    loaded = load_samples(parsed, folder, None if data is None else _frames(data))
    tables = load_tables(loaded.plan, folder, loaded.own_tables)
    results = Results(Program(loaded.plan, loaded.samples, tables), loaded.screenings, checked=loaded.post_equating)
    if parsed.arrived.patterns:
        results.unclaimed = unclaimed_files(parsed, folder)
        notices = [f"{file}: {reason}" for file, reason in results.unclaimed.items()]
        for notice in notices + [f"{name} is held. {' '.join(reasons)}" for name, reasons in results.held.items()]:
            warnings.warn(notice, stacklevel=2)
    return results


def _frames(data: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    if not isinstance(data, Mapping):
        raise DataError(f'data: found a {type(data).__name__}. Give a dictionary, as in data={{"2025-04": frame}}.')
    for name, frame in data.items():
        if not isinstance(frame, pd.DataFrame):
            raise DataError(f"data['{name}']: found a {type(frame).__name__}. Give a pandas DataFrame.")
    return {str(name): frame for name, frame in data.items()}


def in_plain_types(value: Any) -> Any:
    """A plan that was built with pandas, numpy and pathlib, in the types that a plan file has."""
    if type(value) in (str, int, float, bool, datetime.date):
        return value
    if isinstance(value, Mapping):
        return {str(key): in_plain_types(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range | pd.Index | pd.Series) or (isinstance(value, np.ndarray) and value.ndim):
        return [in_plain_types(each) for each in value]
    if isinstance(value, datetime.datetime | np.datetime64):
        return None if pd.isna(value) else pd.Timestamp(value).date()
    if isinstance(value, np.generic):
        return value.item()
    return fspath(value) if isinstance(value, PathLike) else value
