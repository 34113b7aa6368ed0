"""Small tables that a plan names: an earlier conversion, a reported scale, and collateral equatings."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from equichain.equating.scales import Array, ScoreScale
from equichain.equating.shrinkage.priors import Prior
from equichain.errors import DataError
from equichain.readers.cells import distinct, numbers
from equichain.readers.dates import column_dates
from equichain.readers.formats import read_sheet
from equichain.readers.sheet import Sheet
from equichain.schemas.faults import Fault, faults_at, refuse
from equichain.schemas.forms import MAX_SCORE_POINTS
from equichain.schemas.reading import fold
from equichain.schemas.reported_scale import check_points
from equichain.schemas.rules import AMBIGUOUS, TEXT, nearest, unrounded

_SCALE_PARTS = {"new_min": 0.0, "new_step": 1.0, "reference_min": 0.0, "reference_step": 1.0}


def read_conversion(name: str, content: bytes, scale: ScoreScale) -> Array:
    """The equated score for each point of the scale, from a `raw,equated` table in any order."""
    sheet = read_table(name, content, ["raw", "equated"])
    raw, equated = table_numbers(sheet, ["raw", "equated"])
    raw = unrounded(raw, scale)
    off = np.abs(nearest(raw, scale) - raw) > 1e-6
    problem = f"is not a score of the form ({scale.min:g} to {scale.max:g}, in steps of {scale.step:g})."
    faults = faults_at(sheet.rows[off], "raw", f"{problem} Correct it, or the form's scale.")
    if len(absent := np.setdiff1d(scale.points, nearest(raw[~off], scale))):
        listed = ", ".join(f"{score:g}" for score in absent[:10]) + (", …" if len(absent) > 10 else "")
        faults.append(Fault("raw", f"has no row for {listed}. Give every possible score a row."))
    refuse(name, faults + _order_faults(sheet.rows, raw, equated, "equated"))
    return np.asarray(equated[np.argsort(raw)])


def read_scale_points(name: str, content: bytes) -> tuple[tuple[float, float], ...]:
    """The points of a reported scale, from a `raw,scaled` table in any order."""
    sheet = read_table(name, content, ["raw", "scaled"])
    raw, scaled = table_numbers(sheet, ["raw", "scaled"])
    refuse(name, _order_faults(sheet.rows, raw, scaled, "scaled"))
    points = tuple(sorted(zip(raw.tolist(), scaled.tolist(), strict=True)))
    try:
        check_points(points)
    except ValueError as error:
        raise DataError(f"{name}: {error}") from None
    return points


def read_collateral(name: str, content: bytes) -> list[Prior]:
    """Equatings from other tests, oldest first. Each has a row for some or all of its raw scores."""
    required = ["new_max", "reference_max", "raw", "equated", "se"]
    sheet = read_table(name, content, ["equating", "date", *required], optional=list(_SCALE_PARTS))
    columns = required + [part for part in _SCALE_PARTS if part in sheet.cells]
    table = {part: np.full(len(sheet.rows), default) for part, default in _SCALE_PARTS.items()}
    table |= dict(zip(columns, table_numbers(sheet, columns), strict=True))
    table |= {"row": sheet.rows, "date": column_dates(sheet, "date")}
    texts, codes = distinct(sheet.cells["equating"])
    _, first, merged = np.unique([fold(text) for text in texts], return_index=True, return_inverse=True)
    names, codes = [" ".join(texts[at].split()) for at in first], merged[codes]
    order = np.lexsort((table["raw"], codes))
    groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    parts = {names[codes[group[0]]]: {column: values[group] for column, values in table.items()} for group in groups}
    refuse(name, [fault for equating, part in parts.items() for fault in _prior_faults(equating, part)])
    return sorted((_prior(equating, part) for equating, part in parts.items()), key=lambda prior: prior.date)


def read_table(
    name: str,
    content: bytes,
    required: Sequence[str],
    optional: Sequence[str] = (),
    spellings: Mapping[str, Sequence[str]] | None = None,
) -> Sheet:
    """A small table whose headers are fixed. A column that it lacks may stand under one of its `spellings`."""
    others = {header: column for column, headers in (spellings or {}).items() for header in headers}
    sheet = read_sheet(name, content, {column: column for column in [*required, *optional, *others]})
    respelled = {column: sheet.cells[header] for header, column in reversed(others.items()) if header in sheet.cells}
    sheet = replace(sheet, cells=respelled | dict(sheet.cells))
    sheet.require(required, f"Head the columns {', '.join(required)}.")
    refuse(name, sheet.faults)
    if not len(sheet.rows):
        raise DataError(f"{name}: has a header but no rows. Check the export.")
    return sheet


def table_numbers(sheet: Sheet, columns: Sequence[str]) -> list[Array]:
    """Columns in which every cell must be a number."""
    table = [numbers(sheet.cells[column], largest=1e5 * (column == "scaled")) for column in columns]
    faults = []
    for column, values in zip(columns, table, strict=True):
        for wrong, problem in [
            (np.isnan(values), "is blank. Fill it in, or delete the row."),
            (values == TEXT, "is not a number. Correct it, or delete a note or summary row."),
            (values == AMBIGUOUS, "could be a decimal or thousands, like 1,200. Save it without grouping."),
            (np.isfinite(values) & (np.abs(values) > 1e9), "is too large for a score. Correct it."),
        ]:
            faults += faults_at(sheet.rows[wrong], column, problem)
    refuse(sheet.source, faults)
    return table


def _order_faults(rows: Array, raw: Array, values: Array, column: str) -> list[Fault]:
    order = np.argsort(raw, kind="stable")
    later, repeated = rows[order][1:], np.diff(raw[order]) == 0
    falling = ~repeated & (np.diff(values[order]) < 0)
    return faults_at(np.sort(later[repeated]), "raw", "repeats a raw score. Keep one row for each.") + faults_at(
        np.sort(later[falling]), column, "is below that of a lower raw score, but must never fall. Correct it."
    )


def _scales(part: dict[str, Array]) -> list[ScoreScale]:
    return [
        ScoreScale(*(float(part[f"{side}_{key}"][0]) for key in ("min", "max", "step")))
        for side in ("new", "reference")
    ]


def _prior_faults(name: str, part: dict[str, Array]) -> list[Fault]:
    rows, (new, reference) = part["row"], _scales(part)
    faults = faults_at(rows[: 0 if name else None], "equating", "is blank. Name the equating in every row.")
    for column in ("date", "new_max", "reference_max", *_SCALE_PARTS):
        problem = f"differs from the other rows of '{name}'. Give each equating its own name."
        faults += faults_at(rows[part[column] != part[column][0]], column, problem)
    for column, scale in (("new_max", new), ("reference_max", reference)):
        if scale.step <= 0 or not 1 <= scale.span / scale.step < MAX_SCORE_POINTS:
            faults += faults_at(rows[:1], column, f"does not give 2 to {MAX_SCORE_POINTS:,} scores. Correct it.")
    outside = (part["raw"] < new.min) | (part["raw"] > new.max)
    faults += faults_at(rows[outside], "raw", f"is outside {new.min:g} to {new.max:g}. Correct it or new_max.")
    faults += faults_at(rows[part["se"] < 0], "se", "is negative. Give the standard error.")
    if len(rows) < 2:
        faults += faults_at(rows, "equating", f"'{name}' has one row. Give it at least two raw scores.")
    return faults + _order_faults(rows, part["raw"], part["equated"], "equated")


def _prior(name: str, part: dict[str, Array]) -> Prior:
    new, reference = _scales(part)
    date = datetime.date.fromordinal(part["date"][0])
    return Prior(name, date, new, reference, part["raw"], part["equated"], part["se"])
