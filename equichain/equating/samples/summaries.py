"""What a link takes from a group: a vector T, the mean over examinees of some features."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from equichain.equating.complex_step import jacobian
from equichain.equating.samples.groups import Group
from equichain.equating.scales import Array

View = TypeVar("View", covariant=True)


class Derivatives(NamedTuple):
    """How a function of a group changes with each cell's share of the group: by the cell's features times `jacobian`.

    With `places` the features are sparse rows, and each cell's last entry is 1.
    """

    features: Array
    places: Array | None
    jacobian: Array


class FewSteps(NamedTuple):
    """A few directions in which to move T, as rows. `derivatives` takes a function's rates of change along them."""

    directions: Array
    derivatives: Callable[[Array], Derivatives]


class Summary(ABC, Generic[View]):
    """A group's features, and the moments or distribution that any value of their mean stands for."""

    features: Array
    """One row for each of the group's cells."""
    smoothed = False
    """Whether its distributions are a model's."""

    def __init__(self, group: Group) -> None:
        self.group = group

    @abstractmethod
    def view(self, means: Array, n: Any) -> View:
        """The moments or distributions that a method takes, for each row of `means`, from `n` examinees."""

    @property
    def cost(self) -> int:
        """About how many numbers one replicate needs."""
        return int(self.features.shape[1])

    @property
    def settings(self) -> dict[str, float]:
        """What was chosen from the data, for the record."""
        return {}

    def totals(self, weights: Array) -> Array:
        """The features summed over examinees, for each row of the cells' weights."""
        totals: Array = weights @ self.features
        return totals

    def derivatives(self, function: Callable[[View], Array], batch: int) -> Derivatives:
        """The derivatives of a function of the view, taken `batch` at a time."""
        return Derivatives(self.features, None, self._jacobian(function, batch))

    def few_steps(self, by_rank: bool) -> FewSteps | None:
        """Where a few steps give all of `derivatives`. `by_rank` says that the function matches percentile ranks."""
        return None

    def _jacobian(self, function: Callable[[View], Array], batch: int) -> Array:
        return jacobian(lambda means: function(self.view(means, self.group.n)), self.means, batch)

    @cached_property
    def means(self) -> Array:
        """The observed T, as one row."""
        return self.totals(self.group.weights[None]) / self.group.n

    @cached_property
    def observed(self) -> View:
        return self.view(self.means, self.group.n)
