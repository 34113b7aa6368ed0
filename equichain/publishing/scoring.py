"""Applying a published conversion to examinees. Their ids and scores go to the caller, and nowhere else."""

import datetime
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import DataError, HeldError, PlanError
from equichain.pipeline.digests import file_digests
from equichain.pipeline.steps import CODE, LIBRARY, OPTION, Redo
from equichain.program.checks.administration_checks import administration_findings
from equichain.program.needs import own_administrations
from equichain.publishing.program_state import ProgramState
from equichain.publishing.unfrozen_keys import item_list_changed, signed_data
from equichain.publishing.wrong_form import administration_of, signs_of_another_form
from equichain.readers.examinees import FileToScore, read_examinees
from equichain.readers.source_files import file_bytes, source_spec
from equichain.schemas.cuts import deciding_cuts
from equichain.schemas.plan import Plan
from equichain.schemas.reported_scale import ReportedScale
from equichain.schemas.source_spec import item_file
from equichain.storage import log
from equichain.storage.references import sha256
from equichain.storage.store import Store
from equichain.storage.versions import Version


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores of a file's examinees, in its order.

    `distinct` has the output's columns for each pair of raw score and reason for exclusion that occurs.
    `distinct_row` gives each examinee's row in it, so that millions of examinees take little memory.
    """

    form: str
    version: int | None
    ids: Any
    """As Arrow text. None if the file has no id column."""
    rows: Array
    distinct: dict[str, Array]
    distinct_row: Array
    scored: int
    """How many got a score. A no-show has a row, but no score."""
    cuts: dict[str, float]
    file_digest: str
    overridden: list[str]
    """The checks that the file failed, where a person chose to score it all the same."""

    @property
    def names(self) -> list[str]:
        return [*(["id"] if self.ids is not None else []), "row", *self.distinct]

    def columns(self) -> dict[str, Array]:
        """A row for each examinee."""
        own = {} if self.ids is None else {"id": np.array(self.ids.to_pylist(), dtype=object)}
        return own | {"row": self.rows} | {name: cells[self.distinct_row] for name, cells in self.distinct.items()}


def score(
    state: ProgramState,
    file: Path,
    form: str,
    number: int | None = None,
    administration: str | None = None,
    date: datetime.date | None = None,
    *,
    override: bool = False,
) -> Scores:
    """Check a file, and score it by version `number` of a form's table, or by the one in force. Nothing is written.

    With `override`, a file is scored even if its statistics say that it is another form's, or wrongly keyed.
    """
    project = state.project
    project.plan.require_form(form)
    digest = sha256(content := file_bytes(Path(), str(file)))
    administration = administration_of(project, state.history, form, file, digest, administration)
    form = _edition(project.plan, form, administration, date)
    version = state.history.published(form, number)
    if number is None:
        _require_not_held(state, version)
    if version.state == "published" and state.status.scale_unread:
        raise HeldError(
            "The scale's file has not been read since it, another table or the software changed, so the plan's cuts "
            f"may not fit form {form}'s published table. Use `equichain run` first."
        )
    if not np.array_equal(version.conversion.columns["raw"], project.plan.forms[form].scale.points):
        raise PlanError(f"forms.{form}: its scores are not those of version {version.number}. Restore its min and max.")
    scale = state.status.published_scale(form) if version.state == "published" else version.inputs.plan.scale
    cuts = _cuts(
        scale, version, date or (project.plan.administrations[administration].date if administration else None)
    )
    plan, key = _as_published(state, version)
    examinees = read_examinees(plan, form, str(file), content, project.folder, administration, key)
    signs = signs_of_another_form(project, state.history, version, examinees, digest)
    if (data := state.status.now.data.get(administration or "")) and state.held_administrations.is_accepted(data):
        signs = [] if digest in data.sources.values() else signs
    if signs and not override:
        advice = f"If it is a sound file of form {form} all the same, add --override and --reason."
        raise DataError("\n  ".join([f"{file}: was not scored as form {form}.", *(s.message for s in signs), advice]))
    if holds := _administration_holds(state, administration, examinees, digest):
        raise HeldError(
            f"{administration} is held, so it gets no scores. {' '.join(holds)} Correct its file or the key, and "
            "use `equichain run`. If its "
            f"data are sound all the same, use `equichain override {shlex.quote(str(administration))}`."
        )
    distinct, distinct_row = _distinct_rows(examinees, version, cuts)
    scored, overridden = int(np.isfinite(examinees.totals).sum()), sorted({sign.check for sign in signs})
    return Scores(
        form, version.number, examinees.ids, examinees.rows, distinct, distinct_row, scored, cuts, digest, overridden
    )


def record_scoring(store: Store, scores: Scores, reason: str | None = None) -> None:
    """Log that scores were written: the version, the cuts, how many were scored and the file's SHA-256."""
    details: dict[str, Any] = {"form": scores.form, "version": scores.version, "examinees": scores.scored}
    details |= {"cuts": scores.cuts, "sha256": scores.file_digest}
    details |= {"overridden": scores.overridden} if scores.overridden else {}
    while not log.append(store, log.latest(store), "score", details, reason=reason):
        pass


