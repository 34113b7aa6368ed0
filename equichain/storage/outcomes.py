"""How a program's last run ended, and which events have told of it. docs/store.md describes the file."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from equichain.storage.backend import Backend

OUTCOME = "last-run.json"
UNFINISHED = "Unfinished"


@dataclass(frozen=True)
class Notice:
    """An event that is to be sent. It keeps its `id`, so that one which is sent twice can be recognised."""

    id: str
    kind: str
    text: str
    subjects: list[str]


@dataclass(frozen=True)
class Outcome:
    """It holds no examinee's data and no key. Unlike a record it is replaced, and no conversion rests on it."""

    program: str
    state: str = UNFINISHED
    """The run's final state, as Prefect names it."""
    message: str = ""
    at: float = 0
    """When it ended, in seconds since 1970."""
    met: str = ""
    """A digest of the store's drafts and decisions and, after a failure, of the plan and files that the run met."""
    place: str = ""
    """A digest of where the plan and store were, by which a plan that cannot be read is known to be the store's."""
    entry: int = 0
    """The last log entry of which events have told."""
    alerted: list[str] = field(default_factory=list)
    """The holds and overdue files that have had their alert, and still stand."""
    failures: int = 0
    """How many runs in a row have failed in this way."""
    exit_status: int = 0
    unsent: list[Notice] = field(default_factory=list)


def read_outcome(files: Backend, name: str = OUTCOME) -> Outcome | None:
    """None if there is no such file, or it is damaged. The next run writes it again."""
    with suppress(ValueError, TypeError, KeyError):
        given: dict[str, Any] = json.loads(files.read(name) or b"")
        given["unsent"] = [Notice(**each) for each in given["unsent"]]
        return Outcome(**{each.name: given[each.name] for each in fields(Outcome) if each.name in given})
    return None


def write_outcome(files: Backend, outcome: Outcome, name: str = OUTCOME) -> None:
    files.replace(name, json.dumps(asdict(outcome)).encode())
