"""Drawn figures, kept in the store's `cache/` folder. Losing them costs only time."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from equichain.pipeline.digests import digest_of, installed
from equichain.storage.backend import StorageFault
from equichain.storage.records import StepRecord
from equichain.storage.references import refs_in, sha256
from equichain.storage.store import Store
from equichain.storage.versions import Version


def cached(store: Store, slot: str, ingredients: Any, draw: Callable[[], str]) -> str:
    """What `draw` returns, which must depend on `ingredients` alone. A slot holds one drawing, so none pile up."""
    name, key = f"cache/report/{sha256(slot.encode())[:32]}.json", digest_of([_code(), ingredients])
    with suppress(StorageFault, ValueError, KeyError, TypeError, AttributeError):
        found = json.loads(store.files.read(name) or b"")
        if found["check"] == sha256((key + found["html"]).encode()):
            return str(found["html"])
    html = draw()
    with suppress(StorageFault):  # A store that is only readable still gives a report.
        store.files.replace(name, json.dumps({"check": sha256((key + html).encode()), "html": html}).encode())
    return html


def drawn_from(version: Version) -> list[Any]:
    """All that a form's figures show. Steps' outputs are named by content, so they outlast a step that is redone."""
    record = version.record
    steps = [*record.steps.values(), *(record.fits[label] for label in record.links)]
    outputs = [ref.digest for step in steps for ref in refs_in(version.store.get(step, StepRecord).outputs)]
    samples = {name: digest for name, digest in record.basis.items() if name.startswith("data:")}
    return [record.form, record.links, outputs, samples]


@cache
def _code() -> list[str]:
    package = Path(__file__).parent
    paths = sorted([*package.glob("*.py"), *package.glob("templates/*.html")])
    return [installed("matplotlib"), sha256(b"".join(path.read_bytes() for path in paths))]
