"""The log as OpenLineage events: one run of a job for each draft, and one for each publication.

Events hold names, digests, group sizes and the outcome of each validation rule, and nothing about any examinee.
"""

import uuid
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import (
    data_quality_assertions_dataset,
    dataset_version_dataset,
    documentation_job,
    input_statistics_input_dataset,
    ownership_job,
    processing_engine_run,
)

from equichain.pipeline.digests import installed
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.records import Entry, Publication, Register, Snapshot
from equichain.storage.references import Ref
from equichain.storage.stored_steps import StoredAdministration
from equichain.storage.versions import Version

NAMESPACE = "equichain"
PRODUCER = f"urn:equichain:{installed('equichain')}"


def events(history: History, since: int = 0) -> list[RunEvent]:
    """The events of the entries after number `since`. The same entry always gives the same run ids."""
    entries, before = [], None
    for _, entry in log.entries(history.store, history.entry):
        if entry.number <= since:
            before = entry
            break
        entries.append(entry)
    return [
        event
        for earlier, entry in pairwise([before, *reversed(entries)])
        if entry
        for version in (*_drafted(history, earlier, entry), *_published(history, earlier, entry))
        for event in _events(version, entry)
    ]


def _drafted(history: History, before: Entry | None, entry: Entry) -> Iterator[Version]:
    store, was = history.store, before and before.snapshot
    if entry.snapshot and entry.snapshot != was:
        snapshot, earlier = store.get(entry.snapshot, Snapshot), store.get(was, Snapshot).forms if was else {}
        signed = {form: store.get(refs[-1], Publication).record for form, refs in _versions(history, entry).items()}
        for form, ref in snapshot.forms.items():
            if ref not in (earlier.get(form), signed.get(form)):
                yield Version(store, ref, history.inputs_of(snapshot.setup), None, "draft")


def _published(history: History, before: Entry | None, entry: Entry) -> Iterator[Version]:
    earlier = _versions(history, before)
    for form, refs in _versions(history, entry).items():
        for number in range(len(earlier.get(form, ())), len(refs)):
            yield history.published(form, number + 1)


def _versions(history: History, entry: Entry | None) -> dict[str, list[Ref]]:
    return history.store.get(entry.register, Register).versions if entry and entry.register else {}


def _events(version: Version, entry: Entry) -> Iterator[RunEvent]:
    program, form = version.inputs.setup.plan.get("name", "Testing program"), version.form
    draft = _dataset(program, f"conversions/{form}", version.ref.digest)
    facets: dict[str, Any] = {}
    if signed := version.publication:
        action, about = "publish", f"Signs the conversion of form {form}."
        inputs, output = [InputDataset(**draft)], _dataset(program, f"published/{form}", str(signed.version))
        facets["ownership"] = ownership_job.OwnershipJobFacet([ownership_job.Owner(signed.by)], producer=PRODUCER)
    else:
        links = ", ".join(f"{name} ({_method(link)})" for name, link in version.record.links.items())
        how = f" by {links}" if links else ", pre-equated from the bank" * ("bank" in version.record.basis)
        action, about = "equate", f"Puts form {form} on the base form's scale{how}."
        inputs, output = list(_inputs(program, version)), draft
    facets["documentation"] = documentation_job.DocumentationJobFacet(about, producer=PRODUCER)
    computed_by = version.errors.record.software["equichain"]
    engine = processing_engine_run.ProcessingEngineRunFacet(computed_by, "Equichain", producer=PRODUCER)
    name = f"{action}/{entry.number}/{entry.at}/{version.ref.digest}"
    run = Run(str(uuid.uuid5(uuid.NAMESPACE_URL, name)), {"processing_engine": engine})
    job = Job(NAMESPACE, f"{program}.{action}.{form}", facets)
    for state in (RunState.START, RunState.COMPLETE):
        outputs = [OutputDataset(**output)]
        yield RunEvent(
            eventType=state, eventTime=entry.at, producer=PRODUCER, run=run, job=job, inputs=inputs, outputs=outputs
        )


def _method(link: dict[str, Any]) -> str:
    return ", ".join(link[key] for key in ("method", "model", "linking") if key in link)


def _inputs(program: str, version: Version) -> Iterator[InputDataset]:
    record = version.record
    yield from (_administration(program, data) for data in (version.prior_data | version.data).values())
    for form, ref in record.references.items():
        yield InputDataset(**_dataset(program, f"conversions/{form}", ref.digest))
    for name, digest in version.tables.sources.items() if version.tables else ():
        yield InputDataset(**_dataset(program, f"tables/{name}", str(digest)))


def _administration(program: str, data: StoredAdministration) -> InputDataset:
    results = [
        data_quality_assertions_dataset.Assertion(
            each["type"],
            each["success"],
            name=each["rule"],
            severity="warn" if each["severity"] == "warning" else "error",
        )
        for each in data.validation["expectations"]
    ]
    quality = data_quality_assertions_dataset.DataQualityAssertionsDatasetFacet(results, producer=PRODUCER)
    size = input_statistics_input_dataset.InputStatisticsInputDatasetFacet(data.summary["examinees"], producer=PRODUCER)
    facets = {"dataQualityAssertions": quality, "inputStatistics": size}
    digests = " ".join(data.sources.values())
    return InputDataset(**_dataset(program, f"administrations/{data.name}", digests), inputFacets=facets)


def _dataset(program: str, name: str, version: str) -> dict[str, Any]:
    facet = dataset_version_dataset.DatasetVersionDatasetFacet(version, producer=PRODUCER)
    return {"namespace": NAMESPACE, "name": f"{program}/{name}", "facets": {"version": facet}}
