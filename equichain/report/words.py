"""Numbers, lists, dates and commands as the report and the terminal write them."""

import datetime
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from equichain.shell import command_line

if TYPE_CHECKING:
    from equichain.schemas.links import Link

MISSING = "–"


def fixed(value: float | None, places: int = 2) -> str:
    return MISSING if value is None or math.isnan(value) else f"{value:z.{places}f}".replace("-", "−")


def score(value: float | None) -> str:
    """A point of a scale, with no more digits than it has."""
    return MISSING if value is None or math.isnan(value) else f"{value:z.10g}".replace("-", "−")


def raw_cut_move(before: float | None, after: float | None) -> str:
    was, now = ("none" if cut is None else f"{cut:g}" for cut in (before, after))
    return f"stays at {now}" if was == now else f"moves from {was} to {now}"


def css_string(text: str) -> str:
    """Text as a CSS string, with every mark escaped, so that it can end neither the string nor the style element."""
    return '"' + "".join(each if each.isalnum() or each == " " else f"\\{ord(each):x} " for each in text) + '"'


def percent(share: float) -> str:
    return f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def day(date: datetime.date) -> str:
    return f"{date.day} {date:%B %Y}"


def moment(at: str) -> str:
    time = datetime.datetime.fromisoformat(at).astimezone(datetime.UTC)
    return f"{day(time)}, {time:%H:%M} UTC"


def methods(links: "Sequence[Link]", between: str) -> str:
    """A form's methods in short, such as `tucker (hierarchical)`."""
    return between.join(_with_model(link) + f" ({link.shrink})" * bool(link.shrink) for link in links)


def method(link: "Link") -> str:
    smoothing = f" ({link.kernel})" * (link.kernel != "gaussian")
    smoothing += ", presmoothed" * bool(link.presmooth) + " (beta4)" * (link.presmooth == "beta4")
    smoothing += f", postsmoothed (S = {link.postsmooth:g})" if link.postsmooth else ""
    return _with_model(link) + smoothing + f", shrunk ({link.shrink})" * bool(link.shrink)


def _with_model(link: "Link") -> str:
    return link.method + f" ({link.model})" * bool(link.model)


def command(name: str, subject: str | None, *options: str) -> str:
    """A command about a form or an administration, quoted for a shell."""
    if subject is None:
        return command_line(["equichain", name, *options])
    if name == "reproduce":
        return command_line(["equichain", name, f"--form={subject}", *options])
    arguments = [*options, "--", subject] if subject.startswith("-") else [subject, *options]
    return command_line(["equichain", name, *arguments])
