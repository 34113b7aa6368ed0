"""The one type for a form's results, whether they are computed in memory or read from a store.

Importing this loads none of the numerical code, so that commands which only read a store start quickly.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from equichain.equating.chain.conversions import Conversion
    from equichain.equating.chain.reporting import Decision, Reporting
    from equichain.equating.chain.routes import Drift
    from equichain.equating.estimates import Estimate
    from equichain.equating.samples.patterns import Sample
    from equichain.equating.uncertainty.influences import LinkFit
    from equichain.program.checks.form_checks import FormChecks
    from equichain.program.comparison import Comparison
    from equichain.schemas.links import Link

T = TypeVar("T")


class OnDemand(Generic[T]):
    """An attribute whose value its owner's `load` gives, by name, when it is first used."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type) -> T:
        value: T = instance.load(self.name)
        vars(instance)[self.name] = value
        return value


class FormResults:
    """A form's conversion and what stands behind it. A subclass says in `loaders` where each part comes from."""

    form: OnDemand[str] = OnDemand()
    links: OnDemand["Mapping[str, Link]"] = OnDemand()
    """Its own links, as the plan wrote them, by label."""
    samples: OnDemand["Mapping[str, Sample]"] = OnDemand()
    """The administrations that those links read."""
    fits: OnDemand["Mapping[str, LinkFit]"] = OnDemand()
    """Those links, unshrunk."""
    estimate: OnDemand["Estimate"] = OnDemand()
    """The conversion to the base form, with its routes, their shrinkage and its Jacobians."""
    conversion: OnDemand["Conversion"] = OnDemand()
    """The table, with standard errors and reported scores."""
    reporting: OnDemand["Reporting | None"] = OnDemand()
    """The reported scale."""
    drift: OnDemand["Drift | None"] = OnDemand()
    """How far its routes disagree, if it has several."""
    comparison: OnDemand["Comparison | None"] = OnDemand()
    """Its conversion by the other usual methods, if it has a link."""
    checks: OnDemand["FormChecks"] = OnDemand()
    decisions: OnDemand["tuple[Decision, ...]"] = OnDemand()
    """What each cut decides for each of the form's administrations."""

    def loaders(self) -> Mapping[str, Callable[[], Any]]:
        raise NotImplementedError

    def load(self, name: str) -> Any:
        return self.loaders()[name]()
