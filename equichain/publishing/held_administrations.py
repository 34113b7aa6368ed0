"""Which administrations are held, and a person's decision to let one go on."""

import math
from collections.abc import Mapping

from equichain.pipeline.views import view, was_read_for
from equichain.program.checks.scope import SoundHistory
from equichain.program.pooling import has_item_scores, pooled_plan
from equichain.publishing.publications import Publications, agrees
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.storage.stored_steps import StoredAdministration, StoredPostEquating, StoredScreening


class HeldAdministrations:
    """A run calls `note` for each administration, in order of date. `reasons` then has each that is held, and why.

    A held administration gets no scores and is never pooled. Its form's publication stays in force.
    """

    def __init__(self, plan: Plan, publications: Publications, refused: list[str]) -> None:
        self._publications, self.refused = publications, refused
        """The arrived files that could not be ingested."""
        self.reasons = {name: ["Its file was refused. `equichain run` gives the rows and the fix."] for name in refused}
        self.unchecked: set[str] = set()
        """In a dry run, those that are still to be checked. They are held if the last run held them."""
        self.compared_with: dict[str, list[str]] = {}
        self.against_bank: dict[str, StoredPostEquating] = {}
        """The post-equating step of each administration of a pre-equated form, in order of date."""
        self._history = SoundHistory(plan)

    def earlier(self, name: str) -> list[str]:
        """The administrations against which to check the next."""
        return self.compared_with.setdefault(name, self._history.before(name))

    def note(
        self, name: str, data: StoredAdministration, screening: StoredScreening, against_bank: StoredPostEquating | None
    ) -> None:
        """`against_bank` is None unless the administration's form is pre-equated."""
        last = self._publications.last_run
        if against_bank:
            self.against_bank[name] = against_bank
        if screening.pending or (against_bank and against_bank.pending):
            self.unchecked.add(name)
            holds = last.held.get(name, []) if last else []
        else:
            holds = screening.holds + (against_bank.holds if against_bank else [])
        if holds and not self.is_accepted(data):
            self.reasons[name] = holds
        else:
            self._history.add(name)

    def pooled(self, plan: Plan, data: Mapping[str, StoredAdministration]) -> Plan:
        """The plan in which each link that arrived by itself pools what it may, or what it was published with."""
        records = self._publications.records.values() if plan.arrived.examinees else ()
        return pooled_plan(
            plan,
            lambda name, link: name in data and name not in self.reasons and _serves(data[name], plan, link),
            lambda name, link: math.inf if data[name].pending else _left_in(data[name], link),
            {label: Link.model_validate(link) for record in records for label, link in record.links.items()},
        )

    def is_accepted(self, data: StoredAdministration) -> bool:
        """Whether a person has overridden the hold on these very scores, or has signed a table that rests on them."""
        if data.pending:
            return False
        signed = self._publications.forms_using[name := data.name]
        overridden = self._publications.history.register.accepted.get(name) == view(data, ["total"])
        return overridden or (bool(signed) and agrees(data, signed))


def _serves(data: StoredAdministration, plan: Plan, link: Link) -> bool:
    """Whether the data have what the link reads. Those that are still to be read are taken to have it."""
    return was_read_for(data, plan, link) and (data.pending or has_item_scores(data.columns, link))


def _left_in(data: StoredAdministration, link: Link) -> int:
    return int(data.sample.left_in(link.kept).sum() if link.kept else data.summary["examinees"])
