"""The figures of an IRT link, from its stored parameters and checks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from equichain.equating.irt.items import Items
from equichain.equating.irt.linked_items import LinkedItems
from equichain.equating.irt.true_scores import true_score_abilities
from equichain.equating.scales import Array, ScoreScale
from equichain.equating.uncertainty.influences import Side
from equichain.program.checks.form_checks import LinkChecks
from equichain.program.checks.item_fit import ItemFit
from equichain.program.fitting import link_groups
from equichain.report.charts import (
    Axis,
    Band,
    Chart,
    Line,
    Mark,
    Note,
    Points,
    Range,
    broken,
    covering,
    from_zero,
    shortened,
)
from equichain.report.form_views import FormView
from equichain.report.style import AMBER, BLUE, DASHED, DOTTED, FAINT, INK, MUTED, ORANGE
from equichain.report.words import fixed, listed

ITEMS_NAMED = 8


@dataclass(frozen=True, eq=False)
class ChartedForm:
    """One side of a link, on the reference group's scale of ability."""

    label: str
    items: Items
    scale: ScoreScale

    def information(self, abilities: Array) -> Array:
        return np.asarray(self.items.information(abilities).sum(axis=-1))


def irt_charts(view: FormView, label: str, checks: LinkChecks) -> dict[str, Chart | None]:
    link, fit = view.result.links[label], view.result.fits[label]
    if not (linked := fit.irt):
        return {}
    groups = link_groups(link, view.result.samples)
    reference = next(route.reference for route in view.result.estimate.routes if route.link == label)
    forms = (
        ChartedForm(f"Form {view.name}", linked.new.items.only(linked.new_items), groups[0].scale),
        ChartedForm(f"Form {reference}", linked.reference.items.only(linked.reference_items), groups[1].scale),
    )
    cuts = _cut_abilities(view, forms[0].items, fit.new, Side.of(groups[0]), groups[0].scale)
    reach = [side.mean + sign * 3.5 * side.sd for side in (linked.new, linked.reference) for sign in (-1, 1)]
    abilities = np.linspace(*covering(reach, list(cuts.values()), margin=0.02), 81)
    return {
        "characteristic curves": characteristic_chart(forms, abilities, cuts, bool(link.unscored)),
        "anchor curves": _anchor_curves(linked, forms, abilities),
        "information": information_chart(forms, abilities, cuts),
        "measurement error": _measurement_error(forms, abilities, cuts),
        "displacement": _displacement(linked, checks),
        "item fit": _item_fit(checks.item_fit) if checks.item_fit else None,
    }


def _cut_abilities(view: FormView, items: Items, whole: Side, linked: Side, scale: ScoreScale) -> dict[str, float]:
    """The ability whose true score is each raw cut, or NaN if there is none.

    `whole` and `linked` are the new group's real totals and those without the link's unscored items, on `scale`.
    """
    cuts = {focal.cut: focal.cells["raw"] for focal in view.focal_scores if focal.cut and focal.row is not None}
    if not cuts:
        return {}
    abilities = true_score_abilities(items)
    finite = np.isfinite(abilities)
    if not finite.any():
        return dict.fromkeys(cuts, np.nan)
    scores = np.round(linked.mean + (np.array(list(cuts.values())) - whole.mean) * linked.sd / whole.sd, 9)
    found = np.interp(scores, scale.points[finite].round(9), abilities[finite], np.nan, np.nan)
    return dict(zip(cuts, found.tolist(), strict=True))


def _by_ability(
    title: str,
    caption: str,
    y: Axis,
    forms: Sequence[ChartedForm],
    x: Array,
    curves: Sequence[Array],
    cuts: dict[str, float],
) -> Chart:
    marks: list[Mark] = []
    if shown := {cut: ability for cut, ability in cuts.items() if np.isfinite(ability)}:
        label = "Cut: " + ", ".join(f"{cut} at {fixed(ability)}" for cut, ability in shown.items())
        places = broken([ability, ability] for ability in shown.values())
        marks.append(Line(places, broken(y.limits for _ in shown), label, INK, DOTTED, 1.1))
    marks += [Line(x, curves[0], forms[0].label, width=2), Line(x, curves[1], forms[1].label, ORANGE, DASHED)]
    return Chart(title, caption, Axis("Ability, on the reference group's scale", (x[0], x[-1])), y, marks)


