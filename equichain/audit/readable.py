"""A package's files for people. They are rendered from the records alone, so that a reader can render them again.

Their names and columns are part of the package's format. Nothing here passes through the plan's model.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import tomli_w

from equichain.storage import log
from equichain.storage.csv_text import csv_text
from equichain.storage.history import History
from equichain.storage.references import Ref, sha256
from equichain.storage.stored_steps import StoredAdministration, StoredCuts, StoredStep, StoredTables
from equichain.storage.versions import Version

if TYPE_CHECKING:
    from equichain.equating.irt.items import Items

Row = dict[str, Any]


def every_version(history: History) -> list[Version]:
    """Each publication, and then each of the last run's drafts."""
    published = [version for form in history.register.versions for version in history.versions(form)]
    return published + [draft for form in history.snapshot.forms if (draft := history.draft(form))]


def label(version: Version) -> str:
    return f"form {version.form} version {version.number}" if version.number else f"the draft of form {version.form}"


def cut_steps(history: History, version: Version) -> dict[str, Ref]:
    """The stored raw cuts and pass rates of a version: at "signing", and at the "last run" if those differ."""
    steps = {"signing" if version.number else "last run": version.cuts}
    if version.number and history.snapshot.forms.get(version.form) == version.ref and version.state == "published":
        steps["last run"] = None if (now := history.snapshot.cuts.get(version.form)) == version.cuts else now
    return {when: step for when, step in steps.items() if step}


def readings(history: History, version: Version) -> list[StoredAdministration]:
    """The administrations that a conversion's own links, its priors and its cuts read."""
    priors = (ref for name, ref in version.record.fits.items() if name not in version.record.links)
    steps = (*priors, *cut_steps(history, version).values())
    found = (
        *version.data.values(),
        *(data for step in steps for data in StoredStep(version.store, step).inputs(StoredAdministration).values()),
    )
    return list({data.ref: data for data in found}.values())


class Readable:
    """Iterates over the files' names and contents. `affects` then says which conversions each is about."""

    def __init__(self, history: History) -> None:
        self.history, self.versions = history, every_version(history)
        self.affects: dict[str, list[str]] = {}
        self._data = {data.ref: data for version in self.versions for data in readings(history, version)}
        self._plans: dict[Ref, str] = {}
        self._files: dict[Ref, str] = {}

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        yield from self._plan_files()
        yield from self._conversion_files()
        for data in self._data.values():
            yield _patterns_file(data), _csv(data.table("patterns"))
        yield from self._table_files()
        tables = {
            "conversions.csv": map(self._conversion_row, self.versions),
            "cuts.csv": self._each(self._decision_rows),
            "findings.csv": self._each(_finding_rows),
            "lineage.csv": self._each(self._lineage_rows),
            "administrations.csv": map(_administration_row, self._data.values()),
            "validation.csv": (row for data in self._data.values() for row in _validation_rows(data)),
            "log.csv": self._log_rows(),
        }
        for name, rows in tables.items():
            if listed := list(rows):
                yield name, _rows_csv(listed)

    def _plan_files(self) -> Iterator[tuple[str, bytes]]:
        latest = self.history.inputs
        yield "equating.toml", _toml(latest.setup.plan)
        for inputs in (version.inputs for version in self.versions):
            if inputs.setup.plan == latest.setup.plan:
                self._plans[inputs.ref] = "equating.toml"
            elif inputs.ref not in self._plans:
                self._plans[inputs.ref] = f"plans/{inputs.ref.digest[:12]}.toml"
                yield self._plans[inputs.ref], _toml(inputs.setup.plan)

    def _conversion_files(self) -> Iterator[tuple[str, bytes]]:
        for version in self.versions:
            self._files[version.ref] = name = _conversion_file(version)
            self.affects[name] = [label(version)]
            for data in readings(self.history, version):
                self.affects.setdefault(_patterns_file(data), []).append(label(version))
            yield name, _csv(version.table)

    def _table_files(self) -> Iterator[tuple[str, bytes]]:
        for step in dict.fromkeys(filter(None, (version.record.steps.get("tables") for version in self.versions))):
            tables, folder = StoredTables(self.history.store, step).tables, _tables_folder(step)
            if tables.scale_points:
                raw, scaled = zip(*tables.scale_points, strict=True)
                yield f"{folder}/scale.csv", _csv({"raw": raw, "scaled": scaled})
            if tables.bank:
                yield f"{folder}/bank.csv", _rows_csv(list(_bank_rows(tables.bank.items, tables.form_items)))
            rows = [
                (prior.name, prior.date, prior.new.max, prior.reference.max, *row)
                for prior in tables.collateral
                for row in zip(prior.raw, prior.equated, prior.se, strict=True)
            ]
            if rows:
                names = ("equating", "date", "new_max", "reference_max", "raw", "equated", "se")
                yield f"{folder}/collateral.csv", _csv(dict(zip(names, zip(*rows, strict=True), strict=True)))

    def _each(self, rows: Callable[[Version], Iterable[Row]]) -> Iterator[Row]:
        return ({"conversion": _conversion_file(each)} | row for each in self.versions for row in rows(each))

    def _conversion_row(self, version: Version) -> Row:
        signed, step = version.publication, version.errors.record
        return {
            "form": version.form,
            "version": version.number,
            "state": version.state,
            "conversion": _conversion_file(version),
            "plan": self._plans[version.inputs.ref],
            "by": signed and signed.by,
            "at": signed and signed.at,
            "reason": signed and signed.reason,
            "overridden": signed and " ".join(signed.overridden),
            "software": _pairs(step.software),
            "source_sha256": step.ingredients["source code"],
            "record": version.ref.digest,
        }

    def _decision_rows(self, version: Version) -> Iterator[Row]:
        names = ("administration", "cut", "score", "raw_cut", "n", "pass_rate")
        for when, step in cut_steps(self.history, version).items():
            for decision in StoredCuts(version.store, step).decisions:
                sample = () if decision.sample_n is None else ("sample_n", "sample_pass_rate")
                yield {"as_of": when} | {name: getattr(decision, name) for name in names + sample}

    def _lineage_rows(self, version: Version) -> Iterator[Row]:
        record = version.record
        inputs: list[tuple[str | None, ...]] = [
            ("link", name, None, _json(link)) for name, link in record.links.items()
        ]
        inputs += [("form", form, self._files.get(ref), None) for form, ref in record.references.items()]
        inputs += [("administration", name, _patterns_file(data), None) for name, data in version.data.items()]
        inputs += [("prior", name, None, f"of link {link}") for link, names in record.priors.items() for name in names]
        if version.tables:
            sources = _pairs(version.tables.sources)
            inputs.append(("tables", None, _tables_folder(record.steps["tables"]), sources))
        return (dict(zip(("rests_on", "name", "file", "details"), each, strict=True)) for each in inputs)

    def _log_rows(self) -> Iterator[Row]:
        for ref, entry in reversed(list(log.entries(self.history.store, self.history.entry))):
            row = {name: getattr(entry, name) for name in ("number", "at", "action", "by", "reason")}
            yield row | {"details": _json(entry.details), "sha256": ref.digest}


