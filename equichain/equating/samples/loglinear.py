"""Loglinear presmoothing: log p(x, v) is a polynomial, fitted by maximum likelihood."""

from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from equichain.equating.samples.groups import Group
from equichain.equating.samples.joints import Joint
from equichain.equating.samples.own_items import OwnItems
from equichain.equating.samples.summaries import Summary
from equichain.equating.scales import Array
from equichain.errors import EquatingError

MAX_ITERATIONS = 200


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
        self.x = _polynomials(np.bincount(scores, group.weights, self.own.size), model.degree)
        self.v, powers = _anchor_basis(group, model.anchor_degree or model.degree, model.cross)
        i, j = np.indices((self.x.shape[1], self.v.shape[1])).reshape(2, -1)
        used = (i + j > 0) & ((i * j == 0) | (np.maximum(i, powers[j]) <= model.cross))
        self.i, self.j = i[used], j[used]
        self.features = self.x[scores][:, self.i] * self.v[group.anchor][:, self.j]
        self.x_products, self.x_pair = _products(self.x)
        self.v_products, self.v_pair = _products(self.v)

    @property
    def cost(self) -> int:
        return len(self.x) * len(self.v) + len(self.i) ** 2

    @property
    def settings(self) -> dict[str, float]:
        return {"degree": self.degree} | ({"cross": self.cross} if self.group.anchor_scale else {})

    @cached_property
    def coefficients(self) -> Array:
        """The fit to the observed examinees: NaN if it does not converge."""
        return self._fit(self.means, np.zeros_like(self.means))[0]

    @cached_property
    def aic(self) -> float:
        loss, _ = self._loss(self.coefficients, self.means)
        return float(2 * self.group.effective_n * loss[0] + 2 * len(self.i))

    @cached_property
    def _fitted(self) -> tuple[Array, Array]:
        """The observed fit's probabilities, and the features' covariance under them."""
        if np.isnan(self.coefficients).any():
            raise EquatingError(
                f"the loglinear fit of degree {self.degree} does not converge for {self.group.name} "
                f"({self.group.n:,} examinees, {np.count_nonzero(self.group.frequencies)} different totals). "
                'Lower the degree or cross, let presmooth = "aic" choose them, or use a linear method.'
            )
        _, probabilities = self._loss(self.coefficients, self.means)
        return probabilities, self._moments(probabilities)[1][0]

    def view(self, means: Array, n: Any) -> Joint:
        probabilities, information = self._fitted
        if means is not self.means:
            step = np.linalg.solve(information, (means - self.means).T).T
            if np.iscomplexobj(means):  # one implicit step: dp = p (B − T) H⁻¹ dT
                change = self._exponent(step.imag) - (step.imag @ self.means.T)[:, :, None]
                probabilities = probabilities * (1 + 1j * change)
            else:
                probabilities = self._fit(means, self.coefficients, step)[1]
        table = self.own.to_totals(probabilities)
        return Joint(
            table @ np.ones(len(self.v)),
            np.ones(len(self.x)) @ probabilities,
            lambda weights: (table @ weights[:, :, None])[:, :, 0],
            lambda: table,
        )

    def _fit(self, means: Array, start: Array, step: Array | None = None) -> tuple[Array, Array]:
        """Newton's method on every row at once. Rows that do not converge are NaN."""
        coefficients = np.full(means.shape, np.nan)
        fitted = np.full((len(means), len(self.x), len(self.v)), np.nan)
        active, current = np.arange(len(means)), np.broadcast_to(start, means.shape)
        loss, _ = self._loss(start, means)
        step = np.zeros(means.shape) if step is None else step
        for iteration in range(MAX_ITERATIONS):
            current, loss, probabilities = self._descend(current, step, loss, means[active])
            expected, information = self._moments(probabilities)
            information += 1e-14 * np.eye(len(self.i))
            step = np.linalg.solve(information, (means[active] - expected)[:, :, None])[:, :, 0]
            # Where no maximum exists, the coefficients run off and the information vanishes.
            alive = np.linalg.eigvalsh(information)[:, 0] > 1e-10 if iteration > 8 else np.True_
            done = alive & (np.abs(step).max(axis=1) < 1e-9)
            coefficients[active[done]], fitted[active[done]] = current[done], probabilities[done]
            going = alive & ~done
            if not going.any():
                break
            active, current, loss, step = active[going], current[going], loss[going], step[going]
        return coefficients, fitted

    def _descend(self, start: Array, step: Array, loss: Array, means: Array) -> tuple[Array, Array, Array]:
        """Take each step, halved until it does not lower the likelihood."""
        moved = start + step
        new_loss, probabilities = self._loss(moved, means)
        for _ in range(60):
            worse = np.flatnonzero(~(new_loss <= loss + 1e-11))
            if not len(worse):
                break
            moved[worse] = (moved[worse] + start[worse]) / 2
            new_loss[worse], probabilities[worse] = self._loss(moved[worse], means[worse])
        return moved, new_loss, probabilities

    def _exponent(self, coefficients: Array) -> Array:
        grid = np.zeros((len(coefficients), self.x.shape[1], self.v.shape[1]))
        grid[:, self.i, self.j] = coefficients
        exponent: Array = (self.x @ grid).reshape(-1, self.v.shape[1]) @ self.v.T
        return exponent.reshape(len(coefficients), len(self.x), len(self.v))

    def _loss(self, coefficients: Array, means: Array) -> tuple[Array, Array]:
        """Minus the mean log likelihood, and the probabilities."""
        exponent = self._exponent(coefficients)
        top = exponent.max(axis=(1, 2), keepdims=True)
        exponent -= top
        probabilities = np.exp(np.maximum(exponent, -300, out=exponent), out=exponent)
        total = probabilities.sum(axis=(1, 2), keepdims=True)
        probabilities /= total
        return (top + np.log(total))[:, 0, 0] - (coefficients * means).sum(axis=1), probabilities

    def _moments(self, probabilities: Array) -> tuple[Array, Array]:
        """The features' mean and covariance, from sums over one score at a time."""
        over_v = probabilities.reshape(-1, len(self.v)) @ self.v_products
        sums = self.x_products.T @ over_v.reshape(len(probabilities), len(self.x), -1)
        i, j = self.i, self.j
        mean = sums[:, self.x_pair[0, i], self.v_pair[0, j]]
        products = sums[:, self.x_pair[i[:, None], i], self.v_pair[j[:, None], j]]
        return mean, products - mean[:, :, None] * mean[:, None, :]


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


def _products(basis: Array) -> tuple[Array, Array]:
    """The product of each pair of columns, once, and where each pair is."""
    first, second = np.triu_indices(basis.shape[1])
    where = np.zeros((basis.shape[1],) * 2, dtype=np.intp)
    where[first, second] = where[second, first] = np.arange(len(first))
    return basis[:, first] * basis[:, second], where
