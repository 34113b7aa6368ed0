"""The paths in a plan as its author wrote it, made to mean the same on every system."""

import os
import re
from collections.abc import Mapping
from typing import Any

from equichain.errors import PlanError

_ITEMS: dict[str, Any] = {"items": {"file": {}}}
_EXCLUDE: dict[str, Any] = {"exclude": {"ids": {}}}
_PLACES: dict[str, Any] = {
    "administrations": {"*": {"file": {}, **_EXCLUDE}},
    "anchors": {"*": _ITEMS},
    "arrivals": {"files": {}, "items": {}, **_EXCLUDE},
    "bank": {"file": {}},
    "collateral": {"file": {}, "plan": {}},
    "data": _EXCLUDE,
    "forms": {"*": {"conversion": {}, **_ITEMS}},
    "links": _EXCLUDE,
    "operations": {"scores": {}, "lineage": {}},
    "restarts": {"file": {}},
    "scale": {"file": {}},
}
"""The keys that hold a path, and the tables that lead to them. `*` is any name."""
_PATH_KEYS = ("file", "files", "items", "ids", "plan", "conversion", "scores", "lineage")


def with_portable_paths(given: Mapping[str, Any], source: str) -> dict[str, Any]:
    """The plan with `/` between the parts of every path. A stored plan does not come here, and stays as it is."""

    def visit(value: Any, places: Mapping[str, Any], key: str, is_path: bool) -> Any:
        if isinstance(value, str) and is_path:
            return _portable(value, f"{source}: {key.removeprefix('.')}")
        if isinstance(value, list | tuple):
            return [visit(each, places, f"{key}[{number}]", False) for number, each in enumerate(value, 1)]
        if not isinstance(value, Mapping):
            return value
        return {
            name: visit(each, below, f"{key}.{name}", name in places and name in _PATH_KEYS)
            if (below := places.get(name, places.get("*"))) is not None
            else each
            for name, each in value.items()
        }

    return dict(visit(given, _PLACES, "", False))


def _portable(path: str, where: str) -> str:
    if found := re.search(r"[\x00-\x1f\x7f]", path):
        # The path is not repeated: that for lineage may be an address with a password.
        escape = {"\b": r"\b", "\f": r"\f"}.get(found[0], repr(found[0])[1:-1])
        raise PlanError(
            f"{where}: a path cannot hold control characters, and between double quotation marks {escape} is one. "
            'Write / between folders, as in "data/form_b.csv".'
        )
    if os.name != "nt" and re.match(r"[A-Za-z]:[\\/]|\\\\\w", path):
        raise PlanError(
            f"{where}: {path} is a place on a Windows machine. "
            'Give the path from the plan\'s folder, as in "data/form_b.csv".'
        )
    return path if "://" in path else path.replace("\\", "/")
