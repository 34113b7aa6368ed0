"""Reusing a step whose key is unchanged and whose outputs are whole, and saying why any other must be redone."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from equichain.pipeline import digests
from equichain.pipeline.digests import UNKNOWN, fingerprint
from equichain.storage.records import StepRecord
from equichain.storage.references import Ref, dumps
from equichain.storage.store import Damage, Store

STAGES = ("tables", "ingest", "moments", "link", "chain", "errors", "checks", "cuts")
NEW, DATA, OPTION, UPSTREAM = "new", "data", "option", "upstream step"
CODE, LIBRARY, OUTPUT = "source code", "library version", "missing or damaged output"

Work = tuple[dict[str, Ref], dict[str, Any]]
"""A step's outputs and facts."""


@dataclass(frozen=True)
class Done:
    ref: Ref
    record: StepRecord


@dataclass(frozen=True)
class Step:
    """Its key covers its stage and subject, its `ingredients`, the source code and the libraries' versions."""

    stage: str
    subject: str
    ingredients: Mapping[str, Any]
    work: Callable[..., Work]
    inputs: Mapping[str, Done | None] = field(default_factory=dict)
    read: Callable[[], Any] | None = None
    """Reads what must not be stored before it is validated, and hands it to `work`."""


@dataclass(frozen=True)
class Redo:
    stage: str
    subject: str
    reasons: tuple[str, ...]


Call = Callable[[str, Step, Callable[[], Any]], Any]
"""Runs one named action of a step, and returns its result. The flow makes each a Prefect task."""


def directly(name: str, step: Step, action: Callable[[], Any]) -> Any:
    return action()


def fact(done: Done | None, name: str) -> Any:
    return done.record.facts[name] if done else UNKNOWN


def done_at(store: Store, ref: Ref) -> Done:
    return Done(ref, store.get(ref, StepRecord))


class Cache:
    """With a `call`, does each step that cannot be reused. Without one, only notes it, and writes nothing."""

    def __init__(self, store: Store, before: Mapping[str, Mapping[str, Ref]], call: Call | None) -> None:
        self.store, self.before, self.call = store, before, call
        self.steps: dict[str, dict[str, Ref]] = defaultdict(dict)
        self.reused: dict[str, list[str]] = defaultdict(list)
        self.redone: list[Redo] = []

    def get(self, step: Step) -> Done | None:
        """The step's record, or None if it has yet to be done."""
        ingredients = {name: fingerprint(value) for name, value in step.ingredients.items()}
        ingredients |= {CODE: digests.source_digest(), LIBRARY: fingerprint(digests.libraries(step.stage))}
        key = fingerprint([step.stage, step.subject, ingredients])
        last = self.before.get(step.stage, {}).get(step.subject)
        if done := None if key is UNKNOWN else self._whole(last, key) or self._whole(self._indexed(key), key):
            self.reused[step.stage].append(step.subject)
        else:
            self.redone.append(Redo(step.stage, step.subject, self._reasons(last, ingredients)))
            done = self._do(step, key, ingredients, self.call) if self.call else None
        if done:
            self.steps[step.stage][step.subject] = done.ref
        return done

    def _do(self, step: Step, key: str, ingredients: dict[str, str], call: Call) -> Done:
        def work(*read: Any) -> Done:
            outputs, facts = step.work(*read)
            software = {"equichain": digests.installed("equichain")} | digests.libraries(step.stage)
            inputs = {name: done.ref for name, done in step.inputs.items() if done}
            record = StepRecord(step.stage, step.subject, key, ingredients, software, inputs, outputs, facts)
            ref = self.store.put(record)
            self.store.files.replace(_index(key), dumps(ref))
            return done_at(self.store, ref)

        if step.read:
            read = call(step.stage, step, step.read)
            done: Done = call("validate", step, lambda: work(read))
        else:
            done = call(step.stage, step, work)
        return done

    def _indexed(self, key: str) -> Ref | None:
        with suppress(Damage):
            return self.store.pointer(_index(key))
        return None

    def _whole(self, ref: Ref | None, key: str) -> Done | None:
        with suppress(Damage):
            done = done_at(self.store, ref) if ref else None
            if done and done.record.key == key and all(map(self.store.sound, done.record.outputs.values())):
                return done
        return None

    def _reasons(self, last: Ref | None, ingredients: dict[str, str]) -> tuple[str, ...]:
        if last is None:
            return (NEW,)
        try:
            before = self.store.get(last, StepRecord).ingredients
        except Damage:
            return (OUTPUT,)
        changed = (UPSTREAM if now is UNKNOWN else name for name, now in ingredients.items() if now != before.get(name))
        return tuple(dict.fromkeys(changed)) or (OUTPUT,)


def stored(name: str, parts: Mapping[str, Ref]) -> dict[str, Ref]:
    """The outputs for a result that `codec.put_result` wrote."""
    return {name if part == "json" else f"{name} {part}": ref for part, ref in parts.items()}


def _index(key: str) -> str:
    return f"steps/{key[:2]}/{key}.json"