def characteristic_chart(
    forms: Sequence[ChartedForm], abilities: Array, cuts: dict[str, float], unscored: bool
) -> Chart:
    curves = [form.scale.min + form.scale.step * form.items.expected_scores(abilities).sum(axis=1) for form in forms]
    y = Axis("Expected raw score", covering(*(form.scale.points for form in forms), margin=0.02))
    caption = "The score that each ability earns on each form. Where a curve is lower, its form is harder or shorter."
    caption += " The link's unscored items are left out." * unscored
    return _by_ability("Test characteristic curves", caption, y, forms, abilities, curves, cuts)


def _anchor_curves(linked: LinkedItems, forms: Sequence[ChartedForm], abilities: Array) -> Chart | None:
    """None for a fixed anchor, whose two curves are one by construction."""
    if linked.linking == "fixed-anchor":
        return None
    sides, step = [side.items.only(linked.common) for side in (linked.new, linked.reference)], forms[0].scale.step
    curves = [step * side.expected_scores(abilities).sum(axis=1) for side in sides]
    caption = (
        "The common items together, by each form's calibration once linked. The curves should coincide. "
        f"They are at most {np.abs(curves[0] - curves[1]).max():.2f} points apart."
    )
    y = Axis("Expected points earned", covering([0, step * sides[0].highest_scores.sum()], margin=0.02))
    return _by_ability("The common items' curves", caption, y, forms, abilities, curves, {})


def _at_cuts(forms: Sequence[ChartedForm], cuts: dict[str, float], power: float) -> str:
    """Each form's information at each cut, raised to `power`, in words."""
    text = ""
    for cut, ability in cuts.items():
        if np.isfinite(ability):
            values = [float(form.information(np.array([ability]))[0]) ** power for form in forms]
            each = (
                f"{value:.2f} on form{form.label.removeprefix('Form')}"
                for value, form in zip(values, forms, strict=True)
            )
            text += f" At the cut “{cut}” it is {' and '.join(each)}."
        else:
            text += f" The cut “{cut}” lies beyond the scores that the model expects of any ability."
    return text


def information_chart(forms: Sequence[ChartedForm], abilities: Array, cuts: dict[str, float]) -> Chart:
    curves = [form.information(abilities) for form in forms]
    caption = "A form measures best where its information is highest." + _at_cuts(forms, cuts, 1)
    return _by_ability(
        "Test information", caption, Axis("Information", from_zero(*curves)), forms, abilities, curves, cuts
    )


def _measurement_error(forms: Sequence[ChartedForm], abilities: Array, cuts: dict[str, float]) -> Chart:
    at_cuts = np.array([ability for ability in cuts.values() if np.isfinite(ability)])
    curves, marked = ([np.maximum(form.information(x), 1e-6) ** -0.5 for form in forms] for x in (abilities, at_cuts))
    y = Axis("Standard error of ability", from_zero([3 * curve.min() for curve in curves], *marked))
    caption = "The error of one examinee's ability is 1 / √information. It is not equating error."
    caption += _at_cuts(forms, cuts, -0.5)
    return _by_ability("Conditional error of measurement", caption, y, forms, abilities, curves, cuts)


