"""Computing stored conversions again from score patterns and plans. No stored fit, estimate or table is read.

A conversion chains through earlier ones as they were signed, perhaps under another plan and from other data. So
each link and estimate is computed from the inputs of the version that it belongs to, and is then handed on.
"""

from collections.abc import Iterable
from dataclasses import replace

from equichain.equating.estimates import Estimate
from equichain.equating.uncertainty.influences import LinkFit
from equichain.pipeline.stored_program import StoredProgram
from equichain.program import fitting
from equichain.program.program import Program
from equichain.storage.references import Ref
from equichain.storage.stored_steps import StoredAdministration, StoredChain, StoredLink
from equichain.storage.versions import Version


class Recomputer:
    """Gives `reproduce` a program for each of some versions, and remembers the links and estimates that it computes.

    Consecutive versions from one run share a program, so that the errors of a long chain are summed once.
    """

    def __init__(self, versions: Iterable[Version]) -> None:
        self._owners: dict[Ref, Version] = {}
        """For each form record and link step, the first version that has it as its own."""
        for version in versions:
            for ref in (version.ref, *(version.record.fits[label] for label in version.record.links)):
                self._owners.setdefault(ref, version)
        self._fits: dict[Ref, LinkFit] = {}
        self._estimates: dict[Ref, Estimate] = {}
        """By form record."""
        self._current: tuple[Version, StoredProgram, dict[str, Ref]] | None = None
        """The version last asked for, its program, and the record of each form that the program has."""

    def program(self, version: Version) -> Program:
        """A program in which the version's form can be converted."""
        pending = [version]
        while pending:
            last = pending[-1]
            if missing := [ref for ref in last.record.references.values() if ref not in self._estimates]:
                pending += [self._owners.get(ref) or replace(last, ref=ref) for ref in missing]
            elif pending.pop().ref not in self._estimates:
                self._estimates[last.ref] = self._program(last).estimate(last.form)
        return self._program(version)

    def _program(self, version: Version) -> Program:
        inputs, records = version.inputs, version.lineage
        refs = {form: ref for record in reversed(records.values()) for form, ref in record.references.items()}
        refs[version.form] = version.ref
        links = {
            label: record.fits[label] for record in records.values() for label in record.links
        } | version.record.fits
        if self._current and self._can_reuse_program(inputs.ref, refs, links):
            _, stored, known = self._current
        else:
            data, known = inputs.data, {}
            stored = StoredProgram(
                inputs.plan, data, inputs.tables, self._readings, fit=self._fit, estimate=self._estimate
            )
        self._current = version, stored, known | refs
        stored.links.update({label: StoredLink(version.store, ref) for label, ref in links.items()})
        done = (form for form, ref in refs.items() if ref in self._estimates)
        stored.chains.update({form: StoredChain(version.store, records[form].steps["chain"]) for form in done})
        return stored.program

    def _can_reuse_program(self, setup: Ref, refs: dict[str, Ref], links: dict[str, Ref]) -> bool:
        """Whether the last program is of the same run, and has no other version of these forms and links."""
        assert self._current
        version, stored, known = self._current
        same_links = all(stored.links[label].ref == ref for label, ref in links.items() if label in stored.links)
        return (
            setup == version.inputs.ref
            and same_links
            and all(known.get(form, ref) == ref for form, ref in refs.items())
        )

    def _fit(self, step: StoredLink) -> LinkFit:
        """A prior that is no version's own link belongs to the version that learns from it."""
        assert self._current
        if step.ref not in self._fits:
            owner, label = self._owners.get(step.ref, self._current[0]), step.record.subject
            plan, data = owner.inputs.plan, owner.data if label in owner.record.links else owner.inputs.data
            samples = {name: data[name].sample for name in plan.link[label].administrations}
            stratified = step.store.json(step.ref)["format"] > 1
            self._fits[step.ref] = fitting.fit(plan, plan.link[label], samples, stratified=stratified)
        return self._fits[step.ref]

    def _estimate(self, step: StoredChain) -> Estimate:
        assert self._current
        return self._estimates[self._current[2][step.record.subject]]

    def _readings(self, name: str) -> list[StoredAdministration]:
        assert self._current
        version = self._current[0]
        return [
            StoredAdministration(version.store, each.data[name])
            for each in version.lineage.values()
            if name in each.data
        ]
