"""The arguments of `equichain.equate`, written as a plan with one link."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equichain.api.evaluation import in_plain_types
from equichain.api.groups import GivenGroup, single_group
from equichain.api.scales import OmittedArguments, Scale, plan_scale
from equichain.arrivals.plan_loading import whole_plan
from equichain.equating.methods import ANCHOR_METHODS, PLAIN_METHODS
from equichain.errors import PlanError
from equichain.readers.source_files import source_spec
from equichain.schemas.plan import Plan
from equichain.schemas.reading import fold
from equichain.schemas.source_spec import SourceSpec

Keys = dict[str, Any]
"""A plan as nested dictionaries."""

_NEED_AN_ANCHOR = ANCHOR_METHODS.keys() - PLAIN_METHODS.keys()
_BOTH_TOTALS = 'total=("new form\'s column", "reference form\'s column")'


@dataclass(frozen=True)
class LinkArguments:
    """As `equate` describes them."""

    method: str
    scale: Scale | None
    reference_scale: Scale | None
    anchor_scale: Scale | Mapping[str, Scale] | None
    internal: bool | Mapping[str, bool] | None
    total: str | Sequence[str]
    anchor: str | Sequence[str] | None
    options: Mapping[str, Any]

    def applied_to(
        self, new: pd.DataFrame | ArrayLike, reference: pd.DataFrame | ArrayLike
    ) -> tuple[Keys, Mapping[str, pd.DataFrame], OmittedArguments]:
        """The plan, its administrations' data, and what was left out. A method that needs any of that is refused."""
        design, totals = self.options.get("design"), self._totals()
        groups = GivenGroup("new", new, totals[0]), GivenGroup("reference", reference, totals[0])
        anchors = [] if design in ("single-group", "random-groups", "counterbalanced") else self._anchors(groups)
        for group in groups:
            for column in totals:
                group.require(column, _BOTH_TOTALS if design == "counterbalanced" else 'total="…"')
            for column in anchors:
                group.require(column, 'anchor="…"')
        scales = _for_each("anchor_scale", self.anchor_scale, anchors, 12)
        internal = _for_each("internal", self.internal, anchors, True)
        omitted = OmittedArguments(
            self.scale is None,
            self.reference_scale is None,
            any(each is None for each in scales),
            any(each is None for each in internal),
        )
        omitted.check_method(self.method, self.options)
        described = {
            column: _scale_keys(scale, groups, [column]) | {"internal": bool(inside)}
            for column, scale, inside in zip(anchors, scales, internal, strict=True)
        }
        ends = _scale_keys(self.scale, groups, totals)
        if self.scale is None:
            # The form is at least as long as an internal anchor and the best score on the other items together.
            on_it = groups if self.reference_scale is None else groups[:1]
            inside = ((column, anchor["max"]) for column, anchor in described.items() if anchor["internal"])
            least = [group.highest(totals[0], less=column) + top for column, top in inside for group in on_it]
            ends = _scale_to([ends["max"], *least])
        link = {"new": "new", "reference": "reference", "method": self.method, **self.options}
        keys: Keys = {
            "base": "reference",
            "forms": {
                "new": ends,
                "reference": ends if self.reference_scale is None else plan_scale(self.reference_scale),
            },
            "administrations": {group.name: {"form": group.name, "date": datetime.date.min} for group in groups},
            "data": {"columns": {"total": totals[0]}},
            "links": [link],
        }
        if design == "single-group":
            del keys["administrations"]["reference"]
            return keys, single_group(*groups, totals[0]), omitted
        if design == "counterbalanced":
            keys["administrations"]["new"]["columns"] = {"reference": totals[1]}
            keys["administrations"]["reference"]["columns"] = {"total": totals[1], "new": totals[0]}
        if anchors:
            names = ["anchor"] if len(anchors) == 1 else [f"anchor {column}" for column in anchors]
            keys["anchors"] = dict(zip(names, described.values(), strict=True))
            keys["data"]["columns"] |= dict(zip(names, anchors, strict=True))
            link["anchor"] = names if len(names) > 1 else names[0]
        return keys, {group.name: group.frame for group in groups}, omitted

    def _totals(self) -> list[str]:
        """The column of totals or, in a counterbalanced design, the new form's and the reference form's."""
        columns = _columns("total", self.total)
        if self.options.get("design") != "counterbalanced":
            if len(columns) > 1:
                raise PlanError('total names several columns. Name one, or say design="counterbalanced".')
            return columns
        if columns == ["total"]:
            return ["new", "reference"]
        if len(columns) != 2:
            raise PlanError(f"In a counterbalanced design each group has two totals. Give {_BOTH_TOTALS}.")
        return columns

    def _anchors(self, groups: Iterable[GivenGroup]) -> list[str]:
        """The anchors' columns. One that is called `anchor` is never ignored."""
        if self.anchor is not None:
            return _columns("anchor", self.anchor)
        implied = self.anchor_scale is not None or self.method in _NEED_AN_ANCHOR
        return ["anchor"] if implied or any(group.has("anchor") for group in groups) else []


def _columns(argument: str, given: Any) -> list[str]:
    several = isinstance(given, list | tuple | pd.Index | np.ndarray)
    columns = [str(each) for each in (given if several else [given])]
    if several and not 0 < len(columns) == len(set(map(fold, columns))):
        raise PlanError(f"{argument} must name a column, and each column once. Found {columns!r:.60}.")
    return columns


def _for_each(argument: str, given: Any, anchors: Sequence[str], example: object) -> list[Any]:
    """An argument's value for each anchor, or None. It is one value for all of them, or a dictionary by column."""
    if not anchors:
        return []
    if isinstance(given, Mapping):
        by_column = {fold(str(column)): value for column, value in given.items()}
        if by_column.keys() <= set(map(fold, anchors)):
            return [by_column.get(fold(column)) for column in anchors]
    # With several anchors, a pair could be one scale or two.
    elif np.isscalar(given) or given is None or (argument == "anchor_scale" and len(anchors) == 1):
        return [given] * len(anchors)
    wanted = dict.fromkeys(anchors, example)
    raise PlanError(f"Give {argument} by each anchor's column, as in {argument}={wanted}. Found {given!r:.60}.")


def _scale_keys(scale: Scale | None, groups: Iterable[GivenGroup], columns: Sequence[str]) -> dict[str, float]:
    """A scale as a plan gives it. One that was left out runs to the highest score in the groups' columns."""
    if scale is not None:
        return plan_scale(scale)
    return _scale_to(group.highest(column) for group in groups for column in columns)


def _scale_to(highest: Iterable[float]) -> dict[str, float]:
    return {"max": float(np.ceil(max([1, *filter(np.isfinite, highest)])))}


def checked_plan(keys: Keys) -> tuple[Plan, Mapping[str, SourceSpec]]:
    """The plan, and how to read each group. A study makes thousands of calls with the same arguments, so it is kept."""
    keys = keys | {"links": in_plain_types(keys["links"])}
    return _checked(_WrittenKeys(repr(keys), keys))


@dataclass(frozen=True)
class _WrittenKeys:
    """Keys that are equal where they are written alike, which 1, 1.0 and True are not."""

    text: str
    keys: Keys = field(compare=False)


@lru_cache(maxsize=64)
def _checked(written: _WrittenKeys) -> tuple[Plan, Mapping[str, SourceSpec]]:
    plan = whole_plan(written.keys, Path())
    return plan, {name: source_spec(plan, name) for name in plan.administrations}
