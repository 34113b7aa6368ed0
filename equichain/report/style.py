"""The figures' colours and sizes. The hues are Okabe and Ito's, and series also differ in dash or marker."""

from typing import Any

INK, MUTED, FAINT = "#1b2430", "#566170", "#aab2bd"
BLUE, ORANGE, GREEN, PURPLE, AMBER, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, INK, AMBER, SKY)
SOLID, DASHED, DOTTED = (), (4.0, 2.0), (1.0, 1.6)
DASHES: tuple[tuple[float, ...], ...] = (SOLID, DASHED, DOTTED, (6.0, 1.6, 1.0, 1.6), (2.0, 2.0))

WIDTH, HEIGHT = 360, 216
"""In points. Text stays readable when a phone shows the figure at about this many pixels."""

RC: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "equichain",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "axes.facecolor": "none",
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.titley": 1.0,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e9ed",
    "grid.linewidth": 0.6,
    "xtick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
    "ytick.major.pad": 1,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.solid_capstyle": "butt",
}
