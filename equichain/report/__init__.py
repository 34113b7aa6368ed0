"""Stored results as figures and as one HTML file. Nothing here estimates anything."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from equichain.report.notebook import figures, main_plot_svg

__all__ = ["figures", "main_plot_svg"]

NAME = "report.html"
"""The report that is kept beside the plan."""


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a run with nothing to do need not import matplotlib.
    if name not in __all__:
        raise AttributeError(f"module 'equichain.report' has no attribute {name!r}")
    return getattr(import_module("equichain.report.notebook"), name)
