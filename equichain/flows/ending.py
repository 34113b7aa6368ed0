"""How a run ends: what it publishes, what it shows and sends, and its final state."""

from functools import partial
from pathlib import Path
from typing import Any

from prefect import State
from prefect.states import Cancelled, Completed, Failed

from equichain.errors import DataError
from equichain.pipeline.project import Project
from equichain.publishing.attention import Attention, clean_drafts
from equichain.publishing.file_settling import still_arriving
from equichain.publishing.program_state import Survey, survey
from equichain.publishing.signing import publish_from
from equichain.readers.plan_file import load_plan
from equichain.storage.backend import StorageFault
from equichain.tasks import events
from equichain.tasks.actions import as_task
from equichain.tasks.artifacts import show_run
from equichain.tasks.stages import safe_message

SIGNER = "equichain (automatic)"
REASON = 'The plan says publish = "clean", and no check warned or held.'


def publish_clean(project: Project, plan_path: Path) -> list[str]:
    """The plan and files are looked at again first, since an edit or a copy may have begun after the run did."""
    published: list[str] = []
    while project.plan.operations.publish == "clean":
        found = survey(project)
        if not found.recorded or not (clean := clean_drafts(found)) or still_arriving(found, plan_path):
            break
        if load_plan(plan_path).model_dump() != project.plan.model_dump():
            break
        action = partial(publish_from, found, clean[-1], SIGNER, REASON)
        published += [each.form for each in as_task("publish", f"{project.plan.name}: publish {clean[-1]}", action)]
    return published


def conclude(done: Survey, published: list[str]) -> State[Any]:
    """Prefect colours a run by its state's type, so one that needs a person takes the grey of Cancelled."""
    found = survey(done.project)
    drafted, standing = [step.subject for step in done.steps if step.stage == "errors"], Attention.of(found)
    show_run(found, standing, [*drafted, *published])
    events.announce(done.project.plan.name, standing, drafted, published)
    return (Completed if standing.well else Cancelled)(name=standing.name, message=standing.message)


def fail(error: Exception, program: str, project: Project | None) -> State[Any]:
    message = safe_message(error)
    if isinstance(error, DataError) and project and (files := _named_files(error, project)):
        message = f"Refused: {', '.join(files)}. `equichain run` in a terminal gives the rows and the fix."
    events.emit("failed", program, message)
    return Failed(name="StorageFault" if isinstance(error, StorageFault) else "Failed", message=message)


def _named_files(error: DataError, project: Project) -> list[str]:
    """The plan's own words for the files that an error is about. The rest of it may quote an examinee's values."""
    files = dict.fromkeys(each.file for each in project.plan.administrations.values())
    return [file for file in files if file and any(line.startswith(file) for line in str(error).splitlines())]
