"""Users' text as text in Prefect's Markdown and Mermaid."""

import re
from collections.abc import Iterable, Sequence


def escaped(text: object) -> str:
    """One line of text in which nothing is markup, a link or a table's border."""
    return re.sub(
        r"[\\`*_\[\]<>|~&#!$:@{}]|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )", r"\\\g<0>", " ".join(str(text).split())
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [map(escaped, header), ["---"] * len(header), *(map(escaped, row) for row in rows)]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def mermaid_label(text: str) -> str:
    """A quoted label, with all but letters, digits and spaces as Mermaid's numbered entities."""
    return '"' + re.sub(r"[^\w ]|_", lambda found: f"#{ord(found[0])};", text) + '"'
