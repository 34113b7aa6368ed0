"""The hash-chained log of runs and decisions. Its last entry is the store's state."""

import datetime
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from equichain.storage.backend import StorageFault
from equichain.storage.records import Entry, Register
from equichain.storage.references import Ref, dumps
from equichain.storage.store import Store, ref_of

HEAD = "head.json"


def slot(number: int) -> str:
    return f"log/{number:08}.json"


def slots(store: Store) -> list[str]:
    return [name for name in store.files.list("log") if re.fullmatch(r"log/\d{8}\.json", name)]


def latest(store: Store) -> Entry | None:
    """The last entry. A log that has lost one is refused, so that no earlier state passes for the present."""
    witnessed = store.pointer(HEAD)  # Read first: it may lag behind the slots, but never leads them.
    found = set(slots(store))
    count = max(len(found), store.get(witnessed, Entry).number if witnessed else 0)
    for number in range(1, count + 1):
        if slot(number) not in found and not store.files.exists(slot(number)):
            raise store.damage(slot(number), "is missing")
    if witnessed and store.pointer(name := slot(store.get(witnessed, Entry).number)) != witnessed:
        raise store.damage(name, f"is not the entry that {HEAD} names")
    if not (ref := store.pointer(slot(count))):
        return None
    if (entry := store.get(ref, Entry)).number != count:
        raise store.damage(slot(count), f"points to entry {entry.number}")
    return entry


def entries(store: Store, last: Entry | None) -> Iterator[tuple[Ref, Entry]]:
    """An entry and all before it, newest first, by the chain of hashes."""
    ref = store.pointer(slot(last.number)) if last else None
    while ref:
        yield ref, (entry := store.get(ref, Entry))
        ref = entry.previous


def append(
    store: Store,
    last: Entry | None,
    action: str,
    details: dict[str, Any],
    *,
    at: str | None = None,
    by: str | None = None,
    reason: str | None = None,
    snapshot: Ref | None = None,
    register: Ref | None = None,
) -> Entry | None:
    """Add the entry after `last`, in one atomic create. None means that another writer was first."""
    number = last.number + 1 if last else 1
    if last:
        snapshot, register = snapshot or last.snapshot, register or last.register
    previous = store.pointer(slot(last.number)) if last else None
    entry = Entry(number, previous, at or now(), action, by, reason, details, snapshot, register, secrets.token_hex(16))
    if not _claim(store, slot(number), dumps(store.put(entry))):
        return None
    with suppress(StorageFault):  # The entry is in force, and the head may lag.
        store.files.replace(HEAD, dumps(ref_of(entry)))
    return entry


def _claim(store: Store, name: str, pointer: bytes) -> bool:
    """Whether the slot is ours. A write can take effect and still be refused on a retry, or be followed by a fault."""
    try:
        return store.files.create(name, pointer) or store.files.read(name) == pointer
    except StorageFault as fault:
        with suppress(StorageFault):
            if (found := store.files.read(name)) is not None:
                return found == pointer
        doubt = "This may have been recorded all the same, so look at `equichain log` first."
        raise StorageFault(f"{fault} {doubt}") from fault


def decide(
    store: Store,
    last: Entry | None,
    register: Register,
    action: str,
    details: dict[str, Any],
    by: str,
    reason: str | None,
    at: str | None = None,
) -> bool:
    """Record a decision that was made on the state after `last`. It follows any run since, but no other decision."""
    assumed, ref = last and last.register, store.put(register)
    while (last and last.register) == assumed:
        if append(store, last, action, details, at=at, by=by, reason=reason, register=ref):
            return True
        last = latest(store)
    return False


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