def _finding_rows(version: Version) -> Iterator[Row]:
    names = ("level", "check", "subject", "message")
    return ({name: getattr(finding, name) for name in names} for finding in version.findings)


def _bank_rows(items: "Items", form_items: Mapping[str, Iterable[str]]) -> Iterator[Row]:
    """Each pre-equated form's items, and each base form's. A `slope` is the bank's a, times its D."""
    for form, names in form_items.items():
        own = items.only(list(names))
        difficulties = iter(own.difficulties)
        for name, slope, c, steps, weight in zip(
            own.names, own.slopes, own.guessing, own.maxima, own.weights, strict=True
        ):
            row = {"form": form, "item": name, "slope": slope, "c": c}
            row |= {} if items.scoring_weights is None else {"weight": weight}
            yield row | {f"b{step + 1}": next(difficulties) for step in range(steps)}


def _administration_row(data: StoredAdministration) -> Row:
    return {
        "administration": data.name,
        "patterns": _patterns_file(data),
        "rows_read": data.summary["rows_read"],
        "examinees": data.summary["examinees"],
        "excluded": _pairs(data.summary["excluded"]),
        "source_sha256": _pairs(data.sources),
        "software": _pairs(data.record.software),
    }


def _validation_rows(data: StoredAdministration) -> Iterator[Row]:
    names = ("suite", "rule", "type", "severity", "success", "unexpected_count")
    for result in data.validation["expectations"]:
        yield {"administration": data.name, "patterns": _patterns_file(data)} | {name: result[name] for name in names}


def _conversion_file(version: Version) -> str:
    return f"conversions/{_safe(version.form)}-{f'v{version.number}' if version.number else 'draft'}.csv"


def _patterns_file(data: StoredAdministration) -> str:
    return f"patterns/{_safe(data.name)}-{data.ref.digest[:8]}.csv"


def _tables_folder(step: Ref) -> str:
    return f"tables/{step.digest[:12]}"


def _safe(name: str) -> str:
    """A file name on any system, in which names that differ only by case or by other characters stay apart."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:60]
    return plain if plain == name.upper() == name else f"{plain}~{sha256(name.encode())[:8]}"


def _csv(columns: Mapping[str, Iterable[Any]]) -> bytes:
    return csv_text(columns).encode()


def _rows_csv(rows: list[Row]) -> bytes:
    columns = dict.fromkeys(column for row in rows for column in row)
    return _csv({column: [row.get(column) for row in rows] for column in columns})


def _pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda ref: ref.name)


def _toml(plan: dict[str, Any]) -> bytes:
    def given(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: given(each) for key, each in value.items() if each is not None}
        return [given(each) for each in value] if isinstance(value, list) else value

    return tomli_w.dumps(given(plan)).encode()
