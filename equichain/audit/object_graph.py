"""A store's objects and the references between them, read so that damage to one hides no other."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from equichain.errors import StoreError
from equichain.storage import parts
from equichain.storage.backend import Backend
from equichain.storage.references import Ref, loads, refs_in, sha256
from equichain.storage.store import FORMAT, Damage

Follow = Callable[[dict[str, Any]], Iterable[Ref]]
"""Which of a record's references must be present."""
_LOG_KINDS = ("entry", "register", "snapshot", "publication")


class ObjectGraph:
    """Rehashes objects and follows their references, for `verify`.

    `faults` says what is wrong with each bad object, and `roles` what each object is, in words. `records` has the
    sound log entries, registers, snapshots and publications, as they are stored.
    """

    def __init__(self, files: Backend, follow: Follow = refs_in) -> None:
        self.files, self.follow = files, follow
        self.seen: set[Ref] = set()
        self.faults: dict[Ref, str] = {}
        self.records: dict[Ref, dict[str, Any]] = {}
        self.roles: dict[Ref, str] = {}
        self._users: dict[Ref, set[Ref]] = defaultdict(set)
        self._holders: dict[Ref, set[Ref]] = defaultdict(set)
        """For each part, the records and larger parts that name it."""
        self._part_of: dict[Ref, tuple[str, str]] = {}
        """For each part, the role of its record, and that of what its entries name."""
        self._joined = lru_cache(4)(self._join)
        self._parts = parts.PartReader(self._part, parts.MAX_REPEATED)

    def visit(self, roots: Iterable[Ref], deep: bool = True) -> None:
        """Rehash some objects and, if `deep`, all that they refer to."""
        pending = list(roots)
        while pending:
            if (ref := pending.pop()) not in self.seen:
                self.seen.add(ref)
                if (record := self._read(ref)) and deep:
                    self._note(ref, record)
                    pending += self.follow(record)

    def users(self, ref: Ref) -> set[Ref]:
        """The object, and every publication, form record and step that rests on it."""
        return _reached(self.holders(ref), self._users)

    def holders(self, ref: Ref) -> set[Ref]:
        """The object, and every record of which it is a part."""
        return _reached({ref}, self._holders)

    def record(self, ref: Ref | None, kind: str) -> dict[str, Any]:
        """A record's members, or none if it cannot be read."""
        return self._joined(ref) if ref and self.records.get(ref, {}).get("kind") == kind else {}

    def damaged(self, ref: Ref | None) -> bool:
        """Whether a record, or any part of it, is missing or damaged."""
        return ref in self.faults or (ref in self.records and not self._joined(ref))

    def _join(self, ref: Ref) -> dict[str, Any]:
        record = self.records[ref]
        with suppress(Damage):
            return self._parts.joined(record) if record["format"] > 1 else record
        return {}

    def _part(self, ref: Ref) -> bytes:
        if ref in self.faults or (content := self.files.read(ref.path)) is None:
            raise Damage(ref.path)
        return content

    def _read(self, ref: Ref) -> dict[str, Any] | None:
        content = self.files.read(ref.path)
        if content is None or sha256(content) != ref.digest:
            self.faults[ref] = "is missing" if content is None else "is damaged"
            return None
        if not ref.is_json:
            return None
        try:
            record: dict[str, Any] = loads(content)
            newer, _ = record["format"] > FORMAT, record["kind"]
        except (ValueError, LookupError, TypeError):
            self.faults[ref] = "is not a record"
            return None
        if newer:
            raise StoreError(f"{ref.path} has format {record['format']}, from a newer Equichain. Upgrade Equichain.")
        return record

    def _note(self, ref: Ref, record: dict[str, Any]) -> None:
        if record["kind"] in _LOG_KINDS:
            self.records[ref] = record
        own, within = self._part_of.get(ref) or (self.roles.get(ref, "a result"), "")
        held = set(parts.parts_in(record) if record["format"] > 1 else ())
        for role, named in _roles(record, own):
            self.roles.setdefault(named, f"part of {own}" if named in held else within or role)
            if named in held:
                self._part_of.setdefault(named, (own, within or role))
                self._holders[named].add(ref)
        # These name everything that the program had, of which a conversion uses only what its own record names.
        if record["kind"] not in ("entry", "register", "snapshot", "setup"):
            for named in refs_in(record):
                self._users[named].add(ref)


def _reached(start: set[Ref], edges: dict[Ref, set[Ref]]) -> set[Ref]:
    found, pending = set(start), list(start)
    while pending:
        new = edges[pending.pop()] - found
        found |= new
        pending += new
    return found


def _roles(record: dict[str, Any], own: str) -> Iterator[tuple[str, Ref]]:
    """What each object that a record names is, in words."""
    kind = record["kind"]
    if kind == "step":
        for name, ref in record["outputs"].items():
            yield f"the {name} from step '{record['stage']} {record['subject']}'", ref
    for member, value in record.items():
        role = own if kind == "result" else _ROLES.get((kind, member), "a step's record")
        yield from ((role, ref) for ref in refs_in(value))


_ROLES = {
    ("entry", "previous"): "a log entry",
    ("entry", "snapshot"): "the record of a run",
    ("entry", "register"): "the register of publications",
    ("register", "versions"): "a publication",
    ("setup", "rekeys"): "the corrections to the keys",
    ("snapshot", "changed"): "a publication",
    **dict.fromkeys([("snapshot", "setup"), ("publication", "setup")], "a stored plan"),
    **dict.fromkeys([("snapshot", "forms"), ("publication", "record"), ("form", "references")], "a form's record"),
}
