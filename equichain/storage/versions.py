"""A form's draft or publication, and the plan and data that it was computed from, as the store has them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from equichain.equating.scales import Array
from equichain.program.form_results import FormResults
from equichain.readers.plan_file import parse_plan
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.storage.records import FormRecord, Publication, Rekeys, Setup
from equichain.storage.references import Ref
from equichain.storage.store import Store
from equichain.storage.stored_steps import (
    StoredAdministration,
    StoredChain,
    StoredChecks,
    StoredCuts,
    StoredErrors,
    StoredLink,
    StoredMoments,
    StoredScoring,
    StoredTables,
)

if TYPE_CHECKING:
    from equichain.program.checks.findings import Finding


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
        """Under `rekey` it has the items, but not their answers, since it goes into audit packages."""
        return parse_plan(self.setup.plan, "the stored plan")

    @cached_property
    def plan_with_keys(self) -> Plan:
        if not self.setup.rekeys:
            return self.plan
        rekeys, forms = self.store.get(self.setup.rekeys, Rekeys).forms, self.setup.plan["forms"]
        forms = forms | {name: forms[name] | {"rekey": answers} for name, answers in rekeys.items()}
        return parse_plan(self.setup.plan | {"forms": forms}, "the stored plan")

    @cached_property
    def data(self) -> dict[str, StoredAdministration]:
        return {name: StoredAdministration(self.store, ref) for name, ref in self.setup.data.items()}

    @cached_property
    def tables(self) -> StoredTables | None:
        return StoredTables(self.store, self.setup.tables) if self.setup.tables else None

    def moments(self, administration: str) -> StoredMoments:
        return StoredMoments(self.store, self.setup.moments[administration])


@dataclass(frozen=True)
class Version(FormResults):
    """A form's draft, or one of its publications. `ref` is its form record, and `cuts` its cuts step."""

    store: Store
    ref: Ref
    inputs: Inputs
    cuts: Ref | None
    state: str
    """`draft`, `held`, `outdated`, `published`, `superseded` or `removed`."""
    publication: Publication | None = None

    def loaders(self) -> Mapping[str, Callable[[], Any]]:
        store, record = self.store, self.record
        return {
            "form": lambda: record.form,
            "links": lambda: {label: Link.model_validate(given) for label, given in record.links.items()},
            "samples": lambda: {name: data.sample for name, data in self.data.items()},
            "fits": lambda: {label: self.link_steps[label].fit for label in record.links},
            "estimate": lambda: self.chain.estimate,
            "conversion": lambda: self.errors.conversion,
            "reporting": lambda: self.errors.reporting,
            "drift": lambda: self.errors.drift,
            "comparison": lambda: self.errors.comparison,
            "checks": lambda: StoredChecks(store, record.steps["checks"]).checks,
            "decisions": lambda: StoredCuts(store, self.cuts).decisions if self.cuts else (),
        }

    @property
    def record(self) -> FormRecord:
        return self.store.get(self.ref, FormRecord)

    @property
    def number(self) -> int | None:
        return self.publication.version if self.publication else None

    @property
    def table(self) -> dict[str, Array]:
        """The conversion's columns, with its state and version."""
        columns, labels = self.conversion.columns, {"state": self.state, "version": self.number}
        return {**columns, **{name: np.full(len(columns["raw"]), label, object) for name, label in labels.items()}}

    @cached_property
    def findings(self) -> tuple["Finding", ...]:
        """The gravest first."""
        return StoredChecks(self.store, self.record.steps["checks"]).findings

    @cached_property
    def data(self) -> dict[str, StoredAdministration]:
        """The administrations that its own links read."""
        return {name: StoredAdministration(self.store, ref) for name, ref in self.record.data.items()}

    @cached_property
    def link_steps(self) -> dict[str, StoredLink]:
        """Its own links, and the program's links from which they learn."""
        return {label: StoredLink(self.store, ref) for label, ref in self.record.fits.items()}

    @property
    def prior_data(self) -> dict[str, StoredAdministration]:
        """The administrations that the links from which it learns read."""
        priors = (step for label, step in self.link_steps.items() if label not in self.record.links)
        return {name: data for step in priors for name, data in step.inputs(StoredAdministration).items()}

    @cached_property
    def chain(self) -> StoredChain:
        return StoredChain(self.store, self.record.steps["chain"])

    @cached_property
    def errors(self) -> StoredErrors:
        return StoredErrors(self.store, self.record.steps["errors"])

    @property
    def tables(self) -> StoredTables | None:
        """The plan's small tables, if it read any."""
        return StoredTables(self.store, ref) if (ref := self.record.steps.get("tables")) else None

    @property
    def scoring(self) -> StoredScoring | None:
        """Its key. A form that lists no items has none, and nor has a version from store format 1."""
        return StoredScoring(self.store, ref) if (ref := self.record.steps.get("scoring")) else None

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
