"""A resampling study's two kinds of plot, after Kim, Livingston and Lewis."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

from equichain.report import matplotlib_import  # noqa: F401

# isort: split
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from equichain.errors import PlanError
from equichain.planning.study import Study
from equichain.report.style import SERIES

DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^vPX<>h*p"


def save_figures(study: Study, folder: Path) -> list[Path]:
    """One plot of bias against standard error, and one of RMSE by score for each link."""
    links = study.by_score.link.unique()
    figures = {"bias-and-se.png": bias_and_se(study)}
    figures |= {f"rmse-by-score-{number}.png": rmse_by_score(study, link) for number, link in enumerate(links, 1)}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, figure in figures.items():
            figure.savefig(folder / name, dpi=130)
    except OSError as error:
        raise PlanError(f"--figures {folder}: {error.strerror}. Name a folder that can be written.") from None
    return [folder / name for name in figures]


def rmse_by_score(study: Study, link: str) -> Figure:
    """Each method's RMSE across the scores of the middle 99% of examinees, with the most priors tried."""
    rows, styles = study.by_score, _styles(study)
    rows = rows[(rows.link == link) & (rows.priors == rows.groupby("method").priors.transform("max"))]
    weights = rows.groupby("raw").weight.first()
    shown = weights.index[(weights.cumsum() > 0.005) & (weights.cumsum() - weights < 0.995)]
    mean = np.average(weights.index, weights=weights)
    sd = np.sqrt(np.average((weights.index - mean) ** 2, weights=weights))
    figure = _figure(f"RMSE by score, link {link}. Grey lines mark the mean and whole standard deviations.", styles)
    for axes, at_size in _panels(figure, rows[rows.raw.isin(shown)]):
        for z in range(-2, 3):
            axes.axvline(mean + z * sd, color="0.85", linewidth=0.8)
        for method, each in at_size.groupby("method"):
            axes.plot(each.raw, each.rmse, markevery=0.2, markersize=4, linewidth=1.3, **styles[str(method)])
        top = 1.1 * at_size.groupby("method").rmse.max().quantile(0.8)
        axes.set(xlim=(shown.min(), shown.max() + 1e-9), ylim=(0, top or None), xlabel="Raw score", ylabel="RMSE")
    return figure


def bias_and_se(study: Study) -> Figure:
    """Weighted bias against standard error on equal scales, so that the distance from the origin is the RMSE."""
    styles = _styles(study)
    figure = _figure("Bias and standard error. Arcs join equal RMSE, and a smaller mark has fewer priors.", styles)
    for axes, rows in _panels(figure, study.summary.dropna()):
        for method, each in rows.groupby("method"):
            style, sizes = styles[str(method)], 50 * (each.priors + 1) / (each.priors.max() + 1)
            axes.scatter(each.bias, each.se, sizes, style["color"], marker=style["marker"], clip_on=False, zorder=3)
        reach = 1.1 * max(rows.bias.max(), rows.se.max(), 0.01)
        axes.set(xlim=(0, reach), ylim=(0, reach), aspect=1, xlabel="Root mean squared bias", ylabel="Standard error")
        axes.locator_params(nbins=5)
        ticks = [tick for tick in axes.get_yticks() if tick <= reach]
        axes.set(xticks=ticks, yticks=ticks)
        for radius in ticks:
            axes.add_patch(Circle((0, 0), radius, fill=False, color="0.85", linewidth=0.8))
    return figure


def _styles(study: Study) -> dict[str, dict[str, Any]]:
    """Colour, dash and marker all differ. The best method comes first, and so has a solid line."""
    methods = study.summary.method.unique()
    styles = zip(methods, cycle(SERIES), cycle(DASHES), cycle(MARKERS))
    return {method: {"color": colour, "linestyle": dash, "marker": mark} for method, colour, dash, mark in styles}


def _figure(title: str, styles: dict[str, dict[str, Any]]) -> Figure:
    figure = Figure(layout="constrained")
    figure.suptitle(title, parse_math=False, fontsize=11)
    handles = [Line2D([], [], label=method, **style) for method, style in styles.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False, handlelength=3.5)
    return figure


def _panels(figure: Figure, rows: pd.DataFrame) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """A panel for each sample size."""
    count = rows.n.nunique()
    columns = min(count, 3 if count in (5, 6, 9) else 4) or 1
    lines = -(-count // columns)
    figure.set_size_inches(max(9, 3.6 * columns), 3.7 * lines + 1.6)
    for position, (n, at_size) in enumerate(rows.groupby("n"), 1):
        axes = figure.add_subplot(lines, columns, position, title=f"N = {n}")
        axes.spines[["top", "right"]].set_visible(False)
        yield axes, at_size
