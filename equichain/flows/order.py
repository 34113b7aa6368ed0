"""Doing a program's steps, and recording the drafts that they leave."""

from equichain.pipeline import digests
from equichain.pipeline.project import Project
from equichain.pipeline.steps import Call, directly
from equichain.publishing.program_state import Survey, survey
from equichain.storage import log
from equichain.storage.history import History


def run_steps(project: Project, call: Call = directly) -> Survey:
    """No conversion changes until every step has succeeded. If someone publishes meanwhile, the pass starts again."""
    while not _record(done := survey(project, call)):
        pass
    return done


def _record(done: Survey) -> bool:
    if done.recorded:
        return True
    store, history = done.project.store, done.history
    for record in (*done.drafts.values(), done.setup):
        store.put(record)
    snapshot = store.put(done.snapshot)
    while history.register == done.history.register:
        if history.entry and history.entry.snapshot == snapshot:
            return True
        if log.append(store, history.entry, "run", _details(done), snapshot=snapshot):
            return True
        history = History(store)
    return False


def _details(done: Survey) -> dict[str, object]:
    converted = {step.subject for step in done.steps if step.stage == "errors"}
    return {
        "drafted": [form for form in done.drafts if form in converted],
        "held": list(done.holds),
        "waiting": list(done.waiting),
        "steps done": len(done.steps),
        "steps reused": sum(map(len, done.cache.reused.values())),
        "equichain": digests.installed("equichain"),
        "source": digests.source_digest(),
    }
