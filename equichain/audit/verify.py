"""Rehashing a store and following every reference. It writes nothing, and needs neither the plan nor the files."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from equichain.audit.object_graph import Follow, ObjectGraph
from equichain.errors import PlanError
from equichain.storage.backend import Backend
from equichain.storage.log import HEAD, slot
from equichain.storage.references import Ref, dumps, loads, refs_in
from equichain.storage.store import MARKER, Damage, Store, open_backend

EVERY = ("every conversion",)


@dataclass(frozen=True)
class Problem:
    """`name` is a file's path in the store or package, and `affects` the conversions that rest on it."""

    name: str
    fault: str
    affects: tuple[str, ...] = ()
    advice: str = ""

    @property
    def line(self) -> str:
        affects = f"It affects {', '.join(self.affects)}." if self.affects else self.advice or _NO_CONVERSION
        return f"{self.name} {self.fault}. {affects}"


_NO_CONVERSION = "No publication or current draft is known to rest on it."


@dataclass(frozen=True)
class Verification:
    """What `verify` found. `head` is the last log entry's digest. `witnessed` is the entry that `--head` matched."""

    problems: list[Problem]
    objects: int = 0
    entries: int = 0
    publications: int = 0
    head: str | None = None
    witnessed: int | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def lines(self) -> list[str]:
        return [problem.line for problem in self.problems]


def verify(store: Store, head: str | None = None) -> Verification:
    """Every problem in a store. `head` is the digest of an entry that its log must still hold."""
    return verify_files(store.files, head)


def verify_at(location: str, head: str | None = None) -> Verification:
    """Every problem in a store that may be too damaged to open. Where there is no store, that is an error."""
    with suppress(Damage):
        Store(location)
    files = open_backend(location)
    if not (head or files.exists(MARKER) or files.list("log") or files.list("objects")):
        raise PlanError(f"There is no store at {location}. Name it with --store, or use `equichain run` first.")
    return verify_files(files, head)


def verify_files(files: Backend, head: str | None = None, follow: Follow = refs_in) -> Verification:
    wanted, graph = head if head is None else _digest(head), ObjectGraph(files, follow)
    # Each of these is written after the next, so a run that goes on meanwhile is not taken for damage.
    head_ref, slots = _pointer(files, HEAD), _slots(files)
    pointers = [ref for ref in (*slots.values(), head_ref) if ref]
    graph.roles |= dict.fromkeys(pointers, "a log entry")
    graph.visit(pointers)
    reached = set(graph.seen)
    graph.visit(_objects(files), deep=False)
    chain = _chain(graph, slots, head_ref)
    conversions = _Conversions(graph, chain)
    faulty = sorted(graph.faults.keys() - (set(pointers) - set(chain.values())))  # A damaged pointer names nothing.
    witnessed = next((number for number, ref in chain.items() if wanted and ref.digest.startswith(wanted)), None)
    problems = [
        *_marker_problems(files, graph),
        *_log_problems(graph, slots, head_ref, chain),
        *_register_problems(graph, chain),
        *(conversions.problem(ref) if ref in reached else _unused(graph, ref) for ref in faulty),
        *_index_problems(files, graph),
    ]
    if wanted and not witnessed:
        problems.append(Problem("The log", f"has no entry {wanted}", advice=_REWRITTEN))
    last = max(chain, default=0)
    return Verification(
        sorted(problems, key=lambda problem: not problem.affects),
        len(graph.seen),
        last,
        conversions.publications,
        chain[last].digest if last else None,
        witnessed,
        [_NO_HEAD_FILE] if last and not files.exists(HEAD) else [],
    )


_REWRITTEN = "Entries were removed or rewritten since that head was taken, or it is another store's."
_NO_HEAD_FILE = f"There is no {HEAD}, so only --head can show whether the log has lost its end."


class _Conversions:
    """Finds which publications and current drafts a damaged object affects."""

    def __init__(self, graph: ObjectGraph, chain: dict[int, Ref]) -> None:
        self.graph, self.last = graph, chain.get(max(chain, default=0))
        entries = [graph.record(ref, "entry") for _, ref in sorted(chain.items(), reverse=True)]
        self.entry = entries[0] if entries else {}
        registers = (graph.record(entry.get("register"), "register") for entry in entries)
        versions = next(filter(None, registers), {}).get("versions", {})
        self.roots: dict[str, set[Ref | None]] = {
            f"form {form} version {number}": {ref}
            for form, refs in versions.items()
            for number, ref in enumerate(refs, 1)
        }
        self.publications = len(self.roots)
        signed = {graph.record(ref, "publication").get("record") for refs in versions.values() for ref in refs}
        snapshot = graph.record(self.entry.get("snapshot"), "snapshot")
        for form, ref in snapshot.get("forms", {}).items():
            if ref not in signed and (form not in versions or form in snapshot["changed"]):
                self.roots[f"the draft of form {form}"] = {ref, snapshot["setup"], snapshot["cuts"].get(form)}

    def problem(self, ref: Ref) -> Problem:
        whole = {
            self.last: EVERY,
            self.entry.get("register"): ("every publication",),
            self.entry.get("snapshot"): ("every draft",),
        }
        users, holders = self.graph.users(ref), self.graph.holders(ref)
        affects = tuple(name for record, names in whole.items() if record in holders for name in names)
        affects += tuple(name for name, roots in self.roots.items() if not users.isdisjoint(roots))
        return Problem(ref.path, f"({self.graph.roles[ref]}) {self.graph.faults[ref]}", affects)


