"""Quoting the commands that messages and reports offer. Whoever types one may be on another system."""

import re
import shlex
from collections.abc import Iterable


def quoted(word: str) -> str:
    """One argument. Double quotes mean the same to a POSIX shell, PowerShell and cmd, so they are used if they can be.

    A word with a character that one of those expands there gets a POSIX shell's quotes.
    """
    if re.fullmatch(r"[\w+=:./-]+", word, re.ASCII):
        return word
    expands = re.search(r'["“”„$`!%]|\\(\\|$)', word) or not word.isprintable()
    return shlex.quote(word) if expands else f'"{word}"'


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(quoted, words))
