"""A step is one stage's work on one subject, such as the `link` of B to A. The cache decides whether it must be done.

A step's key is a digest of its ingredients, of the source code and of the libraries' versions. A step is reused when
its key is unchanged and its outputs are whole. Otherwise the ingredients that changed are the reasons to redo it.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, cast

from equichain.pipeline import digests
from equichain.pipeline.digests import digest_of
from equichain.storage.codec import put_result
from equichain.storage.records import StepRecord
from equichain.storage.references import Ref, dumps
from equichain.storage.store import Damage, Store
from equichain.storage.stored_steps import PENDING, S, StoredStep

NEW, DATA, OPTION, UPSTREAM = "new", "data", "option", "upstream step"
CODE, LIBRARY, OUTPUT = "source code", "library version", "missing or damaged output"


@dataclass(frozen=True, eq=False)
class Step(Generic[S]):
    """A stage's subclass adds its inputs as fields, and a method that does the work and ends with `save`.

    Making a step is cheap, since `status` makes them all. The numerical code is imported only to do one.
    """

    stored_as: ClassVar[type[StoredStep]]
    store: Store
    subject: str
    """The administration, link or form."""

    @property
    def stage(self) -> str:
        return self.stored_as.stage

    def ingredients(self) -> Mapping[str, Any]:
        """All that the result depends on, as JSON, under `DATA`, `OPTION` and `UPSTREAM`."""
        raise NotImplementedError

    def inputs(self) -> Mapping[str, StoredStep]:
        """The earlier steps that it reads. Its record names them, and Prefect's graph shows them."""
        return {}

    @cached_property
    def digests(self) -> dict[str, str]:
        own = {name: digest_of(value) for name, value in self.ingredients().items()}
        return own | {CODE: digests.source_digest(), LIBRARY: digest_of(digests.libraries(self.stage))}

    @cached_property
    def key(self) -> str:
        return digest_of([self.stage, self.subject, self.digests])

    def results(self, **results: Any) -> dict[str, Ref]:
        """Store each of these dataclasses that is not None, and return the outputs that they make."""
        stored = {name: put_result(self.store, result) for name, result in results.items() if result is not None}
        return {name + " arrays" * (part != "json"): ref for name in stored for part, ref in stored[name].items()}

    def save(self, outputs: dict[str, Ref], **facts: Any) -> S:
        """Record the step as done, with the facts that its stored type declares."""
        software = {"equichain": digests.installed("equichain")} | digests.libraries(self.stage)
        inputs = {name: step.ref for name, step in self.inputs().items()}
        ref = self.store.put(
            StepRecord(self.stage, self.subject, self.key, self.digests, software, inputs, outputs, facts)
        )
        self.store.files.replace(_index(self.key), dumps(ref))
        return cast(S, self.stored_as(self.store, ref))


@dataclass(frozen=True)
class Redo:
    """A step that cannot be reused, and why."""

    stage: str
    subject: str
    reasons: tuple[str, ...]

    @property
    def only_for_software(self) -> bool:
        return {CODE, LIBRARY}.issuperset(self.reasons)


class StepCache:
    """Gives each step's result, and keeps account. `last_run` has the steps of the last run, by stage and subject.

    In a `dry_run`, a step that cannot be reused is only noted, its result is pending, and nothing is written.
    """

    def __init__(self, store: Store, last_run: Mapping[str, Mapping[str, Ref]], dry_run: bool) -> None:
        self.store, self.last_run, self.dry_run = store, last_run, dry_run
        self.refs: dict[str, dict[str, Ref]] = defaultdict(dict)
        self.reused: dict[str, list[str]] = defaultdict(list)
        self.redone: list[Redo] = []

    def reuse_or(self, task: Callable[[Any], S], step: Step[S]) -> S:
        """The step's stored result if it can be reused, or else what the task returns for it."""
        last, ref = self._last(step), self.find(step)
        if ref:
            self.reused[step.stage].append(step.subject)
        else:
            self.redone.append(Redo(step.stage, step.subject, self._reasons(last, step.digests)))
        result = cast(S, step.stored_as(self.store, ref)) if ref or self.dry_run else task(step)
        if not result.pending:
            self.refs[step.stage][step.subject] = result.ref
        return result

    def find(self, step: Step[Any]) -> Ref | None:
        """The step's record, if it has been done and can be reused."""
        if (key := step.key) is PENDING:
            return None
        return self._whole(self._last(step), key) or self._whole(self._indexed(key), key)

    def _last(self, step: Step[Any]) -> Ref | None:
        return self.last_run.get(step.stage, {}).get(step.subject)

    def _indexed(self, key: str) -> Ref | None:
        with suppress(Damage):
            return self.store.pointer(_index(key))
        return None

    def _whole(self, ref: Ref | None, key: str) -> Ref | None:
        with suppress(Damage):
            record = self.store.get(ref, StepRecord) if ref else None
            if record and record.key == key and all(map(self.store.sound, record.outputs.values())):
                return ref
        return None

    def _reasons(self, last: Ref | None, ingredients: dict[str, str]) -> tuple[str, ...]:
        if last is None:
            return (NEW,)
        try:
            before = self.store.get(last, StepRecord).ingredients
        except Damage:
            return (OUTPUT,)
        changed = (UPSTREAM if now is PENDING else name for name, now in ingredients.items() if now != before.get(name))
        return tuple(dict.fromkeys(changed)) or (OUTPUT,)


def _index(key: str) -> str:
    return f"steps/{key[:2]}/{key}.json"
