"""Whether the key has changed since a publication that did not freeze it, as none in store format 1 did."""

from collections.abc import Mapping

from equichain.pipeline.views import view
from equichain.schemas.forms import Form
from equichain.schemas.plan import Plan
from equichain.schemas.source_spec import item_file
from equichain.storage.stored_steps import StoredAdministration
from equichain.storage.versions import Version


def scoring_changed(version: Version, plan: Plan, data: Mapping[str, StoredAdministration]) -> bool:
    """Whether the plan's corrections, or the item list, score the form otherwise than when it was signed."""
    was, now = version.inputs.plan_with_keys.forms[version.form], plan.forms[version.form]
    if was.items is None or now.items is None:
        return False
    return _corrections(was) != _corrections(now) or item_list_changed(version, plan, data)


def item_list_changed(version: Version, plan: Plan, data: Mapping[str, StoredAdministration]) -> bool:
    """A list that was saved again is the same list if it gives an administration the totals that it had."""
    was, now = version.inputs.plan.forms[version.form].items, plan.forms[version.form].items
    if not (file := item_file(now)):
        return isinstance(was, tuple) and isinstance(now, tuple) and set(was) != set(now)
    pairs = [(each, data[name]) for name, each in signed_data(version).items() if name in data]
    return bool(pairs) and not any(
        read.pending or read.sources.get(file) in signed.sources.values() or _same_totals(signed, read)
        for signed, read in pairs
    )


def signed_data(version: Version) -> dict[str, StoredAdministration]:
    """The form's own administrations, as they had been read when the version was signed."""
    data = version.inputs.data
    return {name: data[name] for name in version.inputs.plan.administrations_of[version.form] if name in data}


def _same_totals(one: StoredAdministration, other: StoredAdministration) -> bool:
    return view(one, ["total"]) == view(other, ["total"])


def _corrections(form: Form) -> object:
    return form.rekey, set(form.unscored), form.item_max
