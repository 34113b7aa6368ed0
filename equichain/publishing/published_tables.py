"""Which published tables an administration of a pre-equated form is set against."""

from equichain.pipeline.digests import digest_of
from equichain.pipeline.post_equating_step import PublishedTables
from equichain.pipeline.resolved_inputs import ResolvedInputs
from equichain.publishing.basis import LAYOUT, basis_of, differences
from equichain.publishing.publications import Publications
from equichain.storage.stored_steps import PENDING, StoredErrors


def published_tables(publications: Publications, resolved: ResolvedInputs, name: str) -> PublishedTables:
    """The form's own table, and those on which a raw cut is stated.

    One that the plan still gives without any data is left out, so that publishing it calls for no new run. So is one
    that was published on another base form, with which no comparison can be made.
    """
    plan, records = resolved.plan, publications.records

    def is_needed(form: str) -> bool:
        if form not in records or records[form].basis[LAYOUT]["base"] != plan.base_of(form):
            return False
        if records[form].links or plan.links_of[form] or plan.forms[form].waits_for:
            return True
        return bool(differences(basis_of(resolved, form, {}), records[form].basis))

    form, date = plan.administrations[name].form, plan.administrations[name].date
    scale, needed = plan.scale_of(form), {form} if is_needed(form) else set[str]()
    now = resolved.scale(form)
    if needed and digest_of(now) is not PENDING and records[form].basis.get("scale") != now:
        scale = publications.history.published(form).inputs.plan.scale_of(form)
    if scale:
        needed |= set(filter(is_needed, (plan.form_of_cut(c, scale) for c in scale.in_force(date).values() if c.form)))
    tables = {each: StoredErrors(publications.store, records[each].steps["errors"]) for each in sorted(needed)}
    return PublishedTables(tables, form, scale)
