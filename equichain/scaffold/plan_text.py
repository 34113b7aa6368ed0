"""A drafted plan as commented TOML."""

import json
import re
import textwrap
from collections.abc import Sequence
from typing import Any

from equichain.scaffold.entries import DraftPlan, PlanTable
from equichain.schemas.guesses import TO_CONFIRM

_WIDTH = 120
_OPENING = """\
# An Equichain plan, drafted from the data files. Check every line marked GUESS, then: equichain run
# For completion in an editor, run `equichain schema > equating.schema.json` and make this the first line:
#   #:schema equating.schema.json
"""
_SCALE = """\
# The reported scale, defined on the base form:
# [scale]
# points = [[{min}, 200], [{max}, 800]]
# min = 200
# max = 800
# cuts = {{ pass = 600 }}
"""
_GROUPS = """\
# Whom to leave out, and whose equatings to compare{where}
# exclude = [{{ reason = "repeaters", column = "attempt", above = 1 }}]
# subgroups = {{ gender = ["F", "M"] }}
"""


def plan_text(draft: DraftPlan, name: str, skipped: Sequence[str]) -> str:
    top = PlanTable({"name": name})
    top.guess("base", draft.base, "the earliest; every form is put on this form's raw scale")
    parts = [_OPENING, _lines(top)]
    if draft.long and draft.links:  # A key of the plan itself comes before its tables.
        lines = [_line("", link, ",") for link in draft.links]
        parts.append(_comments([("", link) for link in draft.links]) + "links = [\n" + "".join(lines) + "]\n")
    if draft.data.keys:
        parts.append("[data]\n" + _lines(draft.data))
    for table in ("forms", "anchors", "administrations") if draft.long else ():
        if entries := list(getattr(draft, table).items()):
            parts.append(f"[{table}]\n" + _comments(entries) + "".join(_line(*each) for each in entries))
    parts += [table_text(*each) for each in draft.entries() if not draft.long]
    parts += [
        f"# {_value(file)} is not used: name it as a form's conversion or items, or in [scale] or [[collateral]].\n"
        for file in draft.unused
    ]
    parts += [f"# Skipped: {_value(reason)}\n" for reason in skipped]
    base = draft.forms[draft.base].keys
    parts.append(_SCALE.format(min=_value(base.get("min", 0)), max=_value(base["max"])))
    if not draft.long:
        parts.append(_GROUPS.format(where=", in [data] above:" if draft.data.keys else ":\n# [data]"))
    return "\n".join(parts)


def _comments(entries: Sequence[tuple[str, PlanTable]]) -> str:
    """For entries that take a line each: every kind of guess once, and everything that is to be confirmed."""
    guesses: dict[tuple[str, str], list[str]] = {}
    doubts: dict[str, list[tuple[str, str]]] = {}
    for name, entry in entries:
        label = name or str(entry.keys.get("name") or entry.keys["new"])
        for key, reason in entry.guesses.items():
            if key in entry.keys:
                guesses.setdefault((key, reason), []).append(label)
        for guess, found in entry.unconfirmed.items():
            doubts.setdefault(f"CONFIRM {guess}: {{}}. Check that {TO_CONFIRM[guess]}.", []).append((label, found))
    texts = [
        f"GUESS: {key}{(' of ' + ', '.join(dict.fromkeys(names))) * (len(names) <= len(entries) / 2)}: {reason}"
        for (key, reason), names in guesses.items()
    ]
    for text, causes in doubts.items():
        alike = len({cause.partition(", ")[2] or cause for _, cause in causes}) == 1
        texts.append(text.format("; ".join(f"({label}) {cause}" for label, cause in (causes[:1] if alike else causes))))
    texts += ["Those with `unconfirmed` are held until you confirm, by deleting that key."] * bool(doubts)
    return "".join(f"# {row}\n" for text in texts for row in textwrap.wrap(_value(text)[1:-1], _WIDTH - 2))


def _line(name: str, entry: PlanTable, end: str = "") -> str:
    text = (inline_text(name, entry) if name else "  " + inline_text(None, entry)) + end
    if len(text) > _WIDTH:  # TOML cannot break an inline table, but it needs no spaces.
        text = re.sub(r'("(?:\\.|[^"\\])*")|(?<=\S) ', lambda match: match[1] or "", text)
    return text + "\n"


def table_text(table: str, name: str | None, entry: PlanTable) -> str:
    return (f"[[{table}]]\n" if name is None else f"[{table}.{_key(name)}]\n") + _lines(entry)


def inline_text(name: str | None, entry: PlanTable) -> str:
    return ("" if name is None else f"{_key(name)} = ") + _value(entry.written)


def review_comments(table: str, name: str | None, entry: PlanTable) -> str:
    """The comments of an entry that is written inline, where it can have none."""
    where = f"the link from {_value(entry.keys['new']):.40}" if name is None else f"{table}.{_key(name)}"
    lines = [f"# GUESS: {key} in {where}: {reason}\n" for key, reason in entry.guesses.items() if key in entry.keys]
    return "".join(lines + _confirmations(entry))


def _confirmations(entry: PlanTable) -> list[str]:
    texts = (f"CONFIRM {guess}: {found}. Check that {TO_CONFIRM[guess]}." for guess, found in entry.unconfirmed.items())
    return [f"# {row}\n" for text in texts for row in textwrap.wrap(_value(text)[1:-1], 110)]


def _lines(entry: PlanTable) -> str:
    lines = []
    for key, value in entry.keys.items():
        comment = f"GUESS: {entry.guesses[key]}" if key in entry.guesses else entry.notes.get(key)
        text = f"{key} = {_value(value)}"
        if isinstance(value, list) and len(text) > 100:
            # Spaces inside a value are hidden, so that lines break only between values.
            values = " ".join(_value(one).replace(" ", "\0") + "," for one in value)
            rows = textwrap.wrap(values, 96, break_long_words=False, break_on_hyphens=False)
            text = "\n".join([f"{key} = [", *(f"    {row}" for row in rows), "]"]).replace("\0", " ")
        if comment:
            text = f"# {comment}\n{text}" if len(text) > 48 else f"{text:<32}  # {comment}"
        lines.append(text + "\n")
    lines += _confirmations(entry)
    if entry.unconfirmed:
        lines.append(
            f"unconfirmed = {_value(list(entry.unconfirmed))}  # held until you confirm, by deleting this line\n"
        )
    return "".join(lines)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_value(one)}" for key, one in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)
