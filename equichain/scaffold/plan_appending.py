"""Adding drafted entries to a plan's text, in whatever style of TOML it is written. No character of it is lost."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from equichain.errors import PlanError
from equichain.scaffold.entries import DraftPlan
from equichain.scaffold.plan_text import inline_text, review_comments, table_text

_TOKEN = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}' r"|'''.*?'{3,5}" r'|"(?:\\.|[^"\\])*"' r"|'[^']*'|#[^\n]*|[\w-]+|\S", re.DOTALL
)


def with_entries(given: Mapping[str, Any], draft: DraftPlan) -> dict[str, Any]:
    """A plan's keys, and the draft's after them."""
    keys = dict(given)
    for table, name, entry in draft.entries():
        if name is None:
            keys[table] = [*keys.get(table, []), entry.written]
        else:
            keys[table] = {**keys.get(table, {}), name: entry.written}
    return keys


def appended(text: str, draft: DraftPlan) -> str:
    """The entries go at the end. TOML closes a table that is written inline, so its entries go inside it."""
    given, newline = _parsed(text), "\r\n" if "\r\n" in text else "\n"
    inline = {table for table in given if _inline_end(text, table)}
    parts = []
    for table, name, entry in draft.entries():
        if table in inline and (end := _inline_end(text, table)):
            last, closing = end
            comma = "" if text[last - 1] in ",[{" else ","
            addition = inline_text(name, entry) + " " if name else f"{newline}    {inline_text(name, entry)},{newline}"
            if not name and text[:closing].endswith("\n"):
                addition = addition.removeprefix(newline)
            text = text[:last] + comma + text[last:closing] + addition + text[closing:]
            parts.append(review_comments(table, name, entry))
        else:
            parts.append(table_text(table, name, entry))
    text += ("\n" * (not text.endswith("\n")) + "".join(f"\n{part}" for part in parts if part)).replace("\n", newline)
    if _parsed(text) != with_entries(given, draft):
        entries = "\n".join(table_text(*each) for each in draft.entries())
        raise PlanError(f"The plan is left as it is, since its layout takes no more entries. Add these:\n\n{entries}")
    return text


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return {}


def _inline_end(text: str, key: str) -> tuple[int, int] | None:
    """For a top-level `key = […]` or `key = {…}`: where its content ends, and where its closing bracket is."""
    depth, inside, before, last = 0, False, ["", "", ""], 0
    for match in _TOKEN.finditer(text):
        if (token := match[0]).startswith("#"):
            continue
        if token in ("[", "{"):
            if not depth and before[-1] != "=":
                return None  # The first header ends the top-level keys.
            inside |= not depth and before[-2].strip("\"'") == key and before[-3] != "."
            depth += 1
        elif token in ("]", "}"):
            depth -= 1
            if inside and not depth:
                return last, match.start()
        before, last = [*before[1:], token], match.end()
    return None
