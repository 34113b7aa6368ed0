"""Errors that users can cause. Each says where, what was found, what was expected and what to do."""

from collections.abc import Iterable
from difflib import get_close_matches


class EquichainError(Exception):
    """The base of every error that a user can cause."""

    exit_status = 2


class PlanError(EquichainError):
    """The plan, or a request about it, is wrong."""


class DataError(EquichainError):
    """A data file is wrong."""


class EquatingError(EquichainError):
    """The data are well formed, but the method cannot be computed from them."""


class HeldError(EquichainError):
    """A person must decide before the work can go on."""

    exit_status = 3


class StoreError(EquichainError):
    """The store or an audit package is damaged, or a result was not reproduced."""

    exit_status = 4


def suggest(found: str, known: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the likely one, or lists the choices."""
    names = {name.casefold(): name for name in known}
    if close := get_close_matches(found.casefold(), names, n=1):
        return f"Did you mean '{names[close[0]]}'?"
    if not names:
        return "None is declared."
    more = ", …" if len(names) > 24 else "."
    return "Choose from " + ", ".join(list(names.values())[:24]) + more
