"""The one way from a store to a `Program`, for a run and for `reproduce` alike."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from equichain.equating.samples.patterns import Sample
from equichain.pipeline.views import anchor_view, view
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.storage.stored_steps import (
    StoredAdministration,
    StoredCalibration,
    StoredChain,
    StoredLink,
    StoredShrinkage,
    StoredTables,
)

if TYPE_CHECKING:
    from equichain.equating.estimates import Estimate
    from equichain.equating.uncertainty.influences import LinkFit
    from equichain.program.program import Program

T = TypeVar("T")


class Loaded(Mapping[str, T]):
    """`load` of each of some steps, called when that value is first read. Steps that are added later show too."""

    def __init__(self, steps: Mapping[str, Any], load: Callable[[Any], T]) -> None:
        self._steps, self._load, self._values = steps, load, dict[str, T]()

    def __getitem__(self, name: str) -> T:
        if name not in self._values:
            self._values[name] = self._load(self._steps[name])
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._steps

    def __iter__(self) -> Iterator[str]:
        return iter(self._steps)

    def __len__(self) -> int:
        return len(self._steps)


@dataclass(frozen=True, eq=False)
class StoredProgram:
    """A plan with the stored steps that stand for its data, links and earlier forms. Each is read when needed.

    A run adds to `calibrations`, `links`, `shrunk` and `chains` as it goes. `reproduce` gives its own `fit` and
    `estimate`, which compute each step's result again in place of reading it.
    """

    plan: Plan
    data: Mapping[str, StoredAdministration]
    tables: StoredTables | None
    earlier_readings: Callable[[str], Iterable[StoredAdministration]]
    """The readings of an administration that publications rest on, which may differ from that in `data`."""
    links: dict[str, StoredLink] = field(default_factory=dict)
    shrunk: dict[str, StoredShrinkage] = field(default_factory=dict)
    chains: dict[str, StoredChain] = field(default_factory=dict)
    calibrations: dict[str, StoredCalibration] = field(default_factory=dict)
    fit: Callable[[StoredLink], "LinkFit"] = lambda step: step.fit
    estimate: Callable[[StoredChain], "Estimate"] = lambda step: step.estimate

    @cached_property
    def program(self) -> "Program":
        from equichain.program.program import Program

        fits, estimates = Loaded(self.links, self._carried_over), Loaded(self.chains, self.estimate)
        tables, shrunk = self.tables.tables if self.tables else None, Loaded(self.shrunk, lambda step: step.route)
        calibrations = Loaded(self.calibrations, lambda step: step.calibration)
        return Program(self.plan, self._samples, tables, fits, estimates, shrunk, calibrations)

    def free_program(self) -> None:
        """Let go of the errors that a run has summed, so that its report can use the memory."""
        if program := vars(self).pop("program", None):
            del program.errors  # The two refer to each other, and would wait for the garbage collector.

    @cached_property
    def last_linked_to(self) -> dict[str, str]:
        """For each reference form, the last form in a run's order that is linked to it."""
        return {reference: form for form in self.plan.order for reference in self.plan.references[form]}

    @cached_property
    def _samples(self) -> ChainMap[str, Sample]:
        return ChainMap({}, cast(Any, Loaded(self.data, lambda data: data.sample)))

    def _with_anchor_term(self, step: StoredLink, fit: "LinkFit") -> "LinkFit":
        """A published link that was fitted without item scores, with its common items' error if the data now have them.

        Its own table stays as it was signed. The forms that are linked after it get the whole error.
        """
        from equichain.program import fitting

        link = self.plan.link.get(step.record.subject)
        if not link or len(fit.anchor_terms) == len(link.anchors):
            return fit
        data = [(self.data.get(name), digest) for name, digest in step.views.items()]
        unchanged = all(each and view(each, step.columns) == digest for each, digest in data)
        if unchanged and self._has_item_scores(link):
            found = fitting.fit(self.plan, link, self._samples).anchor_terms
            return replace(fit, anchor_terms=tuple({term.anchor: term for term in found + fit.anchor_terms}.values()))
        return fit

    def _has_item_scores(self, link: Link) -> bool:
        """Whether some administration on each side of a link has scores on its common items."""
        sides = link.new, link.reference_administrations
        return all(any(anchor_view(self.data[name], link) for name in side) for side in sides)

    def _carried_over(self, step: StoredLink) -> "LinkFit":
        """A link's fit. Where it was fitted to other data than are now in use, its errors are carried over to those.

        The data that it was fitted to become a sample of their own. Links that read the same examinees must share
        that sample, or their errors would count as independent, so it is the reading with the most columns.
        """
        from equichain.equating.uncertainty.carrying import carried_over

        fit = self._with_anchor_term(step, self.fit(step))
        for name, digest in step.views.items():
            if name not in self.data or view(self.data[name], step.columns) != digest:
                readings = [*self.earlier_readings(name), step.inputs(StoredAdministration)[name]]
                agreeing = (each for each in readings if view(each, step.columns) == digest)
                fullest = max(agreeing, key=lambda each: len(each.columns))
                was = replace(fullest.sample, name=f"{name} (as stored, {fullest.ref.digest[:8]})")
                fit = carried_over(fit, name, self._samples.setdefault(was.name, was), self._samples.get(name))
        return fit
