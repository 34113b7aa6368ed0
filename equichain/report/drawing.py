"""Charts drawn by matplotlib, as figures and as compact SVG whose text stays text."""

import io
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from xml.etree import ElementTree

from equichain.report import matplotlib_import  # noqa: F401

# isort: split
import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator

from equichain.report.charts import Axis, Band, Chart, Line, Mark, Note, Points, shortened
from equichain.report.style import HEIGHT, RC, WIDTH

_LEFT, _RIGHT, _BOTTOM, _TOP = 47, 22, 36, 8
_ONE_AT_A_TIME = threading.RLock()  # matplotlib's settings are global
_FONTS = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif"


class NotebookFigure(Figure):
    """A matplotlib figure that shows itself in a notebook, with or without pyplot."""

    def _repr_svg_(self) -> str:
        return svg_text(self, self.get_suptitle())


@contextmanager
def styled() -> Iterator[None]:
    """The report's settings, for as long as a figure is made or saved."""
    with _ONE_AT_A_TIME, matplotlib.rc_context(RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # browsers have it
        yield


def figure(chart: Chart) -> Figure:
    """A figure that stands alone, with its title and legend."""
    labels = [textwrap.fill(_printable(shortened(mark.label, 62)), 32) for mark in chart.legend]
    rows = -(-len(labels) // 2)
    below, above = 4 + 14 * rows + 10 * min(rows, sum("\n" in label for label in labels)), 20
    with styled():
        made = NotebookFigure((WIDTH / 72, (chart.height + below + above) / 72))
        axes = _axes(made, below, above)
        artists = dict(zip(chart.marks, _draw(axes, chart), strict=True))
        top = 1 - 4 / (chart.height + below + above)
        made.suptitle(_printable(shortened(chart.title, 54)), x=0.01, y=top, ha="left", size=10, weight="bold")
        if labels:
            made.legend([artists[mark] for mark in chart.legend], labels, loc="lower left", ncols=2, columnspacing=1)
    return made


def plot_svg(chart: Chart, name: str) -> str:
    """The plot alone, for a page that sets the title and legend as text."""
    with styled():
        axes = _shared_axes()
        artists = _draw(axes, chart)
        try:
            return _compact(_printed(axes.figure), name, chart.title)
        finally:
            for artist in artists:
                artist.remove()


def svg_text(drawn: Figure, title: str) -> str:
    with styled():
        return _compact(_printed(drawn), "", title)


@cache
def _shared_axes() -> Axes:
    """Making axes and ticks costs more than drawing on them, so one set serves every plot."""
    return _axes(Figure((WIDTH / 72, HEIGHT / 72), frameon=False), 0, 0)


def _axes(made: Figure, below: float, above: float) -> Axes:
    total = made.get_figheight() * 72
    width, height = WIDTH - _LEFT - _RIGHT, total - _BOTTOM - _TOP - below - above
    axes = made.add_axes((_LEFT / WIDTH, (_BOTTOM + below) / total, width / WIDTH, height / total), frameon=True)
    axes.patch.set_visible(False)
    axes.xaxis.set_label_coords(0.5, -22 / height)
    axes.yaxis.set_label_coords(-33 / width, 0.5)
    return axes


def _draw(axes: Axes, chart: Chart) -> list[Artist]:
    axes.set(xlim=chart.x.limits, ylim=chart.y.limits)
    for side, axis in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        ticks = _ticks(axis)
        side.set_major_locator(FixedLocator(list(ticks)))
        side.set_major_formatter(FuncFormatter(lambda value, _, ticks=ticks: _printable(ticks.get(value, ""))))
        side.label.set_text(_printable(axis.label))
    axes.spines["bottom"].set_visible(chart.x.ticks != {})
    return [_mark(axes, mark, 2 + place / len(chart.marks)) for place, mark in enumerate(chart.marks)]


def _ticks(axis: Axis) -> dict[float, str]:
    if axis.ticks is not None:
        return dict(axis.ticks)
    low, high = axis.limits
    values = np.round(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high), 9).tolist()
    return {value: f"{value:zg}".replace("-", "−") for value in values if low <= value <= high}


def _mark(axes: Axes, mark: Mark, zorder: float) -> Artist:
    shared: dict[str, Any] = {"color": mark.color, "zorder": zorder}
    match mark:
        case Line():
            dashes = (0, mark.dashes) if mark.dashes else "-"
            return axes.plot(mark.x, mark.y, linestyle=dashes, linewidth=mark.width, **shared)[0]
        case Band():
            return axes.fill_between(mark.x, mark.low, mark.high, alpha=mark.opacity, linewidth=0, **shared)
        case Points():
            face = "white" if mark.hollow else mark.color
            return axes.plot(mark.x, mark.y, mark.marker, ms=mark.size, mfc=face, clip_on=False, **shared)[0]
        case Note():
            return axes.text(mark.x, mark.y, _printable(mark.text), ha=mark.align, va="center", size=9, **shared)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _printed(drawn: Any) -> str:
    text = io.StringIO()
    canvas, dpi = drawn.canvas, drawn.dpi
    FigureCanvasSVG(drawn).print_svg(text, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))  # type: ignore[no-untyped-call]
    drawn.set_canvas(canvas)
    drawn.dpi = dpi
    return text.getvalue()


def _compact(svg: str, name: str, title: str) -> str:
    """A third of the size, with ids that begin with `name`, so that many can share a page."""
    source = ElementTree.fromstring(svg)
    root = ElementTree.Element("svg", {key: source.attrib[key] for key in ("width", "height", "viewBox")})
    root.attrib |= {"xmlns": "http://www.w3.org/2000/svg", "role": "img", "aria-label": _printable(title)}
    root.attrib |= {"font-family": _FONTS, "stroke-linejoin": "round"}
    _copy(source, root, name, {})
    return ElementTree.tostring(root, encoding="unicode")


def _copy(source: ElementTree.Element, target: ElementTree.Element, name: str, ids: dict[str, str]) -> None:
    for child in source:
        tag, given = child.tag.rpartition("}")[2], child.attrib
        if tag == "g" and given.keys() <= {"id"}:
            _copy(child, target, name, ids)
        elif tag != "style":
            copy = ElementTree.SubElement(target, tag)
            for key, value in given.items():
                copy.set(key := key.rpartition("}")[2], _attribute(key, value, name, ids))
            copy.text = child.text if tag == "text" else None
            _copy(child, copy, name, ids)


def _attribute(key: str, value: str, name: str, ids: dict[str, str]) -> str:
    if key in ("id", "href", "clip-path"):
        return re.sub(r"\w+(?=\)?$)", lambda old: ids.setdefault(old[0], f"s{name}-{len(ids)}"), value)
    if key == "style":
        return re.sub(r" ?font-family: [^;]*;?|(?<=[:;]) ", "", value)
    return " ".join(re.sub(r"(?<=\.\d\d)\d+", "", value).split())
