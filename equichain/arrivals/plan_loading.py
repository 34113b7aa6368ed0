"""From a plan's file to a `Plan`. A plan that lists everything loads nothing else of this folder."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from equichain.arrivals.remembered import Remembered
from equichain.arrivals.written_paths import with_portable_paths
from equichain.readers.plan_file import parse, parse_plan, read_toml
from equichain.schemas.plan import Plan


def load_plan(path: Path, remember: Callable[[], Remembered] = Remembered) -> Plan:
    """Read, check and complete a plan file. `remember` is called if the plan needs what its store knows."""
    return whole_plan(read_toml(path), path.parent, str(path), remember)


def whole_plan(
    given: Mapping[str, Any], folder: Path, source: str = "plan", remember: Callable[[], Remembered] = Remembered
) -> Plan:
    """Check and complete a plan that is given as nested dictionaries, with paths relative to `folder`."""
    given = with_portable_paths(given, source)
    if "arrivals" in given or "restarts" in given or _leaves_forms_open(given.get("forms")):
        from equichain.arrivals.completion import completed
        from equichain.schemas.written_plan import WrittenPlan

        given = completed(parse(WrittenPlan, given, source), folder, remember())
    return parse_plan(given, source)


def _leaves_forms_open(forms: Any) -> bool:
    entries = [form for form in forms.values() if isinstance(form, Mapping)] if isinstance(forms, Mapping) else []
    return any("dropped" in form or "changes" in form or ("items" in form and "max" not in form) for form in entries)
