"""Reading a plan, with errors that name the key."""

import datetime
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from equichain.errors import PlanError
from equichain.schemas.plan import Plan, PlanSettings

MAX_PLAN_BYTES = 5_000_000
P = TypeVar("P", bound=PlanSettings)


def read_toml(path: Path) -> dict[str, Any]:
    """A plan file's keys, unchecked."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_PLAN_BYTES + 1)
    except OSError as error:
        raise PlanError(
            f"{path}: {error.strerror}. Name the plan with --plan, or write one with `equichain init`."
        ) from None
    if len(content) > MAX_PLAN_BYTES:
        raise PlanError(f"{path}: is past the limit of {MAX_PLAN_BYTES // 10**6} MB for a plan.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise PlanError(f"{path}: is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        advice = "Correct that line. Text goes in quotation marks, with / in paths, and a date is like 2025-04-12."
        raise PlanError(f"{path}: is not valid TOML: {error}. {advice}") from None


def parse_plan(given: Mapping[str, Any], source: str = "plan") -> Plan:
    """Check a plan that lists everything, given as nested dictionaries."""
    return parse(Plan, given, source)


def parse(kind: type[P], given: Mapping[str, Any], source: str) -> P:
    try:
        return kind.model_validate(dict(given))
    except ValidationError as error:
        problems = dict.fromkeys(_describe(problem, given) for problem in error.errors())
        raise PlanError("\n".join(f"{source}: {problem}" for problem in list(problems)[:20])) from None


def _describe(problem: ErrorDetails, given: Any) -> str:
    key = _key(problem["loc"], given)
    # These messages can reach Prefect's server, so they quote nothing that could be or hold an answer key.
    secret = (
        isinstance(problem["input"], Mapping | list | tuple)
        or "rekey" in problem["loc"]
        or "item_max" in problem["loc"]
    )
    found = "" if secret else f" Found {problem['input']!r:.60}."
    if problem["type"] == "missing":
        message = f"the key '{problem['loc'][-1]}' is missing. Add it."
    elif problem["type"] == "value_error":
        message = problem["msg"].removeprefix("Value error, ")
    elif problem["type"] in ("model_type", "dict_type"):
        message = f"it should be a table of keys, written {{ key = value }}.{found}"
    elif problem["type"].startswith("date_"):
        message = f"write a date as 2025-04-12.{found}"
    elif problem["type"] == "string_type" and isinstance(problem["input"], datetime.date) and not secret:
        message = f'put a name in quotation marks, as in "{problem["input"]}".'
    elif problem["type"] == "string_pattern_mismatch":
        message = "a name cannot hold control characters."
    else:
        message = problem["msg"].replace("Input should", "it should").replace("tuple", "list") + "." + found
    return f"{key}: {message}" if key else message


def _key(location: tuple[int | str, ...], given: Any) -> str:
    """The location as the user wrote it, with lists counted from 1."""
    key = ""
    for part in location:
        if isinstance(given, Mapping) and part in given:
            key, given = f"{key}.{part}", given[part]
        elif isinstance(given, list | tuple) and isinstance(part, int) and part < len(given):
            key, given = f"{key}[{part + 1}]", given[part]
    return key.removeprefix(".")
