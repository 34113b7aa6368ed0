"""Loglinear presmoothing: log p(x, v) is a polynomial, fitted by maximum likelihood."""

from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from equichain.equating.samples.groups import Group
from equichain.equating.samples.joints import Joint
from equichain.equating.samples.loglinear_fit import Likelihood
from equichain.equating.samples.own_items import OwnItems
from equichain.equating.samples.summaries import Summary
from equichain.equating.scales import Array
from equichain.errors import EquatingError


class Loglinear(NamedTuple):
    """Powers 1 to `degree` of the total, 1 to `anchor_degree` of each anchor, and pairs' products up to `cross`."""

    degree: int
    cross: int = 1
    anchor_degree: int | None = None
    """The same as `degree` unless given."""
    own_items: bool = False
    """Whether the total less an internal anchor takes the total's place, so that impossible cells stay empty."""


class LoglinearSummary(Summary[Joint]):
    """A model over the whole rectangle of scores. Its features are its sufficient statistics."""

    smoothed = True

    def __init__(self, group: Group, model: Loglinear) -> None:
        super().__init__(group)
        self.degree, self.cross = model.degree, model.cross
        self.own = OwnItems.of(group.scale, group.anchor_scale or group.scale, model.own_items)
        scores = group.total - self.own.stride * group.anchor
        x = _polynomials(np.bincount(scores, group.weights, self.own.size), model.degree)
        v, powers = _anchor_basis(group, model.anchor_degree or model.degree, model.cross)
        i, j = np.indices((x.shape[1], v.shape[1])).reshape(2, -1)
        used = (i + j > 0) & ((i * j == 0) | (np.maximum(i, powers[j]) <= model.cross))
        self.likelihood = Likelihood(x, v, i[used], j[used])
        self.features = x[scores][:, i[used]] * v[group.anchor][:, j[used]]

    @property
    def cost(self) -> int:
        return self.own.size * self.group.anchor_size + len(self.likelihood.i) ** 2

    @property
    def settings(self) -> dict[str, float]:
        return {"degree": self.degree} | ({"cross": self.cross} if self.group.anchor_scale else {})

    @cached_property
    def coefficients(self) -> Array:
        """The fit to the observed examinees: NaN if it does not converge."""
        zeros = np.zeros_like(self.means)
        return self.likelihood.fit(self.means, zeros, zeros)[0]

    @cached_property
    def aic(self) -> float:
        loss, _ = self.likelihood.loss(self.coefficients, self.means)
        return float(2 * self.group.effective_n * loss[0] + 2 * len(self.likelihood.i))

    @cached_property
    def _fitted(self) -> tuple[Array, Array]:
        """The observed fit's probabilities, and the features' covariance under them."""
        if np.isnan(self.coefficients).any():
            raise EquatingError(
                f"the loglinear fit of degree {self.degree} does not converge for {self.group.name} "
                f"({self.group.n:,} examinees, {np.count_nonzero(self.group.frequencies)} different totals). "
                'Lower the degree or cross, let presmooth = "aic" choose them, or use a linear method.'
            )
        _, probabilities = self.likelihood.loss(self.coefficients, self.means)
        return probabilities, self.likelihood.moments(probabilities)[1][0]

    def view(self, means: Array, n: Any) -> Joint:
        probabilities, information = self._fitted
        if means is not self.means:
            step = np.linalg.solve(information, (means - self.means).T).T
            if np.iscomplexobj(means):  # one implicit step: dp = p (B − T) H⁻¹ dT
                change = self.likelihood.exponent(step.imag) - (step.imag @ self.means.T)[:, :, None]
                probabilities = probabilities * (1 + 1j * change)
            else:
                probabilities = self.likelihood.refit(means, self.coefficients, step)
        table = self.own.to_totals(probabilities)
        return Joint(
            table @ np.ones(self.group.anchor_size),
            np.ones(self.own.size) @ probabilities,
            lambda weights: (table @ weights[:, :, None])[:, :, 0],
            lambda: table,
        )


def choose_by_aic(group: Group) -> LoglinearSummary:
    """The model with the lowest AIC among degrees 2 to 8 and, with an anchor, cross 1 and 2."""
    crosses = (1, 2) if group.anchor_scale else (1,)
    models = [LoglinearSummary(group, Loglinear(degree, cross)) for degree in range(2, 9) for cross in crosses]
    return min(models, key=lambda model: np.nan_to_num(model.aic, nan=np.inf))


def _anchor_basis(group: Group, degree: int, cross: int) -> tuple[Array, Array]:
    """A row for each cell of the anchors' cross-table, and each column's power. A product of two anchors has none."""
    sizes = [scale.size for scale in group.anchor_scales]
    axes = zip(group.anchor_positions, sizes, np.indices(sizes).reshape(len(sizes), group.anchor_size), strict=True)
    bases = [_polynomials(np.bincount(each, group.weights, size), degree)[cells, 1:] for each, size, cells in axes]
    pairs = [
        (one[:, :cross, None] * other[:, None, :cross]).reshape(len(one), -1) for one, other in combinations(bases, 2)
    ]
    powers: list[Any] = [
        [0],
        *(1 + np.arange(each.shape[1]) for each in bases),
        *(np.full(each.shape[1], np.inf) for each in pairs),
    ]
    return np.hstack([np.ones((group.anchor_size, 1)), *bases, *pairs]), np.concatenate(powers)


def _polynomials(frequencies: Array, degree: int) -> Array:
    """1 and polynomials up to `degree`, about orthonormal over the examinees, so the fit is well conditioned."""
    weights = frequencies / frequencies.sum() + 1e-6 / len(frequencies)
    weights /= weights.sum()
    x = np.linspace(-1, 1, len(frequencies))
    basis = np.ones((len(x), min(degree, len(x) - 1) + 1))
    for power in range(1, basis.shape[1]):
        column, lower = x * basis[:, power - 1], basis[:, :power]
        column -= lower @ ((weights * column) @ lower)
        basis[:, power] = column / np.sqrt(weights @ column**2)
    return basis
