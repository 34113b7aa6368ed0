"""The store's JSON records. docs/store.md describes them; a field that is added later needs a default."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from equichain.storage.references import Ref

Basis = dict[str, Any]
"""What a conversion means, free of any code: each setting, and a digest of each sample's values, by name."""


@dataclass(frozen=True)
class Record:
    kind: ClassVar[str]


@dataclass(frozen=True)
class StepRecord(Record):
    """One step that was done: its key, what it read and wrote, and the facts that later keys need."""

    kind = "step"
    stage: str
    subject: str
    key: str
    ingredients: dict[str, str]
    software: dict[str, str]
    inputs: dict[str, Ref]
    outputs: dict[str, Ref]
    facts: dict[str, Any]


@dataclass(frozen=True)
class FormRecord(Record):
    """A form's conversion, and everything that it rests on. Publishing freezes one of these."""

    kind = "form"
    form: str
    links: dict[str, dict[str, Any]]
    """Its own links, as the plan wrote them."""
    priors: dict[str, list[str]]
    """The priors of each link that learns from some."""
    basis: Basis
    set_aside: Basis
    """What the plan and files said instead, where a person had chosen to keep the stored data."""
    trace: str
    """A digest of the estimate and of all that its errors depend on."""
    rests_on: dict[str, str]
    """Each reference form's trace."""
    references: dict[str, Ref]
    data: dict[str, Ref]
    """The ingest step of each administration that its own links read."""
    fits: dict[str, Ref]
    """The link step of its own links, and of those from which they learn."""
    steps: dict[str, Ref]
    """Its chain, errors and checks steps, its scoring step if it has items, and the tables step if it read one."""
    holds: list[str]
    """The messages of its findings that hold."""


@dataclass(frozen=True)
class Setup(Record):
    """What conversions were computed from: the plan, with published links as published, and the data in use."""

    kind = "setup"
    plan: dict[str, Any]
    tables: Ref | None
    data: dict[str, Ref]
    moments: dict[str, Ref]
    rekeys: Ref | None = None


@dataclass(frozen=True)
class Rekeys(Record):
    """The answers under each form's `rekey`. They are secret, so they are kept apart from the stored plan."""

    kind = "rekeys"
    forms: dict[str, dict[str, list[str]]]
    salt: str = ""


@dataclass(frozen=True)
class Snapshot(Record):
    """The program as a run left it."""

    kind = "snapshot"
    setup: Ref
    forms: dict[str, Ref]
    """Each form's draft, or its published record if that is still valid."""
    cuts: dict[str, Ref]
    waiting: dict[str, list[str]]
    changed: dict[str, dict[str, Any]]
    """For each published form whose past has changed: that `publication`, and the `reasons`."""
    files: dict[str, Ref]
    """Each administration's file, as last read."""
    agreed: dict[str, Ref]
    """The last reading of it that agreed with all that is published."""
    steps: dict[str, dict[str, Ref]]
    """The run's steps, by stage and subject."""
    held: dict[str, list[str]] = field(default_factory=dict)
    """Each held administration, and why."""


@dataclass(frozen=True)
class Publication(Record):
    """One signed version of a form's conversion."""

    kind = "publication"
    form: str
    version: int
    record: Ref
    setup: Ref
    cuts: Ref | None
    by: str
    at: str
    reason: str | None
    overridden: list[str]


@dataclass(frozen=True)
class Register(Record):
    """Each form's publications, oldest first, and the changes that a person has set aside since the last."""

    kind = "register"
    versions: dict[str, list[Ref]] = field(default_factory=dict)
    kept: dict[str, Basis] = field(default_factory=dict)
    accepted: dict[str, str] = field(default_factory=dict)
    """For each administration whose hold was overridden, a digest of its totals then."""
    releases: Ref | None = None
    """The latest record of scores that were released on schedule."""


@dataclass(frozen=True)
class Releases(Record):
    """What became of a few administrations' scores. It overrides what the `earlier` records say of them."""

    kind = "releases"
    administrations: dict[str, dict[str, Any]]
    """Whether each was ever `released`, and a digest of what was last `considered`."""
    earlier: Ref | None = None


@dataclass(frozen=True)
class Entry(Record):
    """A run or a decision. It names the entry before it, and the whole state that it leaves."""

    kind = "entry"
    number: int
    previous: Ref | None
    at: str
    action: str
    by: str | None
    reason: str | None
    details: dict[str, Any]
    snapshot: Ref | None
    register: Ref | None
    nonce: str | None = None
    """Random, so that a writer knows its own entry from another's that says the same in the same second."""
