"""Applying a published conversion to examinees. Their ids and scores go to the caller, and nowhere else."""

import datetime
from dataclasses import replace
from pathlib import Path

import numpy as np

from equichain.errors import DataError, HeldError, PlanError
from equichain.pipeline.digests import file_digests
from equichain.pipeline.steps import CODE, LIBRARY, OPTION, Redo
from equichain.program.checks.administration_checks import administration_findings
from equichain.program.needs import own_administrations
from equichain.publishing.program_state import ProgramState
from equichain.publishing.published_tables import published_tables
from equichain.publishing.raw_cut_tables import table_beside
from equichain.publishing.score_log import scorings_of
from equichain.publishing.scores import Scores, converted
from equichain.publishing.unfrozen_keys import item_list_changed, signed_data
from equichain.publishing.wrong_form import administration_of, signs_of_another_form
from equichain.readers.examinees import FileToScore, read_examinees
from equichain.readers.source_files import file_bytes, source_spec
from equichain.schemas.cuts import Table, cut_scores, deciding_cuts
from equichain.schemas.plan import Plan
from equichain.schemas.source_spec import item_file
from equichain.shell import quoted
from equichain.storage.history import History
from equichain.storage.references import sha256
from equichain.storage.versions import Version


def score(
    state: ProgramState,
    file: Path,
    form: str | None = None,
    number: int | None = None,
    administration: str | None = None,
    date: datetime.date | None = None,
    *,
    override: bool = False,
) -> Scores:
    """Check a file, and score it by version `number` of a form's table, or by the one in force. Nothing is written.

    With `override`, a file is scored even if its statistics say that it is another form's, or wrongly keyed.
    """
    digest = sha256(content := file_bytes(Path(), str(file)))
    form, administration, date = sitting(state, file, digest, form, administration, date)
    version = state.history.published(form, number)
    if number is None:
        _require_not_held(state, version)
    version, cuts = as_applied(state, version, digest, date)
    examinees = read_by(state, version, file, content, administration)
    signs = signs_of_another_form(state.project, state.history, version, examinees, digest)
    data = state.status.now.data.get(administration or "")
    if data and not data.pending and digest in data.sources.values():
        # Screening has judged this file's keys, against the form's history.
        accepted = state.held_administrations.is_accepted(data)
        signs = [sign for sign in signs if sign.check != "wrong key" and not accepted]
    if signs and not override:
        advice = f"If it is a sound file of form {form} all the same, add --override and --reason."
        raise DataError("\n  ".join([f"{file}: was not scored as form {form}.", *(s.message for s in signs), advice]))
    if administration in state.held_administrations.refused:
        raise HeldError(
            f"{administration} is held: a run refuses its file. `equichain run` gives the rows and the fix."
        )
    if holds := _administration_holds(state, administration, examinees, digest):
        raise HeldError(
            f"{administration} is held, so it gets no scores. {' '.join(holds)} Correct its file or the key, and "
            "use `equichain run`. If its data are sound all the same, use "
            f"`equichain override {quoted(str(administration))}`."
        )
    scores, overridden = converted(examinees, version, cuts, digest), sorted({sign.check for sign in signs})
    return replace(scores, overridden=overridden, administration=administration, date=date, examinees=examinees)


def read_by(
    state: ProgramState, version: Version, file: Path, content: bytes, administration: str | None
) -> FileToScore:
    """Read and check a file by a version's own key and rule for blanks."""
    form, (plan, key) = version.form, _as_published(state, version)
    if not np.array_equal(version.conversion.columns["raw"], plan.forms[form].scale.points):
        raise PlanError(f"forms.{form}: its scores are not those of version {version.number}. Restore its min and max.")
    return read_examinees(plan, form, str(file), content, state.project.folder, administration, key)


def sitting(
    state: ProgramState,
    file: Path,
    digest: str,
    form: str | None,
    administration: str | None,
    date: datetime.date | None,
) -> tuple[str, str | None, datetime.date | None]:
    """The form or edition that a file's examinees took, and their administration and date where those are known."""
    plan = state.project.plan
    if form is not None:
        plan.require_form(form)
    administration = administration_of(state.project, state.history, form, file, digest, administration)
    if administration:
        given = plan.administrations[administration]
        form, date = form or given.form, date or given.date
    if form is None:
        raise PlanError(f"{file}: is no administration's file, so its form is not known. Add --form.")
    form = _edition(plan, form, date)
    if administration and plan.printed(form) == plan.printed(given.form) and form != given.form:
        raise PlanError(f"{administration} took form {given.form}, but on {date} that was {form}. Leave --date out.")
    return form, administration, date


def as_applied(
    state: ProgramState, version: Version, digest: str, date: datetime.date | None
) -> tuple[Version, dict[str, float]]:
    """A version and its cuts. One that is superseded has the state and cuts with which it last scored this file."""
    for entry in scorings_of(state.history, digest) if version.state == "superseded" else ():
        said = entry.details
        if (said["form"], said["version"], said.get("date")) == (version.form, version.number, date and str(date)):
            return replace(version, state=said.get("state", "published")), said["cuts"]
    if version.state == "published" and state.status.scale_unread:
        raise HeldError(
            "The scale's file has not been read since it, another table or the software changed, so the plan's cuts "
            f"may not fit form {version.form}'s published table. Use `equichain run` first."
        )
    return version, cuts_of(version, date, state)


def cuts_of(
    version: Version, date: datetime.date | None, state: ProgramState | None = None, tables: Version | None = None
) -> dict[str, float]:
    """The cuts on a version's reported scale at a date, by its stored plan.

    With a `state` they are to decide who passes. They are then checked, and a version in force meets today's plan.
    Without one, `tables` may name another version, by whose tables the raw cuts are then read.
    """
    plan, scale = version.inputs.plan, version.inputs.plan.scale_of(version.form)
    if state and version.state == "published":
        plan, scale = state.plan, state.status.published_scale(version.form)
    if not scale or "reported" not in version.conversion.columns:
        return {}
    dated = any(each.since for cut in scale.cuts.values() if isinstance(cut, tuple) for each in cut)
    if dated and not date:
        raise PlanError(
            "The plan's cuts depend on the date. Say when these examinees sat, with --administration or --date."
        )
    date = date or datetime.date.max
    if not state:
        return cut_scores(plan, scale, date, lambda form: table_beside(History(version.store), tables or version, form))
    history = state.history

    def table_of(form: str) -> Table:
        """That of the form on which a raw cut is stated."""
        if form in history.publications and version.state == "published" and version.form not in state.holds:
            return history.published(form).conversion.columns
        table = table_beside(history, version, form)
        if table is None or (version.number and form not in history.publications):
            raise HeldError(f"A cut is stated as a raw score on form {form}, but form {form} is not published.")
        return table

    return deciding_cuts(plan, scale, date, version.form, table_of, version.conversion.columns["reported"])


def _edition(plan: Plan, form: str, date: datetime.date | None) -> str:
    """The form as it was scored when these examinees sat it."""
    if plan.edition(form, datetime.date.max) == form and not plan.forms[form].edition_of:
        return form
    if not date:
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
    if name in held.against_bank:
        from equichain.program.bank_checks import check_against_bank
        from equichain.program.own_tables import own_tables
        from equichain.program.program import Program

        banked = Program(plan, {}, own_tables(plan, state.project.folder))
        known = published_tables(state.status.publications, state.status.now, name).load()
        found += check_against_bank(banked, name, examinees.equated, known)[1]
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
    name = f"the key of form {form}, version {version.number or 'in draft'}"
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
