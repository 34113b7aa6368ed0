"""The `empirical-bayes` and `chain` stages: shrinking a form's links, and following them to the base form.

A form's keys cover only what its own chain reads, so a later administration changes none of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from equichain.pipeline.digests import digest_of
from equichain.pipeline.resolved_inputs import ResolvedInputs, link_layout, link_settings
from equichain.pipeline.steps import DATA, OPTION, UPSTREAM, Step
from equichain.pipeline.stored_program import StoredProgram
from equichain.pipeline.views import anchor_view, view
from equichain.program.needs import own_links
from equichain.schemas.links import Link
from equichain.storage.codec import value_digest
from equichain.storage.stored_steps import S, StoredChain, StoredShrinkage, StoredStep


@dataclass(frozen=True, eq=False)
class _RouteStep(Step[S]):
    """A step that follows some links to their reference forms."""

    resolved: ResolvedInputs
    stored: StoredProgram
    samples: str
    """A digest of the samples behind the form, from `sample_digests`."""

    def _ingredients(self, links: list[Link], data: Any = None, options: Any = None) -> dict[str, Any]:
        plan = self.resolved.plan
        collateral = [[name, each["digest"]] for link in links for name, each in self.resolved.collateral(link).items()]
        priors = [[other.label for other in plan.prior_links(link)] for link in links]
        settings = [[link.label, link_layout(plan, link), link_settings(plan, link)] for link in links]
        upstream = {
            name: step.trace if isinstance(step, StoredChain) else step.digest for name, step in self.inputs().items()
        }
        return {DATA: [self.samples, collateral, data], OPTION: [settings, priors, options], UPSTREAM: upstream}

    def _inputs(self, links: list[Link]) -> dict[str, Any]:
        plan = self.resolved.plan
        labels = (each.label for link in links for each in (link, *plan.prior_links(link)))
        references = {f"form {form}": self.stored.chains[form] for form in map(plan.reference_form, links)}
        return {f"link {label}": self.stored.links[label] for label in labels} | references

    def inputs(self) -> Mapping[str, Any]:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class ShrinkStep(_RouteStep[StoredShrinkage]):
    """A link with `shrink`, moved toward its priors or the identity, and followed by its reference form's table."""

    stored_as = StoredShrinkage

    def ingredients(self) -> dict[str, Any]:
        return self._ingredients([self.resolved.plan.link[self.subject]])

    def inputs(self) -> dict[str, StoredStep]:
        return self._inputs([self.resolved.plan.link[self.subject]])

    def run(self) -> StoredShrinkage:
        route = self.stored.program.route(self.resolved.plan.link[self.subject])
        return self.save(self.results(route=route), digest=value_digest(route))


@dataclass(frozen=True, eq=False)
class ChainStep(_RouteStep[StoredChain]):
    """A form's routes, averaged into its conversion to the base form."""

    stored_as = StoredChain

    def ingredients(self) -> dict[str, Any]:
        plan, form = self.resolved.plan, self.resolved.plan.forms[self.subject]
        options = [self.subject == plan.base_of(self.subject), form.min, form.max, form.step, form.average]
        return self._ingredients(plan.links_of[self.subject], self.resolved.given(self.subject), options)

    def inputs(self) -> dict[str, StoredStep]:
        links = self.resolved.plan.links_of[self.subject]
        shrunk = {f"shrunk {link.label}": self.stored.shrunk[link.label] for link in links if link.shrink}
        return self._inputs(links) | shrunk

    def run(self) -> StoredChain:
        estimate = self.stored.program.estimate(self.subject)
        return self.save(self.results(estimate=estimate), trace=digest_of([self.ingredients(), value_digest(estimate)]))


def sample_digests(resolved: ResolvedInputs) -> dict[str, str]:
    """For each form, a digest of the samples behind it as they are now, each over all the columns that its chain reads.

    Links that share a sample have errors that depend on its joint patterns over their columns, which can change while
    no link's own view does. A form's digest covers that of its first reference form, and the samples of the links
    that it adds to that form's. Sets of links are kept as bits, so that a long chain stays quick.
    """
    plan, behind, digests = resolved.plan, dict[str, int](), dict[str, str]()
    bits = {link.label: 1 << position for position, link in enumerate(plan.links)}
    for form in plan.order:
        behind[form], first = sum(bits[link.label] for link in own_links(plan, form)), plan.references[form][:1]
        for reference in plan.references[form]:
            behind[form] |= behind[reference]
        added, names, views = behind[form] & ~sum(behind[each] for each in first), set[str](), {}
        while added:
            names.update(plan.links[added.bit_length() - 1].administrations)
            added ^= 1 << (added.bit_length() - 1)
        for name in names & resolved.data.keys():
            data, links = (
                resolved.data[name],
                [each for each in plan.links_using[name] if behind[form] & bits[each.label]],
            )
            columns = {column for link in links for column in link.columns() if data.pending or column in data.columns}
            views[name] = [view(data, sorted(columns)), *(anchor_view(data, link) for link in links)]
        digests[form] = digest_of([[digests[each] for each in first], views])
    return digests
