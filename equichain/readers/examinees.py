"""A file of examinees to be scored. This is the only reader that hands ids on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from equichain.equating.samples import Array
from equichain.errors import DataError, PlanError, suggest
from equichain.readers.administration import check_rows, ingest_scored
from equichain.readers.cells import id_texts
from equichain.readers.exclusions import first_reason
from equichain.readers.identity import naming
from equichain.readers.item_lists import Sources
from equichain.readers.layouts import Scored, score_records
from equichain.readers.spec import file_bytes, form_items, merged_reading
from equichain.schemas.faults import faults_at, refuse
from equichain.schemas.plan import Plan
from equichain.schemas.reading import fold
from equichain.schemas.spec import Score, SourceSpec


@dataclass(frozen=True, eq=False)
class Examinees:
    """Every examinee in the file, in its order."""

    ids: list[str] | None
    """As text, with leading zeros. None if the file has no id column."""
    rows: Array
    """The spreadsheet row; in a long export, the examinee's first."""
    totals: Array
    """NaN for an excluded examinee whose total is blank or impossible, or is on another form."""
    excluded: list[str]
    """Why the plan leaves each one out of the equating, or an empty string."""


def read_examinees(
    plan: Plan, form: str, name: str, content: bytes, folder: Path, administration: str | None = None
) -> Examinees:
    """Read a file as the plan would, with an administration's own reading keys if one is named."""
    spec = _spec(plan, form, name, administration)
    sources = {file: content if file == name else file_bytes(folder, file) for file in spec.files}
    scored = score_records(spec, sources, None)
    ingested = ingest_scored(spec, scored, sources)
    if "count" in ingested.rows:
        raise DataError(f"{name}: is a frequency table. Give a file with a row for each examinee.")
    check_rows(spec, ingested)
    sheet, totals = scored.records.sheet, scored.records.scores["total"]
    sound = np.isin(totals, plan.forms[form].scale.points) & ~_took_another_form(plan, spec, scored, sources)
    for suspect in scored.records.suspects:
        sound[suspect.records] = False
    return Examinees(
        ids=id_texts(sheet.cells["id"]).to_pylist() if "id" in sheet.cells else None,
        rows=sheet.rows,
        totals=np.where(sound, totals, np.nan),
        excluded=np.array(["", *scored.reasons], object)[scored.reason].tolist(),
    )


def _took_another_form(plan: Plan, spec: SourceSpec, scored: Scored, sources: Sources) -> Array:
    """Those whom the file's form column sets apart. This form's table must not judge them."""
    sheet = scored.records.sheet
    if "form" not in sheet.cells:
        return np.zeros(len(sheet.rows), bool)
    other = naming(sheet.cells["form"], plan.forms) & ~naming(sheet.cells["form"], [spec.form])
    problem = (
        f"names another form than {spec.form}. Score each form's examinees apart, or exclude these by that column."
    )
    refuse(sheet.source, faults_at(sheet.rows[other & (scored.reason == 0)], sheet.wanted["form"], problem))
    headers = ("form", fold(sheet.wanted["form"]))
    rules = [rule for rule in spec.reading.exclude if fold(rule.column or "") in headers]
    return np.asarray(other | (first_reason(scored.records, rules, spec.reading, sources) > 0))


def _spec(plan: Plan, form: str, name: str, administration: str | None) -> SourceSpec:
    plan.require_form(form)
    if administration is not None and administration not in (known := plan.administrations_of[form]):
        raise PlanError(f"Form {form} has no administration '{administration}'. {suggest(administration, known)}")
    reading = merged_reading(plan, administration).model_copy(update={"subgroups": {}, "expect": ()})
    return SourceSpec(
        administration=administration or form,
        form=form,
        file=name,
        reading=reading,
        scores=(Score(column="total", source="total", scale=plan.forms[form].scale),),
        items=form_items(plan, form, reading),
    )
