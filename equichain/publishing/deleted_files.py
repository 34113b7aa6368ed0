"""What happens when a file has been deleted. Its going never changes a published form's past."""

from collections.abc import Iterator
from contextlib import suppress

from equichain.errors import DataError, PlanError
from equichain.pipeline.ingest import file_digests
from equichain.pipeline.project import Project
from equichain.pipeline.steps import Done, done_at, fact
from equichain.publishing.publication_status import Published
from equichain.readers.source_files import merged_reading, source_spec
from equichain.schemas.plan import Plan
from equichain.schemas.source_spec import item_file
from equichain.storage.store import Damage


def missing_files(project: Project, name: str) -> list[str]:
    """Those of an administration's data file, item lists and lists of ids that are not there."""
    return [file for file in source_spec(project.plan, name).files if not (project.folder / file).exists()]


def stand_in(project: Project, published: Published, name: str) -> Done | None:
    """The stored data that take the place of an administration's files, if any has gone since a publication."""
    plan, missing = project.plan, missing_files(project, name)
    file = plan.administrations[name].file
    if (file and not missing) or not (stored := published.stand_in(plan, name)):
        return None
    before = _last_plan(published, name) or plan
    if file and file not in missing:
        # A list has gone. If anything else has changed too, the data must be read again, and that names the list.
        sources = fact(stored, "sources")
        same = file in sources and all(each in sources for each in missing)
        rest = {each: digest for each, digest in sources.items() if each not in missing}
        same = same and merged_reading(before, name) == merged_reading(plan, name)
        if not (same and file_digests(project.folder, rest) == rest):
            return None
    now, was = _scoring(plan, name), _scoring(before, name)
    if changed := [f"`{key}`" for key in now if now[key] != was[key]] + _edited_lists(project, name, stored):
        raise DataError(
            f"{missing[0] if missing else name}: is missing, so the change to {changed[0]} cannot be applied "
            f"to the stored data of {name}. Put the file back, or undo that change for {name}."
        )
    return stored


def lost_collateral(published: Published, tables: Done | None) -> DataError | None:
    """The fault, if an equating of a collateral plan has dropped out because a file behind it has gone."""
    if not tables:
        return None
    sources, kept = fact(tables, "sources"), published.history.register.kept.values()
    if not (absent := [file for file, digest in sources.items() if digest is None]):
        return None
    for earlier, used in _tables_used(published):
        gone = [file for file in absent if fact(earlier, "sources").get(file)]
        lost = (used & fact(earlier, "collateral").keys()) - fact(tables, "collateral").keys()
        if gone and (names := sorted(name for name in lost if not any(f"prior:{name}" in each for each in kept))):
            return DataError(
                f"{', '.join(gone)}: is missing, and the collateral equating '{names[0]}' cannot be computed. "
                "Put the file back, or take that plan out of `collateral`. Published tables are unaffected."
            )
    return None


def _tables_used(published: Published) -> Iterator[tuple[Done, set[str]]]:
    """The tables step of each publication and of the last run's drafts, with the priors that the form learned from."""
    records = list(published.records.values())
    with suppress(Damage):
        drafts = map(published.history.draft, published.last.forms if published.last else ())
        records += [draft.record for draft in drafts if draft]
    for record in records:
        if "tables" in record.steps:
            priors = {name for names in record.priors.values() for name in names}
            yield done_at(published.store, record.steps["tables"]), priors


def _last_plan(published: Published, name: str) -> Plan | None:
    with suppress(Damage, PlanError):
        plan = published.history.inputs.plan
        return plan if name in plan.administrations else None
    return None


def _edited_lists(project: Project, name: str, stored: Done) -> list[str]:
    """Its key file and its own lists of ids, where they differ from those read. A list in `[data]` may grow."""
    given, sources = project.plan.administrations[name], fact(stored, "sources")
    lists = [item_file(project.plan.forms[given.form].items), *(rule.ids for rule in given.exclude)]
    digests = file_digests(project.folder, (file for file in lists if file and file in sources))
    return [file for file, digest in digests.items() if digest not in (None, sources[file])]


def _scoring(plan: Plan, name: str) -> dict[str, object]:
    """The settings that decide who counts and what they score, however the file is laid out."""
    form = plan.forms[plan.administrations[name].form]
    exclusions = [rule.model_dump(exclude={"reason"}) for rule in merged_reading(plan, name).exclude]
    return {"exclude": exclusions, "rekey": form.rekey, "unscored": form.unscored, "item_max": form.item_max}
