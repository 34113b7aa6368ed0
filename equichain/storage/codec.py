"""Results, which are frozen dataclasses of arrays, as JSON and Parquet. Nothing is pickled.

A result is a JSON tree whose arrays lie end to end in one Parquet column. docs/store.md gives its notation.
"""

import datetime
import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import StoreError
from equichain.storage.parquet import get_table, put_table
from equichain.storage.records import Record
from equichain.storage.references import Ref, dumps
from equichain.storage.store import Store

# The only types that can be stored, by where they live. Their names and fields are part of the store's format.
TYPES = {
    "equating.scales": ("ScoreScale",),
    "equating.curves": ("Curve",),
    "equating.samples.anchor_items": ("AnchorItems",),
    "equating.irt.items": ("Items", "Parameters"),
    "equating.irt.bank": ("Bank",),
    "equating.irt.item_priors": ("ItemPriors",),
    "equating.irt.calibration": ("Calibration",),
    "equating.irt.linked_items": ("LinkedItems",),
    "equating.uncertainty.anchor_terms": ("AnchorTerm",),
    "equating.uncertainty.influences": ("LinkFit", "Influence", "Effects", "Side"),
    "equating.estimates": ("Estimate", "Route", "Shrinkage", "Jacobians", "Function"),
    "program.assembly": ("RouteEstimate",),
    "equating.chain.conversions": ("Share",),
    "equating.shrinkage.priors": ("Prior",),
    "equating.chain.reporting": ("Reporting", "Decision"),
    "equating.chain.routes": ("Drift", "Difference"),
    "program.comparison": ("Comparison", "Alternative"),
    "program.post_equating": ("PostEquating",),
    "program.plan_tables": ("Tables",),
    "program.checks.findings": ("Finding",),
    "program.checks.form_checks": ("FormChecks", "LinkChecks"),
    "program.checks.anchors": ("AnchorStatistics", "AnchorGroup"),
    "program.checks.item_drift": ("DeltaPlot",),
    "program.checks.item_fit": ("ItemFit",),
    "program.checks.subgroups": ("SubgroupDifference",),
}
_HOMES = {name: f"equichain.{module}" for module, names in TYPES.items() for name in names}


@dataclass(frozen=True)
class Result(Record):
    kind = "result"
    value: Any
    arrays: Ref | None


def put_result(store: Store, value: Any) -> dict[str, Ref]:
    """The result's JSON as "json" and, if it has any, its arrays as "arrays"."""
    tree, numbers = _flattened(value, share=True)
    arrays = put_table(store, {"values": numbers}) if len(numbers) else None
    return {"json": store.put(Result(tree, arrays))} | ({"arrays": arrays} if arrays else {})


def get_result(store: Store, ref: Ref) -> Any:
    result = store.get(ref, Result, keep=False)
    return _decode(result.value, get_table(store, result.arrays)["values"] if result.arrays else np.zeros(0))


def value_digest(value: Any) -> str:
    """A digest of the values alone, which no library's way of writing them can change."""
    tree, numbers = _flattened(value)
    canonical = np.where(np.isnan(numbers), np.nan, numbers + 0.0).astype("<f8")
    return hashlib.sha256(dumps(tree) + canonical.tobytes()).hexdigest()


def _flattened(value: Any, share: bool = False) -> tuple[Any, Array]:
    arrays: list[Array] = [np.zeros(0)]
    starts: dict[int, tuple[Array, int]] = {}
    """Where each array lies, so that one that is used twice is written once."""
    offset = 0

    def encode(part: Any) -> Any:
        nonlocal offset
        if isinstance(part, np.ndarray):
            if not (share and id(part) in starts):
                arrays.append(part.astype(float, casting="safe").ravel())
                starts[id(part)], offset = (part, offset), offset + part.size
            return {"$array": _DTYPES[part.dtype.kind], "shape": part.shape, "start": starts[id(part)][1]}
        if isinstance(part, Mapping):
            return {"$map": {key: encode(each) for key, each in part.items()}}
        if isinstance(part, list | tuple):
            return [encode(each) for each in part]
        if (name := type(part).__name__) in _HOMES:
            # A keyword-only field is left out while it is empty, so adding one changes no digest of an older result.
            names = [field.name for field in fields(part) if not (field.kw_only and _empty(getattr(part, field.name)))]
            return {"$type": name} | {each: encode(getattr(part, each)) for each in names}
        return _scalar(part.item() if isinstance(part, np.generic) else part)

    return encode(value), np.concatenate(arrays)


_DTYPES = {"f": "float64", "i": "int64", "u": "int64", "b": "bool"}


def _empty(value: Any) -> bool:
    return value is None or (isinstance(value, tuple) and not value)


def _scalar(value: Any) -> Any:
    if isinstance(value, datetime.date):
        return {"$date": value.isoformat()}
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"{type(value).__name__} is not among the types that can be stored.")


def _decode(tree: Any, numbers: Array) -> Any:
    match tree:
        case list():
            return tuple(_decode(part, numbers) for part in tree)
        case {"$array": dtype, "shape": shape, "start": start}:
            return numbers[start : start + math.prod(shape)].reshape(shape).astype(dtype, copy=False)
        case {"$map": members}:
            return {key: _decode(part, numbers) for key, part in members.items()}
        case {"$type": name}:
            kind = _type(name)
            return kind(**{f.name: _decode(tree[f.name], numbers) for f in fields(kind) if f.name in tree})
        case {"$date": text}:
            return datetime.date.fromisoformat(text)
        case {"$float": text}:
            return float(text)
    return tree


@cache
def _type(name: str) -> Any:
    if name not in _HOMES:
        raise StoreError(f"A stored result has type '{name}', which this version does not know. Upgrade Equichain.")
    return getattr(import_module(_HOMES[name]), name)
