"""An administration's steps: ingesting and validating its file, and its moments."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from equichain.equating.samples.moments import sample_moments
from equichain.equating.samples.patterns import BLANK, Sample
from equichain.errors import DataError
from equichain.pipeline.digests import UNKNOWN, fingerprint
from equichain.pipeline.project import Project
from equichain.pipeline.steps import DATA, OPTION, Done, Step, Work, fact
from equichain.readers.source_files import file_bytes, source_files, source_spec
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.schemas.source_spec import SourceSpec
from equichain.storage.codec import value_digest
from equichain.storage.parquet import put_table
from equichain.storage.references import dumps, sha256
from equichain.storage.store import FORMAT, Store
from equichain.storage.versions import COUNT, SCORE, Data

if TYPE_CHECKING:
    from equichain.schemas.rules import Ingested


def ingest_step(project: Project, name: str) -> Step:
    """Nothing of a file is stored until it has passed validation, so the two share a step."""
    plan, spec = project.plan, source_spec(project.plan, name)
    sources, links = file_digests(project.folder, spec.files), sorted(plan.links_using[name], key=plan.date)
    readings = sorted({reading(plan, link) for link in links})
    facts = {"sources": sources, "readings": readings, "form": form_taken(plan, name)}
    return Step(
        "ingest",
        name,
        {DATA: sources, OPTION: [spec.model_dump_json(), readings]},
        partial(_validate, project.store, spec, links, facts),
        read=partial(_read, project.folder, spec, sources),
    )


def moments_step(store: Store, name: str, data: Done | None) -> Step:
    def work() -> Work:
        assert data
        sample = Data(store, data.ref).sample
        moments = sample_moments(sample, tuple(anchor for anchor in sample.anchors if anchor in sample.scales))
        table = {"moment": np.array(moments.names, dtype=object), "value": moments.values}
        return {"moments": put_table(store, table | dict(zip(moments.names, moments.covariance, strict=True)))}, {}

    return Step("moments", name, {DATA: view(store, data, None)}, work, {name: data})


def file_digests(folder: Path, names: Iterable[str]) -> dict[str, str | None]:
    """Each file's SHA-256. One that cannot be read has none, and the step that needs it says why."""
    digests: dict[str, str | None] = {}
    for name in names:
        try:
            digests[name] = sha256(file_bytes(folder, name))
        except DataError:
            digests[name] = None
    return digests


def refuse_if_changed(before: Mapping[str, str | None], after: Mapping[str, str | None]) -> None:
    for name, digest in before.items():
        if after[name] != digest:
            raise DataError(f"{name}: changed while it was being read. Run again when it is complete.")


def reading(plan: Plan, link: Link) -> str:
    """A digest of what the link's columns mean."""
    anchor = link.anchor and plan.anchors[link.anchor].model_dump(
        mode="json", exclude_defaults=True, exclude={"internal"}
    )
    own = link.model_dump(mode="json", exclude_defaults=True, include={"exclude", "unscored"})
    return str(fingerprint([link.columns(), anchor, own]))


def form_taken(plan: Plan, name: str) -> list[Any]:
    form = plan.forms[label := plan.administrations[name].form]
    return [label, form.min, form.max, form.step]


def serves(plan: Plan, data: Done | None, link: Link) -> bool:
    """Whether data were read with the columns that a link needs."""
    return data is None or reading(plan, link) in data.record.facts["readings"]


def columns_key(columns: Iterable[str]) -> str:
    return json.dumps(sorted(set(columns)), ensure_ascii=False)


def view(store: Store, data: Done | None, columns: Sequence[str] | None) -> Any:
    """A digest of the pattern counts over some columns, or all. None if the data lack one of them.

    Ingesting works out the usual ones, so that the patterns need not be read again.
    """
    if data is None:
        return UNKNOWN
    held = fact(data, "columns")
    if not set(wanted := held if columns is None else columns) <= set(held):
        return None
    return fact(data, "views").get(columns_key(wanted)) or _digest(Data(store, data.ref).sample, wanted)


def _digest(sample: Sample, columns: Sequence[str]) -> str:
    """Published conversions hold these, so its recipe is part of the store's format."""
    seen = _without_blanks(sample).select(columns)
    scales = {name: [float(scale.min), float(scale.max), float(scale.step)] for name, scale in seen.scales.items()}
    numbers = np.array([*seen.patterns.values(), seen.counts], dtype="<i8")
    return sha256(dumps(scales) + numbers.tobytes())


def _without_blanks(sample: Sample) -> Sample:
    """For a digest, a blank anchor counts as the highest score that the examinee's total allows. No link reads it."""
    patterns = dict(sample.patterns)
    for column, scale in sample.scales.items():
        if (blank := patterns[column] == BLANK).any():
            totals = [name for name in patterns if name.startswith("total for ") and column.endswith(name[5:])]
            total = totals[0] if totals else "total"
            highest = np.minimum(sample.scores(total) - sample.scales[total].min + scale.min, scale.max)
            patterns[column] = np.where(blank, scale.index(highest), patterns[column])
    return replace(sample, patterns=patterns)


def _read(folder: Path, spec: SourceSpec, digests: Mapping[str, str | None]) -> "Ingested":
    from equichain.readers.administration import ingest

    sources = source_files(spec, folder, {})
    refuse_if_changed(digests, {name: sha256(content) for name, content in sources.items()})
    return ingest(spec, sources)


def _validate(store: Store, spec: SourceSpec, links: list[Link], facts: dict[str, Any], ingested: "Ingested") -> Work:
    from equichain.readers.administration import to_sample
    from equichain.schemas.suites import raise_for, validate

    validation = validate(spec, ingested)
    raise_for(spec, ingested, validation)
    sample = to_sample(spec, ingested)
    summary = {"kind": "summary", "format": FORMAT, "summary": ingested.summary, "validation": validation}
    rows = {name: values for name, values in ingested.rows.items() if name in ("row", "count", *sample.scales)}
    patterns = {SCORE + column: sample.scores(column) for column in sample.scales} | {COUNT: sample.counts}
    outputs = {
        "summary": store.write(dumps(summary), "json"),
        "rows": put_table(store, rows),
        "patterns": put_table(store, patterns),
    }
    if ingested.items:
        outputs["items"] = put_table(store, ingested.items)
    own = [link.columns() for link in links]
    usual = {columns_key(columns): columns for columns in [("total",), *own, *accumulate(own), tuple(sample.scales)]}
    views = {key: _digest(sample, columns) for key, columns in usual.items()}
    return outputs, facts | {
        "columns": list(sample.scales),
        "anchors": list(sample.anchors),
        "views": views,
        "digest": value_digest([views[columns_key(sample.scales)], ingested.summary, ingested.items]),
    }
