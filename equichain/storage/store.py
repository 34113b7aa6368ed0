"""Immutable objects named by SHA-256, checked on every read."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property
from typing import Any, TypeVar

from equichain.errors import PlanError, StoreError
from equichain.storage.backend import Backend, LocalFiles, StorageFault
from equichain.storage.locations import MARKER as MARKER
from equichain.storage.locations import is_remote, plain_location
from equichain.storage.parts import MARK, PartReader, has_parts, parts_in, split
from equichain.storage.records import Record
from equichain.storage.references import Ref, dumps, loads, refs_in, sha256

FORMAT = 2
SALT = "salt.txt"
GIT_ATTRIBUTES = ".gitattributes"
R = TypeVar("R", bound=Record)


class Damage(StoreError):
    """Something in the store is missing, or is not what was written."""


def open_backend(location: str) -> Backend:
    if not is_remote(location := plain_location(location)):
        return LocalFiles(location)
    from equichain.storage.remote import RemoteFiles

    return RemoteFiles(location)


class Store:
    """Opening a store writes nothing, and one that does not exist yet reads as empty."""

    def __init__(self, location: str, files: Backend | None = None) -> None:
        self.files = files or open_backend(location)
        self.location = location if files else self.files.location
        self._records: dict[str, Record] = {}
        self._parts = PartReader(self.read)
        self._format = self._check_format()

    def read(self, ref: Ref) -> bytes:
        content = self.files.read(ref.path)
        if content is None:
            raise self.damage(ref.path, "is missing")
        if sha256(content) != ref.digest:
            raise self.damage(ref.path, "is damaged")
        return content

    def leaves_out(self, ref: Ref) -> bool:
        """Whether an object is absent on purpose. That is so only in an audit package."""
        return False

    def sound(self, ref: Ref) -> bool:
        """Whether an object is there and whole, with all its parts."""
        content = self.files.read(ref.path)
        if content is None or sha256(content) != ref.digest:
            return False
        return not (ref.is_json and has_parts(content)) or all(map(self.sound, set(parts_in(loads(content)))))

    def write(self, content: bytes, suffix: str) -> Ref:
        """Store an object. A damaged copy is healed, since these are the bytes that its name stands for."""
        ref = Ref.of(content, suffix)
        if self.files.read(ref.path) != content:
            self._mark()
            self.files.replace(ref.path, content)
        return ref

    def json(self, ref: Ref) -> dict[str, Any]:
        """A JSON object of any kind, with its references as `Ref` and its parts joined."""
        members: dict[str, Any] = loads(content := self.read(ref))
        self._refuse_newer(found := members.get("format", FORMAT))
        return self._parts.joined(members) if found > 1 and MARK.encode() in content else members

    def get(self, ref: Ref, kind: type[R], keep: bool = True) -> R:
        """A record. With `keep` it stays in memory, for the next time."""
        if not isinstance(record := self._records.get(ref.name), kind):
            members = self.json(ref) if ref.is_json else {}
            if members.get("kind") != kind.kind:
                raise self.damage(ref.path, f"is not the {kind.kind} record that is expected there")
            record = kind(**{f.name: members[f.name] for f in fields(kind) if f.name in members})
            if keep:
                self._records[ref.name] = record
        return record

    def put(self, record: Record) -> Ref:
        *_, ref = (self.write(content, "json") for content in _objects(record).values())
        return ref

    def walk(self, *roots: Ref) -> Iterator[tuple[Ref, bytes]]:
        """Every object that can be reached from the roots, once each, with its checked content."""
        pending, seen = list(roots), set[Ref]()
        while pending:
            if (ref := pending.pop()) not in seen:
                seen.add(ref)
                yield ref, (content := self.read(ref))
                pending += refs_in(loads(content)) if ref.is_json else ()

    def pointer(self, name: str) -> Ref | None:
        """The object that a named file points to, or None if there is no such file."""
        if (content := self.files.read(name)) is None:
            return None
        try:
            ref = loads(content)
        except ValueError:
            ref = None
        if not isinstance(ref, Ref) or content != dumps(ref):
            raise self.damage(name, "is damaged")
        return ref

    @cached_property
    def salt(self) -> str:
        """Goes into each digest of a `rekey`, whose few possible answers could otherwise be tried one by one.

        No package holds it. It is empty until `add_salt`, and if it is lost a run only reads some files again.
        """
        return (self.files.read(SALT) or b"").hex()

    def add_salt(self) -> None:
        if not self.salt:
            self._mark()
            self.files.create(SALT, secrets.token_hex(16).encode())
            del self.salt

    def damage(self, name: str, problem: str) -> Damage:
        return Damage(
            f"The store at {self.location}: {name} {problem}. Restore it from a backup. "
            "`equichain verify` says what it affects, and `equichain run` rebuilds a draft."
        )

    def _check_format(self) -> int | None:
        try:
            content = self.files.read(MARKER)
        except StorageFault as fault:
            if isinstance(fault.__cause__, NotADirectoryError):
                raise PlanError(f"--store {self.location}: is a file. Name a folder or a URL.") from None
            raise
        if content is None:
            return None
        if content.endswith(b"\r\n") and (self.files.read("log/00000001.json") or b"").endswith(b"\r\n"):
            raise StoreError(
                f"The store at {self.location}: its files have been given Windows line endings, as git's autocrlf "
                "does, so they no longer match their digests. Clone it again with "
                "`git clone -c core.autocrlf=false -c core.eol=lf`, or copy it again as a zip file."
            )
        try:
            self._refuse_newer(found := json.loads(content)["format"])
        except (ValueError, KeyError, TypeError):
            raise self.damage(MARKER, "is damaged") from None
        return int(found)

    def _refuse_newer(self, found: int) -> None:
        if found > FORMAT:
            raise StoreError(
                f"The store at {self.location} has format {found}, from a newer Equichain. "
                f"This version reads up to format {FORMAT}. Upgrade Equichain."
            )

    def _mark(self) -> None:
        """Before the first write, mark the store with this format, so that no earlier version misreads it.

        That one atomic write is the whole upgrade: the objects of earlier formats stay as they are, and are read so.
        """
        if self._format != FORMAT:
            self.files.create(GIT_ATTRIBUTES, b"# Git must not change these files' line endings.\n* -text\n")
            (self.files.replace if self._format else self.files.create)(MARKER, dumps({"format": FORMAT}))
            self._format = FORMAT


def _objects(record: Record) -> dict[Ref, bytes]:
    return split({"kind": record.kind, "format": FORMAT, **vars(record)})


def ref_of(record: Record) -> Ref:
    """The name that a record would have if it were written now."""
    return next(reversed(_objects(record)))
