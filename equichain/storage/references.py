"""References between objects, and the JSON that carries them."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

_NAME = re.compile(r"[0-9a-f]{64}\.(json|parquet)")


@dataclass(frozen=True, order=True)
class Ref:
    """An object's name: the SHA-256 of its bytes, and its type. In JSON it is `{"$ref": name}`."""

    name: str

    @classmethod
    def of(cls, content: bytes, suffix: str) -> Self:
        return cls(f"{sha256(content)}.{suffix}")

    def __str__(self) -> str:
        return self.name

    @property
    def digest(self) -> str:
        return self.name[:64]

    @property
    def is_json(self) -> bool:
        return self.name.endswith(".json")

    @property
    def path(self) -> str:
        return f"objects/{self.name[:2]}/{self.name}"


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def dumps(value: Any) -> bytes:
    return json.dumps(value, default=lambda ref: {"$ref": ref.name}, allow_nan=False).encode() + b"\n"


def loads(content: bytes) -> Any:
    return json.loads(content, object_hook=_as_ref)


def refs_in(value: Any) -> Iterator[Ref]:
    """Every reference in some loaded JSON, whatever kind of record it is."""
    if isinstance(value, Ref):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from refs_in(part)


def _as_ref(members: dict[str, Any]) -> Any:
    name = members.get("$ref")
    return Ref(name) if isinstance(name, str) and _NAME.fullmatch(name) else members
