"""Results as DataFrames, and as a terminal or a notebook shows them."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from functools import lru_cache
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from equichain.equating.scales import Array


def frame(columns: Mapping[str, Array], **attrs: Any) -> pd.DataFrame:
    names = _names(tuple(columns))
    text: Any = names.dtype
    # Left to itself, pandas spends a third of its time on finding out that the flags are texts, as the names are.
    arrays = [pd.array(each, text) if name == "flag" else np.array(each) for name, each in columns.items()]
    rows = pd.RangeIndex.from_range(range(len(arrays[0]) if arrays else 0))
    table = pd.DataFrame(dict(enumerate(arrays)), index=rows, copy=False)
    table.columns = names.view()
    table.attrs.update(attrs)
    return table


@lru_cache(maxsize=32)
def _names(names: tuple[str, ...]) -> "pd.Index[str]":
    """Making an index of texts takes pandas a quarter of the time that it needs for a table."""
    return pd.Index(list(names))


def records_frame(kind: type, records: Iterable[Any]) -> pd.DataFrame:
    """A row for each dataclass, with the columns even if there is none."""
    return pd.DataFrame(map(asdict, records), columns=[field.name for field in fields(kind)])


def shown_as_text(title: str, table: pd.DataFrame, caveat: str) -> str:
    return f"{title}\n{table.to_string(index=False, na_rep='', float_format=_number, max_rows=60)}\n{caveat}"


def shown_as_html(title: str, table: pd.DataFrame, caveat: str) -> str:
    html = table.to_html(index=False, na_rep="", float_format=_number, max_rows=60, border=0)
    return f"<p><strong>{escape(title)}</strong></p>{html}<p><small>{escape(caveat)}</small></p>"


def _number(value: float) -> str:
    return f"{value:g}" if float(2 * value).is_integer() else f"{value:.3f}"
