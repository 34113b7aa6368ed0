"""The observed joint distribution of totals and anchor scores, which frequency estimation takes from a group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from equichain.equating.complex_step import jacobian, real, step_of
from equichain.equating.samples.distributions import AnchorMove, Margins, earned_scores, in_columns, sum_by
from equichain.equating.samples.summaries import Derivatives, Summary
from equichain.equating.scales import Array
from equichain.equating.sparse_rows import times


class TableSums(NamedTuple):
    """Sums of a joint table's cells. The arrays broadcast together, with an entry for each term.

    A term is the probability at `total` and `anchor`, times `slope`. It goes to the sum at `place`, among `size` sums.
    """

    total: Array
    anchor: Array
    slope: Array | float
    place: Array
    size: int

    def matrix(self, totals: int, anchors: int) -> Any:
        """A sparse matrix with a row for each cell of the flattened table, and a column for each sum."""
        from scipy.sparse import csr_array

        terms = np.broadcast_arrays(self.slope, self.total * anchors + self.anchor, self.place)
        slopes, cells, places = (each.ravel() for each in terms)
        return csr_array((slopes, (cells, places)), (totals * anchors, self.size))


@dataclass(frozen=True, eq=False)
class Joint(Margins):
    reweighted: Callable[[Array], Array]
    """The totals' distribution when examinees are weighted by their anchor score."""
    table: Callable[[], Array]
    """The probabilities by replicate, total and anchor score."""

    def step_of_sums(self, sums: TableSums) -> Array | None:
        """The complex step of some sums of the table, or None if the table has no step."""
        step = step_of(self.table())
        return None if step is None else np.asarray(step.reshape(len(step), -1) @ sums.matrix(*step.shape[1:]))

    def _with_anchor(self, move: AnchorMove) -> "Joint":
        return Joint(
            self.total,
            move.probabilities(self.anchor),
            lambda weights: self.reweighted(move.weights(weights)),
            lambda: move.probabilities(self.table()),
        )


class JointSummary(Summary[Joint]):
    """One indicator for each cell."""

    @property
    def cost(self) -> int:
        return len(self.group.counts) + self.group.scale.size

    def totals(self, weights: Array) -> Array:
        return weights

    def view(self, means: Array, n: Any) -> Joint:
        group = self.group
        if means is self.means:
            cells, size = group.anchor * group.scale.size + group.total, group.anchor_size * group.scale.size
            table = np.bincount(cells, means[0], size).reshape(group.anchor_size, -1)
            return Joint(
                table.sum(axis=0)[None], table.sum(axis=1)[None], lambda weights: weights @ table, lambda: table.T[None]
            )
        shape = len(means), group.scale.size, group.anchor_size
        return Joint(
            sum_by(means, group.total, group.scale.size),
            sum_by(means, group.anchor, group.anchor_size),
            lambda weights: sum_by(means * weights[:, group.anchor], group.total, group.scale.size),
            lambda: sum_by(means, group.total * shape[2] + group.anchor, shape[1] * shape[2]).reshape(shape),
        )

    def derivatives(self, function: Callable[[Any], Array], batch: int) -> Derivatives:
        """A method sees a cell only through some sums of the table, so each sum takes a step, and not each cell."""
        group, read = self.group, _SumsRead(self.observed)
        function(read)
        (earned, total), (anchors_earned, anchor) = earned_scores(group.total), earned_scores(group.anchor)
        cells = group.total * group.anchor_size + group.anchor
        slopes = [each.matrix(group.scale.size, group.anchor_size)[cells] for each in read.sums]
        used = [(np.unique(each.indices), each.shape[1]) for each in slopes]
        margins = len(read.weights)
        sums = [*[(earned, group.scale.size)] * margins, (anchors_earned, group.anchor_size), *used]
        ends = np.cumsum([len(columns) for columns, _ in sums])

        def stepped(steps: Array) -> Array:
            each = [in_columns(part, *where) for part, where in zip(np.hsplit(steps, ends[:-1]), sums, strict=True)]
            return function(_SumsRead(self.observed, each[margins], each[:margins], each[margins + 1 :]))

        # A method that reads the table works through it once for a batch, which is then made as large as the table.
        by_sum = jacobian(stepped, np.zeros(ends[-1]), max(batch, 2 * group.anchor_size) if slopes else batch)
        features = np.array([*(weights[0, group.anchor] for weights in read.weights), np.ones(len(anchor))]).T
        places = np.array([total] * margins + [anchor]).T + len(earned) * np.arange(margins + 1)
        if not slopes:
            return Derivatives(features, places, by_sum)
        by_cell = times(features, places, by_sum)
        for each, (columns, _), rows in zip(slopes, used, np.split(by_sum, ends[margins:-1])[1:], strict=True):
            by_cell += each[:, columns] @ rows
        return Derivatives(np.ones((len(anchor), 1)), np.arange(len(anchor))[:, None], by_cell)


class _SumsRead:
    """Stands in for a `Joint` during one call of a method, and notes the `weights` and `sums` that it reads.

    The steps are added to the anchor's margin, and to the total's margins and the table's sums in the order of reading.
    """

    def __init__(
        self, at: Joint, anchor: Array | complex = 0j, totals: Sequence[Array] = (), sums: Sequence[Array] = ()
    ) -> None:
        self.at, self.table, self.anchor = at, at.table, at.anchor + anchor
        self.total_steps, self.sum_steps = iter(totals), map(step_of, sums)
        self.weights: list[Array] = []
        self.sums: list[TableSums] = []

    @property
    def total(self) -> Array:
        return self.reweighted(np.ones(self.at.anchor.shape))

    def reweighted(self, weights: Array) -> Array:
        self.weights.append(real(weights))
        return np.asarray(self.at.reweighted(weights) + next(self.total_steps, 0.0))

    def step_of_sums(self, sums: TableSums) -> Array | None:
        self.sums.append(sums)
        return next(self.sum_steps, None)
