"""Which administrations' scores have been released. The store says so, since a consumer may take the files away.

Each record has a few administrations and names the one before. So a release stores a bounded number of bytes, and
hundreds of them are found in a few reads.
"""

from dataclasses import dataclass, replace
from typing import Any

from equichain.publishing.program_state import ProgramState
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.records import Register, Releases

PER_RECORD = 16


@dataclass(frozen=True)
class Release:
    released: bool
    considered: str
    """A digest of all that bore on the last attempt. There is no other attempt until that changes."""
    why: str = ""
    """What needs a person, if the last attempt wrote nothing."""


def releases(history: History) -> dict[str, Release]:
    found, ref = dict[str, Release](), history.register.releases
    while ref:
        record = history.store.get(ref, Releases)
        for name, each in record.administrations.items():
            found.setdefault(name, Release(**each))
        ref = record.earlier
    return found


def needing_a_person(state: ProgramState) -> dict[str, Release]:
    """The last attempts that wrote nothing, for as long as the file is there and nobody has scored it by hand."""
    plan, data = state.plan, state.status.now.data
    found = releases(state.history) if plan.operations.scores else {}
    present = (name for name in plan.timeline if name in found and name in data and name not in state.files_missing)
    standing = {name: found[name] for name in present if found[name].why}
    unseen = {name for name, release in standing.items() if release.released}
    for _, entry in log.entries(state.store, state.history.entry):
        if not unseen:
            break
        if entry.action == "withhold":
            unseen.discard(entry.details["administration"])
        elif entry.action == "score":
            for name in [name for name in unseen if _scored_again(state, name, entry.details)]:
                unseen.remove(name)
                del standing[name]
    return standing


def _scored_again(state: ProgramState, name: str, scoring: dict[str, Any]) -> bool:
    """Whether a scoring in the log is of an administration's file as it is now, by the table that is in force."""
    given, data = state.plan.administrations[name], state.status.now.data[name]
    signed = state.history.publications.get(given.form)
    in_force = signed and (scoring["form"], scoring["version"]) == (given.form, signed.version)
    return bool(in_force and not data.pending and scoring["sha256"] == data.sources.get(given.file or ""))


def record_release(seen: History, name: str, release: Release, action: str, details: dict[str, Any]) -> bool:
    """Log what became of an administration. False if, since `seen`, someone else has done so or made a decision."""
    store, before = seen.store, releases(seen).get(name)
    while (
        _decisions((now := History(store)).register) == _decisions(seen.register) and releases(now).get(name) == before
    ):
        ref = now.register.releases
        last = store.get(ref, Releases) if ref else Releases({})
        last = last if len(last.administrations) < PER_RECORD else Releases({}, ref)
        record = store.put(replace(last, administrations=last.administrations | {name: vars(release)}))
        if log.append(store, now.entry, action, details, register=store.put(replace(now.register, releases=record))):
            return True
    return False


def _decisions(register: Register) -> Register:
    return replace(register, releases=None)