def _digest(head: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{16,64}", digest := head.strip().lower()):
        raise PlanError("--head must be the SHA-256 that `publish` or `log` printed, or at least its first 16 digits.")
    return digest


def _pointer(files: Backend, name: str) -> Ref | None:
    """None if the file is missing, or is anything but one reference."""
    content = files.read(name) or b""
    with suppress(ValueError):
        if isinstance(ref := loads(content), Ref) and content == dumps(ref):
            return ref
    return None


def _slots(files: Backend) -> dict[int, Ref | None]:
    names = (name for name in files.list("log") if re.fullmatch(r"log/\d{8}\.json", name))
    return {int(name[4:12]): _pointer(files, name) for name in names}


def _objects(files: Backend) -> Iterator[Ref]:
    for name in files.list("objects"):
        if found := re.fullmatch(r"objects/([0-9a-f]{2})/(\1[0-9a-f]{62}\.(json|parquet))", name):
            yield Ref(found[2])


def _chain(graph: ObjectGraph, slots: dict[int, Ref | None], head_ref: Ref | None) -> dict[int, Ref]:
    """Each entry by number, as the next one or the head names it. Failing those, its file in `log/` does."""
    chain = {number: ref for number, ref in slots.items() if ref}
    if head_ref and (entry := graph.record(head_ref, "entry")):
        chain[entry["number"]] = head_ref
    number = max(chain, default=0)
    while number > 1:
        entry = graph.record(chain[number], "entry")
        if entry.get("number") == number and entry["previous"]:
            chain[number - 1] = entry["previous"]
        number = number - 1 if number - 1 in chain else max((each for each in chain if each < number), default=0)
    return chain


def _marker_problems(files: Backend, graph: ObjectGraph) -> Iterator[Problem]:
    """The marker must name a format at least as late as that of every record."""
    used, latest = bool(graph.seen), max((record["format"] for record in graph.records.values()), default=1)
    advice = f'It should hold {{"format": {latest}}}.'
    if (content := files.read(MARKER)) is None:
        yield from [Problem(MARKER, "is missing", advice=advice)] * used
        return
    with suppress(ValueError, KeyError, TypeError):
        if json.loads(content)["format"] >= latest:
            return
    yield Problem(MARKER, "is damaged", advice=advice)


def _log_problems(
    graph: ObjectGraph, slots: dict[int, Ref | None], head_ref: Ref | None, chain: dict[int, Ref]
) -> Iterator[Problem]:
    for before, number in pairwise([0, *sorted(chain.keys() | slots.keys())]):
        if number > before + 1:
            others = f", with those up to {slot(number - 1)}" if number > before + 2 else ""
            yield Problem(slot(before + 1), f"is missing{others}", EVERY)
        if number not in slots or not (ref := slots[number]):
            yield Problem(slot(number), "is damaged" if number in slots else "is missing", EVERY)
        elif ref != chain[number]:
            yield Problem(slot(number), f"is not the entry that the next one, or {HEAD}, names", EVERY)
        elif ref not in graph.faults and graph.record(ref, "entry").get("number") != number:
            yield Problem(slot(number), f"does not point to entry {number}", EVERY)
    if head_ref not in chain.values() and (head_ref or (graph.files.exists(HEAD) and not _pointer(graph.files, HEAD))):
        yield Problem(HEAD, "names an entry that is not in the log" if head_ref else "is damaged", EVERY)


def _register_problems(graph: ObjectGraph, chain: dict[int, Ref]) -> Iterator[Problem]:
    """A publication, once in the register, stays there."""
    before: dict[str, Any] = {}
    for number, ref in sorted(chain.items()):
        if (entry := graph.record(ref, "entry")) and not graph.damaged(entry["register"]):
            now = graph.record(entry["register"], "register").get("versions", {})
            if now is not before and (lost := [f for f, was in before.items() if now.get(f, [])[: len(was)] != was]):
                yield Problem(slot(number), "drops or alters a publication", tuple(f"form {form}" for form in lost))
            before = now


def _unused(graph: ObjectGraph, ref: Ref) -> Problem:
    advice = "No record that can be read refers to it. If nothing else is wrong, it can be deleted."
    return Problem(ref.path, graph.faults[ref], advice=advice)


def _index_problems(files: Backend, graph: ObjectGraph) -> Iterator[Problem]:
    for name in files.list("steps"):
        if re.fullmatch(r"steps/[0-9a-f]{2}/[0-9a-f]{64}\.json", name):
            ref = _pointer(files, name)
            if not ref or not (ref in graph.seen or files.exists(ref.path)):
                yield Problem(name, "points to nothing", advice="It is only an index, and can be deleted.")
