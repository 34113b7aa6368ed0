"""The marginal log likelihood with its gradient and observed information, in one pass over the patterns.

By Louis (1982), the observed information is the information that the data would hold if abilities were known, less the
missing information: the sum over examinees of the posterior covariance of their score at each ability. likelihood.py
gives that score, (u − m T(z)) ∂η(z), and the notation. Matrices run over the coefficients, row after row.
"""

import numpy as np

from equichain.equating.irt.likelihood import Counts, Likelihood
from equichain.equating.irt.newton import Evaluation
from equichain.equating.scales import Array

_NEGLIGIBLE = 1e-11
"""A posterior probability below which a pattern is left out of a grid point's cross products."""
_FEW_DIRECTIONS = 24
"""Up to this many, the information along some directions costs less than the whole of it."""


def evaluate(likelihood: Likelihood, with_information: bool, along: Array | None = None) -> Evaluation:
    """Given directions as the columns of `along`, the information I may be right only as far as along′ I along."""
    data = likelihood.data
    missing = _missing(likelihood, along) if with_information else None
    value, counts = 0.0, Counts(np.zeros(1), np.zeros(1))
    for places, rows in data.chunks():
        weights = data.weights[places]
        posteriors, log_likelihoods = likelihood.posteriors(rows)
        value += weights @ log_likelihoods
        counts = Counts(*map(np.add, counts, likelihood.counts(rows, weights, posteriors)))
        if missing:
            missing.add(rows, weights, posteriors)
    gradient = likelihood.gradient(counts)
    if not missing:
        return Evaluation(value, gradient)
    expected = _expected_information(likelihood, counts)
    information = expected - missing.total(counts)
    if likelihood.guesses:
        information -= _guessing_curvature(likelihood, counts)
    return Evaluation(value, gradient, information, expected)


def _missing(likelihood: Likelihood, along: Array | None) -> "_LinearMissing | _GeneralMissing | _MissingAlong":
    if likelihood.data.complete and not likelihood.guesses:
        return _LinearMissing(likelihood)
    if along is not None and along.shape[1] <= _FEW_DIRECTIONS:
        return _MissingAlong(likelihood, along)
    return _GeneralMissing(likelihood)


def _expected_information(likelihood: Likelihood, counts: Counts) -> Array:
    """With abilities known: Σ_z n(z) Cov(u_s, u_t | z) ∂η_s ∂η_t, for steps s and t of the same item."""
    items, reached, derivatives = likelihood.item_of_step, likelihood.reached, likelihood.derivatives
    s, t = np.nonzero(items[:, None] == items)
    covariances = likelihood.examinees(counts)[s] * reached[np.maximum(s, t)] * (1 - reached[np.minimum(s, t)])
    return _matrix(np.einsum("kpq,lpq->pkl", derivatives[:, s] * covariances, derivatives[:, t]), s, t, len(items))


def _guessing_curvature(likelihood: Likelihood, counts: Counts) -> Array:
    """Σ_z residual(z) ∂²η(z), which is 0 without guessing, where η is linear."""
    g, c, z = likelihood.unguessed, likelihood.guessing, likelihood.z
    residuals, steps = counts.reached.T - likelihood.examinees(counts) * likelihood.reached, np.arange(len(g))
    factors = np.array(np.broadcast_arrays(z, 1.0, c - 1))
    blocks = np.einsum("ksq,lsq->skl", factors * (residuals * g * (1 - g)), factors)
    blocks[:, 2, 2] += (residuals * g * c * (1 - c)).sum(axis=1)
    return _matrix(blocks, steps, steps, len(steps))


def _matrix(blocks: Array, s: Array, t: Array, steps: int) -> Array:
    """The matrix with a block, by kind of coefficient, for each pair of steps in `s` and `t`, and 0 elsewhere."""
    kinds = blocks.shape[1]
    matrix = np.zeros((kinds, steps, kinds, steps))
    matrix[:, s, :, t] = blocks
    return matrix.reshape(kinds * steps, -1)


