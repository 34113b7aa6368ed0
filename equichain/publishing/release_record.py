"""Which administrations' scores have been released. The store says so, since a consumer may take the files away.

Each record has a few administrations and names the one before. So a release stores a bounded number of bytes, and
hundreds of them are found in a few reads.
"""

from dataclasses import dataclass, replace
from typing import Any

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
