"""A plan, the folder that its files are in, and its store."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from equichain.arrivals.plan_loading import load_plan
from equichain.arrivals.remembered import Remembered
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.storage.history import History
from equichain.storage.records import FormRecord
from equichain.storage.store import Damage, Store


@dataclass(frozen=True)
class Project:
    plan: Plan
    folder: Path
    store: Store


def open_project(plan_path: Path | str, store_url: str | None = None) -> Project:
    store = cache(lambda: open_store(plan_path, store_url))  # A fault in the plan is told before one in the store.
    return Project(load_plan(Path(plan_path), lambda: remembered(History(store()))), Path(plan_path).parent, store())


def remembered(history: History) -> Remembered:
    """What the last run had, and the links that are published."""
    if not (history.entry and history.entry.snapshot):
        return Remembered()
    records = (history.store.get(each.record, FormRecord) for each in history.publications.values())
    signed = {record.form: list(map(Link.model_validate, record.links.values())) for record in records}
    try:
        inputs, held = history.inputs, history.snapshot.held
        plan = inputs.plan_with_keys
    except Damage:  # The next run mends that.
        return Remembered(signed_links=signed)

    def file_digest(name: str) -> str | None:
        return inputs.data[name].sources.get(plan.administrations[name].file or "") if name in inputs.data else None

    return Remembered(plan.administrations, plan.forms, plan.anchors, signed, held, file_digest)


def open_store(plan_path: Path | str, store_url: str | None = None) -> Store:
    """The store that is named, or else `store/` beside the plan. The plan itself need not exist."""
    return Store(store_url or str(Path(plan_path).parent / "store"))