def _displacement(linked: LinkedItems, checks: LinkChecks) -> Chart | None:
    y, se, far, limit = checks.displacement, checks.displacement_se, checks.drifting, checks.displacement_limit
    if y is None or se is None or far is None or limit is None or checks.common_items is None:
        return None
    common = linked.reference.items.only(linked.common)
    x = np.bincount(common.item_of_step, common.difficulties) / common.maxima
    # A nearly flat item can have any difficulty, and would squeeze the others into a corner.
    reach = linked.reference.mean + 5 * linked.reference.sd * np.array([-1, 1])
    beyond, x = ((x < reach[0]) | (x > reach[1])).any(), np.clip(x, *reach)
    bars = np.clip([y - 2 * se, y + 2 * se], *covering(y, [-2 * limit, 2 * limit], margin=0.25))
    ends, limits = covering(x), covering(bars, [-1.5 * limit, 1.5 * limit])
    marks: list[Mark] = [
        Band(ends, [-limit] * 2, [limit] * 2, f"±{limit:g}, the limit", AMBER, 0.22),
        Line(ends, [0, 0], color=MUTED, width=0.6),
        Line(broken(zip(x, x, strict=True)), broken(bars.T), "±2 standard errors", FAINT, width=1),
        Points(x[~far], y[~far], "Anchor item", size=4),
    ]
    names = [checks.common_items[item] for item in np.flatnonzero(far)]
    caption = "Above zero, an item has become harder. Here the groups are linked without items that stand out."
    caption += " An item of extreme difficulty is drawn at the edge." * bool(beyond)
    if names:
        marks += [
            Points(x[far], y[far], "Drifting item", ORANGE, "D", 5.5),
            *item_labels(names, x[far], y[far], ends, limits),
        ]
        caption += f" Drifting: {listed(names)}."
    x_axis, y_axis = Axis("Difficulty in the reference group", ends), Axis("Displacement, in logits", limits)
    return Chart("Displacement of the common items", caption, x_axis, y_axis, marks)


def _item_fit(fits: Sequence[ItemFit]) -> Chart:
    limit, ends = fits[0].limit, (-0.02, 1.02)
    limits = 0.0, from_zero([1.5 * limit], *(fit.misfit for fit in fits))[1]
    marks: list[Mark] = [Band(ends, [0, 0], [limit] * 2, f"Up to {limit:g}, the limit", AMBER, 0.22)]
    for fit, color, marker in zip(fits[::-1], (MUTED, BLUE), "so", strict=True):
        marks.append(
            Points(fit.mean[~fit.flagged], fit.misfit[~fit.flagged], fit.group, color, marker, 3, marker == "s")
        )
    worst = sorted(
        ((fit.misfit[item], fit.mean[item], fit.items[item]) for fit in fits for item in np.flatnonzero(fit.flagged)),
        reverse=True,
    )
    caption = (
        "How far each item's scores lie from the model's among examinees with like totals, less sampling noise. "
        "An item past the limit is marked only if chance cannot explain it."
    )
    if worst:
        y, x, names = zip(*worst, strict=True)
        marks += [
            Points(x, y, "Misfitting item", ORANGE, "D", 5),
            *item_labels(names, np.array(x), np.array(y), ends, limits),
        ]
        caption += f" Misfitting: {listed(list(dict.fromkeys(names)))}."
    x_axis, y_axis = Axis("Mean score, as a share of the item's points", ends), Axis("Misfit, as such a share", limits)
    return Chart("Item fit", caption, x_axis, y_axis, marks)


def item_labels(names: Sequence[str], x: Array, y: Array, ends: Range, limits: Range) -> list[Note]:
    """Names beside the points furthest from zero, on a side where they cover no other name and none of the points."""
    across, up = (x - ends[0]) / (ends[1] - ends[0]), (y - limits[0]) / (limits[1] - limits[0])
    taken, notes = [(left - 0.01, left + 0.01, height) for left, height in zip(across, up, strict=True)], []
    for item in np.argsort(-np.abs(y))[:ITEMS_NAMED]:
        text = shortened(names[item], 10)
        for align, sign in (("left", 1), ("right", -1)):
            start = across[item] + sign * 0.02
            low, high = sorted((start, start + sign * 0.021 * len(text)))
            clear = all(high < left or low > right or abs(up[item] - height) > 0.055 for left, right, height in taken)
            if clear and low > 0 and high < 1.05:
                notes.append(Note(ends[0] + start * (ends[1] - ends[0]), y[item], text, align, ORANGE))
                taken.append((low, high, up[item]))
                break
    return notes