class _LinearMissing:
    """The missing information where there is no guessing and everyone was given every item.

    The part of a score that varies with ability is then u z for the slopes, less the same T ∂η for everyone. So it
    needs only three sums over the patterns: of Var(z) u u′, of u Cov(z, ·), and of the products of the posteriors.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        columns, points = likelihood.data.table.shape[1], len(likelihood.z)
        self.squares = np.zeros((columns, columns))
        self.crossed = np.zeros((points, columns))
        self.products = np.zeros((points, points))

    def add(self, rows: Array, weights: Array, posteriors: Array) -> None:
        z = self.likelihood.z
        deviations = z[:, None] - z @ posteriors
        deviations *= posteriors
        deviations *= weights
        self.crossed += deviations @ rows
        self.squares += _gram(rows * np.sqrt(np.abs(z @ deviations))[:, None])
        self.products += _gram((posteriors * np.sqrt(weights)).T)

    def total(self, counts: Counts) -> Array:
        steps = self.likelihood.data.steps
        expected = self.likelihood.expected_derivatives.reshape(2 * steps, -1)
        total: Array = expected @ (np.diag(counts.given[:, 0]) - self.products) @ expected.T
        crossed = expected @ self.crossed[:, :steps]
        total[:, :steps] -= crossed
        total[:steps] -= crossed.T
        total[:steps, :steps] += self.squares[:steps, :steps]
        return total


class _GeneralMissing:
    """The missing information of any model, as the posterior mean of the scores' squares less their means' squares.

    The first comes from the indicators' cross products at each grid point, among the patterns that may lie there.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        columns, size = likelihood.data.table.shape[1], len(likelihood.derivatives) * likelihood.data.steps
        self.products = np.zeros((len(likelihood.z), columns, columns))
        self.squared_means = np.zeros((size, size))

    def add(self, rows: Array, weights: Array, posteriors: Array) -> None:
        scores = self.likelihood.scores(rows, posteriors)
        scores *= np.sqrt(weights)[:, None]
        self.squared_means += _gram(scores)
        for point, (present, roots) in enumerate(
            zip(posteriors > _NEGLIGIBLE, np.sqrt(posteriors * weights), strict=True)
        ):
            if present.any():
                there = rows[present]
                there *= roots[present, None]
                self.products[point] += _gram(there)

    def total(self, counts: Counts) -> Array:
        likelihood, steps = self.likelihood, self.likelihood.data.steps
        observed, expected = likelihood.derivatives, likelihood.expected_derivatives
        by_point = observed.transpose(2, 0, 1).copy(), expected.transpose(2, 0, 1).copy()
        # With every item presented, the one column of ones is broadcast over the steps.
        presented = slice(steps, None) if likelihood.data.complete else likelihood.presented

        def against_scores(column: int) -> Array:
            """By grid point and coefficient, the weighted sum over patterns of that column × the score."""
            products = self.products[:, None, column]
            scores = products[..., :steps] * by_point[0] - products[..., presented] * by_point[1]
            return np.asarray(scores.reshape(len(scores), -1))

        squares = np.empty((len(observed), steps, len(self.squared_means)))
        for step in range(steps):
            squares[:, step] = observed[:, step] @ against_scores(step)
        for column in set(likelihood.presented.tolist()):
            those = likelihood.presented == column
            squares[:, those] -= expected[:, those] @ against_scores(column)
        return np.asarray(squares.reshape(self.squared_means.shape) - self.squared_means)


class _MissingAlong:
    """The missing information along a few directions, from each pattern's score in them at each grid point."""

    def __init__(self, likelihood: Likelihood, directions: Array) -> None:
        data, columns = likelihood.data, np.eye(likelihood.data.table.shape[1])
        by_step = directions.reshape(-1, data.steps, directions.shape[1])
        observed, expected = (
            np.einsum("ksd,ksq->dqs", by_step, each)
            for each in (likelihood.derivatives, likelihood.expected_derivatives)
        )
        by_column = observed @ columns[: data.steps] - expected @ columns[likelihood.presented]
        self.terms = [(used, each[:, used]) for each, used in zip(by_column, by_column.any(axis=1), strict=True)]
        """For each direction, the indicators that its score reads, and their multipliers at each grid point."""
        self.directions, self.covariances = directions, np.zeros((len(by_column), len(by_column)))

    def add(self, rows: Array, weights: Array, posteriors: Array) -> None:
        deviations, roots = np.empty((len(self.terms), *posteriors.shape)), np.sqrt(posteriors * weights)
        for scores, (used, multipliers) in zip(deviations, self.terms, strict=True):
            np.matmul(multipliers, rows.T[used], out=scores)
            scores -= np.einsum("qi,qi->i", scores, posteriors)
            scores *= roots
        self.covariances += _gram(deviations.reshape(len(deviations), -1).T)

    def total(self, counts: Counts) -> Array:
        inverse = np.linalg.pinv(self.directions)
        return np.asarray(inverse.T @ self.covariances @ inverse)


def _gram(matrix: Array) -> Array:
    return np.asarray(matrix.T @ matrix)
