"""Computing stored conversions again from score patterns and plans. No stored fit, estimate or table is read.

A conversion chains through earlier ones as they were signed, perhaps under another plan and from other data. So
each link and estimate is computed from the inputs of the version that it belongs to, and is then handed on.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from equichain.equating.estimates import Estimate
from equichain.equating.samples.patterns import Sample
from equichain.equating.uncertainty.carrying import carried_over
from equichain.equating.uncertainty.influences import LinkFit
from equichain.errors import StoreError
from equichain.pipeline.stored_program import Lazy
from equichain.program import fitting
from equichain.program.program import Program
from equichain.schemas.forms import MAX_SCORE_POINTS
from equichain.storage.codec import value_digest
from equichain.storage.records import FormRecord
from equichain.storage.references import Ref
from equichain.storage.versions import Data, Inputs, Version


class Recomputer:
    """Knows some versions, of which the first with a given record or link is the one that it belongs to."""

    def __init__(self, versions: Iterable[Version]) -> None:
        self._owners: dict[Ref, Version] = {}
        for version in versions:
            for ref in (version.ref, *(version.record.fits[label] for label in version.record.links)):
                self._owners.setdefault(ref, version)
        self._samples: dict[Ref, Sample] = {}
        self._seen: dict[tuple[object, ...], str | None] = {}
        self._fits: dict[Ref, LinkFit] = {}
        self._estimates: dict[Ref, Estimate] = {}
        self._bench: _Bench | None = None

    def program(self, version: Version) -> Program:
        """A program in which the version's form can be converted."""
        pending = [version]
        while pending:
            last = pending[-1]
            if missing := [ref for ref in last.record.references.values() if ref not in self._estimates]:
                pending += [self._owners.get(ref) or replace(last, ref=ref) for ref in missing]
            elif pending.pop().ref not in self._estimates:
                self._estimates[last.ref] = self._bench_for(last).program.estimate(last.form)
        return self._bench_for(version).program

    def sample(self, data: Data) -> Sample:
        if data.ref not in self._samples:
            if any((top - bottom) / step > MAX_SCORE_POINTS for bottom, top, step in data.summary["scales"].values()):
                raise StoreError(f"Administration {data.name} has more than {MAX_SCORE_POINTS:,} score points.")
            self._samples[data.ref] = data.sample
        return self._samples[data.ref]

    def seen(self, data: Data, columns: Sequence[str]) -> str | None:
        """A digest of the patterns over some columns, or None if the data lack one."""
        if (key := (data.ref, *columns)) not in self._seen:
            sample = self.sample(data)
            seen = sample.select(columns) if set(columns) <= sample.scales.keys() else None
            self._seen[key] = value_digest([seen.scales, seen.patterns, seen.counts]) if seen else None
        return self._seen[key]

    def fit(self, label: str, step: Ref, user: Version) -> tuple[LinkFit, dict[str, Data], Sequence[str]]:
        """A link, its data and its columns. A prior that is no version's own link belongs to its user."""
        owner = self._owners.get(step, user)
        plan = owner.inputs.plan
        known = owner.data if label in owner.record.links else owner.inputs.data
        data = {name: known[name] for name in plan.link[label].administrations}
        if step not in self._fits:
            samples = {name: self.sample(each) for name, each in data.items()}
            self._fits[step] = fitting.fit(plan, plan.link[label], samples)
        return self._fits[step], data, plan.link[label].columns()

    def _bench_for(self, version: Version) -> "_Bench":
        """Versions from one run share a program, so that the errors of a long chain are summed once."""
        refs, records = _chain(version)
        fits = {label: record.fits[label] for record in records.values() for label in record.links}
        fits |= version.record.fits
        if not (self._bench and self._bench.serves(version.inputs, refs, fits)):
            self._bench = _Bench(self, version.inputs)
        self._bench.add(version, {form: self._estimates.get(ref) for form, ref in refs.items()}, refs, fits)
        return self._bench


class _Bench:
    """A program on one run's plan and data, with the links and estimates that some versions name."""

    def __init__(self, recomputer: Recomputer, inputs: Inputs) -> None:
        self.recomputer, self.inputs = recomputer, inputs
        self._refs: dict[str, Ref] = {}
        self._steps: dict[str, Ref] = {}
        self._samples, self._fits, self._estimates = Lazy[Sample](), Lazy[LinkFit](), dict[str, Estimate]()
        self._samples.loaders |= {name: partial(recomputer.sample, data) for name, data in inputs.data.items()}
        self.program = Program(inputs.plan, self._samples, inputs.tables, self._fits, self._estimates)

    def serves(self, inputs: Inputs, refs: dict[str, Ref], fits: dict[str, Ref]) -> bool:
        return inputs.ref == self.inputs.ref and all(
            known.get(name, ref) == ref
            for known, wanted in ((self._refs, refs), (self._steps, fits))
            for name, ref in wanted.items()
        )

    def add(
        self, version: Version, estimates: dict[str, Estimate | None], refs: dict[str, Ref], fits: dict[str, Ref]
    ) -> None:
        self._estimates |= {form: estimate for form, estimate in estimates.items() if estimate}
        for label in fits.keys() - self._steps.keys():
            self._fits.loaders[label] = partial(self._fit, label, fits[label], version)
        self._refs |= refs
        self._steps |= fits

    def _fit(self, label: str, step: Ref, user: Version) -> LinkFit:
        """As in a run, a link that was fitted to other data than are now in use has its errors carried over."""
        fit, fitted_to, columns = self.recomputer.fit(label, step, user)
        for name, data in fitted_to.items():
            if not (name in self.inputs.data and self._agree(self.inputs.data[name], data, columns)):
                fullest = self._fullest(name, data, columns, user)
                was = replace(self.recomputer.sample(fullest), name=f"{name} (as stored, {fullest.ref.digest[:8]})")
                self._samples.loaders[was.name] = partial(replace, was)
                fit = carried_over(fit, name, was, self._samples.get(name))
        return fit

    def _fullest(self, name: str, data: Data, columns: Sequence[str], user: Version) -> Data:
        """Links that read the same examinees must share one reading, or their errors would count as independent."""
        others = [Data(data.store, record.data[name]) for record in user.lineage.values() if name in record.data]
        agreeing = (each for each in (*others, data) if self._agree(each, data, columns))
        return max(agreeing, key=lambda each: len(each.summary["scales"]))

    def _agree(self, one: Data, other: Data, columns: Sequence[str]) -> bool:
        seen = self.recomputer.seen
        return one.ref == other.ref or seen(one, columns) == seen(other, columns)


def _chain(version: Version) -> tuple[dict[str, Ref], dict[str, FormRecord]]:
    records, refs = version.lineage, {version.form: version.ref}
    for record in records.values():
        for form, ref in record.references.items():
            refs.setdefault(form, ref)
    return refs, records
