"""Why a link was shrunk, toward what and by how much, in the numbers that its figure plots."""

import numpy as np

from equichain.equating.estimates import Shrinkage
from equichain.equating.scales import Array
from equichain.equating.uncertainty.influences import LinkFit
from equichain.report.words import counted, fixed, score
from equichain.schemas.links import JOINT

VISIBLE = 0.05
"""The least gap between two lines that is worth a word, in steps of the reference form's scale."""


def shrinkage_account(fit: LinkFit, shrinkage: Shrinkage, cut_row: int | None) -> str:
    """It speaks of the group's mean score, of the raw cut if there is one, and of where the lines are out of order."""
    raw = fit.curve.scale.points
    own, target, result = (curve.table - raw for curve in (fit.curve, shrinkage.target, shrinkage.curve))
    places = {int(np.abs(raw - fit.new.mean).argmin()): "the group's mean"}
    places |= {} if cut_row is None else {cut_row: "the cut"}
    said = [
        f"The plan asks for {shrinkage.kind} shrinkage, to steady a link that rests on {fit.new.n:,} new and "
        f"{fit.reference.n:,} reference examinees. The target is {_target(shrinkage)}. Its own data lie "
        f"{abs(shrinkage.conflict):.1f} standard deviations from that."
    ]
    said += [
        f"At {place}, raw {score(raw[row])}, its own data give {_signed(own[row])}, the target {_signed(target[row])} "
        f"and the result {_signed(result[row])}: {_move(own[row], target[row], result[row])}."
        for row, place in places.items()
    ]
    outside = np.maximum(np.minimum(own, target) - result, result - np.maximum(own, target))
    rows = outside > VISIBLE * fit.reference.scale.step
    rows[list(places)] |= outside[list(places)] >= 0.005
    if rows.any():
        why = (
            "Its level and its slope are shrunk by different amounts, which turns the line about the group's mean. "
            "Earlier links that are shrunk with it can move it too, and so can a bend from its priors or an arc."
            if shrinkage.kind in JOINT
            else "It was levelled there, so that it never decreases."
        )
        said.append(f"At {_runs(raw, rows)} the result is not between the two. {why}")
    return " ".join(said)


def _target(shrinkage: Shrinkage) -> str:
    priors = counted(len(shrinkage.priors), "earlier equating")
    if shrinkage.kind in ("synthetic", "bayes-synthetic"):
        learned = f", as far as {priors} show that forms agree" if shrinkage.priors else ""
        return f"the identity, by which the forms are equally hard{learned}"
    return f"the mean of itself and {priors}" if shrinkage.kind == "pointwise" else f"what is expected from {priors}"


def _move(own: float, target: float, result: float) -> str:
    moved, size = result - own, f"{abs(result - own):.2f} points"
    if abs(moved) < 0.005:
        return "shrinking changes nothing there"
    if moved * (target - own) <= 0:
        return f"{size} beyond its own data, away from the target"
    share = moved / (target - own)
    return f"a move of {size}, " + ("past the target" if share > 1.005 else f"{share:.0%} of the way to the target")


def _signed(points: float) -> str:
    return "+" * bool(points >= 0.005) + fixed(points)


def _runs(raw: Array, rows: Array) -> str:
    edges = np.flatnonzero(np.diff(rows, prepend=False, append=False)).reshape(-1, 2)
    runs = [score(raw[start]) + f" to {score(raw[end - 1])}" * bool(end - start > 1) for start, end in edges]
    return f"raw score{'s' * bool(rows.sum() > 1)} {', '.join(runs)}"