def _edition(plan: Plan, form: str, administration: str | None, date: datetime.date | None) -> str:
    """The form as it was scored when these examinees sat it."""
    if plan.edition(form, datetime.date.max) == form and not plan.forms[form].edition_of:
        return form
    if not (date := date or (plan.administrations[administration].date if administration else None)):
        raise PlanError(
            f"The scoring of form {form} depends on the date. Say when these examinees sat, with --administration "
            "or --date."
        )
    return plan.edition(plan.printed(form), date)


def _administration_holds(state: ProgramState, name: str | None, examinees: FileToScore, digest: str) -> list[str]:
    """Why an administration is held, if this is its file. One that no run has checked as it is, is checked now."""
    plan, held, data = state.plan, state.held_administrations, state.status.now.data
    if not name or not (file := plan.administrations[name].file):
        return []
    if name not in held.unchecked or not (examinees.equated.summary["examinees"] and name in data):
        return held.reasons.get(name, [])
    if name in held.reasons or held.is_accepted(data[name]):
        return held.reasons.get(name, [])
    if file_digests(state.project.folder, [file])[file] != digest:
        return []
    last = state.history.inputs.data
    earlier = {other: last[other] for other in held.compared_with[name] if other in last}
    found = administration_findings(plan, name, examinees.equated, earlier)
    signed = name in last and digest in last[name].sources.values() and held.is_accepted(last[name])
    return [] if signed else [finding.message for finding in found if finding.level == "hold"]


def _require_not_held(state: ProgramState, version: Version) -> None:
    """Refuse a held form, and one whose key or data have changed on disk, since the next run may hold it."""
    form, plan = version.form, state.plan
    otherwise = f"or score with the published table all the same by giving --version {version.number}."
    if form in state.holds:
        raise HeldError(
            f"Form {form} is held. {' '.join(state.holds[form])} Settle that first (see `equichain diff`), {otherwise}"
        )
    if form in state.unchecked:
        behind = {name for each in plan.chain(form) for name in own_administrations(plan, each)}
        keyed = [each for each in plan.chain(form) if "scoring" in state.records[each].basis]
        for step in state.files_to_read:
            read = step.stage == "tables" or step.subject in {"ingest": behind, "scoring": keyed}.get(step.stage, ())
            if read and not _only_the_software_changed(state, step):
                raise HeldError(
                    f"Files behind form {form}, or how the plan reads them, have changed since the last run. "
                    f"Use `equichain run` to see whether that holds it, {otherwise}"
                )


def _only_the_software_changed(state: ProgramState, step: Redo) -> bool:
    """Another version may describe the same reading keys in other words, so the two plans are compared by this one."""
    reasons = set(step.reasons) - {CODE, LIBRARY}
    if step.stage == "ingest" and CODE in step.reasons and reasons == {OPTION}:
        return source_spec(state.history.inputs.plan_with_keys, step.subject) == source_spec(state.plan, step.subject)
    return not reasons


