"""Writing an audit package."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from equichain.audit.archives import write_archive
from equichain.audit.bag import bagged
from equichain.audit.needed_responses import is_responses, needed_responses
from equichain.audit.readable import Readable
from equichain.audit.reproduce import TOLERANCE
from equichain.errors import PlanError
from equichain.pipeline.digests import installed
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.references import Ref, dumps, loads, refs_in
from equichain.storage.store import FORMAT, MARKER, Store

PACKAGE_FORMAT = 1
FORMAT_LABEL, HEAD_LABEL = "Equichain-Package-Format", "Equichain-Log-Head"
RECORDS, GUIDE = "records/", "README.txt"
_EXPORTED = {
    *("summary", "patterns", "items", "anchor items", "moments", "tables", "table", "shares", "reporting"),
    *("drift", "comparison", "checks", "findings", "decisions"),
}
"""The outputs that a package holds, besides `needed_responses`. Of the others, examinees' rows point to persons, a
key is secret, and an auditor must be able to do without the fits and estimates."""


@dataclass(frozen=True)
class Exported:
    head: str
    """The digest of the log's last entry."""
    keys: set[str]
    """What the package tells of answer keys, in words. Only records of store format 1 tell anything."""
    has_responses: bool
    """Whether it holds item scores, for IRT links."""


def export(store: Store, out: Path, replace: bool = False) -> Exported:
    """Write the package. Every object is checked as it is read."""
    history = History(store)
    program = history.inputs.setup.plan.get("name", "Testing program")
    if out.exists() and not (replace and out.is_file() and out.suffix.lower() == ".zip"):
        raise PlanError(f"--out {out}: exists already. Choose another name, or add --force to replace a zip file.")
    entries = [ref for ref, _ in log.entries(store, history.entry)]
    facts = {"program": program, "at": log.now(), "version": installed("equichain"), "head": entries[0].digest}
    guide = files(__package__).joinpath("guide.txt").read_text(encoding="utf-8").format(**facts, tolerance=TOLERANCE)
    responses = needed_responses(history)
    holds = "score patterns, which in a small group are individuals' scores"
    holds += ", and response patterns, which are individuals' scores on each item" * bool(responses)
    info = {
        "External-Description": f"CONFIDENTIAL. Audit package for {program}. Start with data/{GUIDE}.",
        "Confidentiality": f"Confidential. It holds {holds}.",
        "Bagging-Date": facts["at"][:10],
        "Bag-Software-Agent": f"Equichain {facts['version']}",
        FORMAT_LABEL: str(PACKAGE_FORMAT),
        HEAD_LABEL: facts["head"],
    }

    keys: set[str] = set()

    def payload() -> Iterator[tuple[str, bytes]]:
        yield GUIDE, guide.encode()
        yield from Readable(history)
        for name, content in _records(store, entries, responses):
            keys.update(_keys_told(loads(content)) if name.startswith("objects/") and name.endswith(".json") else ())
            yield RECORDS + name, content

    write_archive(out, bagged(payload(), info))
    return Exported(entries[0].digest, keys, bool(responses))


def _keys_told(record: dict[str, Any]) -> Iterator[str]:
    """Format 1 stored each `rekey` in the plan, and each item's most attractive wrong answer in the summary."""
    if record["kind"] == "setup" and record["format"] == 1:
        yield from (f"the rekey of form {name}" for name, form in record["plan"]["forms"].items() if form.get("rekey"))
    if record["kind"] == "summary" and any(record["summary"].get("rivals", ())):
        yield "the wrong answers that the best examinees chose, which may be the right ones"


def packed(record: dict[str, Any], last: int, has_responses: Callable[[Ref], bool]) -> Iterator[Ref]:
    """The references that a package follows from a record. Of the runs, it holds only what the last entry has."""
    if record["kind"] == "entry" and record["number"] != last:
        record = record | {"snapshot": None}
    elif record["kind"] == "setup":
        record = record | {"rekeys": None}
    elif record["kind"] == "step":
        outputs = record["outputs"].items()
        kept = [ref for name, ref in outputs if name.removesuffix(" arrays") in _EXPORTED]
        record = record | {
            "outputs": kept + [ref for name, ref in outputs if is_responses(name) and has_responses(ref)]
        }
    return refs_in(record)


def _records(store: Store, entries: list[Ref], responses: Container[Ref]) -> Iterator[tuple[str, bytes]]:
    yield MARKER, dumps({"format": FORMAT})
    yield log.HEAD, dumps(entries[0])
    yield from ((log.slot(number), dumps(ref)) for number, ref in enumerate(reversed(entries), 1))
    pending, seen = [entries[0]], set[Ref]()
    while pending:
        if (ref := pending.pop()) not in seen:
            seen.add(ref)
            yield ref.path, (content := store.read(ref))
            pending += packed(loads(content), len(entries), responses.__contains__) if ref.is_json else ()
