"""A plan's IRT links, applied to their samples."""

from collections.abc import Mapping

import numpy as np

from equichain.equating.irt.calibration import Calibration, calibrate
from equichain.equating.irt.estimators import CalibratedGroup, IrtEstimator
from equichain.equating.irt.form_links import FormLink
from equichain.equating.irt.linking import BY_MOMENTS
from equichain.equating.irt.methods import IRT_METHODS
from equichain.equating.irt.weighted_items import check_weights_known, possible_weights
from equichain.equating.methods.summarizing import check_variation
from equichain.equating.samples.groups import Group
from equichain.equating.samples.patterns import Sample
from equichain.equating.samples.response_groups import ResponseGroup
from equichain.equating.samples.responses import Responses, responses_to
from equichain.errors import EquatingError
from equichain.schemas.calibrations import CalibrationSpec, calibration_specs
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan


class Calibrations:
    """Calibrates each group when it is first asked for. `stored` calibrations, by label, are used as they are."""

    def __init__(self, samples: Mapping[str, Sample], stored: Mapping[str, Calibration] | None = None) -> None:
        self._samples, self._stored = samples, {} if stored is None else stored
        self._done: dict[CalibrationSpec, CalibratedGroup] = {}

    def of(self, spec: CalibrationSpec) -> CalibratedGroup:
        if spec not in self._done:
            samples = [self._samples[name] for name in spec.administrations]
            for score in spec.scores:
                _responses(samples, score)
            group = ResponseGroup.of(samples, list(map(responses_to, spec.scores)), spec.kept)
            if spec.model == "rasch":
                check_weights_known(group.responses, group.weights, group.name)
            fit = self._stored.get(spec.label) or calibrate(group.responses, group.weights, spec.model, group.name)
            self._done[spec] = CalibratedGroup(group, fit)
        return self._done[spec]


def irt_estimator(plan: Plan, link: Link, totals: tuple[Group, Group], calibrations: Calibrations) -> IrtEstimator:
    """`totals` are the link's new group and its reference group."""
    new, reference = (
        [_responses([part.sample for part in group.parts], score) for score in link.item_scores] for group in totals
    )
    _check_common(link, new[1], reference[1], totals)
    groups = _with_same_steps([calibrations.of(spec) for spec in calibration_specs(plan, link)], new[1].names)
    for group in totals:
        check_variation(group)
    forms = FormLink(
        observed=IRT_METHODS[link.method].observed,
        linking=link.linking,
        unit_slope=link.model == "rasch",
        common=new[1].names,
        new_items=new[0].names,
        reference_items=reference[0].names,
        weight=totals[0].n / (totals[0].n + totals[1].n) if link.weight is None else link.weight,
        grid_size=max(len(each.calibration.grid_points) for each in groups),
        left_out=_left_out(link, new[1].names, groups),
    )
    return IrtEstimator(forms, groups[0], groups[1], totals)


def _with_same_steps(groups: list[CalibratedGroup], common: tuple[str, ...]) -> list[CalibratedGroup]:
    """The groups, with each common item's weight inferred from both.

    It is weighted if either group shows that, and both groups' scores allow it. A group that was calibrated otherwise
    is calibrated again for this link.
    """
    sides = [each.calibration.parameters.items.only(common) for each in groups]
    if not (shown := np.maximum(sides[0].weights, sides[1].weights) > 1).any():
        return groups
    allowed = [possible_weights(own := each.group.responses)[list(map(own.names.index, common))] for each in groups]
    weights = np.where(shown, np.gcd(*allowed), 1)
    maxima = sides[0].highest_scores // weights
    steps = dict(zip(common, maxima.tolist(), strict=True))

    def again(own: CalibratedGroup) -> CalibratedGroup:
        group, model = own.group, own.calibration.model
        return CalibratedGroup(group, calibrate(group.responses, group.weights, model, group.name, steps=steps))

    return [own if (side.maxima == maxima).all() else again(own) for own, side in zip(groups, sides, strict=True)]


def _left_out(link: Link, common: tuple[str, ...], groups: list[CalibratedGroup]) -> tuple[str, ...]:
    """The common items that a linking by moments cannot use."""
    if link.linking not in BY_MOMENTS:
        return ()
    vague = groups[0].calibration.undetermined | groups[1].calibration.undetermined
    left_out = tuple(name for name in common if name in vague)
    if 2 * len(left_out) > len(common):
        raise EquatingError(
            f"the data do not settle the difficulty of {len(left_out)} of the {len(common)} common items, such as "
            f"'{left_out[0]}', and {link.linking} linking rests on difficulties. Use linking = \"stocking-lord\"."
        )
    return left_out


def _responses(samples: list[Sample], score: str) -> Responses:
    """The first sample's response patterns on a score's items, once all the samples are seen to have such."""
    column = responses_to(score)
    for sample in samples:
        if column not in sample.responses:
            found = f"only a score on anchor {score}" if sample.responses else "only totals"
            whose = "anchor" if sample.responses else "form"
            raise EquatingError(
                f"{sample.name} has {found}, and item response theory needs each examinee's score on each item. "
                f"Give the {whose} its items and use a file that has them, or use a method such as tucker."
            )
        if not sample.responses[column].same_items(samples[0].responses[column]):
            raise EquatingError(
                f"{sample.name} and {samples[0].name} are scored on different items, so they cannot be calibrated "
                "together. Give each its own link."
            )
    return samples[0].responses[column]


def _check_common(link: Link, new: Responses, reference: Responses, totals: tuple[Group, Group]) -> None:
    points = [dict(zip(side.names, side.maxima.tolist(), strict=True)) for side in (new, reference)]
    for name in sorted(points[0] | points[1]):
        if points[0].get(name) != points[1].get(name) or totals[0].scale.step != totals[1].scale.step:
            raise EquatingError(
                f"common item '{name}' does not have the same possible scores in {totals[0].name} and "
                f"{totals[1].name}. Correct its max or the forms' steps, or list it in anchors.{link.anchor}.without."
            )
