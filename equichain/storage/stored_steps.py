"""What each stage of a run leaves in the store, with a type for each. Each part is read when it is first used.

A step's *outputs* are objects of their own. Its *facts* are a few small values in its record, mostly digests, from
which later steps' keys are made without reading any output.
"""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast

import numpy as np

from equichain.equating.samples.moments import SampleMoments
from equichain.equating.samples.patterns import Sample
from equichain.equating.samples.responses import Responses
from equichain.equating.scales import Array, ScoreScale
from equichain.errors import StoreError
from equichain.program.form_results import OnDemand
from equichain.schemas.examinee_data import AdministrationSummary, ExamineeData
from equichain.schemas.forms import MAX_SCORE_POINTS
from equichain.schemas.reading import fold
from equichain.storage.codec import get_result
from equichain.storage.parquet import get_table
from equichain.storage.records import StepRecord
from equichain.storage.references import Ref
from equichain.storage.store import Store

if TYPE_CHECKING:
    from equichain.equating.chain.conversions import Conversion
    from equichain.equating.chain.reporting import Decision, Reporting
    from equichain.equating.chain.routes import Drift
    from equichain.equating.estimates import Estimate
    from equichain.equating.irt.calibration import Calibration
    from equichain.equating.uncertainty.influences import LinkFit
    from equichain.program.assembly import RouteEstimate
    from equichain.program.checks.findings import Finding
    from equichain.program.checks.form_checks import FormChecks
    from equichain.program.comparison import Comparison
    from equichain.program.plan_tables import Tables
    from equichain.program.post_equating import PostEquating

T = TypeVar("T")
SCORE = "score: "
"""In the table of examinees, this starts the header of each of `ExamineeData.columns`."""
PENDING: Any = object()
"""Stands for a fact of a step that has yet to be done, and for any digest that would depend on one."""


class Fact(Generic[T]):
    """A fact in a step's record. It is `PENDING` while the step is."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, step: "StoredStep", owner: type) -> T:
        fact: T = PENDING if step.pending else step.record.facts[self.name]
        return fact


class StoredStep:
    """The result of one step. With no `ref` the step is pending: `status` has found that a run would do it."""

    stage: ClassVar[str]

    def __init__(self, store: Store, ref: Ref | None) -> None:
        self.store, self._ref, self.pending = store, ref, ref is None

    @property
    def ref(self) -> Ref:
        assert self._ref, "A pending step has no record."
        return self._ref

    @property
    def record(self) -> StepRecord:
        return self.store.get(self.ref, StepRecord)

    def load(self, name: str) -> Any:
        """An output that is a result record, or None if the step has no such output."""
        return get_result(self.store, self.record.outputs[name]) if name in self.record.outputs else None

    def table(self, name: str) -> dict[str, Array]:
        """An output that is Parquet. It is empty if the step has no such output."""
        return get_table(self.store, self.record.outputs[name]) if name in self.record.outputs else {}

    def inputs(self, kind: "type[S]") -> "dict[str, S]":
        """The steps of one stage from which this one was computed, by their subjects."""
        steps = (kind(self.store, ref) for ref in self.record.inputs.values())
        return {step.record.subject: step for step in steps if step.record.stage == kind.stage}


S = TypeVar("S", bound=StoredStep)


class StoredTables(StoredStep):
    """The plan's given conversions, scale file and collateral equatings."""

    stage = "tables"
    tables: OnDemand["Tables"] = OnDemand()
    sources = Fact[dict[str, str | None]]()
    """Each file's SHA-256, or None for one of a collateral plan's that is not there."""
    absent = Fact[dict[str, str]]()
    """The date of each link of a collateral plan that lacks its files."""
    given = Fact[dict[str, str]]()
    scale = Fact[list[list[float]] | None]()
    collateral = Fact[dict[str, dict[str, str]]]()
    """Each equating's `date`, its `digest`, and the `rounded` digest by which a publication knows it."""
    banked = Fact[dict[str, str]]()
    """For each pre-equated form, a digest of the bank's parameters for its items and for its base form's."""


