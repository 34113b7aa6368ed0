"""Maximum likelihood for a loglinear model of two scores, for many values of its sufficient statistics at once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from equichain.equating.scales import Array

MAX_ITERATIONS = 200
NODES = 3.5  # times the root of the number of totals, since their spread at one anchor score grows as that root


@dataclass(frozen=True, eq=False)
class Likelihood:
    """log p(x, v) is a weighted sum of features, and a constant. Feature k is column `i[k]` of `x` times `j[k]` of `v`.

    `x` and `v` have a row for each score, and a first column of ones. The other columns of `x` are polynomials of
    rising degree. `means` are the features' means over examinees, with a row for each replicate.
    """

    x: Array
    v: Array
    i: Array
    j: Array
    log_weights: Array | float = 0.0
    """The log of how many totals each row of `x` stands for."""

    def refit(self, means: Array, start: Array, step: Array) -> Array:
        """The probabilities that `fit` gives, found on a long scale with a few nodes in place of every total.

        The whole table serves unless it agrees with the nodes on the next Newton step, at the start and at the end.
        """
        nodes = self._at_nodes
        if not (nodes and self._agrees(nodes, start, self.loss(start, means[:1])[1], means[:1]).all()):
            return self.fit(means, start, step)[1]
        coefficients, _ = nodes.fit(means, start, step)
        _, probabilities = self.loss(coefficients, means)
        if (again := ~self._agrees(nodes, coefficients, probabilities, means)).any():
            probabilities[again] = self.fit(means[again], start, step[again])[1]
        return probabilities

    def _agrees(self, nodes: "Likelihood", coefficients: Array, probabilities: Array, means: Array) -> Array:
        gaps = self._newton(probabilities, means)[0] - nodes._newton(nodes.loss(coefficients, means)[1], means)[0]
        return np.asarray(np.abs(gaps).max(axis=1) < 1e-11)

    def fit(self, means: Array, start: Array, step: Array) -> tuple[Array, Array]:
        """The coefficients and probabilities, by Newton's method from a first `step`. NaN if it does not converge."""
        coefficients = np.full(means.shape, np.nan)
        fitted = np.full((len(means), len(self.x), len(self.v)), np.nan)
        active, current = np.arange(len(means)), np.broadcast_to(start, means.shape)
        loss, _ = self.loss(start, means)
        for iteration in range(MAX_ITERATIONS):
            current, loss, probabilities = self._descend(current, step, loss, means[active])
            step, information = self._newton(probabilities, means[active])
            # Where no maximum exists, the coefficients run off and the information vanishes.
            alive = np.linalg.eigvalsh(information)[:, 0] > 1e-10 if iteration > 8 else np.True_
            done = alive & (np.abs(step).max(axis=1) < 1e-9)
            coefficients[active[done]], fitted[active[done]] = current[done], probabilities[done]
            going = alive & ~done
            if not going.any():
                break
            active, current, loss, step = active[going], current[going], loss[going], step[going]
        return coefficients, fitted

    def _newton(self, probabilities: Array, means: Array) -> tuple[Array, Array]:
        """The Newton step from these probabilities, and the information there."""
        expected, information = self.moments(probabilities)
        information += 1e-14 * np.eye(len(self.i))
        return np.linalg.solve(information, (means - expected)[:, :, None])[:, :, 0], information

    def _descend(self, start: Array, step: Array, loss: Array, means: Array) -> tuple[Array, Array, Array]:
        """Take each step, halved until it does not lower the likelihood."""
        moved = start + step
        new_loss, probabilities = self.loss(moved, means)
        for _ in range(60):
            worse = np.flatnonzero(~(new_loss <= loss + 1e-11))
            if not len(worse):
                break
            moved[worse] = (moved[worse] + start[worse]) / 2
            new_loss[worse], probabilities[worse] = self.loss(moved[worse], means[worse])
        return moved, new_loss, probabilities

    def exponent(self, coefficients: Array) -> Array:
        """The weighted sum of the features, by replicate, total and anchor score."""
        grid = np.zeros((len(coefficients), self.x.shape[1], self.v.shape[1]))
        grid[:, self.i, self.j] = coefficients
        by_total = self.x @ grid
        by_total[:, :, 0] += self.log_weights
        exponent: Array = by_total.reshape(-1, self.v.shape[1]) @ self.v.T
        return exponent.reshape(len(coefficients), len(self.x), len(self.v))

    def loss(self, coefficients: Array, means: Array) -> tuple[Array, Array]:
        """Minus the mean log likelihood, and the probabilities."""
        exponent = self.exponent(coefficients)
        top = exponent.max(axis=(1, 2), keepdims=True)
        exponent -= top
        probabilities = np.exp(np.maximum(exponent, -300, out=exponent), out=exponent)
        total = probabilities.sum(axis=(1, 2), keepdims=True)
        probabilities /= total
        return (top + np.log(total))[:, 0, 0] - (coefficients * means).sum(axis=1), probabilities

    def moments(self, probabilities: Array) -> tuple[Array, Array]:
        """The features' mean and covariance, from sums over one score at a time."""
        (x_products, x_pair), (v_products, v_pair) = self._products
        over_v = probabilities.reshape(-1, len(self.v)) @ v_products
        sums = x_products.T @ over_v.reshape(len(probabilities), len(self.x), -1)
        i, j = self.i, self.j
        mean = sums[:, x_pair[0, i], v_pair[0, j]]
        products = sums[:, x_pair[i[:, None], i], v_pair[j[:, None], j]]
        return mean, products - mean[:, :, None] * mean[:, None, :]

    @cached_property
    def _products(self) -> list[tuple[Array, Array]]:
        return [_column_products(self.x), _column_products(self.v)]

    @cached_property
    def _at_nodes(self) -> "Likelihood | None":
        """The same with sums over the totals by Gauss's quadrature for equally spaced points, if that saves work."""
        size = len(self.x)
        orders = np.arange(1, NODES * np.sqrt(size))
        if 4 * len(orders) > size or len(self.v) == 1:
            return None
        nodes, vectors = np.linalg.eigh(np.diag(orders / 2 * np.sqrt((size**2 - orders**2) / (4 * orders**2 - 1)), -1))
        return replace(self, x=_between(self.x, nodes + (size - 1) / 2), log_weights=np.log(size * vectors[0] ** 2))


def _between(polynomials: Array, positions: Array) -> Array:
    """Columns of rising degree at positions between their rows, by Newton's differences of the nearest rows."""
    size, terms = polynomials.shape
    first = np.clip(positions.astype(np.intp) - terms // 2, 0, size - terms)
    values, binomial = np.zeros((len(positions), terms)), np.ones(len(positions))
    for order in range(terms):
        values += binomial[:, None] * np.diff(polynomials, order, axis=0)[first]
        binomial *= (positions - first - order) / (order + 1)
    return values


def _column_products(basis: Array) -> tuple[Array, Array]:
    """The product of each pair of columns, once, and where each pair is."""
    first, second = np.triu_indices(basis.shape[1])
    where = np.zeros((basis.shape[1],) * 2, dtype=np.intp)
    where[first, second] = where[second, first] = np.arange(len(first))
    return basis[:, first] * basis[:, second], where
