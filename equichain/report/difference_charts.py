"""The frame that every plot of a difference shares: raw scores, sparse tails, the half-point band and the cuts."""

from collections.abc import Sequence

import numpy as np

from equichain.equating.flags import WORDS, Flag
from equichain.equating.scales import Array
from equichain.equating.uncertainty.link_fitting import SPARSE_TAIL
from equichain.report.charts import Axis, Band, Chart, Line, Mark, Range, broken, cells, covering, shortened
from equichain.report.form_views import FormView
from equichain.report.style import AMBER, DASHED, FAINT, INK, MUTED


def sparse_rows(view: FormView) -> Array:
    """The rows flagged as sparse, and those that a straight link reaches only by extrapolation."""
    sparse = np.array([WORDS[Flag.SPARSE] in flag for flag in view.columns["flag"]])
    for fit in view.result.fits.values():
        counts = fit.new.observed
        sparse |= np.minimum(counts.cumsum(), counts[::-1].cumsum()[::-1]) < SPARSE_TAIL
    return sparse


def among_examinees(view: FormView, *curves: Array) -> Array:
    """The values for an axis to cover. Sparse tails may double its range, and beyond that run off the plot."""
    covered = ~sparse_rows(view)
    covered = covered if covered.sum() > 1 else np.ones_like(covered)
    covered[[focal.row for focal in view.focal_scores if focal.row is not None]] = True
    return np.clip(curves, *covering(np.array(curves)[:, covered], margin=0.5))


def difference_chart(
    view: FormView, title: str, caption: str, label: str, marks: Sequence[Mark], shown: Sequence[Array]
) -> Chart:
    """The vertical axis covers the values in `shown`."""
    raw, half = view.columns["raw"], view.half_point
    ends, limits = (raw[0], raw[-1]), covering([-1.5 * half, 1.5 * half], *shown, margin=0.12)
    frame = [
        *_tails(raw, sparse_rows(view), limits),
        Band(ends, [-half] * 2, [half] * 2, f"±{half:g}, too small to matter", AMBER, 0.22),
        Line(ends, [0, 0], color=MUTED, width=0.6),
        *_cuts(view, limits),
    ]
    return Chart(title, caption, raw_axis(view), Axis(label, limits), [*frame, *marks])


def raw_axis(view: FormView) -> Axis:
    raw = view.columns["raw"]
    return Axis(f"Raw score on form {shortened(view.name, 26)}", (raw[0], raw[-1]))


def _tails(raw: Array, sparse: Array, limits: Range) -> list[Mark]:
    edges = cells(raw, raw[1] - raw[0])
    changes = np.flatnonzero(np.diff(np.repeat(sparse, 2), prepend=False, append=False)).reshape(-1, 2)
    x = broken(edges[[start, end - 1]] for start, end in changes)
    low, high = (np.full(len(x), limit) for limit in limits)
    return [Band(x, low, high, "Sparse tail: few examinees", FAINT, 0.25)] if len(x) else []


def _cuts(view: FormView, limits: Range) -> list[Mark]:
    cuts = {focal.cut: focal.cells["raw"] for focal in view.focal_scores if focal.cut and focal.row is not None}
    label = "Cut: " + ", ".join(f"{name} at {raw:g}" for name, raw in cuts.items())
    x, y = broken([raw, raw] for raw in cuts.values()), broken(limits for _ in cuts)
    return [Line(x, y, label, INK, DASHED, 0.9)] if cuts else []