class StoredScoring(StoredStep):
    """How a form's items are scored. Its output `key` is secret, and is in no package."""

    stage = "scoring"
    digest = Fact[str]()
    """A digest of the scored items' names, keys and points."""


class StoredAdministration(StoredStep):
    """An administration as it was read and validated."""

    stage = "ingest"
    sources = Fact[dict[str, str]]()
    """The SHA-256 of each file that was read."""
    form = Fact[list[Any]]()
    """The form's name, and its lowest score, highest score and step."""
    columns = Fact[list[str]]()
    """The sample's columns."""
    readings = Fact[list[str]]()
    """For each link that the file was read for, a digest of what its columns mean."""
    anchors = Fact[list[str]]()
    views = Fact[dict[str, str]]()
    """A digest of the pattern counts over each of the usual sets of columns."""
    digest = Fact[str]()
    """A digest of all that the checks read."""

    @property
    def totals(self) -> str:
        """A digest of how many have each total, in the sample and among all who get a score."""
        return self.digest if self.pending else str(self.record.facts.get("totals", self.digest))

    @property
    def anchor_digests(self) -> dict[str, str]:
        """A digest of each of the sample's `anchor_items`, by its columns. Store format 1 has none."""
        return {} if self.pending else dict(self.record.facts.get("anchor_digests", {}))

    @property
    def name(self) -> str:
        return self.record.subject

    @cached_property
    def summary(self) -> AdministrationSummary:
        return cast(AdministrationSummary, self.store.json(self.record.outputs["summary"])["summary"])

    @cached_property
    def validation(self) -> dict[str, Any]:
        return dict(self.store.json(self.record.outputs["summary"])["validation"])

    @cached_property
    def scales(self) -> dict[str, ScoreScale]:
        scales = {column: ScoreScale(*ends) for column, ends in self.summary["scales"].items()}
        if any(scale.size > MAX_SCORE_POINTS for scale in scales.values()):
            raise StoreError(f"Administration {self.name} has more than {MAX_SCORE_POINTS:,} score points.")
        return scales

    @cached_property
    def sample(self) -> Sample:
        """The equating sample. It is stored apart from `examinees`, which no package holds.

        In a package it lacks any response patterns that no conversion needs.
        """
        stored = {column: self.record.outputs[column] for column in self.columns if column not in self.scales}
        responses = {name: self._responses(name) for name, ref in stored.items() if not self.store.leaves_out(ref)}
        scales = self.scales | {column: table.scale for column, table in responses.items()}
        sample = Sample.from_table(self.name, scales, self.table("patterns"), self.summary["anchors"])
        sample = sample if len(responses) == len(stored) else sample.select(list(scales))
        return replace(sample, anchor_items=self.load("anchor items") or (), responses=responses)

    def _responses(self, column: str) -> Responses:
        table, steps = self.table(column), {fold(name): top for name, top in self.summary["item_steps"].items()}
        return Responses.of({name: steps[name] for name in table}, table)

    @property
    def examinees(self) -> ExamineeData:
        """Every examinee, read anew at each use. Store format 1 has only those included, and no item scores."""
        if old := self.table("rows"):
            columns, reason = {name: old[name] for name in self.scales}, np.zeros(len(old["row"]), np.int32)
            return ExamineeData(old["row"], columns, self.scales, (), reason, counts=old.get("count"))
        table, items, reasons = self.table("examinees"), self.table("item scores"), tuple(self.summary["reasons"])
        columns = {name: table.pop(SCORE + name) for name in self.scales}
        return ExamineeData(columns=columns, scales=self.scales, reasons=reasons, item_scores=items, **table)

    @cached_property
    def items(self) -> dict[str, Array]:
        """Item statistics, if the file had items."""
        return self.table("items")


