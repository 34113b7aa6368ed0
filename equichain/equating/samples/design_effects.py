"""How much weights and clusters add to a statistic's sampling variance."""

from equichain.equating.samples.groups import Group
from equichain.equating.scales import Array


def design_effect(group: Group, values: Array) -> float:
    """The variance of the mean of a value for each cell, over that in a simple random sample. It is at least 1.

    Few clusters measure it roughly, and a chance value below 1 would give false findings.
    """
    centred = values - group.weights @ values / group.n
    if group.simple or (simple := float(group.weights @ centred**2)) < 1e-12:
        return 1.0
    actual = 0.0
    for part in group.parts:
        counts, own = group.unit_counts(part), centred[part.rows]
        sums = part.units.weights @ own if part.units else own
        if (units := counts.sum()) > 1:
            sums = (sums - counts @ sums / units) * (units / (units - 1)) ** 0.5
        actual += float(counts @ sums**2)
    return max(actual / simple, 1.0)
