"""The `moments`, `calibration` and `link` stages: what links read from each group, and each link without shrinkage."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from equichain.equating.samples.groups import GroupColumns
from equichain.equating.samples.moments import moment_names, sample_moments
from equichain.pipeline.digests import digest_of
from equichain.pipeline.resolved_inputs import ResolvedInputs, fit_settings
from equichain.pipeline.steps import DATA, OPTION, UPSTREAM, Step
from equichain.pipeline.views import anchor_view, view
from equichain.schemas.calibrations import CalibrationSpec, calibration_specs
from equichain.schemas.links import Link
from equichain.storage.codec import value_digest
from equichain.storage.parquet import put_table
from equichain.storage.stored_steps import (
    PENDING,
    StoredAdministration,
    StoredCalibration,
    StoredLink,
    StoredMoments,
    StoredStep,
)


@dataclass(frozen=True, eq=False)
class MomentsStep(Step[StoredMoments]):
    """The moments of the total and each anchor, and those of the groups that `links` take from the administration."""

    stored_as = StoredMoments
    data: StoredAdministration
    links: list[Link]

    @cached_property
    def groups(self) -> list[GroupColumns]:
        if self.data.pending:
            return []
        groups = [GroupColumns(), *(GroupColumns(anchor=anchor) for anchor in self.data.anchors)]
        groups += [group for link in self.links for group in link.groups()]
        return [group for group in dict.fromkeys(groups) if set(group) <= {None, *self.data.columns}]

    def ingredients(self) -> dict[str, Any]:
        return {DATA: [view(self.data, self.data.columns), self.groups]}

    def inputs(self) -> dict[str, StoredStep]:
        return {self.subject: self.data}

    def run(self) -> StoredMoments:
        moments = sample_moments(self.data.sample, self.groups)
        table = {"moment": np.array(moments.names, dtype=object), "value": moments.values}
        table |= dict(zip(moments.names, moments.covariance, strict=True))
        digests = dict(zip(moments.names, map(digest_of, moments.values.tolist()), strict=True))
        return self.save({"moments": put_table(self.store, table)}, digests=digests, groups=self.groups)


@dataclass(frozen=True, eq=False)
class CalibrationStep(Step[StoredCalibration]):
    """A group's item parameters under one model."""

    stored_as = StoredCalibration
    spec: CalibrationSpec
    data: Mapping[str, StoredAdministration]

    def ingredients(self) -> dict[str, Any]:
        return {DATA: [view(data, self.spec.columns) for data in self.inputs().values()], OPTION: self.spec}

    def inputs(self) -> dict[str, StoredAdministration]:
        return {name: self.data[name] for name in self.spec.administrations}

    def run(self) -> StoredCalibration:
        from equichain.program.calibrations import Calibrations

        samples = {name: data.sample for name, data in self.inputs().items()}
        calibration = Calibrations(samples).of(self.spec).calibration
        return self.save(self.results(calibration=calibration), digest=value_digest(calibration))


@dataclass(frozen=True, eq=False)
class LinkStep(Step[StoredLink]):
    """A link is computed from the stored moments or calibrations where its method reads those, else from patterns."""

    stored_as = StoredLink
    resolved: ResolvedInputs
    moments: Mapping[str, StoredMoments]
    calibrations: Mapping[str, StoredCalibration]

    @property
    def link(self) -> Link:
        return self.resolved.plan.link[self.subject]

    @cached_property
    def own_calibrations(self) -> dict[str, StoredCalibration]:
        return {spec.label: self.calibrations[spec.label] for spec in calibration_specs(self.resolved.plan, self.link)}

    def ingredients(self) -> dict[str, Any]:
        link, data = self.link, [self.resolved.data[name] for name in self.link.administrations]
        # Fitting refuses a link that would ignore an anchor without saying so.
        unstated = not (link.anchor or link.design or any(each.pending for each in data))
        ignored = sorted(set.intersection(*(set(each.anchors) for each in data))) if unstated else []
        names = [name for group in link.groups() for name in moment_names(group)]
        stored = (self.moments[name] for name in link.administrations)
        return {
            DATA: [self.resolved.views(link), [anchor_view(each, link) for each in data]],
            OPTION: [fit_settings(self.resolved.plan, link), link.columns(), ignored],
            UPSTREAM: [PENDING if each.pending else list(map(each.digests.get, names)) for each in stored]
            + [each.digest for each in self.own_calibrations.values()],
        }

    def inputs(self) -> dict[str, StoredStep]:
        data: dict[str, StoredStep] = {name: self.resolved.data[name] for name in self.link.administrations}
        calibrations = {f"calibration of {label}": step for label, step in self.own_calibrations.items()}
        return data | {f"moments of {name}": self.moments[name] for name in data} | calibrations

    def run(self) -> StoredLink:
        from equichain.program import fitting
        from equichain.program.calibrations import Calibrations

        link, resolved = self.link, self.resolved
        samples = {name: resolved.data[name].sample for name in link.administrations}
        moments = {name: self.moments[name].moments for name in samples}
        calibrations = Calibrations(samples, {label: step.calibration for label, step in self.own_calibrations.items()})
        fit = fitting.fit(resolved.plan, link, samples, moments=moments, calibrations=calibrations)
        return self.save(
            self.results(fit=fit),
            digest=value_digest(fit),
            columns=link.columns(),
            views=resolved.views(link),
            basis=resolved.link_digest(link),
        )