class StoredRefusal(StoredStep):
    """A note that an arrived file, as it is, cannot be ingested."""

    stage = "refusal"


class StoredScreening(StoredStep):
    """What the checks found of one administration."""

    stage = "screening"
    holds = Fact[list[str]]()
    """The messages of the findings that hold it."""

    @cached_property
    def findings(self) -> "tuple[Finding, ...]":
        return self.load("findings") or ()


class StoredPostEquating(StoredScreening, StoredStep):
    """An administration of a pre-equated form, against the bank. `STAGES` lists only direct heirs of `StoredStep`."""

    stage = "post-equating"
    result: OnDemand["PostEquating | None"] = OnDemand()
    """None if its data allow none, which a finding then says."""


class StoredMoments(StoredStep):
    """An administration's moments, from which its linear links are computed."""

    stage = "moments"
    digests = Fact[dict[str, str]]()
    """A digest of each moment's value, by its name."""
    groups = Fact[list[list[str | None]]]()
    """The total, anchor and kept columns of each group whose moments it has. Store format 1 lacks these two facts."""

    @cached_property
    def moments(self) -> SampleMoments:
        table = self.table("moments")
        return SampleMoments(
            tuple(table["moment"]), table["value"], np.array([table[name] for name in table["moment"]])
        )


class StoredCalibration(StoredStep):
    """A group's item parameters, which its IRT links share."""

    stage = "calibration"
    calibration: OnDemand["Calibration"] = OnDemand()
    digest = Fact[str]()


class StoredLink(StoredStep):
    """A link, unshrunk."""

    stage = "link"
    fit: OnDemand["LinkFit"] = OnDemand()
    digest = Fact[str]()
    """A digest of the fit."""
    columns = Fact[list[str]]()
    """The columns that it read from each sample."""
    views = Fact[dict[str, str]]()
    """A digest of each sample's pattern counts over those columns."""
    basis = Fact[str]()
    """A digest of its settings and data, by which a publication that learns from it knows it."""


class StoredShrinkage(StoredStep):
    """A shrunk link, followed by its reference form's table."""

    stage = "empirical-bayes"
    route: OnDemand["RouteEstimate"] = OnDemand()
    digest = Fact[str]()


class StoredChain(StoredStep):
    """A form's conversion to the base form, before its errors are summed."""

    stage = "chain"
    estimate: OnDemand["Estimate"] = OnDemand()
    trace = Fact[str]()
    """A digest of the estimate and of all that its errors depend on."""


class StoredChecks(StoredStep):
    stage = "checks"
    checks: OnDemand["FormChecks"] = OnDemand()
    findings: OnDemand["tuple[Finding, ...]"] = OnDemand()
    """The gravest first. These alone are quicker to read than all of `checks`."""
    holds = Fact[list[str]]()
    """The messages of the findings that hold the form."""


class StoredErrors(StoredStep):
    """A form's table, with its standard errors."""

    stage = "errors"
    reporting: OnDemand["Reporting | None"] = OnDemand()
    drift: OnDemand["Drift | None"] = OnDemand()
    comparison: OnDemand["Comparison | None"] = OnDemand()
    digest = Fact[str]()
    """A digest of the table and its reported scale."""

    @cached_property
    def conversion(self) -> "Conversion":
        from equichain.equating.chain.conversions import Conversion
        from equichain.storage.shares import StoredShares

        shares = StoredShares(self.store, self.record.outputs["shares"])
        unmeasured = self.record.facts.get("unmeasured", 0)  # Store format 1 does not say.
        return Conversion(self.record.subject, self.table("table"), shares, unmeasured)


class StoredCuts(StoredStep):
    stage = "cuts"
    decisions: OnDemand["tuple[Decision, ...]"] = OnDemand()


STAGES = tuple(kind.stage for kind in StoredStep.__subclasses__())
"""In the order in which a run does them."""