def _as_published(state: ProgramState, version: Version) -> tuple[Plan, dict[str, bytes]]:
    """The plan with the version's own rule for blanks and, where the form's has changed, its own key as a file."""
    plan, form, frozen = state.plan, version.form, version.scoring
    if blank := version.record.basis.get("blanks"):
        plan = plan.model_copy(update={"data": plan.data.model_copy(update={"blank": blank})})
    if not frozen:
        return _with_signed_corrections(state, version), {}
    # Today's item list may have other pilot items, and serves as long as it scores the same. It may also have gone.
    on_disk = state.key_on_disk(form)
    if on_disk and on_disk.digest == frozen.digest:
        return plan, {}
    name = f"the key of form {form}, version {version.number}"
    signed = version.inputs.plan_with_keys.forms[form].model_copy(update={"items": name})
    return plan.model_copy(update={"forms": plan.forms | {form: signed}}), {
        name: version.store.read(frozen.record.outputs["key"])
    }


def _with_signed_corrections(state: ProgramState, version: Version) -> Plan:
    """For a version that froze no key: the plan with the corrections that it had, if the item list is still its own."""
    plan, form, data = state.plan, version.form, state.status.now.data
    signed, items = version.inputs.plan_with_keys.forms[form], plan.forms[form].items
    if signed.items is None or items is None:
        return plan
    read = {digest for each in signed_data(version).values() for digest in each.sources.values()}
    on_disk = file_digests(state.project.folder, filter(None, [item_file(items)])).values()
    unread = read and not read.issuperset(filter(None, on_disk)) and not state.key_on_disk(form)
    if unread or item_list_changed(version, plan, data):
        raise HeldError(
            f"Form {form}'s item list has changed since version {version.number}, which holds no key of its own. "
            + ("Use `equichain run` to see whether that matters." if unread else "Put the list back, or supersede it.")
        )
    return plan.model_copy(update={"forms": plan.forms | {form: signed.model_copy(update={"items": items})}})


def _cuts(scale: ReportedScale | None, version: Version, date: datetime.date | None) -> dict[str, float]:
    if not scale or "reported" not in version.conversion.columns:
        return {}
    dated = any(each.since for cut in scale.cuts.values() if isinstance(cut, tuple) for each in cut)
    if dated and not date:
        raise PlanError(
            "The plan's cuts depend on the date. Say when these examinees sat, with --administration or --date."
        )
    return deciding_cuts(scale, date or datetime.date.max, version.form, version.conversion.columns["reported"])


def _distinct_rows(examinees: FileToScore, version: Version, cuts: dict[str, float]) -> tuple[dict[str, Array], Array]:
    """The output's columns for each pair of raw score and reason that occurs, and each examinee's pair."""
    table = version.conversion.columns
    no_score = len(table["raw"])  # NaN sorts after every score
    pairs = np.searchsorted(table["raw"], examinees.totals - 1e-7) * len(examinees.reasons) + examinees.reason
    occurs = np.bincount(pairs) > 0
    rows, reasons = np.divmod(np.flatnonzero(occurs), len(examinees.reasons))
    known, rows = rows < no_score, np.minimum(rows, no_score - 1)
    names = [name for name in ("raw", "equated", "scaled", "reported") if name in table]
    columns = {name: np.where(known, table[name][rows], np.nan) for name in names}
    for cut, needed in cuts.items():
        columns[f"cut {cut}"] = np.where(known, np.where(table["reported"][rows] >= needed, "pass", "fail"), "")
    columns["flag"] = np.where(known, table["flag"][rows], "")
    columns["excluded"] = np.array(examinees.reasons, dtype=object)[reasons]
    labels = {"form": version.form, "state": version.state, "version": version.number}
    columns |= {name: np.full(len(rows), label, dtype=object) for name, label in labels.items()}
    return columns, (occurs.cumsum() - 1)[pairs]
