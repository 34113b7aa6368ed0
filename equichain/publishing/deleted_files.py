"""Using stored data in place of deleted files, so that deleting a file never holds a published form."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from equichain.errors import DataError, PlanError
from equichain.pipeline.digests import file_digests
from equichain.pipeline.ingest import form_taken
from equichain.pipeline.project import Project
from equichain.pipeline.views import link_reading, was_read_for
from equichain.publishing.publications import Publications
from equichain.readers.source_files import merged_reading, source_spec
from equichain.schemas.forms import ItemFile
from equichain.schemas.plan import Plan
from equichain.schemas.source_spec import SourceSpec, item_file
from equichain.storage.store import Damage
from equichain.storage.stored_steps import StoredAdministration, StoredTables

_ITEM_KEYS = ("items", "blank")
"""A program that starts to list items changes these, and that does not bear on its earlier files of totals."""


def missing_files(project: Project, name: str) -> list[str]:
    """Those of an administration's data file, item lists and lists of ids that are not there."""
    return _missing(project, source_spec(project.plan, name))


def _missing(project: Project, spec: SourceSpec) -> list[str]:
    return [file for file in spec.files if not (project.folder / file).exists()]


def stand_in(project: Project, publications: Publications, spec: SourceSpec) -> StoredAdministration | None:
    """The stored data that take the place of an administration's files, if any has gone since a publication."""
    plan, name, missing = project.plan, spec.administration, _missing(project, spec)
    file = plan.administrations[name].file
    if (file and not missing) or not (stored := _published_reading(publications, plan, name)):
        return None
    before = _last_plan(publications, name) or plan
    if file and file not in missing:
        # A list has gone. If anything else has changed too, the data must be read again, and that names the list.
        sources = stored.sources
        same = file in sources and all(each in sources for each in missing)
        rest = {each: digest for each, digest in sources.items() if each not in missing}
        same = same and merged_reading(before, name) == merged_reading(plan, name)
        if not (same and file_digests(project.folder, rest) == rest):
            return None
    now, was = _scoring(plan, name), _scoring(before, name)
    changed = [f"`{key}`" for key in now if now[key] != was[key] and (key not in _ITEM_KEYS or _has_items(stored))]
    if changed := changed + _edited_lists(project, name, stored) + _edited_anchors(publications, plan, before, stored):
        raise DataError(
            f"{missing[0] if missing else name}: is missing, so the change to {changed[0]} cannot be applied "
            f"to the stored data of {name}. Put the file back, or undo that change for {name}."
        )
    return stored


def _published_reading(publications: Publications, plan: Plan, name: str) -> StoredAdministration | None:
    """An administration as last ingested, if it took a published form, or a publication's link or prior uses it."""
    found = publications.readings(name) if publications.forms_using[name] else _behind_priors(publications, name)
    if found or plan.administrations[name].form in publications.records:
        last = publications.last_run
        found = publications.if_whole(last.files.get(name) if last else None) + publications.readings(name) + found
    return next((data for data in found if data.form == form_taken(plan, name)), None)


def _behind_priors(publications: Publications, name: str) -> list[StoredAdministration]:
    """An administration of a link from which a publication learned, as the latest such publication read it."""
    learners = (form for form, record in publications.records.items() if len(record.fits) > len(record.links))
    versions = sorted(
        map(publications.history.published, learners), key=lambda each: each.publication.at if each.publication else ""
    )
    using = (version for version in reversed(versions) if name in version.prior_data)
    return [version.inputs.data.get(name, version.prior_data[name]) for version in islice(using, 1)]


def checked_collateral(publications: Publications, tables: StoredTables | None, dry_run: bool) -> StoredTables | None:
    """The tables, unless an equating of a collateral plan has dropped out because a file behind it has gone.

    A run is then refused. For a dry run the tables are pending, so that the lost file holds no publication.
    """
    if not tables or tables.pending or not (absent := [file for file in tables.sources if not tables.sources[file]]):
        return tables
    kept = publications.kept.values()
    for earlier, used in _tables_used(publications):
        gone = [file for file in absent if earlier.sources.get(file)]
        lost = (used & earlier.collateral.keys()) - tables.collateral.keys()
        if gone and (names := sorted(name for name in lost if not any(f"prior:{name}" in each for each in kept))):
            if dry_run:
                return StoredTables(tables.store, None)
            raise DataError(
                f"{', '.join(gone)}: is missing, and the collateral equating '{names[0]}' cannot be computed. "
                "Put the file back, or take that plan out of `collateral`. Published tables are unaffected."
            )
    return tables


def _tables_used(publications: Publications) -> Iterator[tuple[StoredTables, set[str]]]:
    """The tables step of each publication and of the last run's drafts, with the priors that the form learned from."""
    records = list(publications.records.values())
    with suppress(Damage):
        drafts = map(publications.history.draft, publications.last_run.forms if publications.last_run else ())
        records += [draft.record for draft in drafts if draft]
    for record in (record for record in records if "tables" in record.steps):
        priors = {name for names in record.priors.values() for name in names}
        yield StoredTables(publications.store, record.steps["tables"]), priors


def _last_plan(publications: Publications, name: str) -> Plan | None:
    with suppress(Damage, PlanError):
        plan = publications.history.inputs.plan_with_keys
        return plan if name in plan.administrations else None
    return None


def _edited_lists(project: Project, name: str, stored: StoredAdministration) -> list[str]:
    """Its key file and its own lists of ids, where they differ from those read. A list in `[data]` may grow."""
    given, sources = project.plan.administrations[name], stored.sources
    key = item_file(project.plan.forms[given.form].items) if _has_items(stored) else None
    lists = [key, *(rule.ids for rule in given.exclude if rule.ids in sources)]
    digests = file_digests(project.folder, filter(None, lists))
    moved = {file for file, digest in digests.items() if file not in sources and digest in sources.values()}
    return [file for file, digest in digests.items() if digest not in (None, sources.get(file)) and file not in moved]


def _has_items(stored: StoredAdministration) -> bool:
    return "items" in stored.record.outputs


def _edited_anchors(publications: Publications, plan: Plan, before: Plan, stored: StoredAdministration) -> list[str]:
    """Published links whose columns have the names that they had, but no longer the same items or examinees."""
    return [
        f"link {link.label}'s anchor, `exclude` or `unscored`"
        for link in plan.links_using[stored.name]
        if plan.new_form(link) in publications.records and (was := before.link.get(link.label))
        if was.columns() == link.columns() and not was_read_for(stored, plan, link)
        if link_reading(before, was) != link_reading(plan, link)
    ]


def _scoring(plan: Plan, name: str) -> dict[str, object]:
    """The settings that decide who counts and what they score, however the file is laid out."""
    form, reading = plan.forms[plan.administrations[name].form], merged_reading(plan, name)
    listed = form.items.where if isinstance(form.items, ItemFile) else isinstance(form.items, tuple) and {*form.items}
    exclusions = [rule.model_dump(exclude={"reason"}) for rule in reading.exclude]
    corrections = {"rekey": form.rekey, "unscored": form.unscored, "item_max": form.item_max}
    return {"exclude": exclusions, "blank": reading.blank, "items": listed or None, **corrections}
