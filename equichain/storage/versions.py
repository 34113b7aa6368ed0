"""Stored steps and conversions, read as the values that they hold. Each part is read when it is first used."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from equichain.equating.samples.patterns import Sample, position_of
from equichain.equating.scales import Array, ScoreScale
from equichain.readers.plan_file import parse_plan
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.storage.codec import get_result
from equichain.storage.parquet import get_table
from equichain.storage.records import FormRecord, Publication, Setup, StepRecord
from equichain.storage.references import Ref
from equichain.storage.store import Store

if TYPE_CHECKING:
    from equichain.equating.chain.conversions import Conversion
    from equichain.equating.chain.reporting import Decision, Reporting
    from equichain.equating.chain.routes import Drift
    from equichain.equating.estimates import Estimate
    from equichain.equating.uncertainty.influences import LinkFit
    from equichain.program.checks.findings import Finding
    from equichain.program.checks.form_checks import FormChecks
    from equichain.program.comparison import Comparison
    from equichain.program.plan_tables import Tables

COUNT = "examinees"
"""The last column of a table of patterns. The others are named by the plan, after a prefix."""
SCORE = "score: "


def output(store: Store, step: Ref, name: str) -> Any:
    """A step's result."""
    return get_result(store, store.get(step, StepRecord).outputs[name])


@dataclass(frozen=True)
class Data:
    """An administration as it was read and validated. `ref` is its ingest step."""

    store: Store
    ref: Ref

    @cached_property
    def step(self) -> StepRecord:
        return self.store.get(self.ref, StepRecord)

    @property
    def name(self) -> str:
        return self.step.subject

    @property
    def sources(self) -> dict[str, str]:
        """The SHA-256 of each file that was read."""
        return dict(self.step.facts["sources"])

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Its layout, size, exclusions and score distribution, as `readers.administration.ingest` gives them."""
        return dict(self.store.json(self.step.outputs["summary"])["summary"])

    @cached_property
    def validation(self) -> dict[str, Any]:
        return dict(self.store.json(self.step.outputs["summary"])["validation"])

    @cached_property
    def sample(self) -> Sample:
        table = get_table(self.store, self.step.outputs["patterns"])
        scales = {column: ScoreScale(*ends) for column, ends in self.summary["scales"].items()}
        patterns = {column: position_of(table[SCORE + column], scale) for column, scale in scales.items()}
        return Sample(self.name, scales, patterns, table[COUNT].astype(np.int64), tuple(self.summary["anchors"]))

    @property
    def rows(self) -> dict[str, Array]:
        return get_table(self.store, self.step.outputs["rows"])

    @cached_property
    def items(self) -> dict[str, Array]:
        """Item statistics, if the file had items."""
        return get_table(self.store, self.step.outputs["items"]) if "items" in self.step.outputs else {}


@dataclass(frozen=True)
class Inputs:
    """The plan, data and small tables from which a run computed. `ref` is its setup record."""

    store: Store
    ref: Ref

    @cached_property
    def setup(self) -> Setup:
        return self.store.get(self.ref, Setup)

    @cached_property
    def plan(self) -> Plan:
        return parse_plan(self.setup.plan, "the stored plan")

    @cached_property
    def data(self) -> dict[str, Data]:
        return {name: Data(self.store, ref) for name, ref in self.setup.data.items()}

    @cached_property
    def tables(self) -> "Tables | None":
        return output(self.store, self.setup.tables, "tables") if self.setup.tables else None

    def moments(self, administration: str) -> dict[str, Array]:
        """A row for each `moment`: its `value`, and its sampling covariance with each of them."""
        return get_table(self.store, self.store.get(self.setup.moments[administration], StepRecord).outputs["moments"])


@dataclass(frozen=True)
class Version:
    """A form's draft, or one of its publications. `ref` is its form record, and `cuts` its cuts step."""

    store: Store
    ref: Ref
    inputs: Inputs
    cuts: Ref | None
    state: str
    """`draft`, `held`, `outdated`, `published`, `superseded` or `removed`."""
    publication: Publication | None = None

    @cached_property
    def record(self) -> FormRecord:
        return self.store.get(self.ref, FormRecord)

    @property
    def form(self) -> str:
        return self.record.form

    @property
    def number(self) -> int | None:
        return self.publication.version if self.publication else None

    @cached_property
    def links(self) -> dict[str, Link]:
        """Its own links, as the plan wrote them. `record.priors` has the priors that each then had."""
        return {label: Link.model_validate(given) for label, given in self.record.links.items()}

    @cached_property
    def conversion(self) -> "Conversion":
        from equichain.equating.chain.conversions import Conversion

        return Conversion(self.form, self._columns, self._output("errors", "shares"))

    @property
    def table(self) -> dict[str, Array]:
        """The conversion's columns, with its state and version."""
        size = len(self._columns["raw"])
        labels = {"state": self.state, "version": self.number}
        return self._columns | {name: np.full(size, label, dtype=object) for name, label in labels.items()}

    @cached_property
    def estimate(self) -> "Estimate":
        return cast("Estimate", self._output("chain", "estimate"))

    @cached_property
    def fits(self) -> Mapping[str, "LinkFit"]:
        """Its own links, unshrunk."""
        return {label: output(self.store, self.record.fits[label], "fit") for label in self.record.links}

    @cached_property
    def reporting(self) -> "Reporting | None":
        return cast("Reporting | None", self._output("errors", "reporting"))

    @cached_property
    def drift(self) -> "Drift | None":
        return cast("Drift | None", self._output("errors", "drift"))

    @cached_property
    def comparison(self) -> "Comparison | None":
        return cast("Comparison | None", self._output("errors", "comparison"))

    @cached_property
    def checks(self) -> "FormChecks":
        return cast("FormChecks", self._output("checks", "checks"))

    @cached_property
    def findings(self) -> tuple["Finding", ...]:
        """The gravest first. These alone are quicker to read than all of `checks`."""
        return tuple(self._output("checks", "findings"))

    @cached_property
    def decisions(self) -> tuple["Decision", ...]:
        """What each cut decides for each of the form's administrations."""
        return tuple(output(self.store, self.cuts, "decisions")) if self.cuts else ()

    @cached_property
    def data(self) -> dict[str, Data]:
        """The administrations that its own links read."""
        return {name: Data(self.store, ref) for name, ref in self.record.data.items()}

    def step(self, stage: str) -> StepRecord:
        return self.store.get(self.record.steps[stage], StepRecord)

    @cached_property
    def lineage(self) -> dict[str, FormRecord]:
        """The records of the forms that it rests on, as they were then, and its own. The nearest come first."""
        records, pending = {self.form: self.record}, [self.record]
        for record in pending:
            for form, ref in record.references.items():
                if form not in records:
                    records[form] = self.store.get(ref, FormRecord)
                    pending.append(records[form])
        return records

    @cached_property
    def _columns(self) -> dict[str, Array]:
        return get_table(self.store, self.step("errors").outputs["table"])

    def _output(self, stage: str, name: str) -> Any:
        return None if name not in self.step(stage).outputs else output(self.store, self.record.steps[stage], name)
