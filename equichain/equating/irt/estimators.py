"""An IRT method applied to two calibrated groups, ready to be evaluated on the data or on any reweighting of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from equichain.equating.curves import Curve, decreases
from equichain.equating.irt.calibration import Calibration, calibrate, recalibrate
from equichain.equating.irt.form_links import FormLink, LinkDerivatives
from equichain.equating.irt.items import Parameters
from equichain.equating.samples.groups import Group
from equichain.equating.samples.response_groups import ResponseGroup
from equichain.equating.scales import Array
from equichain.errors import EquatingError


@dataclass(frozen=True, eq=False)
class CalibratedGroup:
    """A group with the calibration that all its links share."""

    group: ResponseGroup
    calibration: Calibration

    def resampled(self, weights: Array) -> list[Parameters | None]:
        """The parameters for each row of the patterns' weights, or None where the fit fails."""
        return [recalibrate(self.calibration, self.group.responses, row) for row in weights]


@dataclass(frozen=True, eq=False)
class IrtEstimator:
    """`totals` are the same two groups, seen through their total and anchor scores."""

    link: FormLink
    new: CalibratedGroup
    reference: CalibratedGroup
    totals: tuple[Group, Group]

    @cached_property
    def new_fit(self) -> Calibration:
        """The new group's calibration that the table uses: its own, or one with the common items fixed."""
        own, group = self.new.calibration, self.new.group
        if self.link.linking != "fixed-anchor":
            return own
        fixed = self.reference.calibration.parameters.items.only(self.link.common)
        return calibrate(group.responses, group.weights, own.model, group.name, fixed=fixed)

    @cached_property
    def derivatives(self) -> LinkDerivatives:
        """The link and its derivatives by `new_fit` and the reference calibration, each with the other held still."""
        return self.link.derivatives(self.new_fit.parameters, self.reference.calibration.parameters)

    @cached_property
    def separate(self) -> LinkDerivatives:
        """The link between the two groups' own calibrations, which alone can show that a common item has drifted."""
        if self.link.linking != "fixed-anchor":
            return self.derivatives
        link = replace(self.link, linking="stocking-lord", observed=False)
        return link.derivatives(self.new.calibration.parameters, self.reference.calibration.parameters)

    @cached_property
    def curve(self) -> Curve:
        """The estimate. It is refused where it is undefined or decreases."""
        values = self._raw(self.derivatives.table)
        if not np.isfinite(values).all() or decreases(values):
            names = f"{self.new.group.name} and {self.reference.group.name}"
            raise EquatingError(f"the method is undefined for {names}. Use a simpler model, or chained-linear.")
        return Curve(self.totals[0].scale, np.maximum.accumulate(values))

    def by_reference(self, by_new: Array, direct: Array) -> Array:
        """A derivative by the reference calibration, with what that does to `new_fit` through any fixed items."""
        if self.new_fit is self.new.calibration:
            return direct
        total = direct.copy()
        total[self.reference.calibration.parameters.items.places(self.link.common)] += self.new_fit.by_fixed.T @ by_new
        return total

    def refitted(self, weights: Array, reference: list[Parameters | None]) -> list[Parameters | None]:
        """`new_fit` of a fixed-anchor link, for each row of the new group's weights and each reference calibration."""
        return [
            other and recalibrate(self.new_fit, self.new.group.responses, row, other.items.only(self.link.common))
            for row, other in zip(weights, reference, strict=True)
        ]

    def resampled(self, new: list[Parameters | None], reference: list[Parameters | None]) -> Array:
        """The link for each pair of calibrations. NaN where it fails."""
        return np.array([self._replicate(*pair) for pair in zip(new, reference, strict=True)])

    def _replicate(self, new: Parameters | None, reference: Parameters | None) -> Array:
        failed = np.full(self.curve.size, np.nan)
        try:
            return self._raw(self.link.table(new, reference)) if new and reference else failed
        except EquatingError:
            return failed

    def _raw(self, steps: Array) -> Array:
        scale = self.totals[1].scale
        return np.asarray(scale.min + scale.step * steps)
