"""One store serves one program. This tells a program that was renamed from another program."""

from equichain.errors import PlanError
from equichain.pipeline.digests import file_digests
from equichain.pipeline.project import Project
from equichain.readers.source_files import merged_reading
from equichain.storage.history import History
from equichain.storage.store import Damage
from equichain.storage.stored_steps import StoredAdministration


class OtherProgram(PlanError):
    """The store holds the conversions of a program other than the plan's."""


def require_own_store(project: Project, history: History) -> None:
    """Refuse a plan that shares neither its name nor any administration's data with the store's last run."""
    try:
        if not (history.entry and history.entry.snapshot and history.snapshot.files):
            return
        stored = history.store.json(history.snapshot.setup)["plan"].get("name", project.plan.name)
        if stored == project.plan.name or any(_shared(project, history, name) for name in history.snapshot.files):
            return
    except Damage:  # A run rebuilds what the last one left, and a changed past still holds each publication.
        return
    raise OtherProgram(
        f"The store at {history.store.location} belongs to the program '{stored}', and this plan, of "
        f"'{project.plan.name}', shares no data with it. Give each program its own folder or --store. If they are "
        f"one program, put the name '{stored}' back, use `equichain run`, and then change the name."
    )


def _shared(project: Project, history: History, name: str) -> bool:
    """Whether an administration is read in the same way from the same bytes, or from the same file that has gone."""
    plan, before = project.plan, history.inputs.plan_with_keys
    if name not in plan.administrations:
        return False
    now, was = plan.administrations[name], before.administrations[name]
    if plan.forms[now.form] != before.forms[was.form] or merged_reading(plan, name) != merged_reading(before, name):
        return False
    if not (now.file and (digest := file_digests(project.folder, [now.file])[now.file])):
        return now == was and not any(
            each.file and (project.folder / each.file).exists() for each in plan.administrations.values()
        )
    return digest in StoredAdministration(history.store, history.snapshot.files[name]).sources.values()
