"""Whether a file that is to be scored is really of the form that it is said to be of."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from equichain.errors import DataError, EquichainError, PlanError, suggest
from equichain.pipeline.digests import file_digests
from equichain.pipeline.project import Project
from equichain.program.checks.findings import Finding
from equichain.program.checks.item_difficulty import key_findings, other_difficulty_findings
from equichain.program.checks.other_keys import other_key_findings
from equichain.program.checks.totals import same_data
from equichain.readers.examinees import FileToScore
from equichain.readers.formats import read_sheet
from equichain.readers.item_lists import ItemSet, form_item_set
from equichain.readers.source_files import file_bytes, form_items, merged_reading
from equichain.schemas.plan import Plan
from equichain.schemas.source_spec import item_file
from equichain.storage.history import History
from equichain.storage.stored_steps import StoredAdministration
from equichain.storage.versions import Version

T = TypeVar("T")


def administration_of(
    project: Project, history: History, form: str | None, file: Path, digest: str, named: str | None
) -> str | None:
    """The administration whose reading keys and date apply: the one `named`, or the one whose file this is.

    A copy counts as the file itself, and another form's file is refused. One file can serve several administrations.
    """
    plan, size = project.plan, file.stat().st_size
    files = {name: each.file for name, each in plan.administrations.items() if each.file}
    alike = [name for name in set(files.values()) if _size(project.folder / name) == size]
    on_disk = file_digests(project.folder, alike)
    stored = {name: data.sources for name, data in history.inputs.data.items()}
    same = [name for name, path in files.items() if on_disk.get(path) == digest]
    same = same or [name for name, path in files.items() if stored.get(name, {}).get(path) == digest]
    if named and named not in plan.administrations:
        raise PlanError(f"The plan has no administration '{named}'. {suggest(named, plan.administrations)}")
    form = form or (plan.administrations[named].form if named else None)
    own = [name for name in same if not form or plan.printed(plan.administrations[name].form) == plan.printed(form)]
    if same and not own:
        took = plan.administrations[same[0]].form
        raise PlanError(f"{file}: is the file of {same[0]}, or a copy of it, which took form {took}, not {form}.")
    if len(own) > 1 and not named:
        raise PlanError(f"{file}: holds {', '.join(own)}. Say which to score, with --administration.")
    return named or (own[0] if own else None)


def signs_of_another_form(
    project: Project, history: History, version: Version, examinees: FileToScore, digest: str
) -> list[Finding]:
    """What says that the file is another form's, or that the key does not fit it.

    A file from which the version was equated has none: its findings were reviewed when the version was signed.
    """
    form, plan = version.form, project.plan
    signed = [version.inputs.data[name] for name in version.inputs.data if plan.links_using.get(name)]
    if not examinees.ingested.summary["examinees"] or any(digest in data.sources.values() for data in signed):
        return []
    signs = [*_same_totals(project, history, form, examinees), *_foreign_anchors(project, form, examinees)]
    if examinees.item_scores and examinees.item_scores.answers:
        keys = _others(plan, form, _keys(project))
        signs += other_key_findings(form, keys, examinees.item_scores, examinees.totals, plan.checks)
    if examinees.ingested.items and not signs:
        known = _others(plan, form, _largest_with_items(history))
        signs += other_difficulty_findings(form, examinees.ingested, known, plan.checks)
        signs = signs or list(key_findings(form, examinees.ingested, plan.checks))
    return signs


def _others(plan: Plan, form: str, by_form: dict[str, T]) -> dict[str, T]:
    """The form's own entry and those of other printed forms. Its other editions would look much like it."""
    editions = {name for name in plan.forms if name != form and plan.printed(name) == plan.printed(form)}
    return {name: each for name, each in by_form.items() if name not in editions}


def _largest_with_items(history: History) -> dict[str, StoredAdministration]:
    """Each form's largest administration that has item statistics."""
    ordered = sorted(history.inputs.data.items(), key=lambda each: each[1].summary["examinees"])
    return {history.inputs.plan.administrations[name].form: data for name, data in ordered if data.items}


def _size(path: Path) -> int | None:
    with suppress(OSError, ValueError):
        return path.stat().st_size
    return None


def _same_totals(project: Project, history: History, form: str, examinees: FileToScore) -> Iterator[Finding]:
    """Another form's file, sorted or saved again."""
    plan = project.plan
    for name, data in history.inputs.data.items():
        took = plan.administrations[name].form if name in plan.administrations else form
        if plan.printed(took) != plan.printed(form) and same_data(examinees.equated, data, plan.checks):
            message = f"Its totals are those of {name}, count for count, and {name} took form {took}."
            yield Finding("same data", "hold", form, message, None, "no two alike")


def _foreign_anchors(project: Project, form: str, examinees: FileToScore) -> Iterator[Finding]:
    """Scores on an anchor that only other forms' links use, and that this form's own files have no column for."""
    plan = project.plan
    own = {
        anchor for name in plan.administrations_of[form] for link in plan.links_using[name] for anchor in link.anchors
    }
    for anchor in (anchor for anchor in examinees.anchors if anchor not in own):
        has_it = []
        for name in plan.administrations_of[form]:
            reading, file = merged_reading(plan, name), plan.administrations[name].file or ""
            wanted = {column: reading.columns.get(column, column) for column in ("total", anchor)}
            with suppress(DataError):
                has_it.append(anchor in read_sheet(file, file_bytes(project.folder, file), wanted, reading).cells)
        if has_it and not any(has_it):
            message = f"It has scores on anchor {anchor}, which form {form}'s own files and links do not have."
            yield Finding("swapped file", "hold", form, message, None, "the form's own anchors")


def _keys(project: Project) -> dict[str, ItemSet]:
    """The items of each form whose item list can be read."""
    keys = {}
    for form in project.plan.forms:
        if (given := form_items(project.plan, form)) and (file := item_file(given.items)):
            with suppress(EquichainError):
                keys[form] = form_item_set(given, {file: file_bytes(project.folder, file)})
    return keys
