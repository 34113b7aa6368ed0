"""Long lists and mappings in records, stored as parts that later records share.

A run's records list every administration, and differ from the last run's in a few entries. So entries are stored
eight to a part, and parts eight to a larger part. What is left over stays in the record, as
`{"$parts": [...], "entries": ...}`. Adding or changing an entry then writes only the few parts that hold it.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

from equichain.errors import StoreError
from equichain.storage.references import Ref, dumps, loads

KIND, MARK = "part", "$parts"
PER_PART = 8
LONG_ENTRIES, LONG_BYTES = 16, 2048
"""A list or mapping is long if it is past both."""
LONG_IN_A_STEP = 64
"""Every run reads every step's record, so a step's inputs, which are seldom more than this, stay in one file."""
MAX_REPEATED = 64 * 2**20
"""In records that may be forged, the most bytes that may come of naming a part more than once in a record."""


def split(record: dict[str, Any]) -> dict[Ref, bytes]:
    """The objects that store a record, each after those that it names. The record's own is the last."""
    objects: dict[Ref, bytes] = {}
    most = LONG_IN_A_STEP if record["kind"] == "step" else LONG_ENTRIES

    def add(members: dict[str, Any]) -> Ref:
        content = dumps(members)
        objects[ref := Ref.of(content, "json")] = content
        return ref

    def part(parts: list[Ref], entries: Any) -> Ref:
        return add({"kind": KIND, "format": record["format"], MARK: parts, "entries": entries})

    def shortened(value: Any) -> Any:
        if not isinstance(value, dict | list | tuple):
            return value
        value = _each(value, shortened)
        if len(value) <= most or len(dumps(value)) <= LONG_BYTES:
            return {MARK: [], "entries": value} if isinstance(value, dict) and MARK in value else value
        kind = type(value)
        groups, entries = _grouped(list(value.items()) if kind is dict else value)
        level, parts = [part([], kind(group)) for group in groups], list[Ref]()
        while level:
            groups, left_over = _grouped(level)
            level, parts = [part(group, kind()) for group in groups], left_over + parts
        return {MARK: parts, "entries": kind(entries)}

    add(_each(record, shortened))
    return objects


def has_parts(content: bytes) -> bool:
    """False for an object that certainly names no part, which spares parsing it."""
    return f'"{MARK}": [{{'.encode() in content


def parts_in(value: Any) -> Iterator[Ref]:
    """The parts that a record or a part, as it is stored, names directly."""
    if isinstance(value, dict) and MARK in value:
        yield from value[MARK]
        value = value["entries"]
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts_in(each)


class PartReader:
    """Joins records again. `read` gives an object's checked bytes, and is called once for each part."""

    def __init__(self, read: Callable[[Ref], bytes], max_repeated: float = math.inf) -> None:
        self._read, self._room = read, max_repeated
        self._parts: dict[Ref, tuple[dict[str, Any], int, bool]] = {}

    def joined(self, record: dict[str, Any]) -> dict[str, Any]:
        """The record as it was before `split`."""
        used: set[Ref] = set()

        def whole(value: Any) -> Any:
            if not isinstance(value, dict | list):
                return value
            if not (isinstance(value, dict) and MARK in value):
                return _each(value, whole)
            entries = type(value["entries"])()
            gather(entries.update if isinstance(entries, dict) else entries.extend, value, nested=True)
            return entries

        def gather(extend: Callable[[Any], None], stored: dict[str, Any], nested: bool) -> None:
            for ref in stored[MARK]:
                gather(extend, *self._part(ref, used))
            extend(_each(stored["entries"], whole) if nested else stored["entries"])

        return dict(_each(record, whole))

    def _part(self, ref: Ref, used: set[Ref]) -> tuple[dict[str, Any], bool]:
        """A part, and whether its entries may have parts of their own."""
        if ref not in self._parts:
            content = self._read(ref)
            self._parts[ref] = loads(content), len(content), content.count(MARK.encode()) > 1
        part, size, nested = self._parts[ref]
        self._room -= size * (ref in used)
        if self._room < 0:
            raise StoreError(
                f"{ref.path} is named so often that it would take far more memory than its size accounts for. "
                "Equichain did not write it so. Ask for another copy."
            )
        used.add(ref)
        return part, nested


def _each(value: Any, change: Callable[[Any], Any]) -> Any:
    return {key: change(each) for key, each in value.items()} if isinstance(value, dict) else list(map(change, value))


def _grouped(items: list[Any]) -> tuple[list[list[Any]], list[Any]]:
    """The full groups, and what is left over."""
    end = len(items) - len(items) % PER_PART
    return [items[start : start + PER_PART] for start in range(0, end, PER_PART)], items[end:]
