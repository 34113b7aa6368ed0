"""The characteristic-curve methods of Stocking and Lord (1983) and of Haebara (1980).

Both find the line u = αθ + β, from the reference scale to the new one, that minimizes

    ½ Σ_q w_q |F_new(u_q) − F_reference(θ_q)|²

over a grid on the reference scale. For Stocking-Lord, F is the common items' total expected score, with their weights.
For Haebara it lists the probability of a right answer for each item with one step, and of every score for each item
with more.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from equichain.equating.complex_step import STEP
from equichain.equating.irt.item_curves import Derivatives, ItemCurves
from equichain.equating.irt.items import Grid, Items
from equichain.equating.scales import Array
from equichain.errors import EquatingError

LONGEST_STEP = 2.0
"""In logits. A longer step of the search can land where every curve is flat."""


@dataclass(frozen=True, eq=False)
class CurveMatching:
    """One such problem. `summed` chooses Stocking-Lord, and `unit_slope` keeps α = 1."""

    new: Items
    reference: Items
    grid: Grid
    summed: bool
    unit_slope: bool

    def minimum(self) -> Array:
        """α and β, by Newton's method from 1 and 0, halving any step that raises the loss.

        Where the loss is not convex, the Gauss-Newton matrix stands in for the Hessian.
        """
        line = np.array([1.0, 0.0])
        curves, loss = self._fit(line)
        for _ in range(200):
            gradient, gauss_newton, hessian = self._expansion(curves)
            convex = _is_positive_definite(hessian)
            step = -np.linalg.solve(hessian, gradient) if convex else _least_squares(gauss_newton, -gradient)
            step = step @ self._free
            logits = np.sqrt(self.grid.weights @ (step @ self._terms) ** 2) * np.abs(self.new.slopes).mean()
            if convex and logits < 1e-7:
                return np.asarray(line + step)
            if not logits > 0:
                break
            step *= min(1, LONGEST_STEP / logits)
            for _ in range(30):
                curves, trial = self._fit(line + step)
                # Close to the minimum, rounding error hides the fall in the loss.
                if trial <= loss or (convex and logits < 1e-4):
                    break
                step /= 2
            else:
                break
            line, loss = line + step, trial
        raise EquatingError(
            f"The {'Stocking-Lord' if self.summed else 'Haebara'} loss has no minimum: no change of scale matches the "
            "common items' curves. They may be far too easy or too hard for a group, or not the same items on both "
            'forms. Check the anchor and its keys, or use linking = "mean-mean".'
        )

    def derivatives(self) -> Derivatives:
        """α and β with their derivatives, by the implicit function theorem.

        The loss's gradient in α and β is 0 at the minimum. Its derivatives by the parameters equal those of the loss's
        gradient in the parameters by α and β, and one complex step in the u_q gives them all.
        """
        line = self.minimum()
        curves = self.new.curves(line @ self._terms + STEP * 1j)
        pulls = self._coefficients * self._gaps(curves) * self.grid.weights
        by_u, by_theta = ((pulls * each.first_derivatives).sum(axis=(0, 1)) for each in (curves, self._reference))
        terms = self._terms.T
        hessian = self._free @ (self._terms * by_u.imag / STEP) @ terms @ self._free.T
        to_line = -self._free.T @ np.linalg.solve(hessian, self._free)
        by_points = terms * (line[0] * by_u.imag - by_theta.imag)[:, None] / STEP + np.outer(by_u.real, [1, 0])
        return Derivatives(
            line,
            curves.by_parameter(pulls).imag / STEP @ terms @ to_line,
            -self._reference.by_parameter(pulls.imag / STEP) @ terms @ to_line,
            by_points @ to_line,
        )

    def _fit(self, line: Array) -> tuple[ItemCurves, float]:
        curves = self.new.curves(line @ self._terms)
        return curves, float((self._gaps(curves) ** 2).sum(axis=(0, 1)) @ self.grid.weights / 2)

    def _expansion(self, curves: ItemCurves) -> tuple[Array, Array, Array]:
        """The loss's gradient, Gauss-Newton matrix and Hessian, in those of α and β that are free."""
        gaps, slopes = self._gaps(curves), self._compared(curves.first_derivatives)
        first, squares, bends = (
            product.sum(axis=(0, 1)) * self.grid.weights
            for product in (gaps * slopes, slopes**2, gaps * self._compared(curves.second_derivatives))
        )
        terms = self._free @ self._terms
        return terms @ first, terms * squares @ terms.T, terms * (squares + bends) @ terms.T

    def _gaps(self, curves: ItemCurves) -> Array:
        return self._compared(curves.probabilities - self._reference.probabilities)

    def _compared(self, probabilities: Array) -> Array:
        """F, which is linear in the probabilities."""
        values: Array = self._coefficients * probabilities
        return values.sum(axis=(0, 1), keepdims=True) if self.summed else values

    @cached_property
    def _coefficients(self) -> Array:
        if self.summed:
            return self._reference.weighted_scores
        return np.asarray((self._reference.scores > 0) | (self.new.maxima[:, None] > 1), float)

    @cached_property
    def _reference(self) -> ItemCurves:
        return self.reference.curves(self.grid.points)

    @cached_property
    def _terms(self) -> Array:
        """What α and β multiply."""
        return np.stack([self.grid.points, np.ones(len(self.grid.points))])

    @cached_property
    def _free(self) -> Array:
        """A row that picks out each of α and β that is estimated."""
        return np.eye(2)[int(self.unit_slope) :]


def _is_positive_definite(matrix: Array) -> bool:
    values = np.linalg.eigvalsh(matrix)
    return bool(values[0] > 1e-12 * abs(values[-1]))


def _least_squares(matrix: Array, target: Array) -> Array:
    return np.linalg.lstsq(matrix, target)[0]
