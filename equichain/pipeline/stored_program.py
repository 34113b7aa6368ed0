"""A `Program` over the store, which loads stored samples, links and estimates only as they are needed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from equichain.equating.samples.patterns import Sample
from equichain.pipeline.ingest import view
from equichain.pipeline.steps import Done, done_at, fact
from equichain.schemas.plan import Plan
from equichain.storage.references import Ref
from equichain.storage.store import Store
from equichain.storage.versions import Data, output

if TYPE_CHECKING:
    from equichain.equating.estimates import Estimate
    from equichain.equating.uncertainty.influences import LinkFit
    from equichain.program.program import Program

T = TypeVar("T")


class Lazy(Mapping[str, T]):
    """Loads each value when it is first read."""

    def __init__(self) -> None:
        self.loaders: dict[str, Callable[[], T]] = {}
        self._values: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        if name not in self._values:
            self._values[name] = self.loaders[name]()
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self.loaders

    def __iter__(self) -> Iterator[str]:
        return iter(self.loaders)

    def __len__(self) -> int:
        return len(self.loaders)


class Workbench:
    """`data` has the ingest step of each administration in use. `earlier` gives other readings of one."""

    def __init__(
        self,
        store: Store,
        plan: Plan,
        data: Mapping[str, Done],
        tables: Ref | None,
        earlier: Callable[[str], list[Done]] = lambda name: [],
    ) -> None:
        self.store, self.plan, self._steps, self._tables, self._earlier = store, plan, data, tables, earlier
        self.data = {name: Data(store, done.ref) for name, done in data.items()}
        self._samples: Lazy[Sample] = Lazy()
        self._fits: Lazy[LinkFit] = Lazy()
        self._estimates: Lazy[Estimate] = Lazy()
        for name, each in self.data.items():
            self._samples.loaders[name] = partial(getattr, each, "sample")

    @cached_property
    def program(self) -> "Program":
        from equichain.program.program import Program

        tables = output(self.store, self._tables, "tables") if self._tables else None
        return Program(self.plan, self._samples, tables, self._fits, self._estimates)

    def use_fit(self, label: str, link_step: Ref) -> None:
        self._fits.loaders[label] = partial(self._fit, link_step)

    def use_estimate(self, form: str, chain_step: Ref) -> None:
        self._estimates.loaders[form] = partial(output, self.store, chain_step, "estimate")

    def _fit(self, link_step: Ref) -> "LinkFit":
        """A stored link. If it was fitted to other data than are now in use, its errors are carried over."""
        from equichain.equating.uncertainty.carrying import carried_over

        fit: LinkFit = output(self.store, link_step, "fit")
        done = done_at(self.store, link_step)
        for name, digest in fact(done, "views").items():
            readings = [self._steps[name]] if name in self._steps else []
            if not readings or view(self.store, readings[0], fact(done, "columns")) != digest:
                readings = [*self._earlier(name), done_at(self.store, done.record.inputs[name])]
                own = next(each for each in readings if view(self.store, each, fact(done, "columns")) == digest)
                was = replace(Data(self.store, own.ref).sample, name=f"{name} (as stored, {own.ref.digest[:8]})")
                self._samples.loaders[was.name] = partial(replace, was)
                fit = carried_over(fit, name, was, self._samples.get(name))
        return fit
