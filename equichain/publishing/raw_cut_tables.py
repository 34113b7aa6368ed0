"""Which table says what a raw cut reports, when the form on which the cut is stated has had several."""

from equichain.schemas.cuts import Table
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.records import Register
from equichain.storage.stored_steps import StoredErrors
from equichain.storage.versions import Version


def table_beside(history: History, version: Version, form: str) -> Table | None:
    """The table of `form` that goes with a version of any form, or None if it has none.

    That is the one on which the version rests, if it rests on `form`. Otherwise a draft goes with a draft, a
    publication in force with the one in force, and a superseded one with the one in force when it was signed.
    """
    if record := version.lineage.get(form):
        return StoredErrors(version.store, record.steps["errors"]).conversion.columns
    if version.state == "superseded" and form in history.publications:
        return history.published(form, _number_when_signed(history, version, form)).conversion.columns
    other = (None if version.number else history.draft(form)) or history.current(form)
    return other.conversion.columns if other else None


def _number_when_signed(history: History, version: Version, form: str) -> int:
    """The version of `form` that was in force then, or its first if that came later."""
    number = 1
    for _, entry in log.entries(history.store, history.entry):
        versions = history.store.get(entry.register, Register).versions if entry.register else {}
        if len(versions.get(version.form, ())) < (version.number or 1):
            break
        number = len(versions.get(form, ())) or 1
    return number
