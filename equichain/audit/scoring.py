"""Applying a published conversion to examinees. Their ids and scores go to the caller, and nowhere else."""

import datetime
from pathlib import Path

import numpy as np

from equichain.equating.samples import Array
from equichain.errors import HeldError, PlanError
from equichain.program.needs import own_administrations
from equichain.readers.examinees import Examinees, read_examinees
from equichain.readers.spec import file_bytes
from equichain.schemas.reported import ReportedScale
from equichain.steps.cache import CODE, LIBRARY
from equichain.steps.keys import UNKNOWN, fingerprint
from equichain.steps.project import Project
from equichain.steps.survey import Survey, survey
from equichain.storage import log
from equichain.storage.references import sha256
from equichain.storage.results import Version


def score(
    project: Project,
    file: Path,
    form: str,
    number: int | None = None,
    administration: str | None = None,
    date: datetime.date | None = None,
) -> dict[str, Array]:
    """A row for each examinee, in the file's order. The log records the version, the cuts and the file's SHA-256."""
    project.plan.require_form(form)
    found = survey(project)
    version = found.history.published(form, number)
    if number is None:
        _require_settled(found, version)
    if version.state == "published" and fingerprint(found.past.now.tables.scale()) is UNKNOWN:
        raise HeldError(
            "The scale's file has not been read since it, another table or the software changed, so the plan's cuts "
            f"may not fit form {form}'s published table. Use `equichain run` first."
        )
    if not np.array_equal(version.conversion.columns["raw"], project.plan.forms[form].scale.points):
        raise PlanError(f"forms.{form}: its scores are not those of version {version.number}. Restore its min and max.")
    content, administration = file_bytes(Path(), str(file)), administration or _administration(project, form, file)
    examinees = read_examinees(project.plan, form, str(file), content, project.folder, administration)
    scale = found.past.scale_of(form) if version.state == "published" else version.inputs.plan.scale
    cuts = _cuts(scale, date or (project.plan.administrations[administration].date if administration else None))
    details = {"form": form, "version": version.number, "examinees": len(examinees.rows), "cuts": cuts}
    while not log.append(project.store, log.latest(project.store), "score", details | {"sha256": sha256(content)}):
        pass
    return _scored(examinees, version, cuts)


def _require_settled(found: Survey, version: Version) -> None:
    """A new key or a rescored file may hold the form, and until a run has read it nobody knows."""
    form, plan = version.form, found.project.plan
    otherwise = f"or score with the published table all the same by giving --version {version.number}."
    if form in found.holds:
        raise HeldError(
            f"Form {form} is held. {' '.join(found.holds[form])} Settle that first (see `equichain diff`), {otherwise}"
        )
    if form in found.past.unsure:
        behind = {name for each in plan.chain(form) for name in own_administrations(plan, each)}
        for step in found.steps:
            read = step.stage == "tables" or (step.stage == "ingest" and step.subject in behind)
            if read and not {CODE, LIBRARY}.issuperset(step.reasons):
                raise HeldError(
                    f"Files behind form {form}, or how the plan reads them, have changed since the last run. "
                    f"Use `equichain run` to see whether that holds it, {otherwise}"
                )


def _administration(project: Project, form: str, file: Path) -> str | None:
    """The form's administration whose file this is, if any. A workbook, for one, can hold several."""
    took = {
        name: each.form
        for name, each in project.plan.administrations.items()
        if each.file and (project.folder / each.file).resolve() == file.resolve()
    }
    own = [name for name in took if took[name] == form]
    if took and not own:
        name = next(iter(took))
        raise PlanError(f"{file}: is the file of {name}, which took form {took[name]}, not {form}.")
    if len(own) > 1:
        raise PlanError(f"{file}: holds {', '.join(own)}. Say which to score, with --administration.")
    return own[0] if own else None


def _cuts(scale: ReportedScale | None, date: datetime.date | None) -> dict[str, float]:
    if not scale:
        return {}
    dated = any(each.since for cut in scale.cuts.values() if isinstance(cut, tuple) for each in cut)
    if dated and not date:
        raise PlanError(
            "The plan's cuts depend on the date. Say when these examinees sat, with --administration or --date."
        )
    return scale.cuts_on(date or datetime.date.max)


def _scored(examinees: Examinees, version: Version, cuts: dict[str, float]) -> dict[str, Array]:
    table, known = version.conversion.columns, ~np.isnan(examinees.totals)
    rows = np.searchsorted(table["raw"], np.where(known, examinees.totals, table["raw"][0]) - 1e-7)
    columns = {"id": np.array(examinees.ids, dtype=object)} if examinees.ids is not None else {}
    columns["row"] = examinees.rows
    for name in ("raw", "equated", "scaled", "reported"):
        if name in table:
            columns[name] = np.where(known, table[name][rows], np.nan)
    for cut, needed in cuts.items():
        columns[f"cut {cut}"] = np.where(known, np.where(table["reported"][rows] >= needed, "pass", "fail"), "")
    columns |= {
        "flag": np.where(known, table["flag"][rows], ""),
        "excluded": np.array(examinees.excluded, dtype=object),
    }
    labels = {"form": version.form, "state": version.state, "version": version.number}
    return columns | {name: np.full(len(rows), label, dtype=object) for name, label in labels.items()}
