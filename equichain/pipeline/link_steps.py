"""The `moments` and `link` stages: an administration's moments, and each link fitted without shrinkage."""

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
from equichain.schemas.links import Link
from equichain.storage.codec import value_digest
from equichain.storage.parquet import put_table
from equichain.storage.stored_steps import PENDING, StoredAdministration, StoredLink, StoredMoments, StoredStep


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
class LinkStep(Step[StoredLink]):
    """A mean, linear or circle-arc link is computed from the stored moments, and any other from the score patterns."""

    stored_as = StoredLink
    resolved: ResolvedInputs
    moments: Mapping[str, StoredMoments]

    @property
    def link(self) -> Link:
        return self.resolved.plan.link[self.subject]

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
            UPSTREAM: [PENDING if each.pending else list(map(each.digests.get, names)) for each in stored],
        }

    def inputs(self) -> dict[str, StoredStep]:
        data: dict[str, StoredStep] = {name: self.resolved.data[name] for name in self.link.administrations}
        return data | {f"moments of {name}": self.moments[name] for name in data}

    def run(self) -> StoredLink:
        from equichain.program import fitting

        link, resolved = self.link, self.resolved
        samples = {name: resolved.data[name].sample for name in link.administrations}
        fit = fitting.fit(resolved.plan, link, samples, moments={name: self.moments[name].moments for name in samples})
        return self.save(
            self.results(fit=fit),
            digest=value_digest(fit),
            columns=link.columns(),
            views=resolved.views(link),
            basis=resolved.link_digest(link),
        )
