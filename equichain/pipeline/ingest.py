"""The `ingest` stage: reading an administration's files, and validating them with Great Expectations."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from equichain.pipeline.digests import file_digests, refuse_if_changed
from equichain.pipeline.project import Project
from equichain.pipeline.steps import DATA, OPTION, Step
from equichain.pipeline.views import anchor_digests, columns_key, link_reading, pattern_digest
from equichain.readers.source_files import source_files, source_spec
from equichain.schemas.calibrations import calibration_specs
from equichain.schemas.examinee_data import scored_frequencies
from equichain.schemas.plan import Plan
from equichain.schemas.source_spec import SourceSpec
from equichain.storage.codec import value_digest
from equichain.storage.parquet import put_table
from equichain.storage.references import dumps, sha256
from equichain.storage.store import FORMAT
from equichain.storage.stored_steps import SCORE, StoredAdministration

if TYPE_CHECKING:
    from equichain.schemas.rules import Ingested


@dataclass(frozen=True, eq=False)
class IngestStep(Step[StoredAdministration]):
    """Nothing of a file is stored until it has passed validation, so `read` and `validate` share a step."""

    stored_as = StoredAdministration
    project: Project

    @cached_property
    def spec(self) -> SourceSpec:
        return source_spec(self.project.plan, self.subject)

    @cached_property
    def sources(self) -> dict[str, str | None]:
        return file_digests(self.project.folder, self.spec.files)

    @cached_property
    def readings(self) -> list[str]:
        """For each link that uses the administration, a digest of what its columns mean."""
        return sorted({link_reading(self.project.plan, link) for link in self.project.plan.links_using[self.subject]})

    def ingredients(self) -> dict[str, Any]:
        salt = self.store.salt if any(form.rekey for form in self.spec.forms) else ""
        return {DATA: self.sources, OPTION: [self.spec.model_dump_json(), self.readings, salt]}

    def read(self) -> "Ingested":
        from equichain.readers.administration import ingest

        contents = source_files(self.spec, self.project.folder, {})
        refuse_if_changed(self.sources, {name: sha256(content) for name, content in contents.items()})
        return ingest(self.spec, contents)

    def validate(self, ingested: "Ingested") -> StoredAdministration:
        """Refuse the administration, or store it."""
        from equichain.readers.equating_samples import equating_sample
        from equichain.schemas.suites import raise_for, validate

        plan, store = self.project.plan, self.store
        raise_for(self.spec, ingested, validation := validate(self.spec, ingested))
        examinees = ingested.examinees
        sample = equating_sample(self.spec, ingested)
        summary = {"kind": "summary", "format": FORMAT, "summary": ingested.summary, "validation": validation}
        tables = {
            "examinees": examinees.arrays | {SCORE + name: values for name, values in examinees.columns.items()},
            "item scores": dict(examinees.item_scores),
            "patterns": sample.to_table(),
            "items": ingested.items,
        } | {column: dict(zip(each.names, each.scores.T, strict=True)) for column, each in sample.responses.items()}
        links = sorted(plan.links_using[self.subject], key=plan.date)
        own = [link.columns() for link in links]
        calibrated = [spec.columns for link in links for spec in calibration_specs(plan, link)]
        usual = {
            columns_key(each): each for each in [("total",), *own, *accumulate(own), *calibrated, (*sample.scales,)]
        }
        views = {key: pattern_digest(sample, each) for key, each in usual.items() if sample.scales.keys() >= set(each)}
        # The order of the rows moves the last digits of a sum.
        statistics = {name: values.round(9) for name, values in ingested.items.items()}
        return self.save(
            {"summary": store.write(dumps(summary), "json")}
            | {name: put_table(store, table) for name, table in tables.items() if table}
            | self.results(**{"anchor items": sample.anchor_items or None}),
            sources=self.sources,
            readings=self.readings,
            form=form_taken(plan, self.subject),
            columns=list(sample.scales),
            anchors=list(sample.anchors),
            views=views,
            anchor_digests=anchor_digests(sample),
            totals=value_digest([ingested.summary["frequencies"], scored_frequencies(ingested.summary).tolist()]),
            digest=value_digest([views[columns_key(sample.scales)], ingested.summary, statistics]),
        )


def form_taken(plan: Plan, administration: str) -> list[Any]:
    """The name of the administration's form, and its lowest score, highest score and step."""
    form = plan.forms[name := plan.administrations[administration].form]
    return [name, form.min, form.max, form.step]
