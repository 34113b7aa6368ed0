"""What a figure shows, apart from how it is drawn. Describing one needs no plotting library."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array
from equichain.report.style import BLUE, HEIGHT, INK, SOLID

Values = Array | Sequence[float]
Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Line:
    """NaN breaks a line or a band."""

    x: Values
    y: Values
    label: str = ""
    color: str = BLUE
    dashes: tuple[float, ...] = SOLID
    width: float = 1.6


@dataclass(frozen=True, eq=False)
class Band:
    x: Values
    low: Values
    high: Values
    label: str = ""
    color: str = BLUE
    opacity: float = 0.18


@dataclass(frozen=True, eq=False)
class Points:
    x: Values
    y: Values
    label: str = ""
    color: str = BLUE
    marker: str = "o"
    size: float = 4.5
    hollow: bool = False


@dataclass(frozen=True, eq=False)
class Note:
    x: float
    y: float
    text: str
    align: str = "left"
    color: str = INK
    label: str = ""


Mark = Line | Band | Points | Note


@dataclass(frozen=True, eq=False)
class Axis:
    """`ticks` has the text at each position. Without it, round numbers are chosen. With none, the axis is hidden."""

    label: str
    limits: Range
    ticks: Mapping[float, str] | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    """Marks are drawn in order, and those with a label make the legend."""

    title: str
    caption: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    height: float = HEIGHT

    @property
    def legend(self) -> list[Mark]:
        return [mark for mark in reversed(self.marks) if mark.label]


def covering(*values: Values, margin: float = 0.08) -> Range:
    """Limits that hold every finite value, with room to spare."""
    numbers = np.concatenate([np.asarray(each, dtype=float).ravel() for each in values])
    finite = numbers[np.isfinite(numbers)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    room = margin * (high - low) if high - low > 1e-9 else 1.0
    return low - room, high + room


def from_zero(*values: Values) -> Range:
    return 0.0, covering([0], *values)[1]


def broken(pieces: Iterable[Values]) -> Array:
    """Several lines or bands as one array, with NaN between them, which leaves a gap when it is drawn."""
    return np.array([value for piece in pieces for value in (*piece, np.nan)], dtype=float)


def cells(centres: Array, width: float | Array) -> Array:
    """Both edges of each cell, for drawing values that are repeated twice as steps."""
    return np.column_stack([centres - width / 2, centres + width / 2]).ravel()


def shortened(name: str, most: int) -> str:
    """A name that fits in a figure. Its end is kept, since names in a series tend to differ there."""
    tail = (most - 1) // 2
    return name if len(name) <= most else f"{name[: most - 1 - tail]}…{name[-tail:]}"


def spaced(names: Sequence[str], most: int = 10) -> dict[float, str]:
    """Ticks at as many of the names as fit along a horizontal axis, the last among them."""
    texts = [shortened(name, most) for name in names]
    room = 44 // (max(map(len, texts)) + 2)
    return {place: texts[place] for place in range(len(texts) - 1, -1, -1)[:: -(-len(texts) // room)]}
